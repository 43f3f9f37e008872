"""fastText's hash, of words and of their subwords."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from shallows.kernels.machinery.arrays import Bytes, OutBytes, OutIds, RawBytes
from shallows.kernels.machinery.compiler import helper, kernel
from shallows.kernels.machinery.simd import I32, I64, Emitter, bytes_within_64, instruction, lowest_bit

HASH_START, HASH_PRIME = np.uint32(2166136261), np.uint32(16777619)
_OPENING, _CLOSING = b"<>"
_LANES = 16
_ONE = np.uint64(1)


@helper
def _extend_hash(state: np.uint32, byte: np.uint8) -> np.uint32:
    """FNV-1a, except that fastText sign-extends each byte."""
    return np.uint32((state ^ np.uint32(np.int8(byte))) * HASH_PRIME)


@helper
def hash_word(word: Bytes, start: np.uint64, stop: np.uint64) -> np.uint32:
    state = HASH_START
    for position in range(start, stop):
        state = _extend_hash(state, word[position])
    return state


@kernel
def hash_subword(subword: RawBytes) -> int:
    return hash_word(subword, np.uint64(0), np.uint64(len(subword)))


@helper
def hash_subwords(
    line: OutBytes, start: np.uint64, stop: np.uint64, shortest: int, longest: int, hashes: OutIds, size: np.uint64
) -> np.uint64:
    """Append those of line[start:stop] in fastText's order, and return the new size. It overwrites a byte each side."""
    opening, end = start - _ONE, stop + _ONE
    following = line[end]
    line[opening], line[stop], line[end] = _OPENING, _CLOSING, 0
    for first in range(opening, stop):
        if line[first] & 0xC0 == 0x80:
            continue
        least = shortest if first > opening else max(shortest, 2)
        state, characters, place = HASH_START, 0, first
        while place < end and characters < longest:
            state = _extend_hash(state, line[place])
            place += _ONE
            whole = line[place] & 0xC0 != 0x80
            characters += whole
            hashes[size] = state
            size += np.uint64(whole & (characters >= least))
    line[end] = following
    return size


@instruction(types.uint64)
def _hash_lanes(
    emit: Emitter, line: Any, start: Any, before: Any, left: Any, shortest: Any, runs: Any, hashes: Any, size: Any
) -> Any:
    """Append the subwords that begin at 16 bytes from `start`. The word has so many bytes `before` it, and `left`.

    The brackets go in here: a vector that is loaded just after one of its bytes was stored has to wait.
    """
    build, kind = emit.builder, ir.VectorType(I32, _LANES)

    def spread(value: Any) -> Any:
        return emit.splat(build.trunc(value, I32), _LANES)

    state = cgutils.alloca_once_value(build, spread(I64(int(HASH_START))))
    count = cgutils.alloca_once_value(build, size)
    with cgutils.for_range(build, runs) as run:
        letters = build.sext(emit.load(line, build.add(start, run.index), _LANES), kind)
        places = build.add(ir.Constant(kind, list(range(_LANES))), spread(run.index))
        for bracket, place in (_OPENING, build.neg(before)), (_CLOSING, build.sub(left, I64(1))):
            letters = build.select(build.icmp_signed("==", places, spread(place)), spread(I64(bracket)), letters)
        hashed = build.mul(build.xor(build.load(state), letters), spread(I64(int(HASH_PRIME))))
        build.store(hashed, state)
        emit.store(hashes, build.load(count), hashed)
        whole = build.sub(left, run.index)
        whole = build.select(build.icmp_signed("<", whole, I64(_LANES)), whole, I64(_LANES))
        is_long = build.icmp_signed(">=", build.add(run.index, I64(1)), shortest)
        build.store(build.add(build.load(count), build.select(is_long, whole, I64(0))), count)
    return build.load(count)


@helper
def _is_ascii(line: Bytes, start: int, stop: int) -> bool:
    while stop - start > 64 and not bytes_within_64(line, start, 0x80, 0xFF):
        start += 64
    return lowest_bit(bytes_within_64(line, start, 0x80, 0xFF)) >= stop - start


@helper
def hash_subwords_quickly(
    line: OutBytes, start: np.uint64, stop: np.uint64, shortest: int, longest: int, hashes: OutIds, size: np.uint64
) -> np.uint64:
    """The same hashes, perhaps in another order."""
    if shortest < 2 or not _is_ascii(line, np.int64(start), np.int64(stop)):
        return hash_subwords(line, start, stop, shortest, longest, hashes, size)
    opening, length = np.int64(start) - 1, np.int64(stop - start) + 2
    for before in range(0, length - shortest + 1, _LANES):
        left = length - before
        size = _hash_lanes(line, opening + before, before, left, shortest, min(longest, left), hashes, size)
    return size
