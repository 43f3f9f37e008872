"""Reading and writing fastText's `.bin` and `.ftz`: little-endian, without padding."""

import dataclasses
import math
import struct
from collections.abc import Iterator
from typing import Any, get_args

import numpy as np

from shallows import core
from shallows.base.errors import ModelFileError, TrainingError
from shallows.base.files import StrPath, replacing
from shallows.base.parts import require
from shallows.fasttext.weights import Dictionary, Header, Loss, Mode, Quantised, Weights
from shallows.models.container import FASTTEXT_MAGIC, Buffer, is_fasttext

_VERSION = 12
_LOSSES, _MODES = get_args(Loss), get_args(Mode)  # The file numbers both from one.
_ENTRY_TAIL = np.dtype([("count", "<i8"), ("is_label", "u1")])
_CHUNK = 1 << 22


def parse_fasttext(data: Buffer, source: str) -> Weights:
    """The file's content. Its matrices are views of `data`."""
    if not is_fasttext(data):
        raise ModelFileError(f"{source}: not a fastText model. Give a .bin or .ftz file.")
    cursor = _Cursor(data)
    try:
        header, dictionary = _read_header(cursor), _read_dictionary(cursor)
        quantised = cursor.flag()
        require(quantised or dictionary.kept is None, "a pruned model to be quantised")
        input_matrix = _read_matrix(cursor, quantised)
        return Weights(header, dictionary, input_matrix, _read_matrix(cursor, cursor.flag() and quantised))
    except ValueError as error:
        raise ModelFileError(
            f"{source}: the fastText model is truncated or damaged ({error}). Copy or train it again."
        ) from error


def save_fasttext(weights: Weights, path: StrPath) -> None:
    with replacing(path) as file:
        for piece in _pieces(weights):
            if piece.dtype.kind == "f" and not np.isfinite(piece).all():
                raise TrainingError("The model's weights are not finite, so it was not saved. Train it again.")
            file.write(piece.data)


def fasttext_size(weights: Weights) -> int:
    return sum(piece.nbytes for piece in _pieces(weights))


@dataclasses.dataclass
class _Cursor:
    data: Buffer
    position: int = len(FASTTEXT_MAGIC)

    def array(self, dtype: Any, *shape: int) -> np.ndarray:
        start, size = self.position, math.prod(shape) * np.dtype(dtype).itemsize
        require(min(shape) >= 0 and size <= len(self.data) - start, f"{size:,} more bytes after byte {start:,}")
        self.position += size
        return np.frombuffer(self.data, dtype, math.prod(shape), start).reshape(shape)

    def numbers(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(f"<{layout}", self.array(np.uint8, struct.calcsize(f"<{layout}")).data)

    def flag(self) -> bool:
        (value,) = self.numbers("B")
        require(value < 2, f"a flag at byte {self.position - 1:,}")
        return bool(value)


def _read_header(cursor: _Cursor) -> Header:
    version, *values = cursor.numbers("13id")
    require(version in (11, _VERSION), f"format version 11 or 12, not {version}")
    fields = dict(zip((field.name for field in dataclasses.fields(Header)), values, strict=True))
    for name, options in ("loss", _LOSSES), ("model", _MODES):
        require(0 < fields[name] <= len(options), f"a known {name}")
        fields[name] = options[fields[name] - 1]
    if version == 11 and fields["model"] == "supervised":
        fields["maxn"] = 0  # Such models were trained without subwords, whatever they say.
    return Header(**fields)


def _read_dictionary(cursor: _Cursor) -> Dictionary:
    size, words, labels, tokens, kept = cursor.numbers("3i2q")
    rest = np.frombuffer(cursor.data, np.uint8, offset=cursor.position)
    require(0 <= words <= size == words + labels and size <= len(rest) // 10, "as many entries as words and labels")
    tails = np.empty(size, np.int64)
    length = core.scan_entries(rest, _ENTRY_TAIL.itemsize, tails)
    require(length >= 0, "a complete dictionary")
    entries, in_tail = cursor.array(np.uint8, length), _tail_mask(tails, length)
    facts = entries[in_tail].view(_ENTRY_TAIL)
    require((facts["is_label"] == (np.arange(size) >= words)).all(), "words before labels")
    pairs = None if kept == -1 else cursor.array("<i4", kept, 2).copy()
    return Dictionary(entries[~in_tail], facts["count"].copy(), words, tokens, pairs)


def _tail_mask(tails: np.ndarray, length: int) -> np.ndarray:
    """Which of the dictionary's bytes are counts and types, rather than spellings."""
    mask = np.zeros(length, np.bool_)
    for byte in range(_ENTRY_TAIL.itemsize):
        mask[tails + byte] = True
    return mask


def _read_matrix(cursor: _Cursor, quantised: bool) -> np.ndarray | Quantised:
    if not quantised:
        return cursor.array("<f4", *cursor.numbers("2q"))
    has_norms, (rows, columns, code_count) = cursor.flag(), cursor.numbers("2qi")
    matrix = _read_codebook(cursor, cursor.array(np.uint8, code_count), rows, columns)
    norms = _read_codebook(cursor, cursor.array(np.uint8, rows), rows, 1) if has_norms else None
    return dataclasses.replace(matrix, norms=norms)


def _read_codebook(cursor: _Cursor, codes: np.ndarray, rows: int, columns: int) -> Quantised:
    dim, pieces, width, last = cursor.numbers("4i")
    require(0 < last <= width and pieces > 0 and dim == columns == (pieces - 1) * width + last, "pieces to fill a row")
    require(len(codes) == rows * pieces, "a code for each piece")
    return Quantised(codes.reshape(rows, pieces), cursor.array("<f4", core.CENTROIDS * dim).copy(), width)


def _packed(layout: str, *values: Any) -> np.ndarray:
    return np.frombuffer(struct.pack(f"<{layout}", *values), np.uint8)


def _pieces(weights: Weights) -> Iterator[np.ndarray]:
    header, dictionary, kept = weights.header, weights.dictionary, weights.dictionary.kept
    numbered = {"loss": _LOSSES.index(header.loss) + 1, "model": _MODES.index(header.model) + 1}
    yield _packed("4s13id", FASTTEXT_MAGIC, _VERSION, *(dataclasses.asdict(header) | numbered).values())
    size = len(dictionary.counts)
    yield _packed(
        "3i2q", size, dictionary.words, dictionary.labels, dictionary.tokens, -1 if kept is None else len(kept)
    )
    facts = np.empty(size, _ENTRY_TAIL)
    facts["count"], facts["is_label"] = dictionary.counts, np.arange(size) >= dictionary.words
    entries = np.empty(dictionary.starts[-1] + facts.nbytes, np.uint8)
    in_tail = _tail_mask(dictionary.starts[1:] + _ENTRY_TAIL.itemsize * np.arange(size), len(entries))
    entries[in_tail], entries[~in_tail] = facts.view(np.uint8), dictionary.spellings[: dictionary.starts[-1]]
    yield entries
    if kept is not None:
        yield kept.ravel()
    for matrix in weights.input, weights.output:
        yield _packed("?", isinstance(matrix, Quantised))
        if isinstance(matrix, Quantised):
            yield _packed("?2qi", matrix.norms is not None, *matrix.shape, matrix.codes.size)
            yield from _coded_pieces(matrix)
        else:
            yield _packed("2q", *matrix.shape)
            yield from np.array_split(matrix.ravel(), matrix.size // _CHUNK + 1)


def _coded_pieces(matrix: Quantised) -> Iterator[np.ndarray]:
    dim, pieces = matrix.shape[1], matrix.codes.shape[1]
    yield matrix.codes.ravel()
    yield _packed("4i", dim, pieces, matrix.width, dim - (pieces - 1) * matrix.width)
    yield matrix.centroids
    if matrix.norms is not None:
        yield from _coded_pieces(matrix.norms)
