"""Reading text as fastText does: bytes to rows of its input matrix, and those to vectors."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallows.base.errors import DataError
from shallows.base.files import StrPath
from shallows.base.ragged import Indices, offsets_of
from shallows.base.tasks import LABEL_PREFIX
from shallows.base.threads import computed_once
from shallows.fasttext.kernels.pool import PackedTable, pool_rows
from shallows.fasttext.kernels.rows import PackedDictionary, read_lines, read_words
from shallows.fasttext.kernels.words import SLACK, SPACES, index_words
from shallows.fasttext.weights import END_OF_LINE, Dictionary, Header, Quantised, Weights
from shallows.kernels.machinery.arena import HEAP
from shallows.kernels.machinery.pinning import sealed

BLOCK_BYTES = 1 << 16  # The rows of a block with subwords take a dozen times this, and should stay in cache.
TOKEN = re.compile(b"[^%s]+" % SPACES)

_MOST_DECODED_FLOATS = 1 << 24  # A larger quantised matrix stays as codes, mapped and shared.
_MOST_SUMMED_FLOATS = 1 << 21
_FEWEST_SLOTS = 1 << 15  # A sparse index seldom needs a second probe, which is mispredicted.
_WORDS_AT_ONCE = 4096
_NO_IDS, _NO_FLOATS = np.empty(0, np.uint32), np.empty(0, np.float32)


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
    def lexicon(self) -> PackedDictionary:
        header, dictionary = self.header, self.dictionary
        slots = np.zeros(max(2 << len(dictionary.counts).bit_length(), _FEWEST_SLOTS), np.uint32)
        spellings = np.concatenate([dictionary.spellings, np.zeros(SLACK, np.uint8)])
        index_words(spellings, dictionary.starts, slots)
        prefix = np.frombuffer(self.label_prefix.encode(), np.uint8)
        arrays = slots, spellings, dictionary.starts, *_kept_buckets(dictionary, header.bucket), prefix
        return sealed(
            PackedDictionary(*arrays, dictionary.words, 0, header.bucket, header.minn, header.maxn, header.wordNgrams)
        )

    def read(self, lines: PackedLines) -> tuple[Lists, Lists]:
        """Each text's rows, and its known labels."""
        rows, _, labels, offsets = read_lines(*lines, self.lexicon, HEAP)
        return Lists(rows.copy(), offsets[0::3].copy()), Lists(labels.copy(), offsets[2::3].copy())

    def word_rows(self, words: Sequence[bytes]) -> Lists:
        return Lists(*read_words(*PackedLines.of(words)[:2], self.lexicon)[:2])

    def entries(self, words: Sequence[bytes]) -> Indices:
        """Each one's place in the dictionary, or -1."""
        return read_words(*PackedLines.of(words)[:2], self.lexicon)[2]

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


def _kept_buckets(dictionary: Dictionary, bucket_count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`Lexicon.kept`, `kept_starts` and `kept_rows`."""
    if dictionary.kept is None:
        return np.empty(0, np.uint64), _NO_IDS, _NO_IDS
    buckets, places = np.unique(dictionary.kept[:, 0], return_index=True)
    items, firsts = np.unique(buckets >> 6, return_index=True)
    kept, starts = (np.zeros(bucket_count // 64 + 1, dtype) for dtype in (np.uint64, np.uint32))
    np.bitwise_or.at(kept, buckets >> 6, np.uint64(1) << (buckets & 63).astype(np.uint64))
    starts[items] = firsts
    return kept, starts, dictionary.kept[places, 1].astype(np.uint32) + np.uint32(dictionary.words)


class LineEncoder:
    """From text to the mean of its rows."""

    def __init__(self, weights: Weights, label_prefix: str = LABEL_PREFIX) -> None:
        self.weights, self.dim = weights, weights.header.dim
        self.reader = LineReader(weights.header, weights.dictionary, label_prefix)

    @computed_once
    def _plain_table(self) -> PackedTable:
        matrix, nothing = self.weights.input, np.empty((0, self.dim + 1), np.float32)
        if not isinstance(matrix, Quantised) or matrix.shape[0] * self.dim <= _MOST_DECODED_FLOATS:
            return sealed(PackedTable(matrix[:], nothing, np.empty(0, np.uint8), _NO_FLOATS, _NO_FLOATS, 1))
        norms = np.ones(len(matrix.codes), np.float32) if matrix.norms is None else matrix.norms[:].ravel()
        return sealed(PackedTable(nothing, nothing, matrix.codes.ravel(), matrix.centroids, norms, matrix.width))

    @computed_once
    def arguments(self) -> tuple[PackedDictionary, PackedTable]:
        """What the kernels read, with the subwords of the commonest words summed once and for all."""
        dictionary = self.weights.dictionary
        summed = min(dictionary.words, _MOST_SUMMED_FLOATS // self.dim) if self.weights.header.maxn else 0
        sums = self._pool_words(dictionary.entries(0, summed))
        sums[:, :-1] *= sums[:, -1:]
        return self.reader.lexicon._replace(summed=summed), sealed(self._plain_table._replace(sums=sums))

    def pool(self, lines: PackedLines) -> tuple[NDArray[np.float32], Lists]:
        """Each text's mean row followed by its number of rows; and its known labels."""
        lexicon, table = self.arguments
        rows, summed, labels, offsets = read_lines(*lines, lexicon, HEAP)
        pooled = np.empty((len(lines.bounds) - 1, self.dim + 1), np.float32)
        pool_rows(rows, summed, offsets, table, pooled, HEAP)
        return pooled, Lists(labels.copy(), offsets[2::3])

    def word_vectors(self, words: Sequence[bytes]) -> NDArray[np.float32]:
        """The mean of each word's own row, if it has one, and its subwords' rows."""
        return np.ascontiguousarray(self._pool_words(words)[:, :-1])

    def _pool_words(self, words: Sequence[bytes]) -> NDArray[np.float32]:
        pooled = np.empty((len(words), self.dim + 1), np.float32)
        for first in range(0, len(words), _WORDS_AT_ONCE):
            rows = self.reader.word_rows(words[first : first + _WORDS_AT_ONCE])
            offsets = np.zeros(3 * len(rows.offsets), np.int64)
            offsets[0::3] = rows.offsets
            pool_rows(rows.ids, _NO_IDS, offsets, self._plain_table, pooled[first : first + _WORDS_AT_ONCE], HEAP)
        return pooled
