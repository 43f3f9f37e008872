"""Fitting `TTBB`."""

import math
from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from shallows.base.errors import DataError
from shallows.base.ragged import Ragged
from shallows.base.threads import single_threaded_blas
from shallows.data.examples import Examples
from shallows.models.pooling.sif import Sif
from shallows.models.pooling.swem import Mean
from shallows.models.recipes.embeddings import TTBB
from shallows.models.scorer import Float32
from shallows.models.scorers.encoder import Encoder
from shallows.text.conversion import as_texts
from shallows.text.corpus import Corpus, learn_corpus
from shallows.text.features import Features
from shallows.text.inputs import Texts
from shallows.text.vocabulary import Vocabulary
from shallows.training.embeddings.layers import Adam
from shallows.training.embeddings.lexicon import Lexicon, build_lexicon, lexicon_key
from shallows.training.embeddings.minibatch import train_head
from shallows.training.embeddings.readers import FixedInputs, LearnedInputs, TunedTable, fixed_encoder
from shallows.training.run import Fitted, Run, diverged

_BLOCK_TEXTS = 4096
_TOLERANCE = 1e-4
_MOST_ITERATIONS = 30


class CommonComponent:
    """Found from the rows and their weights as they stand. Its sign makes the mean text's share positive.

    With `centre`, S loses its mean first. The result is then the direction of most variance, often the label.
    """

    def __init__(self, entries: Ragged, rows: int, centre: bool) -> None:
        self._entries, self._centre, lengths = entries, centre, entries.lengths
        shares = np.repeat(1 / np.maximum(lengths, 1).astype(np.float32), lengths)
        self._shares = csr_array((shares, entries.ids, entries.offsets), (len(lengths), rows))

    def solve(self, table: Float32, weights: Float32) -> Float32:
        """The top eigenvector of SᵀS; zeros where S is."""
        (ids, _, offsets), dim = self._entries, table.shape[1]
        products, total, values = np.zeros((dim, dim)), np.zeros(dim), weights[ids]
        for start in range(0, len(offsets) - 1, _BLOCK_TEXTS):
            means, _ = Mean().pool(table, Ragged(ids, values, offsets[start : start + _BLOCK_TEXTS + 1]))
            products += means.T @ means
            total += means.sum(axis=0, dtype=np.float64)
        if self._centre:
            products -= np.outer(total, total) / (len(offsets) - 1)
        if not (np.isfinite(products).all() and products.any()):
            return np.zeros(dim, np.float32)
        component = np.linalg.eigh(products).eigenvectors[:, -1]
        return np.ascontiguousarray(component if component @ total >= 0 else -component, np.float32)

    def follow(self, table: Float32, weights: Float32, component: Float32) -> Float32:
        """The same by power iteration from a nearby `component`, in a few passes and without forming S."""
        for _ in range(_MOST_ITERATIONS):
            along = self._shares @ (weights * (table @ component))
            mean = along.mean()
            image = (weights * ((along - mean if self._centre else along) @ self._shares)) @ table
            if not 0 < (length := np.linalg.norm(image)) < np.inf:
                break
            previous, component = component, image / length
            if np.linalg.norm(component - previous) < _TOLERANCE:
                return component if mean >= 0 else -component
        return self.solve(table, weights)  # The top two singular values are too close for iteration.


def fit(recipe: TTBB, examples: Examples, run: Run) -> Fitted:
    key, random = lexicon_key(recipe), run.random()
    lexicon = examples.remember(key, lambda: build_lexicon(recipe, examples.inputs, run.threads))
    with single_threaded_blas():
        if recipe.table == "fixed" and recipe.update == "none" and not recipe.token_dropout:
            key = *key, recipe.counts, recipe.smoothing, recipe.centre
            pooling = examples.remember(key, lambda: starting_sif(recipe, lexicon, lexicon.pretrained))
            fixed = FixedInputs(recipe, examples, run, fixed_encoder(recipe, lexicon, pooling), key)
            return train_head(recipe, examples, run, fixed, random)
        table = TunedTable(recipe, lexicon, lambda *shape: 0.1 * random.standard_normal(shape, np.float32))
        reader = _SifReader(recipe, lexicon, table, random)
        return train_head(recipe, examples, run, reader, random, reader.before_epoch)


def starting_sif(recipe: TTBB, lexicon: Lexicon, table: Float32) -> Sif:
    probabilities = row_probabilities(lexicon.vocabulary, lexicon.texts, recipe.counts)
    sif = Sif(probabilities, np.array([math.log10(recipe.smoothing)], np.float32), np.zeros(table.shape[1], np.float32))
    weights = sif.weigh(np.arange(len(table), dtype=np.uint32))
    return replace(sif, component=CommonComponent(lexicon.entries, len(table), recipe.centre).solve(table, weights))


class _SifReader(LearnedInputs):
    """Also moves the pooling's exponent and component, in place."""

    recipe: TTBB
    pooling: Sif

    def __init__(self, recipe: TTBB, lexicon: Lexicon, table: TunedTable, random: np.random.Generator) -> None:
        assert recipe.learning_rate is not None
        super().__init__(recipe, lexicon, table, starting_sif(recipe, lexicon, table.values), random)
        learned = {"none": 0, "gradient": 2}.get(recipe.update, 1)
        self._adams = [Adam(array, recipe.learning_rate) for array in self.pooling.parameters[:learned]]
        self._common = CommonComponent(lexicon.entries, len(table.values), recipe.centre)
        self._rows = np.arange(len(table.values), dtype=np.uint32)

    def before_epoch(self, epoch: int) -> None:
        if self.recipe.update == "lazy" and epoch and epoch % self.recipe.period == 0:
            self.pooling.component[:] = self._common.solve(self.table.values, self.pooling.weigh(self._rows))

    def after_batch(self, gradients: tuple[Float32, ...]) -> None:
        for adam, gradient in zip(self._adams, gradients, strict=False):
            adam.step(gradient)
        if self.recipe.update == "exact":
            component = self.pooling.component
            component[:] = self._common.follow(self.table.values, self.pooling.weigh(self._rows), component)

    def snapshot(self) -> Encoder:
        exponent, component = (array.copy() for array in self.pooling.parameters)
        if not (np.isfinite(exponent).all() and np.isfinite(component).all()):
            raise diverged(self.recipe.learning_rate)
        return replace(super().snapshot(), pooling=Sif(self.pooling.probabilities, exponent, component))


def row_probabilities(vocabulary: Vocabulary, texts: Texts, counts_file: str | None) -> Float32:
    """A word without a count has probability zero, and an n-gram that of its rarest word."""
    if counts_file is None:
        corpus = learn_corpus(texts, Features(1), distinct=False)
        counts, total = corpus.frequencies.astype(np.float64), float(len(corpus.entries.ids))
    else:
        corpus, counts, total = _read_counts(counts_file)
    shares = np.append(counts / max(total, 1e-300), 0).astype(np.float32)  # Row -1 stands for a word not counted.
    if vocabulary.features.ngrams == 1 or not len(vocabulary):
        return shares[corpus.vocabulary.rows_of(vocabulary.keys)]
    spelled = learn_corpus(as_texts(vocabulary.spell()), Features(1), distinct=False)
    return _smallest(spelled.entries, shares[corpus.vocabulary.rows_of(spelled.vocabulary.keys)])


def _smallest(lists: Ragged, values: Float32) -> Float32:
    smallest = np.minimum.reduceat(np.append(values[lists.ids], np.float32(1)), lists.offsets[:-1])
    return np.where(lists.lengths > 0, smallest, np.float32(0))


def _read_counts(path: str) -> tuple[Corpus, np.ndarray, float]:
    """Spellings that fold alike add up. A line of several tokens counts only towards the total."""
    try:
        with pa.input_stream(path, compression="detect") as stream:
            lines = stream.read().decode("utf-8-sig", "replace").split("\n")
    except (OSError, pa.ArrowException) as error:
        raise DataError(f"{path}: cannot read the word counts ({error}). Check the path.") from error
    parsed = [_parse_line(line, path, number) for number, line in enumerate(lines, 1) if line.strip()]
    counts = np.array([count for _, count in parsed])
    if not counts.any():
        raise DataError(f"{path}: there are no counts. Give each line a word and how often it occurs.")
    corpus = learn_corpus(as_texts([word for word, _ in parsed]), Features(1), distinct=False)
    single = corpus.entries.lengths == 1
    rows = corpus.entries.ids[corpus.entries.offsets[:-1][single]]
    return corpus, np.bincount(rows, counts[single], len(corpus.vocabulary)), float(counts.sum())


def _parse_line(line: str, path: str, number: int) -> tuple[str, float]:
    try:
        word, count = line.rsplit(maxsplit=1)
        if 0 <= float(count) < 1e100:
            return word, float(count)
    except ValueError:
        pass
    raise DataError(
        f"{path}:{number}: expected a word, white space and its count, but found {line[:40]!r}. Mend the line."
    )
