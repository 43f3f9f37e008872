"""UTF-8 to tokens and their hashes. Saved models depend on every result here, so none may change.

A text is first folded: case and compatibility forms go, and spaces are put around the characters outside
ASCII that stand alone. What is left to split follows ASCII's rules, 64 bytes at a time.
"""

import numpy as np

from shallows.kernels.arrays import Bytes, Ids, Ints, Keys, OutBytes, OutIds, OutKeys
from shallows.kernels.compiler import helper, kernel
from shallows.kernels.simd import bytes_within_64, copy_16, load_prefix, lower_32, lowest_bit, mix

# The Unicode table starts with the position of each page of 128 code points. A code point's entry holds
# its combining class from bit 24, and the flags below. With EXPANDS, the same bits count the entries that
# replace it, and the low bits give their position; those entries carry their code point in the low bits.
PAGE_BITS = 7
LOW_BITS = (1 << 21) - 1
ALONE = 1 << 21
MARK = 1 << 22
EXPANDS = 1 << 23
MOST_GROWTH = 12  # Folded bytes for each byte outside ASCII: U+FDFA turns 3 into 33.
MOST_MARKS = 30  # Unicode's stream-safe limit; it keeps the sorting of marks linear.
SPACE = 32

_ONE = np.uint64(1)
# Each holds 0xFF, which UTF-8 never does, so no token can zero a factor.
_LOW_SALT = np.uint64(0xFF51AFD7ED558CCD)
_HIGH_SALT = np.uint64(0x9E3779B97F4AFF15)
_FINISH = np.uint64(0xC4CEB9FE1A85EC53)


@helper
def _decode(data: Bytes, position: int, stop: int) -> tuple[int, int]:
    """The code point at `position`, and where the next begins. Malformed bytes stay within the table."""
    code = np.int64(data[position])
    following = np.int64(code >= 0xC0) + np.int64(code >= 0xE0) + np.int64(code >= 0xF0)
    if following:
        code &= 0x3F >> following
    end = min(position + 1 + following, stop)
    for index in range(position + 1, end):
        code = code << 6 | data[index] & 0x3F
    return min(code, 0x10FFFF), end


@helper
def _encode(code: int, out: OutBytes, size: int) -> int:
    if code < 0x80:
        out[size] = code
        return size + 1
    following = 1 + (code >= 0x800) + (code >= 0x10000)
    out[size] = 0xFF80 >> following & 0xFF | code >> 6 * following
    for index in range(1, following + 1):
        out[size + index] = 0x80 | code >> 6 * (following - index) & 0x3F
    return size + following + 1


@helper
def _insert_mark(entry: int, marks: OutIds, held: int, out: OutBytes, start: int) -> int:
    """Sort a mark into the `held` that begin at out[start], by combining class. Returns their new end."""
    place = held
    while place > 0 and marks[place - 1] >> 24 > entry >> 24:
        marks[place] = marks[place - 1]
        place -= 1
    marks[place] = entry
    for index in range(held + 1):
        start = _encode(marks[index] & LOW_BITS, out, start)
    return start


@helper
def _fold(data: Bytes, position: int, stop: int, table: Ids, marks: OutIds, out: OutBytes) -> int:
    size = held = marks_start = 0
    after_alone = False
    while position < stop:
        if data[position] < 0x80 and position + 32 <= len(data) and not after_alone:
            run = min(lowest_bit(lower_32(data, position, out, size)), 32, stop - position)
            position, size, held = position + run, size + run, 0
            continue
        code, position = _decode(data, position, stop)
        found = np.int64(table[table[code >> PAGE_BITS] + (code & (1 << PAGE_BITS) - 1)])
        for index in range(found >> 24 if found & EXPANDS else 1):
            entry = np.int64(table[(found & LOW_BITS) + index]) if found & EXPANDS else found | code
            if entry >> 24:
                if held == 0 or held == MOST_MARKS:
                    held, marks_start = 0, size
                size = _insert_mark(entry, marks, held, out, marks_start)
                held += 1
                continue
            held = 0
            if not entry & MARK:
                out[size] = SPACE
                size += after_alone or entry & ALONE != 0
                after_alone = entry & ALONE != 0
            size = _encode(entry & LOW_BITS, out, size)
    return size


@helper
def _word_bits(folded: Bytes, position: int) -> np.uint64:
    return (
        bytes_within_64(folded, position, ord("a"), ord("z"))
        | bytes_within_64(folded, position, ord("0"), ord("9"))
        | bytes_within_64(folded, position, ord("_"), ord("_"))
        | bytes_within_64(folded, position, 0x80, 0xFF)
    )


@helper
def _copy_token(folded: Bytes, start: int, length: int, spelling: OutBytes, size: int) -> np.uint64:
    """Append a token and a space to `spelling`, and return the token's hash."""
    state = np.uint64(0)
    while True:
        copy_16(folded, start, spelling, size)
        low, high = load_prefix(folded, start, min(length, 16))
        state = mix(mix(low ^ _LOW_SALT, high ^ _HIGH_SALT) ^ state, _FINISH)
        if length <= 16:
            spelling[np.uint64(size + length)] = SPACE
            return state
        start, size, length = start + 16, size + 16, length - 16


@helper
def _split(folded: Bytes, stop: int, spelling: OutBytes, starts: OutIds, hashes: OutKeys, count: int) -> int:
    position, size = 0, int(starts[count])
    while position < stop:
        word = _word_bits(folded, position)
        punctuation = bytes_within_64(folded, position, ord("!"), ord("~")) & ~word
        firsts = word & ~(word << _ONE) | punctuation
        # A word that touches the end of the window may go on, so it opens the next window.
        lasts = word & ~(word >> _ONE | _ONE << np.uint64(63)) | punctuation
        overhang = 0
        if word == ~np.uint64(0):
            lasts, run = _ONE << np.uint64(63), 64
            while run == 64:
                run = lowest_bit(~_word_bits(folded, position + 64 + overhang))
                overhang += run
        while lasts:
            first = lowest_bit(firsts)
            length = lowest_bit(lasts) - first + 1 + overhang
            hashes[np.uint64(count)] = _copy_token(folded, position + first, length, spelling, size)
            count, size = count + 1, size + length + 1
            starts[np.uint64(count)] = size
            firsts &= firsts - _ONE
            lasts &= lasts - _ONE
        position += lowest_bit(firsts) + overhang
    return count


@helper
def _folded_limit(data: Bytes) -> int:
    outside_ascii = 0
    for index in range(len(data)):
        outside_ascii += data[index] >> 7
    return len(data) + MOST_GROWTH * outside_ascii


@kernel
def tokenise(data: Bytes, offsets: Ints, table: Ids) -> tuple[Bytes, Ids, Keys, Ints]:
    """Split each text data[offsets[i]:offsets[i + 1]].

    Returns the spelling (a space, then every token followed by a space), where each token starts in it
    (and, last, where it ends), each token's hash, and where each text's tokens begin.
    """
    limit = _folded_limit(data[offsets[0] : offsets[-1]])
    folded = np.empty(limit + 192, np.uint8)
    marks = np.empty(MOST_MARKS, np.uint32)
    spelling = np.empty(2 * limit + 32, np.uint8)
    starts = np.empty(limit + 1, np.uint32)
    hashes = np.empty(limit, np.uint64)
    token_offsets = np.empty(len(offsets), np.int64)
    spelling[0], starts[0], token_offsets[0] = SPACE, 1, 0
    count = 0
    for text in range(len(offsets) - 1):
        size = _fold(data, offsets[text], offsets[text + 1], table, marks, folded)
        for padding in range(128):
            folded[np.uint64(size + padding)] = SPACE
        count = _split(folded, size, spelling, starts, hashes, count)
        token_offsets[text + 1] = count
    return spelling[: starts[count]], starts[: count + 1], hashes[:count], token_offsets
