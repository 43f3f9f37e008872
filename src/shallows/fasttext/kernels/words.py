"""fastText's words: where a line splits, and which entry of the dictionary each word is.

A word is line[start:stop]. Its bytes are read many at a time, so SLACK more must follow the last word.
"""

import numpy as np

from shallows.kernels.machinery.arrays import Bytes, Ids, Ints, OutBytes, OutIds, OutInts, OutKeys
from shallows.kernels.machinery.compiler import helper, kernel
from shallows.kernels.machinery.simd import append_set_bits, bytes_within_64, load_8, mix, prefetch

SPACES = b" \t\r\n\v\f\0"
SLACK = 80
_SPACE, _TAB, _RETURN = SPACES[:3]
_END = np.frombuffer(b" </s>", np.uint8)
_END_PIECE = np.uint64(int.from_bytes(b"</s>", "little"))
_MASKS = np.array([(1 << 8 * length) - 1 for length in range(9)], np.uint64)
_SALT, _OTHER_SALT = np.uint64(0xFF51AFD7ED558CCD), np.uint64(0x9E3779B97F4AFF15)
_ONE, _EIGHT, _HALF, _LAST = np.uint64(1), np.uint64(8), np.uint64(32), np.uint64(63)


@helper
def copy_text(text: Bytes, line: OutBytes) -> None:
    """From line[1], which leaves room for a bracket before the first word."""
    for position in range(np.uint64(len(text))):
        line[position + _ONE] = text[position]


@helper
def split_words(text: Bytes, ended: bool, line: OutBytes, edges: OutIds) -> int:
    """Copy a text to `line`, write each word's start and stop there to `edges`, and return how many words it has."""
    copy_text(text, line)
    line[0], size = _SPACE, len(text) + 1
    for place in range(64 + len(_END)):
        line[np.uint64(size + place)] = _SPACE
    if ended:
        for place in range(len(_END)):
            line[np.uint64(size + place)] = _END[place]
        size += len(_END)
    count, inside = 0, np.uint64(0)
    for position in range(0, size + 1, 64):
        spaces = bytes_within_64(line, position, _SPACE, _SPACE) | bytes_within_64(line, position, 0, 0)
        before, inside = inside >> _LAST, ~(spaces | bytes_within_64(line, position, _TAB, _RETURN))
        count = append_set_bits(inside ^ (inside << _ONE | before), position, edges, count)
    return count >> 1


@helper
def _piece(line: Bytes, start: np.uint64, stop: np.uint64) -> np.uint64:
    """The first eight bytes, or as many as there are."""
    return load_8(line, start) & _MASKS[min(stop - start, _EIGHT)]


@helper
def is_end(line: Bytes, start: np.uint64, stop: np.uint64) -> bool:
    return _piece(line, start, stop) == _END_PIECE and stop - start == np.uint64(len(_END) - 1)


@helper
def starts_with(line: Bytes, start: np.uint64, stop: np.uint64, prefix: Bytes) -> bool:
    for position in range(np.uint64(len(prefix))):
        if line[start + position] != prefix[position] or start + position == stop:
            return False
    return True


@helper
def word_key(line: Bytes, start: np.uint64, stop: np.uint64) -> np.uint64:
    """Not fastText's hash, which takes a byte at a time: up to 16 bytes, this has no branch to mispredict."""
    last = stop - min(stop - start, _EIGHT)
    key = mix(_piece(line, start, stop) ^ _SALT, _piece(line, last, stop) ^ _OTHER_SALT) + stop - start
    while start + _EIGHT < last:
        start += _EIGHT
        key = mix(key ^ load_8(line, start), _SALT)
    return key


@helper
def _is_spelt(spellings: Bytes, spelling: np.uint64, line: Bytes, start: np.uint64, stop: np.uint64) -> bool:
    """Whether the word is at spellings[spelling:]."""
    shift, last = spelling - start, stop - min(stop - start, _EIGHT)
    differences = _piece(line, last, stop) ^ _piece(spellings, last + shift, stop + shift)
    while True:
        differences |= _piece(line, start, stop) ^ _piece(spellings, start + shift, stop + shift)
        start += _EIGHT
        if start >= last:
            return differences == 0


@helper
def key_words(line: Bytes, edges: Ids, slots: Ids, spellings: Bytes, starts: Ints, keys: OutKeys) -> None:
    """Write each word's key, and start what `find_word` will read on its way into the cache, for all words at once."""
    words, mask = np.uint64(len(edges) >> 1), np.uint64(len(slots) - 1)
    for word in range(words):
        keys[word] = key = word_key(line, np.uint64(edges[word + word]), np.uint64(edges[word + word + _ONE]))
        prefetch(slots, key & mask)
    for word in range(words):
        slot, check = np.uint64(slots[keys[word] & mask]), keys[word] >> _HALF
        prefetch(spellings, starts[(slot & mask) * np.uint64((slot ^ check) <= mask)] - 1)


@helper
def find_word(
    slots: Ids, spellings: Bytes, starts: Ints, line: Bytes, start: np.uint64, stop: np.uint64, key: np.uint64
) -> tuple[int, np.uint64]:
    """The word's entry or -1, and its slot. A slot holds an entry plus one, below some bits of its key; 0 is free."""
    mask = np.uint64(len(slots) - 1)
    slot = key & mask
    while slots[slot]:
        if (np.uint64(slots[slot]) ^ (key >> _HALF)) <= mask:
            entry = (np.uint64(slots[slot]) & mask) - _ONE
            spelling, ending = np.uint64(starts[entry]), np.uint64(starts[entry + _ONE]) - _ONE
            if ending - spelling == stop - start and _is_spelt(spellings, spelling, line, start, stop):
                return np.int64(entry), slot
        slot = (slot + _ONE) & mask
    return -1, slot


@kernel
def index_words(spellings: Bytes, starts: Ints, slots: OutIds) -> None:
    """Fill `slots`, which start as zeros: a power of two of them, more than there are entries."""
    for entry in range(len(starts) - 1):
        start, stop = np.uint64(starts[entry]), np.uint64(starts[entry + 1] - 1)
        key = word_key(spellings, start, stop)
        _, slot = find_word(slots, spellings, starts, spellings, start, stop, key)
        slots[slot] = key >> _HALF & ~np.uint64(len(slots) - 1) | np.uint64(entry + 1)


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
