"""Code points to and from UTF-8."""

import numpy as np

from shallows.kernels.machinery.arrays import Bytes, OutBytes
from shallows.kernels.machinery.compiler import helper

_LONGEST = 4  # Bytes in a character. A loop to this fixed bound is unrolled, where any other is set up for vectors.


@helper
def decode(data: Bytes, position: int, stop: int) -> tuple[int, int]:
    """The code point at `position`, and where the next begins. Malformed bytes still give one in range."""
    code = np.int64(data[position])
    following = np.int64(code >= 0xC0) + np.int64(code >= 0xE0) + np.int64(code >= 0xF0)
    if following:
        code &= 0x3F >> following
    end: int = min(position + 1 + following, stop)
    for index in range(1, _LONGEST):
        if position + index < end:
            code = code << 6 | data[np.uint64(position + index)] & 0x3F
    return min(code, 0x10FFFF), end


@helper
def encode(code: int, out: OutBytes, size: int) -> int:
    if code < 0x80:
        out[size] = code
        return size + 1
    following = 1 + (code >= 0x800) + (code >= 0x10000)
    out[size] = 0xFF80 >> following & 0xFF | code >> 6 * following
    for index in range(1, _LONGEST):
        if index <= following:
            out[np.uint64(size + index)] = 0x80 | code >> 6 * (following - index) & 0x3F
    return size + following + 1
