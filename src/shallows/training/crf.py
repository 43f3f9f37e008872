"""Fitting `CRF`."""

from typing import NamedTuple

import numpy as np

from shallows import core
from shallows.base.memory import aligned_zeros, require_memory
from shallows.base.threads import ordered_map, single_threaded_blas
from shallows.data.examples import Examples
from shallows.models.recipes.tagging import CRF
from shallows.models.scorer import Float32
from shallows.models.scorers.bag import Bag, Weighting
from shallows.models.scorers.chain import Chain
from shallows.models.scorers.emissions import Templates, WindowEmissions
from shallows.text.builder import KeyedRows, number_keys
from shallows.text.corpus import learn_corpus
from shallows.text.features import Features
from shallows.text.inputs import Sentences
from shallows.training.objective import example_weights
from shallows.training.run import Fitted, Run, diverged, train_epochs

WORD, SHAPE, PREFIX, SUFFIX = core.WORD_TRAIT, core.SHAPE_TRAIT, core.PREFIX_TRAIT, core.SUFFIX_TRAIT
_MASK_SIZE = 1 << 14
_SENTENCES_PER_CHECK = 20_000
_FIRST_SQUARES = 1.0  # Where AdaGrad's sums start, so that a tiny first gradient is not a full step.
_VECTOR_LENGTH = 2.0  # Against sparse features of value one; it sets how quickly the vectors' weights learn.


class _WordVectors(NamedTuple):
    scorer: Bag | None
    of_tokens: Float32

    @property
    def nbytes(self) -> int:
        return self.of_tokens.nbytes + (self.scorer.table.nbytes if self.scorer else 0)


def fit(recipe: CRF, examples: Examples, run: Run) -> Fitted:
    sentences, templates, random = examples.inputs, templates_for(recipe), run.random()
    assert isinstance(sentences, Sentences) and recipe.epochs is not None
    epochs, tags, weights = recipe.epochs, len(examples.targets.labels), example_weights(examples, None)
    features = examples.remember((templates, recipe.min_count), lambda: _features(recipe, templates, sentences, run))
    vectors = examples.remember(
        ("token vectors", recipe.vectors, recipe.dim, recipe.extra_words), lambda: _word_vectors(recipe, sentences)
    )
    dim = vectors.scorer.outputs if vectors.scorer else 0
    rows, width = (2 * recipe.reach + 1) * dim + len(features.keys), -(-tags // core.LANES) * core.LANES
    require_memory(8 * rows * width, f"A CRF of {rows:,} features and {tags:,} tags", "Raise min_count.")
    table, transitions = aligned_zeros((rows, width), np.float32), np.zeros((tags + 1, tags + 1), np.float32)
    squares, transition_squares = np.full(rows, _FIRST_SQUARES, np.float32), transitions + np.float32(_FIRST_SQUARES)
    inputs = features.rows.id_lists, vectors.of_tokens, recipe.reach
    tagged = sentences.bounds, examples.targets.values, weights

    def step(epoch: int) -> float:
        mask = (random.random(_MASK_SIZE) >= recipe.dropout) / np.float32(1 - recipe.dropout)
        parts = np.array_split(random.permutation(len(examples)), len(examples) // _SENTENCES_PER_CHECK + 1)
        rates, total = recipe.learning_rate * (1 - np.linspace(epoch, epoch + 1, len(parts) + 1) / epochs), 0.0
        for part, order in enumerate(parts):
            run.check()
            schedule = order, mask.astype(np.float32), recipe.margin, (rates[part], rates[part + 1])
            state = table, squares, transitions, transition_squares
            total += core.crf_epoch(inputs, tagged, *schedule, state)
        return total / len(examples)

    def snapshot() -> Chain:
        if not (np.isfinite(transitions).all() and np.isfinite(table.sum())):
            raise diverged(recipe.learning_rate)
        emissions = WindowEmissions(templates, features.keys, table[:, :tags].copy(), recipe.reach, vectors.scorer)
        return Chain(emissions, transitions.copy())

    return train_epochs(
        examples, run, step, snapshot, epochs=epochs, patience=recipe.patience, learning_rate=recipe.learning_rate
    )


def templates_for(recipe: CRF) -> Templates:
    window = range(-recipe.reach, recipe.reach + 1)
    beside = [place for place in (-1, 1) if recipe.reach]
    singles = [(place, WORD) for place in window]
    pairs = [(place, WORD, place + 1, WORD) for place in window[:-1]]
    if recipe.affixes:
        singles += [(0, affix + extra) for affix in (PREFIX, SUFFIX) for extra in range(4)]
        singles += [(place, SUFFIX + extra) for place in beside for extra in range(3)]
        singles += [(place, SUFFIX + 1) for place in window if abs(place) == 2]
        pairs += [(place, WORD, 0, SUFFIX + 1) for place in beside]
        pairs += [(0, WORD, place, SUFFIX + 1) for place in beside]
    if recipe.shapes:
        singles += [(place, SHAPE) for place in window]
        pairs += [(0, WORD, 0, SHAPE), *((0, SHAPE, place, SHAPE) for place in beside)]
        pairs += [(0, WORD, place, SHAPE) for place in beside]
    return Templates((*((*single, *single) for single in singles), *pairs))


def _features(recipe: CRF, templates: Templates, sentences: Sentences, run: Run) -> KeyedRows:
    entries = len(sentences.words) * len(templates.pairs)
    require_memory(
        16 * entries, f"Holding {entries:,} features of tokens", "Narrow the window, or use fewer sentences."
    )
    return number_keys(ordered_map(templates.keys, sentences.blocks(1 << 15), run.threads), entries, recipe.min_count)


def _word_vectors(recipe: CRF, sentences: Sentences) -> _WordVectors:
    """Unit vectors, centred and turned to the principal components of the training words."""
    if recipe.vectors is None:
        return _WordVectors(None, np.empty((len(sentences.words), 0), np.float32))
    from shallows.text.vectors.loading import load_vectors

    pretrained, corpus = load_vectors(recipe.vectors), learn_corpus(sentences.words, Features(), distinct=False)
    own, found = pretrained.lookup(corpus.vocabulary, corpus.frequencies)
    vocabulary, others = pretrained.extended(corpus.vocabulary.take(np.flatnonzero(found)), recipe.extra_words)
    table = np.concatenate([own[found], others])
    table /= np.maximum(np.linalg.norm(table, axis=1, keepdims=True), np.float32(1e-12))
    counts = np.sqrt(corpus.frequencies[found]).astype(np.float32)[:, None]
    with single_threaded_blas():
        table -= (counts * table[: len(counts)]).sum(axis=0) / max(counts.sum(), 1)
        seen = table[: len(counts)]
        axes = np.linalg.eigh((counts * seen).T @ seen)[1][:, ::-1][:, : recipe.dim]
        table = table @ np.ascontiguousarray(np.float32(_VECTOR_LENGTH) * axes)
    require_memory(4 * len(sentences.words) * table.shape[1], "The tokens' vectors", "Lower dim.")
    scorer = Bag(vocabulary, table, (Weighting("count", "mean"),), np.zeros(table.shape[1], np.float32))
    return _WordVectors(scorer, scorer.score(sentences.words).values)
