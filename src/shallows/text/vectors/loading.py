"""From what a user names to a table, once for each process."""

import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from shallows.base.clock import clock
from shallows.base.errors import DataError, ShallowsError
from shallows.base.progress import log
from shallows.fasttext import pretrained as fasttext
from shallows.text.vectors import DEFAULT_VECTORS, hub, spacy, word2vec
from shallows.text.vectors.cache import cached
from shallows.text.vectors.repository import is_name
from shallows.text.vectors.table import Vectors

_RETRY_SECONDS = 600  # Longer than a search, shorter than a notebook's life.


class _Source(NamedTuple):
    """`stamp` changes whenever the content of `origin` does."""

    name: str
    origin: str
    stamp: str
    parse: Callable[[], Vectors]


_lock = threading.Lock()
_loaded: dict[tuple[str, str], Vectors] = {}
_failed: dict[tuple[str, str], tuple[ShallowsError, float]] = {}


def load_vectors(source: str) -> Vectors:
    """The table in a file, a folder, an installed spaCy package or a Hugging Face model; or "default"."""
    found = _locate(source)
    key = found.origin, found.stamp
    if key in _loaded:
        return _loaded[key]
    with clock.paused(), _lock:
        if key in _failed and time.monotonic() < _failed[key][1]:
            raise _failed[key][0]
        if key not in _loaded:
            try:
                _loaded[key] = cached(found.name, found.origin, found.stamp, partial(_parse, found))
            except ShallowsError as error:
                _failed[key] = error, time.monotonic() + _RETRY_SECONDS
                raise
        return _loaded[key]


def vectors_stamp(source: str) -> str:
    """A string that changes whenever the table does."""
    return _locate(source).stamp


def _locate(source: str) -> _Source:
    if source == DEFAULT_VECTORS:
        return _Source(source, source, hub.DEFAULT_STAMP, hub.build_default)
    try:
        path = Path(source).expanduser()
        if source and path.exists():
            return _local(path.resolve())
        if package := spacy.installed(source):
            return _local(package)
    except DataError:
        raise
    except (OSError, RuntimeError, ValueError, LookupError) as error:
        raise _unreadable(source, error) from error
    if is_name(source):
        return _Source(source, source, "", lambda: hub.read(source, hub.download(source)))
    raise DataError(
        f"{source}: no such vectors. Give a file, a folder, an installed spaCy package or a Hugging Face name."
    )


def _local(path: Path) -> _Source:
    read: Callable[[str, Path], Vectors]
    if path.is_file():
        files, read = [path], fasttext.read if fasttext.holds(path) else word2vec.read
    elif not path.is_dir():
        raise DataError(f"{path}: vectors cannot come from a pipe or a device. Save them to a file first.")
    elif files := spacy.files(path):
        read = spacy.read
    elif files := hub.files(path):
        read = hub.read
    else:
        raise DataError(
            f"{path}: this folder holds neither spaCy's vocab/vectors nor tokenizer.json with model.safetensors. "
            "Give a model's folder, or a file of vectors."
        )
    stamp = " ".join(f"{status.st_size}:{status.st_mtime_ns}" for status in map(Path.stat, files))

    def parse() -> Vectors:
        log.info(f"Reading the vectors in {path.name}; later runs reuse them.")
        return read(path.name, path)

    return _Source(path.name, str(path), stamp, parse)


def _parse(source: _Source) -> Vectors:
    try:
        vectors = source.parse()
    except ShallowsError:
        raise
    except Exception as error:  # Each format's library has errors of its own, and tokenizers raises a bare one.
        raise _unreadable(source.origin, error) from error
    if len(vectors.vocabulary) == 0:
        raise DataError(f"{source.origin}: it has no vector for any single word. Give other vectors.")
    return vectors


def _unreadable(origin: str, error: Exception) -> DataError:
    reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return DataError(f"{origin}: cannot read the vectors ({reason}). Check the path, or fetch them again.")
