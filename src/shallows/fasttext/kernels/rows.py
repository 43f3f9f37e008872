"""From bytes to rows of the input matrix, exactly as fastText chooses them."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from shallows.fasttext.kernels.subwords import hash_subwords, hash_subwords_quickly, hash_word
from shallows.fasttext.kernels.words import (
    SLACK,
    copy_text,
    find_word,
    is_end,
    key_words,
    split_words,
    starts_with,
    word_key,
)
from shallows.kernels.machinery.arena import allocate
from shallows.kernels.machinery.arrays import Bytes, Ids, Ints, Keys, OutBytes, OutIds
from shallows.kernels.machinery.compiler import helper, kernel
from shallows.kernels.machinery.pinning import record_type
from shallows.kernels.machinery.simd import count_bits, lowest_bit, prefetch

_LONGEST_LINE = 1 << 31  # Places in a line have 32 bits.
_ONE, _HALF = np.uint64(1), np.uint64(32)
_ITEM_BITS, _IN_ITEM = np.uint64(6), np.uint64(63)


class PackedDictionary(NamedTuple):
    """The first `summed` words have their own and their subwords' rows added up in advance.

    `kept` is empty unless the model is pruned. Then its bits mark the buckets that remain, and `kept_starts`
    gives the place in `kept_rows` of each item's first.
    """

    slots: Ids
    spellings: Bytes
    starts: Ints
    kept: Keys
    kept_starts: Ids
    kept_rows: Ids
    label_prefix: Bytes
    words: int
    summed: int
    buckets: int
    shortest: int
    longest: int
    ngrams: int


AnyLexicon = Annotated[PackedDictionary, record_type(PackedDictionary)]


@helper
def _hash_ngrams(words: Ids, lexicon: PackedDictionary, hashes: OutIds, size: np.uint64) -> np.uint64:
    """Append the bucket of each word n-gram. fastText sign-extends the words' hashes to 64 bits."""
    for first in range(len(words) - 1):
        state = np.uint64(np.int32(words[first]))
        for last in range(first + 1, min(first + lexicon.ngrams, len(words))):
            state = state * np.uint64(116049371) + np.uint64(np.int32(words[last]))
            hashes[size] = state % np.uint64(lexicon.buckets)
            size += _ONE
    return size


@helper
def _append_buckets(hashes: OutIds, lexicon: PackedDictionary, rows: OutIds, size: np.uint64) -> np.uint64:
    """Append the row of each hash whose bucket remains."""
    buckets, kept = np.uint64(max(lexicon.buckets, 1)), lexicon.kept
    inverse = np.uint32(np.uint64(0xFFFFFFFF) // buckets)
    for position in range(len(hashes)):
        # The remainder without dividing: this quotient is at most one short.
        hashed = np.uint64(hashes[position])
        rest = hashed - (hashed * np.uint64(inverse) >> _HALF) * buckets
        hashes[position] = min(np.uint32(rest), np.uint32(rest - buckets))
    if len(kept) == 0:
        for position in range(len(hashes)):
            rows[size + np.uint64(position)] = hashes[position] + lexicon.words
        return size + np.uint64(len(hashes))
    # Most buckets are gone. Marking 64 before writing any lets the lookups overlap.
    start = size
    for first in range(0, len(hashes), 64):
        some, found = hashes[first : first + 64], np.uint64(0)
        for place in range(len(some)):
            bucket = np.uint64(some[np.uint64(len(some) - 1 - place)])
            found += found + (kept[bucket >> _ITEM_BITS] >> (bucket & _IN_ITEM) & _ONE)
        while found:
            rows[size] = bucket = np.uint64(some[np.uint64(lowest_bit(found))])
            prefetch(lexicon.kept_starts, bucket >> _ITEM_BITS)
            size, found = size + _ONE, found & found - _ONE
    for row in range(start, size):
        bucket = np.uint64(rows[row])
        earlier = count_bits(kept[bucket >> _ITEM_BITS] & (_ONE << (bucket & _IN_ITEM)) - _ONE)
        rows[row] = lexicon.kept_rows[lexicon.kept_starts[bucket >> _ITEM_BITS] + earlier]
    return size


@helper
def _room(size: int, texts: int, lexicon: PackedDictionary) -> tuple[int, int]:
    """The most tokens, and the most rows, in so many bytes and texts."""
    tokens, lengths = size // 2 + 2 * texts, max(lexicon.longest - max(lexicon.shortest, 1) + 1, 0)
    return tokens, (size + texts) * lengths + tokens * max(lexicon.ngrams, 1) + SLACK


@helper
def _widest(bounds: Ints) -> int:
    widest = 0
    for text in range(len(bounds) - 1):
        widest = max(widest, bounds[text + 1] - bounds[text])
    return widest


@helper
def _read_line(
    line: OutBytes, edges: Ids, lexicon: PackedDictionary, scratch: Any, lists: Any, at: Any
) -> tuple[np.uint64, np.uint64, np.uint64]:
    """Append one line's rows, summed words and labels to `lists`, whose sizes are `at`. Returns the new sizes."""
    (keys, word_hashes, hashes), (rows, summed, labels), (row_count, summed_count, label_count) = scratch, lists, at
    key_words(line, edges, lexicon.slots, lexicon.spellings, lexicon.starts, keys)
    word_count, hash_count = 0, np.uint64(0)
    for word in range(len(edges) >> 1):
        start, stop = np.uint64(edges[2 * word]), np.uint64(edges[2 * word + 1])
        finished = is_end(line, start, stop)
        entry, _ = find_word(lexicon.slots, lexicon.spellings, lexicon.starts, line, start, stop, keys[word])
        if entry >= lexicon.words:
            labels[label_count] = entry - lexicon.words
            label_count += _ONE
        elif entry >= 0 or not starts_with(line, start, stop, lexicon.label_prefix):
            if lexicon.ngrams > 1:
                word_hashes[word_count] = hash_word(line, start, stop)
                word_count += 1
            if 0 <= entry < lexicon.summed:
                summed[summed_count] = entry
                summed_count += _ONE
            else:
                rows[row_count] = entry
                row_count += np.uint64(entry >= 0)
                if lexicon.longest and not finished:
                    shortest, longest = lexicon.shortest, lexicon.longest
                    hash_count = hash_subwords_quickly(line, start, stop, shortest, longest, hashes, hash_count)
        if finished:
            break
    hash_count = _hash_ngrams(word_hashes[:word_count], lexicon, hashes, hash_count)
    return _append_buckets(hashes[: np.int64(hash_count)], lexicon, rows, row_count), summed_count, label_count


@kernel
def read_lines(data: Bytes, bounds: Ints, ended: bool, lexicon: AnyLexicon, arena: int) -> tuple[Ids, Ids, Ids, Ints]:
    """Each text's rows, summed words and labels, then the offsets of all three, text by text.

    With `ended`, a text is followed by the end-of-line token. A literal one always ends it.
    """
    texts, widest = len(bounds) - 1, _widest(bounds)
    if widest >= _LONGEST_LINE:
        raise MemoryError("A line has 2 GiB or more. Split it.")
    most_tokens, most_rows = _room(bounds[texts] - bounds[0], texts, lexicon)
    text_tokens, text_rows = _room(widest, 1, lexicon)
    summed, labels = allocate(arena, most_tokens, np.uint32), allocate(arena, most_tokens, np.uint32)
    rows, offsets = allocate(arena, most_rows, np.uint32), allocate(arena, 3 * len(bounds), np.int64)
    word_hashes, hashes = allocate(arena, text_tokens, np.uint32), allocate(arena, text_rows, np.uint32)
    scratch = allocate(arena, text_tokens, np.uint64), word_hashes, hashes
    line, edges = allocate(arena, widest + SLACK, np.uint8), allocate(arena, widest + SLACK, np.uint32)
    at = np.uint64(0), np.uint64(0), np.uint64(0)
    offsets[0] = offsets[1] = offsets[2] = 0
    for text in range(texts):
        words = split_words(data[bounds[text] : bounds[text + 1]], ended, line, edges)
        at = _read_line(line, edges[: 2 * words], lexicon, scratch, (rows, summed, labels), at)
        offsets[3 * text + 3], offsets[3 * text + 4], offsets[3 * text + 5] = at
    return rows[: offsets[-3]], summed[: offsets[-2]], labels[: offsets[-1]], offsets


@kernel
def read_words(data: Bytes, bounds: Ints, lexicon: AnyLexicon) -> tuple[Ids, Ints, Ints]:
    """Taking each text as one word: its own row and its subwords' rows, their offsets, and its entry or -1."""
    words, widest = len(bounds) - 1, _widest(bounds)
    rows = np.empty(_room(bounds[words] - bounds[0], words, lexicon)[1], np.uint32)
    hashes, line = np.empty(_room(widest, 1, lexicon)[1], np.uint32), np.empty(widest + SLACK, np.uint8)
    offsets, entries = np.empty(len(bounds), np.int64), np.empty(words, np.int64)
    size = np.uint64(0)
    offsets[0] = 0
    for number in range(words):
        copy_text(data[bounds[number] : bounds[number + 1]], line)
        stop = _ONE + np.uint64(bounds[number + 1] - bounds[number])
        key = word_key(line, _ONE, stop)
        entry, _ = find_word(lexicon.slots, lexicon.spellings, lexicon.starts, line, _ONE, stop, key)
        rows[size] = entries[number] = entry
        size += np.uint64(0 <= entry < lexicon.words)
        if not is_end(line, _ONE, stop):
            count = hash_subwords(line, _ONE, stop, lexicon.shortest, lexicon.longest, hashes, np.uint64(0))
            size = _append_buckets(hashes[: np.int64(count)], lexicon, rows, size)
        offsets[number + 1] = size
    return rows[: np.int64(size)], offsets, entries
