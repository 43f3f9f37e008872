"""Splitting CSV into cells, for the records that are plainly right.

It stops at the first that it doubts (a wrong number of cells, a stray quote, a lone carriage return, a row that may
be blank or a repeat of the header), and leaves that to a full parser. The data end with a newline and then padding.
"""

from typing import Any

import numpy as np
from numba import types

from shallows.kernels.machinery.arrays import Bytes, OutBytes, OutInts
from shallows.kernels.machinery.compiler import helper, kernel
from shallows.kernels.machinery.simd import I8, Emitter, instruction, lowest_bit

PADDING = 32
NO_QUOTE = 256
_UNFINISHED = -1  # The data end inside quotes.
_DOUBTFUL = -2

_TAB, _NEWLINE, _RETURN = b"\t\n\r"
_IN_A_SPACE = np.zeros(256, np.bool_)
_IN_A_SPACE[list("".join(filter(str.isspace, map(chr, range(0x3001)))).encode())] = True


@instruction(types.uint64)
def _copy_32(emit: Emitter, source: Any, start: Any, target: Any, position: Any, mark: Any) -> Any:
    """Copy 32 bytes. Returns a bit for each that is `mark`, or lies from the tab to the carriage return."""
    vector, build = emit.load(source, start, 32), emit.builder
    emit.store(target, position, vector)
    marks = build.icmp_unsigned("==", vector, emit.splat(build.trunc(mark, I8), 32))
    return emit.bits(build.or_(marks, emit.within(vector, _TAB, _RETURN)))


@helper
def _copy_until(data: Bytes, position: int, mark: int, out: OutBytes, size: int) -> tuple[int, int]:
    while True:
        plain = min(lowest_bit(_copy_32(data, position, out, size, mark)), 32)
        position += plain
        size += plain
        if plain < 32:
            return position, size


@helper
def _bare(data: Bytes, position: int, delimiter: int, out: OutBytes, size: int) -> tuple[int, int]:
    while True:
        position, size = _copy_until(data, position, delimiter, out, size)
        if data[position] == delimiter or data[position] == _NEWLINE or data[position] == _RETURN:
            return position, size
        position, size = position + 1, size + 1


@helper
def _quoted(data: Bytes, position: int, delimiter: int, out: OutBytes, size: int) -> tuple[int, int, int]:
    """Returns where the cell ends in the data and in `out`, and how many newlines it holds."""
    quote, position, newlines = np.int64(data[position]), position + 1, 0
    while position < len(data) - PADDING:
        position, size = _copy_until(data, position, quote, out, size)
        byte = data[position]
        if byte == quote and data[position + 1] != quote:
            return position + 1, size, newlines
        # Tabs between quotes may be whole rows, which two stray quotes have swallowed.
        if (byte == _RETURN and data[position + 1] != _NEWLINE) or byte == delimiter == _TAB:
            return _DOUBTFUL, size, newlines
        newlines += byte == _NEWLINE
        position, size = position + 1 + (byte == quote), size + 1
    return _UNFINISHED, size, newlines


@helper
def _is_record(out: OutBytes, start: int, last: int, stop: int, last_name: Bytes) -> bool:
    """Whether the cells in out[start:stop], of which the last begins at `last`, are surely not blank or a header."""
    same = 0
    while same < len(last_name) == stop - last and out[last + same] == last_name[same]:
        same += 1
    while start < stop and _IN_A_SPACE[out[start]]:
        start += 1
    return start < stop and not same == len(last_name) == stop - last


@kernel
def split_cells(
    data: Bytes, delimiter: int, quote: int, width: int, last_name: Bytes, out: OutBytes, ends: OutInts, lines: OutInts
) -> tuple[int, int, int, bool]:
    """Cell i is out[ends[i]:ends[i + 1]], row after row. `lines` gets each record's first line, counted from 0.

    Returns how many records, bytes and lines it has read, and whether it stopped at a record that it doubts.
    """
    records, start, line = 0, 0, 0
    ends[0] = 0
    while start < len(data) - PADDING:
        position, first, spanned = start + (data[start] == _RETURN), records * width, 1
        if data[position] == _NEWLINE:
            start, line = position + 1, line + 1
            continue
        position, size = start, ends[first]
        for cell in range(1, width + 1):
            if data[position] == quote:
                position, size, newlines = _quoted(data, position, delimiter, out, size)
                spanned += newlines
            else:
                position, size = _bare(data, position, delimiter, out, size)
            if position < 0:
                return records, start, line, position != _UNFINISHED
            position += cell == width and data[position] == _RETURN
            if data[position] != (delimiter if cell < width else _NEWLINE):
                return records, start, line, True
            position, ends[first + cell] = position + 1, size
        if not _is_record(out, ends[first], ends[first + width - 1], size, last_name):
            return records, start, line, True
        lines[records] = line
        records, start, line = records + 1, position, line + spanned
    return records, start, line, False
