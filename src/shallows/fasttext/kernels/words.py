"""fastText's words and their subwords, split and hashed exactly as it does."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from shallows.kernels.machinery.arrays import Bytes, Ints, Keys, OutBytes, OutIds, OutInts, OutKeys, RawBytes
from shallows.kernels.machinery.compiler import helper, kernel
from shallows.kernels.machinery.simd import I32, Emitter, instruction

HASH_START, HASH_PRIME = np.uint32(2166136261), np.uint32(16777619)
_HALF = np.uint64(32)
_OPENING, _CLOSING = b"<>"
_LANES = 16
SLACK = _LANES + 3
_STARTS = np.full(_LANES, HASH_START, np.uint32)
_ONE = np.uint64(1)


@helper
def extend_hash(state: np.uint32, byte: np.uint8) -> np.uint32:
    """FNV-1a, except that fastText sign-extends each byte."""
    return np.uint32((state ^ np.uint32(np.int8(byte))) * HASH_PRIME)


@helper
def hash_word(word: Bytes) -> np.uint32:
    state = HASH_START
    for position in range(len(word)):
        state = extend_hash(state, word[position])
    return state


@helper
def starts_with(word: Bytes, prefix: Bytes) -> bool:
    if len(word) < len(prefix):
        return False
    for position in range(len(prefix)):  # noqa: SIM110
        if word[position] != prefix[position]:
            return False
    return True


@helper
def find_word(slots: Keys, spellings: Bytes, starts: Ints, word: Bytes, hashed: np.uint32) -> tuple[int, np.uint64]:
    """The word's entry or -1, and its slot. A slot holds a hash above an entry plus one; zero is free."""
    mask = np.uint64(len(slots) - 1)
    slot = (np.uint64(hashed) * np.uint64(0x9E3779B97F4A7C15) >> _HALF) & mask
    while slots[slot]:
        if slots[slot] >> _HALF == hashed:
            entry = np.int64(np.uint32(slots[slot])) - 1
            start = starts[entry]
            if starts[entry + 1] - 1 - start == len(word) and starts_with(spellings[start:], word):
                return entry, slot
        slot = (slot + np.uint64(1)) & mask
    return -1, slot


@kernel
def hash_subword(subword: RawBytes) -> int:
    return hash_word(subword)


@kernel
def index_words(spellings: Bytes, starts: Ints, slots: OutKeys) -> None:
    """Fill `slots`, which start as zeros: a power of two of them, more than there are entries."""
    for entry in range(len(starts) - 1):
        word = spellings[starts[entry] : starts[entry + 1] - 1]
        hashed = hash_word(word)
        slots[find_word(slots, spellings, starts, word, hashed)[1]] = np.uint64(hashed) << _HALF | np.uint64(entry + 1)


@kernel
def scan_entries(data: Bytes, tail_size: int, tails: OutInts) -> int:
    """Find what follows each NUL-ended spelling in a file. Returns the bytes covered, or -1 if they run out."""
    position = 0
    for entry in range(len(tails)):
        while position < len(data) and data[position]:
            position += 1
        tails[entry] = position + 1
        position += 1 + tail_size
    return position if position <= len(data) else -1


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
