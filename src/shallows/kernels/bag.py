"""Scores of a bag of entries: a weighted sum of table rows, scaled by the text's size."""

from typing import NamedTuple

import numpy as np

from shallows.kernels.arena import ARENA_WORDS, allocate, open_arena
from shallows.kernels.arrays import Bytes, Floats, Ids, Ints, Matrix, OutFlags, OutFloats, OutIds, OutMatrix, RawBytes
from shallows.kernels.compiler import helper, kernel
from shallows.kernels.entries import entry_keys
from shallows.kernels.index import find_rows
from shallows.kernels.records import unpinner
from shallows.kernels.rows import sum_rows
from shallows.kernels.tokens import tokenise

COUNT, PRESENCE, LOG_COUNT = range(3)
UNSCALED, MEAN, ROOT, UNIT_LENGTH = range(4)
STRETCH = 1 << 14
_LOG_COUNTS = (1 + np.log(np.arange(1, 257))).astype(np.float32)


@helper
def _weigh(counting: int, counts: Floats, weights: OutFloats) -> None:
    if counting == LOG_COUNT:
        for entry in range(len(counts)):
            count = counts[entry]
            weights[entry] = _LOG_COUNTS[np.uint32(count - 1)] if count <= 256 else 1 + np.log(count)
    else:
        for entry in range(len(counts)):
            weights[entry] = counts[entry] if counting == COUNT else np.float32(1.0)


@helper
def _scale(scaling: int, sizes: Floats, ids: Ids, weights: Floats) -> np.float32:
    """What a text's sum is multiplied by. `sizes` is empty where every row counts as one."""
    if scaling == UNSCALED:
        return np.float32(1.0)
    total = np.float32(0.0)
    if len(sizes):
        for entry in range(len(ids)):
            size = weights[entry] * sizes[ids[entry]]
            total += size * (size if scaling == UNIT_LENGTH else np.float32(1.0))
    else:
        for entry in range(len(ids)):
            total += weights[entry] * (weights[entry] if scaling == UNIT_LENGTH else np.float32(1.0))
    if total <= 0:
        return np.float32(0.0)
    return np.float32(1.0) / (total if scaling == MEAN else np.sqrt(total))


@kernel
def weigh_entries(
    ids: Ids,
    counts: Floats,
    offsets: Ints,
    counting: int,
    scaling: int,
    sizes: Floats,
    gains: Floats,
    weights: OutFloats,
) -> None:
    """Write each entry's weight in its text's sum, times its row's gain if any. `weights` may be `counts` itself."""
    for text in range(len(offsets) - 1):
        start, stop = offsets[text], offsets[text + 1]
        rows, own = ids[start:stop], weights[start:stop]
        _weigh(counting, counts[start:stop], own)
        scale = _scale(scaling, sizes, rows, own)
        for entry in range(len(own)):
            own[entry] *= scale * gains[rows[entry]] if len(gains) else scale


@kernel
def pool_bags(
    ids: Ids, counts: Floats, offsets: Ints, table: Matrix, sizes: Matrix, rules: Ints, pooled: OutMatrix
) -> None:
    """Write each text's scaled sums, added together, to `pooled`.

    The table holds one panel of columns for each (counting, scaling) pair in `rules`, and `sizes` one row.
    """
    longest, width = 0, pooled.shape[1]
    for text in range(len(pooled)):
        longest = max(longest, offsets[text + 1] - offsets[text])
    scratch = np.empty(longest + width, np.float32)
    total = scratch[longest:]
    for text in range(len(pooled)):
        start, stop = offsets[text], offsets[text + 1]
        rows = ids[start:stop]
        for panel in range(len(sizes)):
            weights = counts[start:stop]
            if rules[2 * panel] != COUNT:
                _weigh(rules[2 * panel], weights, scratch)
                weights = scratch[: stop - start]
            scale = _scale(rules[2 * panel + 1], sizes[panel], rows, weights)
            sum_rows(table, panel * width, rows, weights, total)
            for column in range(width):
                pooled[text, column] = scale * total[column] + (pooled[text, column] if panel else np.float32(0.0))


@helper
def _finish(
    pooled: Matrix, offsets: Ints, dimensions: OutIds, head: Matrix, bias: Floats, scores: OutMatrix, known: OutFlags
) -> None:
    """Apply the head and the bias. Where the head is folded into the table, `pooled` is `scores` already."""
    for dimension in range(len(head)):
        dimensions[dimension] = dimension
    for text in range(len(known)):
        known[text] = offsets[text + 1] > offsets[text]
        if len(head):
            sum_rows(head, 0, dimensions, pooled[text], scores[text])
        for column in range(len(bias)):
            scores[text, column] += bias[column]


class Whole(NamedTuple):
    """All that takes a text from bytes to scores."""

    unicode: Ids
    lengths: Ints
    distinct: int
    index: Ids
    table: Matrix
    sizes: Matrix
    rules: Ints
    head: Matrix
    bias: Floats


_unpin = unpinner(Whole)


@kernel
def score_texts(data: Bytes, offsets: Ints, scores: OutMatrix, known: OutFlags, address: int) -> None:
    """Score by a pinned `Whole`, a stretch at a time so that what passes between the steps stays in cache."""
    ((unicode, lengths, distinct, index, table, sizes, rules, head, bias),) = _unpin(address)
    first, spelled = 0, lengths[2] + lengths[4] > 0
    block = np.empty(ARENA_WORDS, np.int64)
    while first < len(known):
        arena, last = open_arena(block), first + 1
        while last < len(known) and offsets[last] - offsets[first] < STRETCH:
            last += 1
        spelling, starts, hashes, bounds = tokenise(data, offsets[first : last + 1], unicode, spelled, arena)
        keys, counts, _, bounds = entry_keys(spelling, starts, hashes, bounds, lengths, distinct > 0, False, arena)
        ids, counts, bounds = find_rows(index, keys, counts, bounds, table, arena)
        pooled = np.empty((last - first, len(head)), np.float32) if len(head) else scores[first:last]
        pool_bags(ids, counts, bounds, table, sizes, rules, pooled)
        _finish(
            pooled, bounds, allocate(arena, len(head), np.uint32), head, bias, scores[first:last], known[first:last]
        )
        first = last


@kernel
def score_text(text: RawBytes, scores: OutFloats, address: int) -> bool:
    """`score_texts` for one text, without the arrays that a batch needs. Returns whether anything is known."""
    offsets, known = np.empty(2, np.int64), np.empty(1, np.bool_)
    offsets[0], offsets[1] = 0, len(text)
    score_texts(np.frombuffer(text, np.uint8), offsets, scores.reshape((1, len(scores))), known, address)
    return known[0]


@kernel
def best_label(text: RawBytes, address: int) -> int:
    """`Scorer.best_label`, which saves Python an array and its search."""
    scores = np.empty(len(_unpin(address)[0].bias), np.float32)
    if not score_text(text, scores, address):
        return -1
    best = np.int64(len(scores) == 1 and scores[0] > 0)
    for column in range(1, len(scores)):
        best = column if scores[column] > scores[best] else best
    return best
