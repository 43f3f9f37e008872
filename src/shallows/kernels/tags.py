"""A feature's cells to the keys of their tags. Saved models hold these keys, so none may change."""

import numpy as np

from shallows.kernels.machinery.arrays import Ints, Keys
from shallows.kernels.machinery.compiler import kernel
from shallows.kernels.machinery.simd import mix

_START = np.uint64(0x2D358DCCAA6C78A5)
_SALT = np.uint64(0x8BB84B93962EACC9)


@kernel
def tag_keys(hashes: Keys, offsets: Ints, separators: Keys) -> tuple[Keys, Ints]:
    """The key of each run of a cell's tokens that has none of the `separators`, and where each cell's keys begin."""
    keys, bounds = np.empty(len(hashes), np.uint64), np.empty(len(offsets), np.int64)
    bounds[0] = size = 0
    for cell in range(len(offsets) - 1):
        inside = False
        for token in range(offsets[cell], offsets[cell + 1]):
            separates = False
            for separator in separators:
                separates |= hashes[token] == separator
            if not separates:
                size += not inside
                keys[size - 1] = mix((keys[size - 1] if inside else _START) ^ hashes[token], _SALT)
            inside = not separates
        bounds[cell + 1] = size
    return keys[:size], bounds
