"""One text through a SWEM in one call: between the steps, Python would cost several times what they do."""

from typing import NamedTuple

import numpy as np

from shallows.kernels.bag import COUNT, UNSCALED, pool_bags
from shallows.kernels.entries import entry_keys
from shallows.kernels.index import find_rows
from shallows.kernels.machinery.arena import ARENA_WORDS, allocate, open_arena
from shallows.kernels.machinery.arrays import Floats, Ids, Ints, Matrix, OutFloats, RawBytes
from shallows.kernels.machinery.compiler import kernel
from shallows.kernels.machinery.pinning import unpinner
from shallows.kernels.network import multiply
from shallows.kernels.pooling import pool_windows
from shallows.kernels.tables import Codes, decode_rows
from shallows.kernels.tokens import tokenise

WHOLE_TEXT = 0  # As a window: the mean of all a text's rows.


class PackedSwem(NamedTuple):
    """`layers` has each dense layer's weights, then its bias; `widths` has their outputs."""

    unicode: Ids
    lengths: Ints
    index: Ids
    codes: Codes
    scales: Floats
    windows: Ints
    layers: Floats
    widths: Ints


_unpin = unpinner(PackedSwem)


@kernel
def pool_side_by_side(vectors: Matrix, windows: Ints, arena: int) -> OutFloats:
    """One text's vectors, pooled with each window in turn."""
    count, dim = vectors.shape
    places, ones = allocate(arena, count, np.uint32), allocate(arena, count, np.float32)
    for place in range(count):
        places[place], ones[place] = place, 1
    offsets, plain_sum = allocate(arena, 2, np.int64), allocate(arena, 2, np.int64)
    offsets[0], offsets[1] = 0, count
    plain_sum[0], plain_sum[1] = COUNT, UNSCALED
    pooled = allocate(arena, len(windows) * dim, np.float32)
    for part in range(len(windows)):
        own = pooled[part * dim : (part + 1) * dim].reshape((1, dim))
        if windows[part] == WHOLE_TEXT:
            pool_bags(places, ones, offsets, vectors, np.empty((1, 0), np.float32), plain_sum, own, arena)
            for column in range(dim):
                own[0, column] /= np.float32(count)
        else:
            pool_windows(places, offsets, vectors, windows[part], own, allocate(arena, dim, np.uint32))
    return pooled


@kernel
def score_swem_text(text: RawBytes, scores: OutFloats, address: int) -> bool:
    """Score by a pinned `PackedSwem`. Returns whether anything is known."""
    ((unicode, lengths, index, codes, scales, windows, layers, widths),) = _unpin(address)
    block = np.empty(ARENA_WORDS, np.int64)
    arena = open_arena(block)
    offsets = allocate(arena, 2, np.int64)
    offsets[0], offsets[1] = 0, len(text)
    token_bytes, starts, hashes, bounds = tokenise(np.frombuffer(text, np.uint8), offsets, unicode, True, arena)
    keys, counts, _, bounds = entry_keys(token_bytes, starts, hashes, bounds, lengths, False, False, arena)
    ids = find_rows(index, keys, counts, bounds, np.empty((1, 0), np.float32), arena)[0]
    if not len(ids):
        return False
    vectors = np.empty((len(ids), codes.shape[1]), np.float32)
    decode_rows(codes, scales, ids, 0, vectors)
    values, start = pool_side_by_side(vectors, windows, arena), 0
    for depth in range(len(widths)):
        is_last, inputs, width = depth == len(widths) - 1, len(values), widths[depth]
        outputs = scores if is_last else allocate(arena, width, np.float32)
        weights, bias = layers[start : start + inputs * width], layers[start + inputs * width :]
        multiply(values.reshape((1, inputs)), weights.reshape((inputs, width)), outputs.reshape((1, width)))
        for column in range(width):
            total = outputs[column] + bias[column]
            outputs[column] = total if is_last else max(total, np.float32(0.0))
        values, start = outputs, start + (inputs + 1) * width
    block[0] = 0  # A last use, so that the arena outlives the arrays in it.
    return True
