"""The methods of a fastText model that look at its dictionary and its vectors."""

from typing import Any

import numpy as np

from shallows import core
from shallows.base.errors import DataError, SettingError
from shallows.base.threads import computed_once
from shallows.fasttext.reading import LineEncoder, PackedLines
from shallows.fasttext.weights import END_OF_LINE, Quantised, Weights
from shallows.models.scorer import Float32


def several_lines(method: str) -> DataError:
    return DataError(f"{method} processes one line at a time (remove '\\n')")


def as_line(text: str, method: str) -> bytes:
    if "\n" in text:
        raise several_lines(method)
    return as_bytes(text)


def as_bytes(text: str) -> bytes:
    """Undoes `on_unicode_error="surrogateescape"`, so that every word of a model can be looked up."""
    try:
        return str.encode(text, errors="surrogateescape")
    except UnicodeEncodeError:
        return text.encode(errors="surrogatepass")


def _unit(vectors: Float32) -> Float32:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.divide(vectors, lengths, out=vectors, where=lengths > 0)


class WordVectors:
    _weights: Weights
    _encoder: LineEncoder

    def get_dimension(self) -> int:
        """The width of the vectors."""
        return self._weights.header.dim

    def is_quantized(self) -> bool:
        """Whether the vectors are stored as short codes, as in a .ftz file."""
        return isinstance(self._weights.input, Quantised)

    def get_words(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        """The words that the model knows.

        Parameters
        ----------
        include_freq : bool, default False
            Whether to give their counts too.
        on_unicode_error : str, default "strict"
            How to decode a word that is not UTF-8, as in `bytes.decode`.

        Returns
        -------
        list of str
            With `include_freq`, a pair of that list and an array of counts.
        """
        return self._entries(0, self._weights.dictionary.words, include_freq, on_unicode_error)

    def get_labels(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        """The labels that the model knows. An unsupervised model's labels are its words.

        Parameters
        ----------
        include_freq : bool, default False
            Whether to give their counts too.
        on_unicode_error : str, default "strict"
            How to decode a label that is not UTF-8, as in `bytes.decode`.

        Returns
        -------
        list of str
            With `include_freq`, a pair of that list and an array of counts.
        """
        if not self._weights.supervised:
            return self.get_words(include_freq, on_unicode_error)
        return self._entries(self._weights.dictionary.words, None, include_freq, on_unicode_error)

    def _entries(self, start: int, stop: int | None, with_counts: bool, errors: str) -> Any:
        dictionary = self._weights.dictionary
        names = [entry.decode(errors=errors) for entry in dictionary.entries(start, stop)]
        return (names, dictionary.counts[start:stop].copy()) if with_counts else names

    @computed_once
    def words(self) -> list[str]:
        """The words that the model knows."""
        return self.get_words()

    @computed_once
    def labels(self) -> list[str]:
        """The labels that the model knows, with their prefix."""
        return self.get_labels()

    def __getitem__(self, word: str) -> Float32:
        return self.get_word_vector(word)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and 0 <= self.get_word_id(word) < self._weights.dictionary.words

    def get_word_id(self, word: str) -> int:
        """A word's place in the dictionary, or -1 if it is unknown.

        Parameters
        ----------
        word : str
            One token.
        """
        return int(self._encoder.reader.entries([as_bytes(word)])[0])

    def get_label_id(self, label: str) -> int:
        """A label's place in `labels`, or -1 if it is unknown.

        Parameters
        ----------
        label : str
            With its prefix, as in `__label__spam`.
        """
        return max(self.get_word_id(label) - self._weights.dictionary.words, -1)

    def get_subword_id(self, subword: str) -> int:
        """The row of the input matrix that a character n-gram has before any pruning.

        Parameters
        ----------
        subword : str
            "<" and ">" mark the ends of a word.
        """
        if not self._weights.header.bucket:
            raise SettingError("The model has no rows for subwords. Train it with minn and maxn.")
        return self._weights.dictionary.words + core.hash_word(as_bytes(subword)) % self._weights.header.bucket

    def get_subwords(self, word: str, on_unicode_error: str = "strict") -> tuple[list[str], np.ndarray]:
        """A word's character n-grams, after the word itself if it is known.

        Parameters
        ----------
        word : str
            One token.
        on_unicode_error : str, default "strict"
            How to decode a subword that is not UTF-8, as in `bytes.decode`.

        Returns
        -------
        subwords, rows
            A list, and an array of their rows in the input matrix. A pruned model has rows for only some.
        """
        spelling, header = as_bytes(word), self._weights.header
        wrapped, pieces = f"<{word}>", [word] if word in self else []
        for first in range(len(wrapped) - 1 if spelling != END_OF_LINE else 0):
            lengths = range(max(header.minn, 1 if first else 2), min(header.maxn, len(wrapped) - first) + 1)
            pieces += [wrapped[first : first + length] for length in lengths]
        rows = self._encoder.reader.word_rows([spelling]).ids.astype(np.int64)
        return [as_bytes(piece).decode(errors=on_unicode_error) for piece in pieces], rows

    def _subword_vectors(self, word: str, pieces: list[str]) -> Float32:
        """The row of each of `get_subwords`' pieces, or zeros where pruning dropped it."""
        dictionary, own = self._weights.dictionary, [self.get_word_id(word)] * (word in self)
        rows = np.array([*own, *map(self.get_subword_id, pieces[len(own) :])], np.int64)
        if dictionary.kept is not None:
            moved = dict((dictionary.kept.astype(np.int64) + dictionary.words).tolist())
            rows[len(own) :] = [moved.get(row, -1) for row in rows[len(own) :].tolist()]
        return np.where(rows[:, None] >= 0, self._weights.input[rows], np.float32(0))

    def get_line(self, text: str | list[str], on_unicode_error: str = "strict") -> tuple[list[Any], list[Any]]:
        """Split a line into its words and its known labels.

        Parameters
        ----------
        text : str or list of str
            No text may hold a newline.
        on_unicode_error : str, default "strict"
            How to decode a token that is not UTF-8, as in `bytes.decode`.

        Returns
        -------
        words, labels : list
            For a list of lines, each holds a list for each line.
        """
        if not isinstance(text, str):
            lines = [self.get_line(line, on_unicode_error) for line in text]
            return [words for words, _ in lines], [labels for _, labels in lines]
        parts = self._encoder.reader.split(as_line(text, "get_line"))
        words, labels = ([token.decode(errors=on_unicode_error) for token in part] for part in parts)
        return words, labels

    def get_word_vector(self, word: str) -> Float32:
        """A word's vector: the mean of its own row and its subwords' rows. `model[word]` gives the same.

        Parameters
        ----------
        word : str
            One token, which need not be known.
        """
        return self._encoder.word_vectors([as_bytes(word)])[0]

    def get_sentence_vector(self, text: str) -> Float32:
        """A text's vector: the mean of its rows, or in an unsupervised model, of its words' vectors at unit length.

        Parameters
        ----------
        text : str
            It may not hold a newline.
        """
        line = as_line(text, "get_sentence_vector")
        if self._weights.supervised:
            return self._encoder.pool(PackedLines.of([line]))[0][0, :-1]
        vectors = _unit(self._encoder.word_vectors(line.split()))
        return vectors.sum(axis=0) / np.float32(max(vectors.any(axis=1).sum(), 1))

    def get_input_vector(self, ind: int) -> Float32:
        """One row of the input matrix.

        Parameters
        ----------
        ind : int
            The row, as from `get_word_id` or `get_subword_id`.
        """
        if not 0 <= ind < (rows := self._weights.input.shape[0]):
            raise SettingError(f"The input matrix has no row {ind}. Give one from 0 to {rows - 1}.")
        return self._weights.input[ind : ind + 1][0].copy()

    def get_input_matrix(self) -> Float32:
        """A copy of the vectors of the words and then the n-grams, decoded if the model is quantised."""
        return np.array(self._weights.input[:])

    def get_output_matrix(self) -> Float32:
        """A copy of the output layer's weights, decoded if they are quantised."""
        return np.array(self._weights.output[:])

    def get_nearest_neighbors(
        self, word: str, k: int = 10, on_unicode_error: str = "strict"
    ) -> list[tuple[float, str]]:
        """The known words whose vectors are nearest to a word's.

        Parameters
        ----------
        word : str
            One token, which is left out of the result.
        k : int, default 10
            How many words to give.
        on_unicode_error : str, default "strict"
            How to decode a word that is not UTF-8, as in `bytes.decode`.

        Returns
        -------
        list of (cosine, word)
        """
        return self._nearest(self[word], [word], k, on_unicode_error)

    def get_analogies(
        self, wordA: str, wordB: str, wordC: str, k: int = 10, on_unicode_error: str = "strict"
    ) -> list[tuple[float, str]]:
        """The known words whose vectors are nearest to A - B + C.

        Parameters
        ----------
        wordA : str
            Such as "berlin".
        wordB : str
            Such as "germany".
        wordC : str
            Such as "france".
        k : int, default 10
            How many words to give.
        on_unicode_error : str, default "strict"
            How to decode a word that is not UTF-8, as in `bytes.decode`.

        Returns
        -------
        list of (cosine, word)
        """
        query = _unit(self[wordA]) - _unit(self[wordB]) + _unit(self[wordC])
        return self._nearest(query, [wordA, wordB, wordC], k, on_unicode_error)

    @computed_once
    def _directions(self) -> Float32:
        dictionary = self._weights.dictionary
        return _unit(self._encoder.word_vectors(dictionary.entries(0, dictionary.words)))

    def _nearest(self, query: Float32, banned: list[str], k: int, errors: str) -> list[tuple[float, str]]:
        cosines, dictionary = self._directions @ _unit(query), self._weights.dictionary
        skipped = set(map(self.get_word_id, banned))
        wanted = min(max(k, 0) + len(skipped), len(cosines))
        best = np.argpartition(-cosines, wanted - 1)[:wanted]
        rows = [row for row in best[np.argsort(-cosines[best], kind="stable")].tolist() if row not in skipped]
        return [(float(cosines[row]), dictionary.entries(row, row + 1)[0].decode(errors=errors)) for row in rows[:k]]
