"""Compressed files, known by their extension or, in a pipe or under any name, by their first bytes."""

import lzma
import re
from typing import Any

import pyarrow as pa

COMPRESSIONS = {".gz": "gzip", ".gzip": "gzip", ".bz2": "bz2", ".zst": "zstd", ".zstd": "zstd", ".lz4": "lz4"}
COMPRESSIONS |= {".xz": "xz", ".zip": "zip"}

_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh\d1AY&SY",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "lz4": rb"\x04\x22\x4d\x18",
    "xz": rb"\xfd7zXZ\0",
}


def compression_in(head: bytes) -> str | None:
    return next((kind for kind, signature in _SIGNATURES.items() if re.match(signature, head)), None)


def decompressed(file: Any, kind: str) -> Any:
    """A binary stream of the content. A zip file is an archive, and is left to the caller."""
    return lzma.LZMAFile(file) if kind == "xz" else pa.CompressedInputStream(file, kind)
