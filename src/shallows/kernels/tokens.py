"""UTF-8 to tokens and their hashes. Saved models depend on every result here, so none may change.

A text is first folded: case and compatibility forms go, and spaces are put around the characters outside
ASCII that stand alone. What is left to split follows ASCII's rules, 64 bytes at a time.
"""

from functools import reduce
from typing import Any

import numpy as np
from numba import types

from shallows.kernels.machinery.arena import allocate
from shallows.kernels.machinery.arrays import Bytes, Ids, Ints, Keys, OutBytes, OutIds, OutKeys
from shallows.kernels.machinery.compiler import helper, kernel
from shallows.kernels.machinery.simd import (
    Emitter,
    append_set_bits,
    bytes_within_64,
    copy_16,
    instruction,
    load_8,
    lower_32,
    lowest_bit,
    mix,
)
from shallows.kernels.utf8 import decode, encode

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
SPACE, _A, _Z, _DELETE = b" AZ\x7f"  # Numbers, since `ord` in a kernel would compile Numba's strings.
_RUN = 2048  # Short texts are split together, this many bytes at a time, as each loop's end costs a misprediction.
# What to keep of the low and the high word, for each length up to 16.
_MASKS = np.array([divmod((1 << 8 * length) - 1, 1 << 64)[::-1] for length in range(17)], np.uint64)
_ONE, _LAST = np.uint64(1), np.uint64(63)
# Each holds 0xFF, which UTF-8 never does, so no token can zero a factor.
_LOW_SALT = np.uint64(0xFF51AFD7ED558CCD)
_HIGH_SALT = np.uint64(0x9E3779B97F4AFF15)
_FINISH = np.uint64(0xC4CEB9FE1A85EC53)


@helper
def _insert_mark(entry: int, marks: OutIds, held: int, out: OutBytes, start: int) -> int:
    """Sort a mark into the `held` that begin at out[start], by combining class. Returns their new end."""
    place = held
    while place > 0 and marks[place - 1] >> 24 > entry >> 24:
        marks[place] = marks[place - 1]
        place -= 1
    marks[place] = entry
    for index in range(held + 1):
        start = encode(marks[index] & LOW_BITS, out, start)
    return start


@helper
def _fold_ascii(data: Bytes, position: int, stop: int, out: OutBytes, size: int) -> int:
    """Lower-case the run of ASCII at `position`, or the start of it. Returns how many bytes."""
    if position + 32 > len(data):
        out[size] = data[position] | 32 * (_A <= data[position] <= _Z)
        return 1
    run, last = 0, min(stop - 32, len(data) - 63) - position
    # A branch, unlike arithmetic on the mask, lets the next bytes load before these are judged.
    while True:
        outside = lower_32(data, position + run, out, size + run)
        if outside or run >= last:
            return min(run + min(lowest_bit(outside), 32), stop - position)
        run += 32


@helper
def _fold(data: Bytes, position: int, stop: int, table: Ids, marks: OutIds, out: OutBytes, size: int) -> int:
    """Append a text to out[:size]. Returns the new size."""
    held = marks_start = 0
    after_alone = False
    while position < stop:
        if data[position] < 0x80 and not after_alone:
            run = _fold_ascii(data, position, stop, out, size)
            position, size, held = position + run, size + run, 0
            continue
        code, position = decode(data, position, stop)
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
            size = encode(entry & LOW_BITS, out, size)
    return size


@instruction(types.uint64)
def _word_bytes_64(emit: Emitter, data: Any, start: Any) -> Any:
    """A bit for each of 64 folded bytes that can be part of a word."""
    vector = emit.load(data, start, 64)
    return emit.bits(
        reduce(emit.builder.or_, (emit.within(vector, *bounds) for bounds in (b"az", b"09", b"__", b"\x80\xff")))
    )


@helper
def _find_edges(folded: Bytes, size: int, firsts: OutIds, ends: OutIds) -> int:
    """Where each token starts and ends. Returns how many there are."""
    count = ended = 0
    word = punctuation = np.uint64(0)
    for position in range(0, size + 1, 64):
        word_before, punctuation_before = word >> _LAST, punctuation >> _LAST
        word = _word_bytes_64(folded, position)
        punctuation = bytes_within_64(folded, position, SPACE + 1, _DELETE - 1) & ~word
        after_word = word << _ONE | word_before
        count = append_set_bits(word & ~after_word | punctuation, position, firsts, count)
        ended = append_set_bits(after_word & ~word | punctuation << _ONE | punctuation_before, position, ends, ended)
    return count


@helper
def _absorb(state: np.uint64, folded: Bytes, start: int, length: int) -> np.uint64:
    low = load_8(folded, start) & _MASKS[np.uint64(length), 0]
    high = load_8(folded, start + 8) & _MASKS[np.uint64(length), 1]
    return mix(mix(low ^ _LOW_SALT, high ^ _HIGH_SALT) ^ state, _FINISH)


@helper
def _hash_tokens(folded: Bytes, firsts: Ids, ends: Ids, hashes: OutKeys) -> None:
    """Sixteen bytes at a time. The rare long tokens are hashed again, which leaves the first loop no branch."""
    lengths = 0
    for token in range(len(firsts)):
        length = np.int64(ends[token]) - firsts[token]
        hashes[token], lengths = _absorb(np.uint64(0), folded, firsts[token], length & 15), lengths | length
    for token in range(len(firsts) if lengths >= 16 else 0):
        start, end, state = np.int64(firsts[token]), np.int64(ends[token]), np.uint64(0)
        if end - start >= 16:
            while start < end:
                state, start = _absorb(state, folded, start, min(end - start, 16)), start + 16
            hashes[token] = state


@helper
def _spell_tokens(folded: Bytes, firsts: Ids, ends: Ids, token_bytes: OutBytes, starts: OutIds) -> None:
    size = np.int64(starts[0])
    for token in range(len(firsts)):
        start, length, copied = firsts[token], np.int64(ends[token]) - firsts[token], 0
        while True:
            copy_16(folded, start + copied, token_bytes, size + copied)
            copied += 16
            if copied >= length:
                break
        token_bytes[np.uint64(size + length)] = SPACE
        starts[np.uint64(token + 1)] = size = size + length + 1


@helper
def _count_below(values: Ids, limit: int) -> int:
    """By bisection, without a branch to mispredict."""
    low, span = 0, len(values)
    while span > 1:
        low += (span >> 1) * (values[np.uint64(low + (span >> 1) - 1)] < limit)
        span -= span >> 1
    return low + (span > 0 and values[np.uint64(low)] < limit)


@helper
def _folded_limit(data: Bytes) -> int:
    limit = len(data)
    for position in range(0, len(data) - 63, 64):
        limit += 64 * MOST_GROWTH * (bytes_within_64(data, position, 0x80, 0xFF) != 0)
    return limit + MOST_GROWTH * (len(data) % 64)


@kernel
def tokenise(data: Bytes, offsets: Ints, table: Ids, spelled: bool, arena: int) -> tuple[Bytes, Ids, Keys, Ints]:
    """Split each text data[offsets[i]:offsets[i + 1]].

    Returns the spelling (a space, then every token followed by a space), where each token starts in it
    (and, last, where it ends), each token's hash, and where each text's tokens begin. Unless `spelled`, the
    spelling has no tokens.
    """
    limit = _folded_limit(data[offsets[0] : offsets[-1]])
    longest = 0
    for text in range(len(offsets) - 1):
        longest = max(longest, offsets[text + 1] - offsets[text])
    room = min(limit + len(offsets), _RUN + (MOST_GROWTH + 1) * longest) + 96
    folded, scratch = allocate(arena, room, np.uint8), allocate(arena, 2 * room + MOST_MARKS, np.uint32)
    firsts, ends, marks = scratch[:room], scratch[room : 2 * room], scratch[2 * room :]
    token_bytes, starts = (
        allocate(arena, 2 * limit * spelled + 32, np.uint8),
        allocate(arena, limit * spelled + 1, np.uint32),
    )
    hashes, token_offsets = allocate(arena, limit, np.uint64), allocate(arena, len(offsets), np.int64)
    token_bytes[0], starts[0], token_offsets[0] = SPACE, 1, 0
    total = done = 0
    while done < len(offsets) - 1:
        first, size = done, 0
        while done < len(offsets) - 1 and size < _RUN:
            size = _fold(data, offsets[done], offsets[done + 1], table, marks, folded, size)
            folded[np.uint64(size)], done = SPACE, done + 1
            token_offsets[done] = size = size + 1
        for padding in range(64):
            folded[np.uint64(size + padding)] = SPACE
        count = _find_edges(folded, size, firsts, ends)
        _hash_tokens(folded, firsts[:count], ends, hashes[total:])
        if spelled:
            _spell_tokens(folded, firsts[:count], ends, token_bytes, starts[total:])
        for text in range(first + 1, done + 1):
            token_offsets[text] = total + _count_below(firsts[:count], token_offsets[text])
        total += count
    return token_bytes[: starts[total * spelled]], starts[: total * spelled + 1], hashes[:total], token_offsets
