"""Files of words and their vectors: GloVe's text, word2vec's text and binary, and fastText's .vec."""

import codecs
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from shallows.base.compression import compression_in, decompressed
from shallows.base.errors import DataError
from shallows.base.progress import track
from shallows.text.vectors.table import Matrix, Vectors

_BLOCK_BYTES = 1 << 22
_HEADER = re.compile(rb"\s*(\d+)[ \t]+(\d+)\s*")
_NUMBER = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")

Block = tuple[list[bytes], Matrix]


def read(name: str, path: Path) -> Vectors:
    words, matrix = read_rows(path)
    return Vectors.of(name, [word.decode(errors="replace") for word in words], matrix)


def read_rows(path: Path) -> Block:
    """The words as written, and their vectors. The content decides the format, the width and the compression."""
    with _opened(path) as file:
        head = file.read(1 << 18).removeprefix(codecs.BOM_UTF8)
    first, _, rest = head.partition(b"\n")
    header = _HEADER.fullmatch(first)
    dim = int(header[2]) if header else _usual_width(head)
    if dim == 0:
        raise DataError(
            f"{path}:1: expected a word and its numbers, but found {first[:40]!r}. "
            "Give GloVe, word2vec or fastText vectors."
        )
    words: list[bytes] = []
    values = bytearray()  # It grows in place, where joining blocks would need the memory twice.
    with _opened(path) as file, track("Reading vectors", int(header[1]) if header else None) as update:
        if file.peek(3).startswith(codecs.BOM_UTF8):
            file.read(3)
        if header:
            file.readline()
        binary = header and _is_binary(rest, dim)
        for spellings, matrix in _binary(file, dim, path) if binary else _text(file, dim, path, 2 if header else 1):
            words += spellings
            values += matrix.tobytes()
            update(len(words), f"{len(words):,} words")
    if header and len(words) < int(header[1]):
        raise DataError(
            f"{path}: its first line promises {int(header[1]):,} words, but it has {len(words):,}. "
            "Fetch it again, or correct that line."
        )
    return words, np.frombuffer(values, np.float32).reshape(-1, dim)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    with ExitStack() as stack:
        file: Any = stack.enter_context(path.open("rb"))
        magic = file.peek(10)
        if magic.startswith(b"PK\x03\x04"):
            archive = stack.enter_context(zipfile.ZipFile(file))
            if len(names := archive.namelist()) != 1:
                raise DataError(f"{path}: it holds {', '.join(names[:6])}. Unpack it and give one of them.")
            file = archive.open(names[0])
        elif compression := compression_in(magic):
            file = io.BufferedReader(decompressed(file, compression))
        yield stack.enter_context(file)


def _count_numbers(line: bytes) -> int:
    """From the right, since a word may hold spaces or be a number itself."""
    return len(list(takewhile(_NUMBER.fullmatch, reversed(line.split()[1:]))))


def _usual_width(head: bytes) -> int:
    widths = Counter(_count_numbers(line) for line in head.split(b"\n")[:20] if line.strip())
    return widths.most_common(1)[0][0] if widths else 0


def _is_binary(records: bytes, dim: int) -> bool:
    if _usual_width(records) == dim:
        return False
    first = records.partition(b" ")[2][: 4 * dim]
    return bool(_CONTROL.search(first)) or not first.partition(b"\n")[0].isascii() or _usual_width(records) == 0


def _text(file: Any, dim: int, path: Path, number: int) -> Iterator[Block]:
    while lines := file.readlines(_BLOCK_BYTES):
        block = _parse_lines(lines, dim)
        if block is None:
            bad = next(index for index, line in enumerate(lines) if _parse_lines([line], dim) is None)
            raise DataError(
                f"{path}:{number + bad}: expected a word and {dim} finite numbers, but found "
                f"{lines[bad].decode(errors='replace').strip()[:40]!r}. Correct or remove that line."
            )
        yield block
        number += len(lines)


def _parse_lines(lines: list[bytes], dim: int) -> Block | None:
    import pyarrow.compute as pc

    # Viewed rather than cast, as old files hold words cut in the middle of a character.
    strings = pa.array([line.rstrip() for line in lines if line.strip()], pa.binary()).view(pa.string())
    fields = pc.ascii_split_whitespace(strings, max_splits=dim, reverse=True).flatten()
    if len(fields) != len(strings) * (dim + 1):
        return None
    is_word = np.arange(len(fields)) % (dim + 1) == 0
    try:
        matrix = fields.filter(~is_word).cast(pa.float32()).to_numpy().reshape(-1, dim)
    except (pa.ArrowInvalid, UnicodeError):
        return None
    return (fields.filter(is_word).view(pa.binary()).to_pylist(), matrix) if np.isfinite(matrix).all() else None


def _binary(file: Any, dim: int, path: Path) -> Iterator[Block]:
    """A record is a word, a space, the float32 values and, from some writers, a newline."""
    data = b""
    while more := file.read(_BLOCK_BYTES):
        data, start, words, rows = data + more, 0, [], []
        while (space := data.find(b" ", start)) >= 0 and space + 1 + 4 * dim <= len(data):
            words.append(data[start:space].lstrip(b"\n"))
            start = space + 1 + 4 * dim
            rows.append(data[space + 1 : start])
        data, matrix = data[start:], np.frombuffer(b"".join(rows), "<f4").reshape(-1, dim)
        if not np.isfinite(matrix).all():
            raise DataError(f"{path}: some of its vectors are not finite. Fetch or train it again.")
        yield words, matrix
