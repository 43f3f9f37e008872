"""What the two texts of a pair have in common. Saved models hold these keys, so none may change."""

import numpy as np

from shallows.kernels.machinery.arrays import Flags, Ints, Keys, OutFlags
from shallows.kernels.machinery.compiler import kernel
from shallows.kernels.machinery.simd import mix

_SHARED = np.uint64(0x4B33A62ED433D4A3)
_FIRST_ONLY = np.uint64(0x4D5A2DA51DE1AA47)
_SECOND_ONLY = np.uint64(0xD6E8FEB86659FD93)


@kernel
def match_entries(
    first: Keys, first_offsets: Ints, second: Keys, second_offsets: Ints, first_shared: OutFlags, shared: OutFlags
) -> None:
    """Flag the keys of each side that the other side of the same pair has too. A text's keys are distinct."""
    longest = 0
    for pair in range(len(first_offsets) - 1):
        longest = max(longest, first_offsets[pair + 1] - first_offsets[pair])
    # A slot holds a position in `first` plus one, so those of earlier pairs read as free.
    slots = np.zeros(8 * longest + 8, np.int64)
    for pair in range(len(first_offsets) - 1):
        start, stop, mask = first_offsets[pair], first_offsets[pair + 1], 7
        while mask < 4 * (stop - start):
            mask = 2 * mask + 1
        for position in range(start, stop):
            slot = np.int64(first[position]) & mask
            while slots[slot] > start:
                slot = slot + 1 & mask
            slots[slot], first_shared[position] = position + 1, False
        for position in range(second_offsets[pair], second_offsets[pair + 1]):
            slot = np.int64(second[position]) & mask
            while slots[slot] > start and first[slots[slot] - 1] != second[position]:
                slot = slot + 1 & mask
            shared[position] = slots[slot] > start
            if shared[position]:
                first_shared[slots[slot] - 1] = True


@kernel
def pair_keys(
    first: Keys, first_offsets: Ints, second: Keys, second_offsets: Ints, first_shared: Flags, shared: Flags
) -> tuple[Keys, Ints]:
    """Each entry marked with the sides that have it; and the second's own entries with the first's opening word.

    The last kind lets a question's "when" favour answers that say "in".
    """
    keys, offsets = np.empty(len(first) + 2 * len(second), np.uint64), np.empty(len(first_offsets), np.int64)
    offsets[0] = size = 0
    for pair in range(len(first_offsets) - 1):
        start, stop = first_offsets[pair], first_offsets[pair + 1]
        for position in range(start, stop):
            keys[size] = mix(first[position], _SHARED if first_shared[position] else _FIRST_ONLY)
            size += 1
        opening = first[start] if stop > start else _SHARED
        for position in range(second_offsets[pair], second_offsets[pair + 1]):
            if not shared[position]:
                keys[size] = mix(second[position], _SECOND_ONLY)
                keys[size + 1] = mix(keys[size], opening)
                size += 2
        offsets[pair + 1] = size
    return keys[:size], offsets
