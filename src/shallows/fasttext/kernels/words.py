"""fastText's dictionary: its hash of a word, and an index from spellings to entries."""

import numpy as np

from shallows.kernels.machinery.arrays import Bytes, Ints, Keys, OutInts, OutKeys, RawBytes
from shallows.kernels.machinery.compiler import helper, kernel

HASH_START, HASH_PRIME = np.uint32(2166136261), np.uint32(16777619)
_HALF = np.uint64(32)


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
