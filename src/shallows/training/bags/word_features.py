"""What a word is made of, its subwords and its pretrained vector, as features that a text has through its words."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallows import core
from shallows.base.ragged import Indices, Ragged
from shallows.models.recipes.bags import Fused
from shallows.models.scorer import Float32
from shallows.models.scorers.head import product
from shallows.text.builder import number_keys
from shallows.text.features import NO_LENGTHS, Features
from shallows.text.vectors.loading import load_vectors
from shallows.text.vocabulary import Vocabulary, look_up
from shallows.training.bags.dual import BagCorpus

_RAREST_VECTOR = 6.0  # The IDF past which a word's vector weighs no more.
_MOST_COMPOSED = 10_000  # Words whose vector is built from pieces, which takes far longer than finding one.


def idf(frequencies: np.ndarray, texts: int) -> Float32:
    return (1 + np.log((1 + texts) / (1 + np.minimum(frequencies, texts)))).astype(np.float32)


class Words(NamedTuple):
    """For each of some words, its weighted subword ids and its weighted vector."""

    subwords: Ragged
    vectors: Float32

    def rows(self, subword_table: Float32, vector_table: Float32) -> Float32:
        """What each word adds to the scores through its parts, given a row for each subword and each dimension."""
        rows = self.subwords.times(subword_table)
        return rows + product(self.vectors, vector_table) if len(vector_table) else rows


@dataclass(frozen=True, eq=False)
class WordFeatures:
    """Word i of `trained` has the corpus row word_rows[i]. `extra` are pretrained words that the corpus lacks.

    `vocabulary` lists the corpus's rows, then the extra words, then the subwords.
    """

    vocabulary: Vocabulary
    word_rows: Indices
    word_of_row: NDArray[np.uint32]
    trained: Words
    extra: Words
    subword_idf: Float32

    @property
    def nbytes(self) -> int:
        return self.trained.vectors.nbytes + self.extra.vectors.nbytes + 30 * len(self.vocabulary)

    @property
    def dim(self) -> int:
        return int(self.trained.vectors.shape[1])

    def of(self, entries: Ragged) -> tuple[Ragged, Float32]:
        """Each text's weighted subwords, and the sum of its vectors."""
        words = Ragged._make(part.copy() for part in entries)
        core.renumber_rows(self.word_of_row, *words)
        subwords = Ragged(*core.multiply_lists(words, self.trained.subwords, len(self.subword_idf)))
        subwords.values[:] *= self.subword_idf[subwords.ids]
        return subwords, words.times(self.trained.vectors)

    def subword_counts(self, counts: Float32) -> Float32:
        """From columns of counts for the corpus's rows, the same for the subwords."""
        ids, weights, offsets = self.trained.subwords
        sums = np.zeros((len(self.subword_idf), counts.shape[1]), np.float32)
        core.spread_sums((ids, np.ones_like(weights), offsets), counts[self.word_rows], sums)
        return sums


def learn_word_features(recipe: Fused, corpus: BagCorpus, texts: int) -> WordFeatures:
    lines = corpus.vocabulary.lines()
    is_word = np.ones(len(lines), np.bool_)
    is_word[np.searchsorted(lines.offsets, np.flatnonzero(lines.data == ord(" ")), "right") - 1] = False
    word_rows = np.flatnonzero(is_word)
    word_of_row = np.full(len(lines), core.DROPPED, np.uint32)
    word_of_row[word_rows] = np.arange(len(word_rows))
    words, frequencies = corpus.vocabulary.take(word_rows), corpus.frequencies[word_rows]

    extended, vectors, extra_vectors = _vectors(recipe, words, frequencies, texts)
    extra = extended.take(np.arange(len(words), len(extended)))

    lengths = recipe.subwords or NO_LENGTHS
    keys, weights, offsets = core.subword_keys(words.lines().packed, lengths)
    numbered = number_keys([(keys, offsets)], len(keys), min_count=1)
    subword_frequencies = np.bincount(numbered.rows.ids, np.repeat(frequencies, np.diff(offsets)))
    kept = np.argsort(-subword_frequencies, kind="stable")[: recipe.max_rows]
    # An explanation names the word and not its subwords, so they need no spelling.
    subwords = Vocabulary(Features(), numbered.keys[kept], np.full(len(kept), ord("\n"), np.uint8))
    extra_keys, extra_weights, extra_offsets = core.subword_keys(extra.lines().packed, lengths)

    parts = corpus.vocabulary, extra, subwords
    return WordFeatures(
        Vocabulary(
            corpus.vocabulary.features,
            np.concatenate([part.keys for part in parts]),
            np.concatenate([part.strings for part in parts]),
        ),
        word_rows,
        word_of_row,
        Words(look_up(subwords.index, keys, offsets, weights), vectors),
        Words(look_up(subwords.index, extra_keys, extra_offsets, extra_weights), extra_vectors),
        idf(subword_frequencies[kept], texts),
    )


def _vectors(
    recipe: Fused, words: Vocabulary, frequencies: NDArray[np.uint32], texts: int
) -> tuple[Vocabulary, Float32, Float32]:
    """`words` followed by the extra ones, and the vectors of each: centred, and as long as the word is rare."""
    if recipe.vectors is None:
        return words, np.empty((len(words), 0), np.float32), np.empty((0, 0), np.float32)
    pretrained = load_vectors(recipe.vectors)
    vectors, found = pretrained.lookup(words, frequencies, _MOST_COMPOSED)
    extended, extra = pretrained.extended(words, recipe.extra_words or 0)
    for matrix, lengths in (
        (vectors, found * np.minimum(idf(frequencies, texts), _RAREST_VECTOR)),
        (extra, np.minimum(idf(np.zeros(len(extra)), texts), _RAREST_VECTOR)),
    ):
        matrix -= pretrained.centre
        matrix *= (lengths / np.sqrt(np.einsum("wd,wd->w", matrix, matrix)).clip(1e-12))[:, None]
    return extended, vectors, extra
