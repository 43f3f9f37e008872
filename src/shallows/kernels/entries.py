"""Tokens to the 64-bit keys of a text's entries: words, word n-grams, character n-grams and subwords.

Saved models hold these keys, so none may change.
"""

import numpy as np

from shallows.kernels.machinery.arena import allocate
from shallows.kernels.machinery.arrays import Bytes, Flags, Floats, Ids, Ints, Keys, OutFloats, OutIds, OutKeys
from shallows.kernels.machinery.compiler import helper, kernel
from shallows.kernels.machinery.simd import mix
from shallows.kernels.tokens import SPACE

_LEFT_SALT = np.uint64(0xA0761D6478BD642F)
_RIGHT_SALT = np.uint64(0xE7037ED1A0B428DB)
_CHARS_SEED = np.uint64(0x8EBC6AF09C88C6E3)
_SUBWORDS_SEED = np.uint64(0x589965CC75374CC3)
LONGEST_WORD = 40  # Bytes. A longer token is a hash or a link, whose subwords say nothing.


@helper
def _word_ngrams(hashes: Keys, starts: Ids, longest: int, keys: OutKeys, spans: OutKeys) -> int:
    """All unigrams, then all bigrams, and so on. Returns how many."""
    size = shorter = 0
    for order in range(min(longest, len(hashes))):
        count = len(hashes) - order
        out, prefixes, lasts = keys[size:], keys[shorter:], hashes[order:]
        if order == 0:
            for token in range(count):
                out[token] = hashes[token]
        else:
            for token in range(count):
                out[token] = mix(prefixes[token] ^ _LEFT_SALT, lasts[token] ^ _RIGHT_SALT)
        if len(spans):
            out, ends = spans[size:], starts[order + 1 :]
            for token in range(count):
                out[token] = np.int64(starts[token]) << 32 | np.int64(ends[token]) - 1
        shorter, size = size, size + count
    return size


@helper
def _characters(token_bytes: Bytes, start: int, stop: int, codes: OutIds, places: OutIds) -> int:
    """Each character's bytes as one number, and where it starts. Returns how many."""
    count = code = 0
    for position in range(start, stop):
        byte = token_bytes[np.uint64(position)]
        begins = byte & 0xC0 != 0x80
        places[np.uint64(count)] = position
        count += begins
        code = byte if begins else code << 8 | byte
        codes[np.uint64(count - 1)] = code
    places[count] = stop
    return count


@helper
def _character_ngrams(
    codes: Ids, places: Ids, shortest: int, longest: int, in_words: bool, keys: OutKeys, spans: OutKeys
) -> int:
    size = np.uint64(0)
    for first in range(len(codes)):
        key = _SUBWORDS_SEED if in_words else _CHARS_SEED
        for length in range(1, min(longest, len(codes) - first) + 1):
            code = codes[np.uint64(first + length - 1)]
            key = mix(key ^ np.uint64(code), _RIGHT_SALT)
            keys[size] = key
            if len(spans):
                spans[size] = np.int64(places[first]) << 32 | places[np.uint64(first + length)]
            size += np.uint64(length >= shortest and (length > 1 or code != SPACE))
            if in_words and length > 1 and code == SPACE:
                break
    return np.int64(size)


@helper
def _slots_for(keys: int) -> int:
    """A power of two: sparse while that fits in the nearest cache, so that keys seldom collide."""
    slots = 64
    while slots < min(8 * keys, max(2 * keys, 1 << 13)):
        slots *= 2
    return slots


@helper
def _merge_repeats(keys: OutKeys, spans: OutKeys, counts: OutFloats, begin: int, end: int, slots: OutIds) -> int:
    """Keep the first of equal keys in begin:end, in place, and count them. Returns their new end.

    A slot holds a position plus one, so those of earlier texts read as free.
    """
    mask, size = np.uint64(_slots_for(end - begin) - 1), np.uint64(begin)
    for index in range(np.uint64(begin), np.uint64(end)):
        key = keys[index]
        slot = key & mask
        keys[size], counts[size] = key, 0.0
        if len(spans):
            spans[size] = spans[index]
        while True:
            # A free slot stands for the key just appended, so new and repeated keys take one path.
            place = np.uint64(slots[slot] - 1) if slots[slot] > begin else size
            if keys[place] == key:
                break
            slot = slot + np.uint64(1) & mask
        slots[slot] = place + np.uint64(1)
        counts[place] += np.float32(1.0)
        size += np.uint64(place == size)
    return np.int64(size)


@kernel
def entry_keys(
    token_bytes: Bytes,
    starts: Ids,
    hashes: Keys,
    offsets: Ints,
    lengths: Ints,
    distinct: bool,
    spelled: bool,
    arena: int,
) -> tuple[Keys, Floats, Keys, Ints]:
    """Each text's keys, how often each occurs, their spans, and where each text's keys begin.

    `lengths` is the longest word n-gram, then the shortest and longest character n-gram, then the same for
    subwords; zero leaves a kind out. `distinct` merges a text's repeats. A span, given only if `spelled`,
    is an entry's start in `token_bytes` (high 32 bits) and its end (low).
    """
    per_character = 0
    for kind in (1, 3):
        per_character += lengths[kind + 1] - lengths[kind] + 1 if lengths[kind + 1] else 0
    most_tokens = most_bytes = 0
    for text in range(len(offsets) - 1):
        most_tokens = max(most_tokens, offsets[text + 1] - offsets[text])
        if per_character:
            most_bytes = max(most_bytes, np.int64(starts[offsets[text + 1]]) - starts[offsets[text]] + 1)
    limit = lengths[0] * len(hashes) + per_character * (len(token_bytes) + len(offsets)) + 1
    keys, counts = allocate(arena, limit, np.uint64), allocate(arena, limit, np.float32)
    spans = allocate(arena, limit if spelled else 0, np.uint64)
    codes = allocate(arena, most_bytes + 1 if per_character else 0, np.uint32)
    places = allocate(arena, len(codes), np.uint32)
    most_keys = lengths[0] * most_tokens + per_character * most_bytes
    slots = allocate(arena, _slots_for(most_keys) if distinct else 0, np.uint32)
    for slot in range(len(slots)):
        slots[slot] = 0
    key_offsets = allocate(arena, len(offsets), np.int64)
    key_offsets[0] = begin = 0
    for text in range(len(offsets) - 1):
        first, last = offsets[text], offsets[text + 1]
        end = begin + _word_ngrams(hashes[first:last], starts[first:], lengths[0], keys[begin:], spans[begin:])
        if per_character and last > first:
            count = _characters(token_bytes, np.int64(starts[first]) - 1, np.int64(starts[last]), codes, places)
            for kind in (1, 3):
                end += _character_ngrams(
                    codes[:count], places, lengths[kind], lengths[kind + 1], kind == 3, keys[end:], spans[end:]
                )
        if distinct:
            end = _merge_repeats(keys, spans, counts, begin, end, slots)
        key_offsets[text + 1] = begin = end
    for index in range(0 if distinct else begin):
        counts[index] = 1.0
    return keys[:begin], counts[:begin], spans[:begin], key_offsets


@kernel
def unseen_subword_keys(
    token_bytes: Bytes,
    starts: Ids,
    hashes: Keys,
    offsets: Ints,
    keys: Keys,
    key_offsets: Ints,
    known: Flags,
    shortest: int,
    longest: int,
    arena: int,
) -> tuple[Keys, Floats, Ints]:
    """The subword keys of each text's words that are not `known`, their weights, and where each text's begin.

    `keys` are those that `entry_keys` made of these tokens. Each of a word's n subwords weighs 1 / √n.
    """
    unseen, unseen_offsets = allocate(arena, len(hashes) + 1, np.int64), allocate(arena, len(offsets), np.int64)
    unseen_offsets[0] = count = 0
    for text in range(len(offsets) - 1):
        key = key_offsets[text]
        for token in range(offsets[text], offsets[text + 1]):
            # Words come first among a text's keys, in order, less any repeats that were merged.
            if key < key_offsets[text + 1] and keys[np.uint64(key)] == hashes[np.uint64(token)]:
                unseen[np.uint64(count)] = token
                count += not known[np.uint64(key)]
                key += 1
        unseen_offsets[text + 1] = count

    limit = 1
    for token in unseen[:count]:
        limit += (min(np.int64(starts[token + 1]) - starts[token], LONGEST_WORD) + 2) * (longest - shortest + 1)
    subwords, weights = allocate(arena, limit, np.uint64), allocate(arena, limit, np.float32)
    codes, places = allocate(arena, LONGEST_WORD + 3, np.uint32), allocate(arena, LONGEST_WORD + 3, np.uint32)
    subword_offsets = allocate(arena, len(offsets), np.int64)
    subword_offsets[0] = size = 0
    for text in range(len(offsets) - 1):
        for token in unseen[unseen_offsets[text] : unseen_offsets[text + 1]]:
            start, stop = np.int64(starts[token]) - 1, np.int64(starts[token + 1])  # With a space at each end.
            if stop - start <= LONGEST_WORD + 2:
                length = _characters(token_bytes, start, stop, codes, places)
                added = _character_ngrams(
                    codes[:length], places, shortest, longest, True, subwords[size:], subwords[:0]
                )
                weight = np.float32(1.0) / np.sqrt(np.float32(added))
                for position in range(size, size + added):
                    weights[position] = weight
                size += added
        subword_offsets[text + 1] = size
    return subwords[:size], weights[:size], subword_offsets
