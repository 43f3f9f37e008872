"""From bytes to rows of the input matrix, exactly as fastText chooses them."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from shallows.fasttext.kernels.words import (
    HASH_START,
    SLACK,
    extend_hash,
    find_word,
    hash_ascii_subwords,
    hash_subwords,
    hash_word,
    starts_with,
)
from shallows.kernels.machinery.arrays import Bytes, Ids, Ints, Keys, OutBytes, OutIds
from shallows.kernels.machinery.compiler import helper, kernel
from shallows.kernels.machinery.pinning import record_type
from shallows.kernels.machinery.simd import count_bits, lowest_bit

SPACES = b" \t\r\n\v\f\0"
_SPACE_BITS = np.uint64(sum(1 << byte for byte in SPACES))
_END = np.frombuffer(b"</s>", np.uint8)
_ONE, _HALF = np.uint64(1), np.uint64(32)
_ITEM_BITS, _IN_ITEM = np.uint64(6), np.uint64(63)


class PackedDictionary(NamedTuple):
    """The first `summed` words have their own and their subwords' rows added up in advance.

    `kept` is empty unless the model is pruned. Then its bits mark the buckets that remain, and `kept_starts`
    gives the place in `kept_rows` of each item's first.
    """

    slots: Keys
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
def _is_space(byte: np.uint8) -> bool:
    return byte <= 32 and _SPACE_BITS >> np.uint64(byte) & _ONE != 0


@helper
def _is_end(word: Bytes) -> bool:
    return len(word) == len(_END) and starts_with(word, _END)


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
    for first in range(0, len(hashes), 64):
        some, found = hashes[first : first + 64], np.uint64(0)
        for place in range(len(some)):
            bucket = np.uint64(some[np.uint64(len(some) - 1 - place)])
            found += found + (kept[bucket >> _ITEM_BITS] >> (bucket & _IN_ITEM) & _ONE)
        while found:
            bucket = np.uint64(some[np.uint64(lowest_bit(found))])
            earlier = count_bits(kept[bucket >> _ITEM_BITS] & (_ONE << (bucket & _IN_ITEM)) - _ONE)
            rows[size] = lexicon.kept_rows[lexicon.kept_starts[bucket >> _ITEM_BITS] + earlier]
            size, found = size + _ONE, found & found - _ONE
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
def _read_text(
    text: Bytes,
    ended: bool,
    lexicon: PackedDictionary,
    wrapped: OutBytes,
    scratch: tuple[OutIds, OutIds],
    lists: Any,
    at: Any,
) -> tuple[np.uint64, np.uint64, np.uint64]:
    """Append one text's rows, summed words and labels to `lists`, whose sizes are `at`. Returns the new sizes."""
    (word_hashes, hashes), (rows, summed, labels), (row_count, summed_count, label_count) = scratch, lists, at
    place, stop, word_count, hash_count, finished = np.uint64(0), np.uint64(len(text)), 0, np.uint64(0), False
    shortest, longest = lexicon.shortest, lexicon.longest
    while not finished:
        while place < stop and _is_space(text[place]):
            place += _ONE
        first, hashed, bits = place, HASH_START, np.uint8(0)
        while place < stop and not _is_space(text[place]):
            byte = text[place]
            hashed, bits = extend_hash(hashed, byte), np.uint8(bits | byte)
            place += _ONE
            wrapped[place - first] = byte
        word = text[np.int64(first) : np.int64(place)]
        if place == first:
            if not ended:
                break
            word, hashed = _END, hash_word(_END)
        finished = _is_end(word)
        entry, _ = find_word(lexicon.slots, lexicon.spellings, lexicon.starts, word, hashed)
        if entry >= lexicon.words:
            labels[label_count] = entry - lexicon.words
            label_count += _ONE
        elif entry >= 0 or not starts_with(word, lexicon.label_prefix):
            word_hashes[word_count] = hashed
            word_count += 1
            if 0 <= entry < lexicon.summed:
                summed[summed_count] = entry
                summed_count += _ONE
                continue
            rows[row_count] = entry
            row_count += np.uint64(entry >= 0)
            if finished or not longest:
                continue
            if bits < 0x80 and shortest > 1:
                hash_count = hash_ascii_subwords(wrapped, len(word), shortest, longest, hashes, hash_count)
            else:
                hash_count = hash_subwords(wrapped, len(word), shortest, longest, hashes, hash_count)
    if lexicon.ngrams > 1:
        hash_count = _hash_ngrams(word_hashes[:word_count], lexicon, hashes, hash_count)
    return _append_buckets(hashes[: np.int64(hash_count)], lexicon, rows, row_count), summed_count, label_count


@kernel
def read_lines(data: Bytes, bounds: Ints, ended: bool, lexicon: AnyLexicon) -> tuple[Ids, Ids, Ids, Ints]:
    """Each text's rows, summed words and labels, then the offsets of all three, text by text.

    With `ended`, a text is followed by the end-of-line token. A literal one always ends it.
    """
    texts, widest = len(bounds) - 1, _widest(bounds)
    most_tokens, most_rows = _room(bounds[texts] - bounds[0], texts, lexicon)
    text_tokens, text_rows = _room(widest, 1, lexicon)
    space = np.empty(2 * most_tokens + most_rows + text_tokens + text_rows, np.uint32)
    summed, labels, rows = space, space[most_tokens:], space[2 * most_tokens :]
    scratch = rows[most_rows:], rows[most_rows + text_tokens :]
    wrapped, offsets = np.empty(widest + SLACK, np.uint8), np.empty(3 * len(bounds), np.int64)
    at = np.uint64(0), np.uint64(0), np.uint64(0)
    offsets[0] = offsets[1] = offsets[2] = 0
    for text in range(texts):
        own = data[bounds[text] : bounds[text + 1]]
        at = _read_text(own, ended, lexicon, wrapped, scratch, (rows, summed, labels), at)
        offsets[3 * text + 3], offsets[3 * text + 4], offsets[3 * text + 5] = at
    return rows[: offsets[-3]], summed[: offsets[-2]], labels[: offsets[-1]], offsets


@kernel
def read_words(data: Bytes, bounds: Ints, lexicon: AnyLexicon) -> tuple[Ids, Ints, Ints]:
    """Taking each text as one word: its own row and its subwords' rows, their offsets, and its entry or -1."""
    words, widest = len(bounds) - 1, _widest(bounds)
    rows = np.empty(_room(bounds[words] - bounds[0], words, lexicon)[1], np.uint32)
    hashes, wrapped = np.empty(_room(widest, 1, lexicon)[1], np.uint32), np.empty(widest + SLACK, np.uint8)
    offsets, entries = np.empty(len(bounds), np.int64), np.empty(words, np.int64)
    size = np.uint64(0)
    offsets[0] = 0
    for number in range(words):
        word = data[bounds[number] : bounds[number + 1]]
        entry, _ = find_word(lexicon.slots, lexicon.spellings, lexicon.starts, word, hash_word(word))
        rows[size] = entries[number] = entry
        size += np.uint64(0 <= entry < lexicon.words)
        if not _is_end(word):
            for place in range(len(word)):
                wrapped[place + 1] = word[place]
            count = hash_subwords(wrapped, len(word), lexicon.shortest, lexicon.longest, hashes, np.uint64(0))
            size = _append_buckets(hashes[: np.int64(count)], lexicon, rows, size)
        offsets[number + 1] = size
    return rows[: np.int64(size)], offsets, entries
