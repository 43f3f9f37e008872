"""A pretrained table, keyed by our own tokens."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shallows.base.progress import log
from shallows.base.ragged import Indices
from shallows.base.threads import computed_once
from shallows.text.features import Features
from shallows.text.inputs import Texts
from shallows.text.vectors.pieces import Pieces
from shallows.text.vocabulary import Vocabulary

Matrix = NDArray[np.float32]
_POOR_COVERAGE = 2 / 3
_COMMON_WORDS = 10_000


@dataclass(frozen=True, eq=False)
class Vectors:
    """Word i of `vocabulary`, commonest first, has the vector matrix[places[i]].

    `tokeniser` is a Hugging Face tokeniser's JSON, whose ids are rows of `matrix`; or else it is empty.
    """

    name: str
    vocabulary: Vocabulary
    places: Indices
    matrix: Matrix
    tokeniser: str = ""
    _coverage_told: threading.Lock = field(default_factory=threading.Lock, init=False, repr=False)

    @classmethod
    def of(
        cls, name: str, words: Sequence[str], matrix: Matrix, places: Indices | None = None, tokeniser: str = ""
    ) -> "Vectors":
        """Fold `words`, commonest first, into our tokens. Those that make no token, or several, are dropped.

        Where forms fold together, the token ranks as the commonest and takes the lower-case one's vector.
        """
        forms, keys, spellings = _single_tokens(words)
        written = [words[form] for form in forms.tolist()]
        distance = [(word != token) + (word != word.lower()) for word, token in zip(written, spellings, strict=True)]
        closest_first = np.argsort(distance, kind="stable")
        best = closest_first[np.unique(keys[closest_first], return_index=True)[1]]
        best = best[np.argsort(np.unique(keys, return_index=True)[1])]
        strings = "".join(f"{spellings[form]}\n" for form in best.tolist()).encode()
        vocabulary = Vocabulary(Features(), keys[best], np.frombuffer(strings, np.uint8))
        return cls(name, vocabulary, forms[best] if places is None else places[forms[best]], matrix, tokeniser)

    @property
    def dim(self) -> int:
        return self.matrix.shape[1]

    def take(self, rows: NDArray[np.integer]) -> Matrix:
        """A new matrix with the vectors of some rows of `vocabulary`."""
        return self.matrix[self.places[rows]]

    def lookup(
        self, vocabulary: Vocabulary, frequencies: NDArray[np.integer] | None = None, most_composed: int | None = None
    ) -> tuple[Matrix, NDArray[np.bool_]]:
        """A vector for each row of another vocabulary, and which were found; the rest, n-grams included, are zero.

        The first call that gives each row's `frequencies` reports the share of tokens covered. Of the words that the
        table lacks, the first `most_composed` are built from their pieces.
        """
        rows = self.vocabulary.rows_of(vocabulary.keys)
        found = rows >= 0
        matrix = np.zeros((len(vocabulary), self.dim), np.float32)
        matrix[found] = self.take(rows[found])
        tells = frequencies is not None and self._coverage_told.acquire(blocking=False)
        if self.tokeniser or tells:
            missing, words = _words_among(vocabulary, np.flatnonzero(~found))
            if tells and frequencies is not None:  # Whole words only: pieces can spell a language that they never saw.
                self._tell_coverage(int(frequencies[found].sum()), int(frequencies[missing].sum()))
            if self.tokeniser:
                missing, words = missing[:most_composed], words[:most_composed]
                matrix[missing], found[missing] = self._pieces.compose(words, self.matrix)
        return matrix, found

    def extended(self, vocabulary: Vocabulary, extra_words: int) -> tuple[Vocabulary, Matrix]:
        """`vocabulary` followed by the commonest `extra_words` of these that it lacks, and their vectors."""
        candidates = self.vocabulary.keys[: extra_words + len(vocabulary)]
        added = np.flatnonzero(vocabulary.rows_of(candidates) < 0)[:extra_words]
        return vocabulary.union(self.vocabulary.take(added), vocabulary.features), self.take(added)

    @computed_once
    def centre(self) -> Matrix:
        """The mean of the common words' vectors."""
        return self.matrix[self.places[:_COMMON_WORDS]].mean(axis=0)

    @computed_once
    def _pieces(self) -> Pieces:
        return Pieces(self.tokeniser)

    def _tell_coverage(self, covered: int, uncovered: int) -> None:
        share = covered / max(covered + uncovered, 1)
        message = f"The vectors ({self.name}, {self.dim} wide) cover {share:.1%} of the tokens as whole words."
        if share < _POOR_COVERAGE:
            log.warning(
                f"{message} For a language other than English, --teacher multilingual learns more from a few labels, "
                "as does the preset transformer with encoder=multilingual. --vectors takes fastText's cc.LANG.300.bin."
            )
        else:
            log.info(message)


def _single_tokens(words: Sequence[str]) -> tuple[Indices, NDArray[np.uint64], list[str]]:
    """Which of `words` are one token each, with that token's key and spelling."""
    single, keys, spellings = [], [], []
    for block in Texts(pa.array(words, pa.large_string())).blocks():
        tokens = block.tokens(Features().tokeniser)
        single.append(np.diff(tokens.offsets) == 1)
        firsts = tokens.offsets[:-1][single[-1]]
        keys.append(tokens.hashes[firsts])
        spelled = tokens.token_bytes[1:].tobytes().decode().split(" ")
        spellings += [spelled[first] for first in firsts.tolist()]
    return np.flatnonzero(np.concatenate(single)), np.concatenate(keys), spellings


def _words_among(vocabulary: Vocabulary, rows: Indices) -> tuple[Indices, list[str]]:
    """Those of `rows` that are words, and their spellings. A run of characters may look like one; its key differs."""
    single, keys, spellings = _single_tokens(vocabulary.spell(rows))
    words = np.flatnonzero(keys == vocabulary.keys[rows[single]])
    return rows[single[words]], [spellings[word] for word in words.tolist()]
