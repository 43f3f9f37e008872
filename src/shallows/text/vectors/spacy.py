"""The vectors of a spaCy pipeline, read without spaCy."""

import importlib.util
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from shallows.base.errors import DataError
from shallows.text.vectors.table import Vectors

_MULTIPLIER, _SHIFT, _SEED = np.uint64(0xC6A4A7935BD1E995), np.uint64(47), np.uint64(1)


def installed(name: str) -> Path | None:
    """The folder of an installed pipeline, found without importing it."""
    spec = importlib.util.find_spec(name) if name.isidentifier() else None
    return next((Path(f) for f in (spec and spec.submodule_search_locations) or () if files(Path(f))), None)


def files(folder: Path) -> list[Path]:
    """The table, the map from hashes to its rows, and the words; nothing if `folder` is not spaCy's."""
    for table in (folder / "vocab/vectors", folder / "vectors", *sorted(folder.glob("*/vocab/vectors"))):
        if table.is_file() and table.with_name("key2row").is_file():
            return [table, table.with_name("key2row"), table.with_name("strings.json")]
    return []


def read(name: str, folder: Path) -> Vectors:
    import msgpack

    table, key_to_row, strings = files(folder)
    matrix = np.load(table, mmap_mode="r")
    row_of = msgpack.unpackb(key_to_row.read_bytes(), strict_map_key=False)
    if not row_of or matrix.size == 0:
        raise DataError(f"{folder}: this pipeline has no table of word vectors. Use an _md or _lg one.")
    words = json.loads(strings.read_bytes())
    word_of = dict(zip(murmur_hashes([word.encode() for word in words]).tolist(), words, strict=True))
    words = [word_of.get(key, "") for key in row_of]
    rows = np.fromiter(row_of.values(), np.int64)
    if matrix.ndim != 2 or rows.min() < 0 or rows.max() >= len(matrix) or not np.isfinite(matrix.sum(1)).all():
        raise ValueError("its table is damaged")
    # The map lists words from common to rare; the rows are in no such order.
    return Vectors.of(name, words, np.asarray(matrix, np.float32), rows)


def murmur_hashes(words: list[bytes]) -> NDArray[np.uint64]:
    """MurmurHash64A, by which spaCy names a string, for all words of one length at a time."""
    by_length = defaultdict(list)
    for position, word in enumerate(words):
        by_length[len(word)].append(position)
    hashes = np.empty(len(words), np.uint64)
    for length, positions in by_length.items():
        whole = length // 8
        padded = np.array([words[position] for position in positions], f"S{8 * whole + 8}")
        chunks = padded.view("<u8").reshape(len(positions), -1)
        state = np.full(len(positions), length, np.uint64) * _MULTIPLIER ^ _SEED
        for chunk in chunks.T[:whole] * _MULTIPLIER:
            state = (state ^ (chunk ^ chunk >> _SHIFT) * _MULTIPLIER) * _MULTIPLIER
        if length % 8:
            state = (state ^ chunks[:, whole]) * _MULTIPLIER
        state = (state ^ state >> _SHIFT) * _MULTIPLIER
        hashes[positions] = state ^ state >> _SHIFT
    return hashes
