"""The model file: safetensors, with one JSON manifest that holds a version, a checksum and the parts."""

import json
import math
import os
import re
import zlib
from typing import Any

import numpy as np

from shallows.base.addresses import StrPath
from shallows.base.errors import ModelFileError, TrainingError
from shallows.base.memory import CACHE_LINE
from shallows.base.parts import Arrays, Part, UnknownPartError, describe, rebuild, require
from shallows.base.snapshots import snapshot

FORMAT_VERSION = 1
FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
Buffer = bytes | memoryview

_MANIFEST_KEY = "shallows"
_LONGEST_HEADER = 100_000_000  # safetensors' own limit
_DTYPES = {
    name: np.dtype(f"<{name[0].lower()}{int(name[1:]) // 8}")
    for name in ("F16", "F32", "F64", "I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64")
} | {"BOOL": np.dtype(np.bool_)}


def serialise(part: Part) -> bytes:
    from safetensors.numpy import save

    arrays: Arrays = {}
    description = describe(part, "model", arrays)
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    for name, array in arrays.items():
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise TrainingError(f"The model's {name} is not finite, so it was not saved. Train it again.")
    manifest = {"version": FORMAT_VERSION, "crc32": _checksum(description, arrays), "model": description}
    return _aligned(save(arrays, {_MANIFEST_KEY: json.dumps(manifest, separators=(",", ":"))}))


def _aligned(data: bytes) -> bytes:
    """With spaces after the header, so that the largest table starts on a cache line, if the other arrays allow."""
    size = int.from_bytes(data[:8], "little")
    tables = [entry for entry in json.loads(data[8 : 8 + size]).values() if len(entry.get("shape", ())) == 2]
    start = max(tables, key=lambda entry: math.prod(entry["shape"]))["data_offsets"][0] if tables else 0
    spaces = -(8 + size + start) % CACHE_LINE
    spaces -= spaces % 8  # Every array must stay aligned to its own type.
    whole = memoryview(data)
    return b"".join([(size + spaces).to_bytes(8, "little"), whole[8 : 8 + size], b" " * spaces, whole[8 + size :]])


def map_file(path: StrPath) -> Buffer:
    try:
        return snapshot(path)
    except OSError as error:
        raise ModelFileError(f"{path}: cannot open the model ({error.strerror}). Check the path.") from error


def is_fasttext(data: Buffer) -> bool:
    return data[:4] == FASTTEXT_MAGIC


def is_container(data: Buffer) -> bool:
    return data[8:9] == b"{"


def starts_like_ours(head: bytes) -> bool:
    """Whether a file's first bytes are a shallows model's, whole or not, rather than any safetensors file's."""
    return is_container(head) and f'"{_MANIFEST_KEY}"'.encode() in head


def names_fasttext(path: StrPath) -> bool:
    """Whether a name promises a file that fastText opens, which ours is not."""
    return os.fspath(path).lower().endswith((".bin", ".ftz"))


def kinds_named(data: Buffer) -> set[str]:
    """The kinds of part that a file mentions, for importing them first. It is a quick look, which checks nothing."""
    header = data[8 : 8 + min(int.from_bytes(data[:8], "little"), _LONGEST_HEADER)]
    return {kind.decode() for kind in re.findall(rb'"kind\\+":\\+"([\w-]+)', header)}


def deserialise(data: Buffer, source: str) -> Any:
    """The saved part, whose arrays are views of `data`. Its kinds must have been imported."""
    try:
        size = int.from_bytes(data[:8], "little")
        require(size <= min(len(data) - 8, _LONGEST_HEADER), "a complete header")
        header = json.loads(bytes(data[8 : 8 + size]))
        metadata = header.pop("__metadata__", {})
        if _MANIFEST_KEY not in metadata:
            raise ModelFileError(f"{source}: a safetensors file, but not a shallows model. Check the path.")
        manifest = json.loads(metadata[_MANIFEST_KEY])
        if manifest["version"] != FORMAT_VERSION:
            raise UnknownPartError(f"format version {manifest['version']}")
        arrays = {name: _view(data, 8 + size, entry) for name, entry in header.items()}
        require(manifest["crc32"] == _checksum(manifest["model"], arrays), "its checksum to match")
        return rebuild(manifest["model"], arrays)
    except ModelFileError:
        raise
    except UnknownPartError as error:
        raise ModelFileError(f"{source}: it has {error}, from a later release. Upgrade shallows.") from error
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise ModelFileError(
            f"{source}: the model file is truncated or damaged ({error}). Copy or train it again."
        ) from error


def _view(data: Buffer, base: int, entry: dict[str, Any]) -> np.ndarray:
    (start, stop), dtype = entry["data_offsets"], _DTYPES[entry["dtype"]]
    require(0 <= start <= stop <= len(data) - base, "every array to lie inside the file")
    array = np.frombuffer(data, dtype, (stop - start) // dtype.itemsize, base + start).reshape(entry["shape"])
    require(array.flags.aligned, "aligned arrays")
    return array


def _checksum(description: Any, arrays: Arrays) -> int:
    layout = {name: [array.dtype.str, array.shape] for name, array in arrays.items()}
    checksum = zlib.crc32(json.dumps([description, layout], sort_keys=True, separators=(",", ":")).encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].reshape(-1).view(np.uint8).data, checksum)
    return checksum
