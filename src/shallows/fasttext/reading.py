"""Reading text as fastText does: bytes to rows of its input matrix, and those to vectors."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallows import core
from shallows.base.errors import DataError
from shallows.base.files import StrPath
from shallows.base.ragged import NO_FLOATS, Indices, offsets_of
from shallows.base.tasks import LABEL_PREFIX
from shallows.base.threads import computed_once
from shallows.fasttext.weights import END_OF_LINE, Dictionary, Header, Quantised, Weights

BLOCK_BYTES = 1 << 16  # The rows of a block with subwords take a dozen times this, and should stay in cache.
SPACES = b" \t\r\n\v\f\0"
TOKEN = re.compile(b"[^%s]+" % SPACES)

_MOST_DECODED_FLOATS = 1 << 24  # A larger quantised matrix stays as codes, mapped and shared.
_MOST_SUMMED_FLOATS = 1 << 21


class PackedLines(NamedTuple):
    """Text i is data[bounds[i]:bounds[i + 1]]. With `ended`, the end-of-line token follows each."""

    data: NDArray[np.uint8]
    bounds: Indices
    ended: bool = True

    @classmethod
    def of(cls, texts: Sequence[bytes], ended: bool = True) -> "PackedLines":
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        return cls(np.frombuffer(b"".join(texts), np.uint8), offsets_of(lengths), ended)

    def blocks(self) -> Iterator["PackedLines"]:
        cuts = np.searchsorted(self.bounds, np.arange(self.bounds[0], self.bounds[-1], BLOCK_BYTES)[1:]).tolist()
        start = 0
        for stop in sorted({*cuts, len(self.bounds) - 1}):
            yield self._replace(bounds=self.bounds[start : stop + 1])
            start = stop


def stream_lines(file: BufferedIOBase, size: int = BLOCK_BYTES) -> Iterator[PackedLines]:
    """Whole lines, as soon as they arrive. As in fastText, a last line without a newline is not `ended`."""
    pending: list[bytes] = []
    while chunk := file.read1(size):
        whole, newline, rest = chunk.rpartition(b"\n")
        if newline:
            data = np.frombuffer(b"".join([*pending, whole, newline]), np.uint8)
            yield PackedLines(data, np.concatenate([[0], np.flatnonzero(data == ord("\n")) + 1]))
            pending.clear()
        pending.append(rest)
    if last := b"".join(pending):
        yield PackedLines.of([last], ended=False)


def file_lines(path: StrPath, size: int = BLOCK_BYTES) -> Iterator[PackedLines]:
    try:
        with Path(path).open("rb") as file:
            yield from stream_lines(file, size)
    except OSError as error:
        raise DataError(f"{path} cannot be opened ({error.strerror}). Check the path.") from error


class Lists(NamedTuple):
    ids: NDArray[np.uint32]
    offsets: Indices


@dataclass(frozen=True, eq=False)
class LineReader:
    """From text to row numbers. A model's file does not keep its label prefix."""

    header: Header
    dictionary: Dictionary
    label_prefix: str = LABEL_PREFIX

    @computed_once
    def lexicon(self) -> "core.Lexicon":
        header, dictionary = self.header, self.dictionary
        prefix = self.label_prefix.encode()
        reading = dictionary.words, header.bucket, header.minn, header.maxn, header.wordNgrams, prefix
        kept = np.empty((0, 2), np.int32) if dictionary.kept is None else np.require(dictionary.kept, requirements="A")
        return core.lexicon(reading, dictionary.spellings, dictionary.kept is not None, kept)

    def read(self, lines: PackedLines) -> tuple[Lists, Lists]:
        """Each text's rows, and its known labels."""
        rows, labels = core.read_lines(self.lexicon, lines[:2], lines.ended)
        return Lists(*rows), Lists(*labels)

    def word_rows(self, words: Sequence[bytes]) -> Lists:
        return Lists(*core.read_words(self.lexicon, PackedLines.of(words)[:2])[0])

    def entries(self, words: Sequence[bytes]) -> Indices:
        """Each one's place in the dictionary, or -1."""
        return core.read_words(self.lexicon, PackedLines.of(words)[:2])[1]

    def split(self, text: bytes) -> tuple[list[bytes], list[bytes]]:
        """A line's words, with the end-of-line token, and its known labels."""
        tokens = [*TOKEN.findall(text), END_OF_LINE]
        tokens = tokens[: tokens.index(END_OF_LINE) + 1]
        prefix, words, labels = self.label_prefix.encode(), [], []
        for token, entry in zip(tokens, self.entries(tokens).tolist(), strict=True):
            if entry >= self.dictionary.words:
                labels.append(token)
            elif entry >= 0 or not token.startswith(prefix):
                words.append(token)
        return words, labels


class LineEncoder:
    """From text to the mean of its rows."""

    def __init__(self, weights: Weights, label_prefix: str = LABEL_PREFIX) -> None:
        self.weights, self.dim = weights, weights.header.dim
        self.reader = LineReader(weights.header, weights.dictionary, label_prefix)

    @computed_once
    def compiled(self) -> "core.LineEncoder":
        """With the subwords of the commonest words summed once and for all."""
        matrix, lexicon = self.weights.input, self.reader.lexicon
        summed = min(self.weights.dictionary.words, _MOST_SUMMED_FLOATS // self.dim) if self.weights.header.maxn else 0
        if not isinstance(matrix, Quantised) or matrix.shape[0] * self.dim <= _MOST_DECODED_FLOATS:
            no_codes = np.empty((0, self.dim), np.uint8), NO_FLOATS, NO_FLOATS, 1
            return core.line_encoder(lexicon, matrix[:], no_codes, summed)
        norms = np.ones(len(matrix.codes), np.float32) if matrix.norms is None else matrix.norms[:].ravel()
        coded = matrix.codes, np.require(matrix.centroids, requirements="A"), norms, matrix.width
        return core.line_encoder(lexicon, np.empty((0, self.dim), np.float32), coded, summed)

    def pool(self, lines: PackedLines) -> tuple[NDArray[np.float32], Lists]:
        """Each text's mean row followed by its number of rows; and its known labels."""
        pooled = np.empty((len(lines.bounds) - 1, self.dim + 1), np.float32)
        return pooled, Lists(*core.pool_lines(self.compiled, lines[:2], lines.ended, pooled))

    def word_vectors(self, words: Sequence[bytes]) -> NDArray[np.float32]:
        """The mean of each word's own row, if it has one, and its subwords' rows."""
        pooled = np.empty((len(words), self.dim + 1), np.float32)
        core.pool_words(self.compiled, PackedLines.of(words)[:2], pooled)
        return np.ascontiguousarray(pooled[:, :-1])
