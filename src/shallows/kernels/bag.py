"""Scores of a bag of entries: a weighted sum of table rows, scaled by the text's size."""

from typing import NamedTuple

import numpy as np

from shallows.kernels.entries import entry_keys, unseen_subword_keys
from shallows.kernels.index import find_rows
from shallows.kernels.lists import append_lists
from shallows.kernels.machinery.arena import ARENA_WORDS, allocate, open_arena
from shallows.kernels.machinery.arrays import (
    Bytes,
    Floats,
    Ids,
    Ints,
    Keys,
    Matrix,
    OutBytes,
    OutFlags,
    OutFloats,
    OutIds,
    OutMatrix,
    RawBytes,
)
from shallows.kernels.machinery.compiler import helper, kernel
from shallows.kernels.machinery.pinning import unpinner
from shallows.kernels.machinery.rows import sum_rows
from shallows.kernels.tokens import tokenise

COUNT, PRESENCE, LOG_COUNT = range(3)
UNSCALED, MEAN, ROOT, UNIT_LENGTH, VARIETY = range(5)
STRETCH = 1 << 14
_BATCH_ARENA_WORDS = 1 << 19  # Room for a whole stretch. The heap would return its pages to the system after each.
VARIETY_SLOTS = 1 << 12  # Rows whose ids agree modulo this count as one. Saved models depend on it.
_LOG_COUNTS = (1 + np.log(np.arange(1, 257))).astype(np.float32)


@helper
def _weigh(counting: int, counts: Floats, weights: OutFloats) -> None:
    if counting == LOG_COUNT:
        for entry in range(len(counts)):
            count = counts[entry]
            weights[entry] = _LOG_COUNTS[np.uint32(count - 1)] if count <= 256 else 1 + np.log(count)
    else:
        for entry in range(len(counts)):
            weights[entry] = counts[entry] if counting == COUNT else min(counts[entry], np.float32(1.0))


@helper
def _variety_scale(ids: Ids, weights: Floats, seen: OutBytes, text: int) -> np.float32:
    """√(distinct entries) / entries. `seen` holds, for each slot, the stamp of the last text that had a row in it."""
    stamp = np.uint8(text % 255 + 1)
    if stamp == 1:
        for slot in range(VARIETY_SLOTS):
            seen[slot] = 0
    distinct = 0
    for entry in range(len(ids)):
        slot = ids[entry] & np.uint32(VARIETY_SLOTS - 1)
        distinct += seen[slot] != stamp
        seen[slot] = stamp
    total = once = np.float32(0.0)
    for entry in range(len(weights)):
        total += weights[entry]
        once += min(weights[entry], np.float32(1.0))  # A subword is part of an entry.
    return np.sqrt(once * np.float32(distinct) / np.float32(len(ids))) / total if total > 0 else np.float32(0.0)


@helper
def _scale(scaling: int, sizes: Floats, ids: Ids, weights: Floats, seen: OutBytes, text: int) -> np.float32:
    """What a text's sum is multiplied by. `sizes` is empty where every row counts as one."""
    if scaling == VARIETY:
        return _variety_scale(ids, weights, seen, text)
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
    feature_weights: Floats,
    weights: OutFloats,
) -> None:
    """Write each entry's weight in its text's sum, times its row's gain if any. `weights` may be `counts` itself."""
    seen = np.empty(VARIETY_SLOTS, np.uint8)
    for text in range(len(offsets) - 1):
        start, stop = offsets[text], offsets[text + 1]
        rows, own = ids[start:stop], weights[start:stop]
        _weigh(counting, counts[start:stop], own)
        scale = _scale(scaling, sizes, rows, own, seen, text)
        for entry in range(len(own)):
            own[entry] *= scale * feature_weights[rows[entry]] if len(feature_weights) else scale


@kernel
def pool_bags(
    ids: Ids, counts: Floats, offsets: Ints, table: Matrix, sizes: Matrix, rules: Ints, pooled: OutMatrix, arena: int
) -> None:
    """Write each text's scaled sums, added together, to `pooled`.

    The table holds one panel of columns for each (counting, scaling) pair in `rules`, and `sizes` one row.
    """
    longest, width = 0, pooled.shape[1]
    for text in range(len(pooled)):
        longest = max(longest, offsets[text + 1] - offsets[text])
    scratch, total = allocate(arena, longest, np.float32), allocate(arena, width, np.float32)
    seen = allocate(arena, VARIETY_SLOTS, np.uint8)
    for text in range(len(pooled)):
        start, stop = offsets[text], offsets[text + 1]
        rows = ids[start:stop]
        for panel in range(len(sizes)):
            weights = counts[start:stop]
            if rules[2 * panel] != COUNT:
                _weigh(rules[2 * panel], weights, scratch)
                weights = scratch[: stop - start]
            scale = _scale(rules[2 * panel + 1], sizes[panel], rows, weights, seen, text)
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


class PackedBag(NamedTuple):
    """All that takes a text from bytes to scores."""

    unicode: Ids
    lengths: Ints
    distinct: int
    subwords: Ints
    index: Ids
    table: Matrix
    sizes: Matrix
    rules: Ints
    head: Matrix
    bias: Floats
    spelled: int


_unpin = unpinner(PackedBag)


@kernel
def token_rows(
    token_bytes: Bytes, starts: Ids, hashes: Keys, offsets: Ints, address: int, arena: int
) -> tuple[Ids, Floats, Ints]:
    """Each text's rows in a pinned `PackedBag`, and their counts: its own entries, then its unseen words' subwords."""
    ((_, lengths, distinct, subwords, index, table, _, _, _, _, _),) = _unpin(address)
    keys, counts, _, key_offsets = entry_keys(token_bytes, starts, hashes, offsets, lengths, distinct > 0, False, arena)
    ids, counts, bounds, known = find_rows(index, keys, counts, key_offsets, table, arena)
    if len(subwords):
        keys, weights, key_offsets = unseen_subword_keys(
            token_bytes, starts, hashes, offsets, keys, key_offsets, known, subwords[0], subwords[1], arena
        )
        if len(keys):
            more_ids, weights, more_bounds, _ = find_rows(index, keys, weights, key_offsets, table, arena)
            return append_lists(ids, counts, bounds, more_ids, weights, more_bounds, arena)
    return ids, counts, bounds


@kernel
def score_stretch(data: Bytes, offsets: Ints, scores: OutMatrix, known: OutFlags, address: int, arena: int) -> None:
    """From the bytes of a few texts to their scores, by a pinned `PackedBag`."""
    ((unicode, _, _, _, _, table, sizes, rules, head, bias, spelled),) = _unpin(address)
    token_bytes, starts, hashes, bounds = tokenise(data, offsets, unicode, spelled > 0, arena)
    ids, counts, bounds = token_rows(token_bytes, starts, hashes, bounds, address, arena)
    pooled = np.empty((len(known), len(head)), np.float32) if len(head) else scores
    pool_bags(ids, counts, bounds, table, sizes, rules, pooled, arena)
    _finish(pooled, bounds, allocate(arena, len(head), np.uint32), head, bias, scores, known)


@kernel
def score_texts(data: Bytes, offsets: Ints, scores: OutMatrix, known: OutFlags, address: int) -> None:
    """A stretch at a time, so that what passes between the steps stays in cache."""
    first = 0
    block = np.empty(ARENA_WORDS if len(known) == 1 else _BATCH_ARENA_WORDS, np.int64)
    while first < len(known):
        last = first + 1
        while last < len(known) and offsets[last] - offsets[first] < STRETCH:
            last += 1
        arena = open_arena(block)
        score_stretch(data, offsets[first : last + 1], scores[first:last], known[first:last], address, arena)
        first = last


@kernel
def score_lone(text: RawBytes, scores: OutFloats, address: int, arena: int) -> bool:
    """`score_stretch` for one text. Returns whether anything in it is known."""
    offsets, known = allocate(arena, 2, np.int64), allocate(arena, 1, np.bool_)
    offsets[0], offsets[1] = 0, len(text)
    score_stretch(np.frombuffer(text, np.uint8), offsets, np.expand_dims(scores, 0), known, address, arena)
    return known[0]


@kernel
def score_text(text: RawBytes, scores: OutFloats, address: int) -> bool:
    block = np.empty(ARENA_WORDS, np.int64)
    is_known = score_lone(text, scores, address, open_arena(block))
    open_arena(block)  # Numba frees the block after its last use.
    return is_known


@kernel
def best_label(text: RawBytes, address: int, least_margin: float) -> int:
    """`Scorer.best_label`, which saves Python an array and its search. A lead under `least_margin` gives -1 too."""
    block = np.empty(ARENA_WORDS, np.int64)
    arena = open_arena(block)
    scores = allocate(arena, len(_unpin(address)[0].bias), np.float32)
    best = _clear_leader(scores, least_margin) if score_lone(text, scores, address, arena) else -1
    open_arena(block)  # Numba frees the block after its last use.
    return best


@helper
def _clear_leader(scores: Floats, least_margin: float) -> int:
    if len(scores) == 1:
        return np.int64(scores[0] > 0) if abs(scores[0]) >= least_margin else -1
    top = scores[0]
    for column in range(len(scores)):
        top = max(top, scores[column])
    best = rivals = 0
    for column in range(len(scores) - 1, -1, -1):
        best = column if scores[column] == top else best
        rivals += top - scores[column] < least_margin
    return best if rivals <= 1 else -1
