"""Fitting `Overlap` with the dual solver."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from shallows import core
from shallows.base.memory import require_memory
from shallows.base.ragged import Ragged
from shallows.base.threads import parallel_map
from shallows.data.examples import Examples
from shallows.models.recipes.overlap import Overlap
from shallows.models.scorer import Float32
from shallows.models.scorers.bag import Weighting
from shallows.models.scorers.overlap import MEASURES, OverlapMeasures, PairOverlap
from shallows.text.builder import KeyedRows, number_keys
from shallows.text.corpus import learn_corpus
from shallows.text.features import Features
from shallows.text.inputs import Pairs, Texts
from shallows.training.objective import Objective
from shallows.training.run import Fitted, Run, train_epochs

# Rarer words all count as equally rare, so that a training word weighs what an unseen one will.
_COMMON_WORD = 10
_MEASURE_SPREAD = 0.25  # Each measure's standard deviation in training; the solver slows as it grows.


class _Measured(NamedTuple):
    measures: OverlapMeasures
    values: Float32


def fit(recipe: Overlap, examples: Examples, run: Run) -> Fitted:
    pairs, objective, random = examples.inputs, Objective.of(examples, "log", recipe.class_weight), run.random()
    assert isinstance(pairs, Pairs)
    measures, values = examples.remember("overlap measures", lambda: _measure(pairs, run))
    marked = examples.remember(("overlap", recipe.ngrams, recipe.min_count), lambda: _marked(recipe, pairs, run))
    centre, spread = values.mean(axis=0, dtype=np.float64), values.std(axis=0, dtype=np.float64)
    factors = np.where(spread > 1e-6, _MEASURE_SPREAD / np.maximum(spread, 1e-6), 0)
    features = _features(((values - centre) * factors).astype(np.float32), marked.rows, recipe.ngram_weight)
    table = np.zeros((MEASURES + len(marked.keys), objective.outputs), np.float32)
    bias, duals = np.zeros(objective.outputs, np.float32), np.zeros((len(pairs), objective.outputs), np.float32)
    costs, nothing = np.float32(recipe.c) * objective.weights, np.empty((0, 0), np.float32)

    def step(epoch: int) -> float | None:
        problem = features, objective.targets, costs, objective.loss, nothing, 1.0
        moved = core.dual_epoch(problem, random.permutation(len(pairs)), (table, bias, duals), nothing)
        return None if moved < recipe.tolerance else moved

    def snapshot() -> PairOverlap:
        weights = objective.scale * table * np.append(factors, np.full(len(marked.keys), recipe.ngram_weight))[:, None]
        shift = objective.scale * bias + objective.centre - np.einsum("m,mo->o", centre, weights[:MEASURES])
        return PairOverlap(measures, recipe.ngrams, marked.keys, weights.astype(np.float32), shift.astype(np.float32))

    return train_epochs(examples, run, step, snapshot, epochs=recipe.epochs, patience=0)


def _features(measures: Float32, marked: Ragged, weight: float) -> Ragged:
    """Rows of one table: the measures first, then the marked n-grams as a vector of length `weight`."""
    weighed = marked._replace(values=np.float32(weight) * Weighting("presence", "root").weigh(marked))
    return Ragged.of_dense(measures).followed_by(weighed.shifted(MEASURES))


def _measure(pairs: Pairs, run: Run) -> _Measured:
    # A question is repeated for each of its candidates, which must not make its words look common.
    texts = Texts(pa.chunked_array([pairs.first.array, pairs.second.array]).unique())
    corpus = learn_corpus(texts, Features(), distinct=True, min_count=_COMMON_WORD, threads=run.threads)
    rarity = np.log1p(len(texts) / np.append(corpus.frequencies, _COMMON_WORD))
    measures = OverlapMeasures(corpus.vocabulary, (rarity / rarity[-1]).astype(np.float32), counts_repeats=False)
    return _Measured(measures, np.concatenate(parallel_map(measures.of, pairs.blocks(), run.threads)))


def _marked(recipe: Overlap, pairs: Pairs, run: Run) -> KeyedRows:
    size = int(pairs.offsets[-1] - pairs.offsets[0])
    require_memory(12 * size * recipe.ngrams + 400 * len(pairs), f"Comparing {len(pairs):,} pairs", "Lower ngrams.")
    blocks = parallel_map(
        lambda block: core.marked_ngrams(block.first.packed, block.second.packed, recipe.ngrams),
        pairs.blocks(),
        run.threads,
    )
    return number_keys(blocks, sum(len(keys) for keys, _ in blocks), recipe.min_count)
