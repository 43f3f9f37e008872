"""A Bloom filter of 64-bit keys, and the key of a whole text. Saved models hold these bits, so none may change."""

import numpy as np

from shallows.kernels.machinery.arrays import Bytes, Ints, Keys, OutBytes
from shallows.kernels.machinery.compiler import helper, kernel
from shallows.kernels.machinery.simd import load_8, mix

_STEP = np.uint64(0x9E3779B97F4A7C15)
_SALT = np.uint64(0xE7037ED1A0B428DB)
_HALF = np.uint64(32)
_SPACE = 0x20  # As a bit, it is also all that tells an ASCII capital from its small letter.


@helper
def _bit(key: np.uint64, probe: int, size: int) -> tuple[np.uint64, np.uint8]:
    """The byte, of `size`, that one probe for a key reads, and the mask of its bit there."""
    scrambled = mix(key + np.uint64(probe) * _STEP, _SALT)
    return (scrambled >> _HALF) * np.uint64(size) >> _HALF, np.uint8(1 << (scrambled & np.uint64(7)))


@kernel
def add_keys(keys: Keys, probes: int, bits: OutBytes) -> None:
    for place in range(len(keys)):
        for probe in range(probes):
            byte, mask = _bit(keys[place], probe, len(bits))
            bits[byte] |= mask


@kernel
def count_found(keys: Keys, offsets: Ints, probes: int, bits: Bytes) -> Ints:
    """For each list of keys, how many the filter has."""
    counts = np.empty(len(offsets) - 1, np.int64)
    for row in range(len(counts)):
        found = 0
        for place in range(offsets[row], offsets[row + 1]):
            present = True
            for probe in range(probes):
                byte, mask = _bit(keys[np.uint64(place)], probe, len(bits))
                present &= (bits[byte] & mask) != 0
            found += present
        counts[row] = found
    return counts


@kernel
def text_keys(data: Bytes, offsets: Ints) -> Keys:
    """A hash of each text, blind to ASCII case and spacing. It costs a small part of what tokenising would."""
    keys, longest = np.empty(len(offsets) - 1, np.uint64), 0
    for text in range(len(keys)):
        longest = max(longest, offsets[text + 1] - offsets[text])
    kept = np.empty(longest + 8, np.uint8)
    for text in range(len(keys)):
        size = np.uint64(0)
        for position in range(np.uint64(offsets[text]), np.uint64(offsets[text + 1])):
            byte = data[position]
            kept[size] = byte
            size += np.uint64(byte > _SPACE)
        for position in range(size):
            byte = kept[position]
            kept[position] = byte | _SPACE if np.uint8(byte - ord("A")) < 26 else byte
        for position in range(8):
            kept[size + np.uint64(position)] = 0
        key = _STEP
        for position in range(0, np.int64(size), 8):
            key = mix(key ^ load_8(kept, position), _SALT)
        keys[text] = key
    return keys
