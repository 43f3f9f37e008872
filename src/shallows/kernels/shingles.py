"""Runs of a few words (shingles), and which texts hold them: the linear-time steps of finding near copies."""

import numpy as np

from shallows.kernels.machinery.arrays import Bytes, Ids, Ints, Keys, OutIds, OutKeys
from shallows.kernels.machinery.compiler import helper, kernel
from shallows.kernels.machinery.simd import prefetch

# Measured in bytes, a shingle says about as much in any script: four English words, or six Chinese characters.
SHINGLE_BYTES = 15
MOST_WORD_BYTES = 6
_IS_WORD = np.array([byte >= 0x80 or chr(byte).isalnum() for byte in range(256)])
_EMPTY, _ONE, _HALF = np.uint64(0), np.uint64(1), np.uint64(32)
_QUOTE = ord(">")
_LOOKAHEAD = 16


@kernel
def shingle(token_bytes: Bytes, starts: Ids, hashes: Keys, offsets: Ints) -> tuple[Keys, Ints]:
    """A key for the shingle that ends at each word, and where each text's keys begin. No key is zero.

    Punctuation is passed over, since a quotation gains a ">" on each line. A text that is shorter than a shingle has
    one key for all its words, and so does such a passage between the last ">" and the end.
    """
    keys, key_offsets = np.empty(len(hashes), np.uint64), np.empty(len(offsets), np.int64)
    words, sizes = np.empty(len(hashes), np.uint64), np.empty(len(hashes), np.int64)
    count = key_offsets[0] = 0
    for text in range(len(offsets) - 1):
        first = end = size = passage_size = 0
        key = passage = np.uint64(0)
        for token in range(offsets[text], offsets[text + 1]):
            if token_bytes[starts[token]] == _QUOTE:
                passage, passage_size = np.uint64(0), 0
            if not _IS_WORD[token_bytes[starts[token]]]:
                continue
            words[end] = hashes[token]
            sizes[end] = min(np.int64(starts[token + 1]) - starts[token] - 1, MOST_WORD_BYTES)
            passage, passage_size = passage + words[end], passage_size + sizes[end]
            key, size, end = key + words[end], size + sizes[end], end + 1
            while size - sizes[first] >= SHINGLE_BYTES:
                key, size, first = key - words[first], size - sizes[first], first + 1
            keys[count] = key | _ONE
            count += size >= SHINGLE_BYTES
        if 0 < passage_size < SHINGLE_BYTES:
            keys[count] = passage | _ONE
            count += 1
        key_offsets[text + 1] = count
    return keys[:count], key_offsets


@helper
def _home(table: Keys, key: np.uint64) -> int:
    return np.int64((key >> _HALF) * np.uint64(len(table)) >> _HALF)


@helper
def _slot(table: Keys, key: np.uint64) -> int:
    """Where `key` is, or the empty slot where it would go."""
    slot = _home(table, key)
    while table[slot] != key and table[slot] != _EMPTY:
        slot = slot + 1 if slot + 1 < len(table) else 0
    return slot


@kernel
def place_keys(keys: Keys, table: OutKeys) -> Ids:
    """Put each key in `table`, which must keep an empty slot. Returns their slots."""
    slots = np.empty(len(keys), np.uint32)
    for place in range(len(keys)):
        prefetch(table, _home(table, keys[min(place + _LOOKAHEAD, len(keys) - 1)]))
        slots[place] = _slot(table, keys[place])
        table[slots[place]] = keys[place]
    return slots


@kernel
def find_keys(keys: Keys, offsets: Ints, table: Keys) -> tuple[Ids, Ints]:
    """The slots of those of each text's keys that are in `table`, and where each text's slots begin."""
    slots, slot_offsets = np.empty(len(keys), np.uint32), np.empty(len(offsets), np.int64)
    count = slot_offsets[0] = 0
    for text in range(len(offsets) - 1):
        for place in range(offsets[text], offsets[text + 1]):
            prefetch(table, _home(table, keys[min(place + _LOOKAHEAD, len(keys) - 1)]))
            slots[count] = _slot(table, keys[place])
            count += table[slots[count]] != _EMPTY
        slot_offsets[text + 1] = count
    return slots[:count], slot_offsets


@helper
def _root(parents: OutIds, item: int) -> int:
    while parents[item] != item:
        item = np.int64(parents[item])
    return item


@kernel
def join_sets(firsts: Ints, seconds: Ints, items: int, most: int) -> Ids:
    """One member of each item's set, after joining each pair in turn, unless its set would pass `most` items."""
    parents, sizes = np.empty(items, np.uint32), np.empty(items, np.int64)
    for item in range(items):
        parents[item], sizes[item] = item, 1
    for pair in range(len(firsts)):
        large, small = _root(parents, firsts[pair]), _root(parents, seconds[pair])
        if sizes[large] < sizes[small]:
            large, small = small, large
        if large != small and sizes[large] + sizes[small] <= most:
            parents[small] = large
            sizes[large] += sizes[small]
    for item in range(items):
        parents[item] = _root(parents, item)
    return parents
