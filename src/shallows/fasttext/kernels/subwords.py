"""Hashes of a word's subwords: the runs of characters in <word>, bar a lone bracket.

`wrapped` holds the word from its second byte on. It and `hashes` need SLACK places beyond what is used.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from shallows.fasttext.kernels.words import HASH_PRIME, HASH_START, extend_hash
from shallows.kernels.machinery.arrays import OutBytes, OutIds
from shallows.kernels.machinery.compiler import helper
from shallows.kernels.machinery.simd import I32, Emitter, instruction

_OPENING, _CLOSING = b"<>"
_LANES = 16
SLACK = _LANES + 3
_STARTS = np.full(_LANES, HASH_START, np.uint32)
_ONE = np.uint64(1)


@helper
def _wrap(wrapped: OutBytes, letters: int) -> None:
    wrapped[0], wrapped[letters + 1], wrapped[letters + 2] = _OPENING, _CLOSING, 0


@helper
def hash_subwords(
    wrapped: OutBytes, letters: int, shortest: int, longest: int, hashes: OutIds, size: np.uint64
) -> np.uint64:
    """Append them in fastText's order, for a word of so many bytes. Returns the new size."""
    _wrap(wrapped, letters)
    length = np.uint64(letters + 2)
    for first in range(length - _ONE):
        if wrapped[first] & 0xC0 == 0x80:
            continue
        least = shortest if first else max(shortest, 2)
        state, characters, place = HASH_START, 0, np.uint64(first)
        while place < length and characters < longest:
            state = extend_hash(state, wrapped[place])
            place += _ONE
            whole = wrapped[place] & 0xC0 != 0x80
            characters += whole
            hashes[size] = state
            size += np.uint64(whole & (characters >= least))
    return size


@instruction(types.none)
def _extend_lanes(emit: Emitter, states: Any, start: Any, data: Any, place: Any, hashes: Any, size: Any) -> None:
    """`extend_hash` for consecutive states and bytes."""
    build = emit.builder
    letters = build.sext(emit.load(data, place, _LANES), ir.VectorType(I32, _LANES))
    mixed = build.xor(emit.load(states, start, _LANES), letters)
    emit.store(hashes, size, build.mul(mixed, emit.splat(I32(int(HASH_PRIME)), _LANES)))


@helper
def hash_ascii_subwords(
    wrapped: OutBytes, letters: int, shortest: int, longest: int, hashes: OutIds, size: np.uint64
) -> np.uint64:
    """The same hashes in another order, where each byte is a character and `shortest` is at least two."""
    _wrap(wrapped, letters)
    length = letters + 2
    for first in range(0, length - shortest + 1, _LANES):
        _extend_lanes(_STARTS, 0, wrapped, first, hashes, size)
        previous = size
        for run in range(2, min(longest, length - first) + 1):
            _extend_lanes(hashes, previous, wrapped, first + run - 1, hashes, size)
            previous = size
            if run >= shortest:
                size += np.uint64(min(length - first - run + 1, _LANES))
    return size
