"""Compressed files, known by their first bytes whatever their name."""

import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa

from shallows.base.errors import DataError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

COMPRESSED_EXTENSIONS = (".gz", ".gzip", ".bz2", ".zst", ".zstd", ".lz4", ".xz", ".zip")

_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh\d1AY&SY",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # pzstd begins with a frame that readers skip.
    "lz4": rb"\x04\x22\x4d\x18",
    "xz": rb"\xfd7zXZ\0",
}
_DAMAGE = (OSError, EOFError, pa.ArrowException, lzma.LZMAError, zipfile.BadZipFile, zlib.error, zstd.ZstdError)


def extension_of(name: str) -> str:
    """In lower case, and before any that names a compression."""
    path = PurePosixPath(name.lower())
    return (path.with_suffix("") if path.suffix in COMPRESSED_EXTENSIONS else path).suffix


def compression_in(head: bytes | bytearray) -> str | None:
    return next((kind for kind, signature in _SIGNATURES.items() if re.match(signature, head)), None)


def decompressed(file: Any, kind: str) -> Any:
    """A binary stream of the content. A zip file is an archive, and is left to the caller."""
    if kind == "zstd":  # Arrow refuses the large window of `zstd --long`.
        window = zstd.DecompressionParameter.window_log_max
        return zstd.ZstdFile(file, options={window: window.bounds()[1]})
    return lzma.LZMAFile(file) if kind == "xz" else pa.CompressedInputStream(file, kind)


@contextmanager
def reporting_damage(name: str, kind: str | None) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        if kind is None or isinstance(error, PermissionError | FileNotFoundError):
            reason = getattr(error, "strerror", None) or error
            raise DataError(f"{name}: cannot read it ({reason}). Check the path and its permissions.") from error
        detail = " ".join(str(error).split()).rstrip(".")
        raise DataError(f"{name}: truncated or damaged {kind} file ({detail}). Copy or export it again.") from error
