"""Checking lines of JSON and finding some fields in each, without building their objects.

It vouches only for plain cases. Whatever it doubts (a broken line, but also NaN, half a surrogate pair or a
field given twice) is left to a full parser. A newline ends every scan, since no step accepts one.
"""

from typing import Any

import numpy as np
from numba import types

from shallows.kernels.machinery.arrays import Bytes, Ints, OutBytes, OutInts
from shallows.kernels.machinery.compiler import helper, kernel
from shallows.kernels.machinery.simd import Emitter, instruction, lowest_bit
from shallows.kernels.utf8 import encode

PADDING = 32  # Bytes that must follow the last newline.
DOUBTFUL = -1
BLANK = -2
# What is noted of each field, or ABSENT: where its value lies in the line, where a string's content was
# copied to, and whether an object has any field.
START, STOP, TEXT_START, TEXT_STOP, FILLED = range(5)
NOTES = 5
ABSENT = -1

_DEEPEST = 62  # One bit of an integer for each open container.
_QUOTE, _BACKSLASH, _COMMA, _COLON, _NEWLINE = b'"\\,:\n'
_OPEN_OBJECT, _CLOSE_OBJECT, _CLOSE_ARRAY = b"{}]"
_MINUS, _PLUS, _POINT, _ZERO, _NINE, _A, _E, _F, _U = b"-+.09aefu"
_TRUE, _FALSE, _NULL = (int.from_bytes(word, "little") for word in (b"true", b"false", b"null"))
_UNESCAPED = np.zeros(256, np.uint8)
_UNESCAPED[list(b'"\\/bfnrt')] = list(b'"\\/\b\f\n\r\t')


@instruction(types.uint64)
def _copy_32(emit: Emitter, source: Any, start: Any, target: Any, position: Any) -> Any:
    """Copy 32 bytes. Returns a bit for each quote, backslash and control character."""
    vector = emit.load(source, start, 32)
    emit.store(target, position, vector)
    marks = emit.builder.or_(emit.within(vector, _QUOTE, _QUOTE), emit.within(vector, _BACKSLASH, _BACKSLASH))
    return emit.bits(emit.builder.or_(marks, emit.within(vector, 0, 31)))


@helper
def _skip_spaces(data: Bytes, position: int) -> int:
    while data[position] <= 32 and 1 << data[position] & (1 << 32 | 1 << 13 | 1 << 9):
        position += 1
    return position


@helper
def _hex_4(data: Bytes, position: int) -> int:
    """Four hexadecimal digits, or a negative number."""
    code = 0
    for index in range(position, position + 4):
        byte = np.int64(data[index])
        digit = byte - _ZERO if _ZERO <= byte <= _NINE else (byte | 32) - _A + 10 if _A <= byte | 32 <= _F else -1
        code = code << 4 | digit
    return code


@helper
def _string(data: Bytes, position: int, out: OutBytes, size: int) -> tuple[int, int]:
    """Unescape the string that opens at `position` into out[size:]. Returns where both end."""
    position += 1
    while True:
        plain = min(lowest_bit(_copy_32(data, position, out, size)), 32)
        position += plain
        size += plain
        if plain == 32:
            continue
        if data[position] != _BACKSLASH:
            return position + 1 if data[position] == _QUOTE else DOUBTFUL, size
        code = np.int64(_UNESCAPED[data[position + 1]]) or -1
        if data[position + 1] == _U:
            code = _hex_4(data, position + 2)
            position += 4
        position += 2
        if code >> 10 == 0xD800 >> 10 and data[position] == _BACKSLASH and data[position + 1] == _U:
            low = _hex_4(data, position + 2)
            code = 0x10000 + ((code & 0x3FF) << 10 | low & 0x3FF) if low >> 10 == 0xDC00 >> 10 else -1
            position += 6
        if code < 0 or 0xD800 <= code <= 0xDFFF:
            return DOUBTFUL, size
        size = encode(code, out, size)


@helper
def _digits(data: Bytes, position: int) -> int:
    start = position
    while _ZERO <= data[position] <= _NINE:
        position += 1
    return position if position > start else DOUBTFUL


@helper
def _scalar(data: Bytes, position: int) -> int:
    """The end of the number, true, false or null at `position`."""
    word = 0
    for index in range(5):
        word |= np.int64(data[position + index]) << 8 * index
    if word == _FALSE:
        return position + 5
    if word & 0xFFFFFFFF == _TRUE or word & 0xFFFFFFFF == _NULL:
        return position + 4
    position += data[position] == _MINUS
    position = position + 1 if data[position] == _ZERO else _digits(data, position)
    if position >= 0 and data[position] == _POINT:
        position = _digits(data, position + 1)
    if position >= 0 and data[position] | 32 == _E:
        position = _digits(data, position + 1 + (data[position + 1] == _PLUS or data[position + 1] == _MINUS))
    return position


@helper
def _child(parent: int, key: OutBytes, paths: Bytes, bounds: Ints) -> int:
    """The path that is the parent's, a dot and `key`."""
    above = bounds[parent + 1] - bounds[parent]
    for path in range(1, len(bounds) - 1):
        start = bounds[path]
        same = bounds[path + 1] - start == above + 1 + len(key) and paths[start + above] == _POINT
        for index in range(above if same else 0):
            same &= paths[start + index] == paths[bounds[parent] + index]
        for index in range(len(key) if same else 0):
            same &= paths[start + above + 1 + index] == key[index]
        if same:
            return path
    return ABSENT


@helper
def _record(
    data: Bytes, position: int, paths: Bytes, bounds: Ints, notes: OutInts, inside: OutInts, out: OutBytes, size: int
) -> tuple[int, int]:
    """Read the object at `position`. Returns the place of its closing brace, and the new size of `out`.

    `inside` is room for the path of each open container.
    """
    depth, objects, path = 0, 0, 0
    while True:
        byte, start, opened = data[position], position, False
        if byte == _QUOTE:
            position, end = _string(data, position, out, size)
            if path != ABSENT:
                notes[NOTES * path + TEXT_START], notes[NOTES * path + TEXT_STOP] = size, end
                size = end
        elif depth == _DEEPEST:
            return DOUBTFUL, size
        elif byte | 32 == _OPEN_OBJECT:
            depth, objects = depth + 1, objects << 1 | (byte == _OPEN_OBJECT)
            inside[depth] = path
            position = _skip_spaces(data, position + 1)
            opened = data[position] != byte + 2  # Each closing bracket is two past its opening one.
        else:
            position = _scalar(data, position)
        if position < 0:
            return DOUBTFUL, size
        if path != ABSENT:
            notes[NOTES * path + START], notes[NOTES * path + STOP] = start, position

        while not opened:
            place = _skip_spaces(data, position)
            position = _skip_spaces(data, place + 1) if data[place] != _NEWLINE else place
            if data[place] == _COMMA:
                break
            if data[place] != (_CLOSE_OBJECT if objects & 1 else _CLOSE_ARRAY):
                return DOUBTFUL, size
            if inside[depth] != ABSENT:
                notes[NOTES * inside[depth] + STOP] = place + 1
            depth, objects = depth - 1, objects >> 1
            if depth == 0:
                return place if data[position] == _NEWLINE else DOUBTFUL, size

        path = ABSENT
        if objects & 1:
            if data[position] != _QUOTE:
                return DOUBTFUL, size
            position, end = _string(data, position, out, size)
            if inside[depth] != ABSENT:
                notes[NOTES * inside[depth] + FILLED] = 1
                path = _child(inside[depth], out[size:end], paths, bounds)
            if position < 0 or (path != ABSENT and notes[NOTES * path + START] != ABSENT):
                return DOUBTFUL, size
            position = _skip_spaces(data, position)
            if data[position] != _COLON:
                return DOUBTFUL, size
            position = _skip_spaces(data, position + 1)


@kernel
def find_fields(data: Bytes, starts: Ints, paths: Bytes, bounds: Ints, notes: OutInts) -> tuple[Ints, Bytes]:
    """For each line, where its object closes (or DOUBTFUL, or BLANK); and the content of the strings found.

    A path has a dot before each name. The first is empty and stands for the whole object, and every path's parent
    is listed too. `notes` has room for each line and path, and comes filled with ABSENT.
    """
    closes = np.empty(len(starts), np.int64)
    inside = np.empty(_DEEPEST + 1, np.int64)
    out = np.empty(len(data), np.uint8)
    size, width = 0, NOTES * (len(bounds) - 1)
    for line in range(len(starts)):
        position = _skip_spaces(data, starts[line])
        close = BLANK if data[position] == _NEWLINE else DOUBTFUL
        if data[position] == _OPEN_OBJECT:
            close, size = _record(data, position, paths, bounds, notes[line * width :], inside, out, size)
        closes[line] = close
    return closes, out
