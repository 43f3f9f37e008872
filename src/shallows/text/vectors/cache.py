"""Parsed tables kept on disk as Arrow files, which later processes map rather than read."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa

from shallows.base.errors import OutputError
from shallows.base.files import replacing
from shallows.base.progress import log
from shallows.text.features import Features
from shallows.text.vectors.table import Vectors
from shallows.text.vocabulary import Vocabulary

_LAYOUT = 1  # Raise it when any source would parse differently.


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("SHALLOWS_CACHE") or user_cache_path("shallows")) / "vectors"


def cached(name: str, origin: str, stamp: str, parse: Callable[[], Vectors]) -> Vectors:
    """The table from `origin`, parsed unless the cache holds it with the same `stamp`. An origin has one file."""
    path = cache_folder() / f"{hashlib.sha256(os.fsencode(origin)).hexdigest()[:24]}.arrow"
    stamp = f"{_LAYOUT} {stamp}"
    if vectors := _read(path, name, stamp):
        return vectors
    vectors = parse()
    try:
        _write(path, vectors, stamp)
    except OutputError:
        log.warning(f"Cannot write to {path.parent}, so the vectors are not cached. Set SHALLOWS_CACHE to a folder.")
    return _read(path, name, stamp) or vectors


def _write(path: Path, vectors: Vectors, stamp: str) -> None:
    arrays = vectors.vocabulary.keys, vectors.vocabulary.strings, vectors.places, vectors.matrix.reshape(-1)
    columns = [pa.LargeListArray.from_arrays([0, len(array)], pa.array(array)) for array in arrays]
    metadata = {"stamp": stamp, "dim": str(vectors.dim), "tokeniser": vectors.tokeniser}
    batch = pa.record_batch(columns, names=["keys", "strings", "places", "matrix"], metadata=metadata)
    options = pa.ipc.IpcWriteOptions(allow_64bit=True)
    with replacing(path) as file, pa.ipc.new_file(file, batch.schema, options=options) as writer:
        writer.write_batch(batch)


def _read(path: Path, name: str, stamp: str) -> Vectors | None:
    with suppress(OSError, ValueError, LookupError, TypeError):  # Absent or damaged: it will be written again.
        batch = pa.ipc.open_file(pa.memory_map(str(path))).get_batch(0)
        metadata = batch.schema.metadata
        if metadata[b"stamp"].decode() == stamp:
            keys, strings, places, values = (column.values.to_numpy() for column in batch.columns)
            matrix = np.reshape(values, (-1, int(metadata[b"dim"])))
            vocabulary = Vocabulary(Features(), keys, strings)
            return Vectors(name, vocabulary, places, matrix, metadata[b"tokeniser"].decode())
    return None
