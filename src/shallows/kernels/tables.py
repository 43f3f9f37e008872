"""Wide tables: fetching the rows that a batch uses, and storing them as one-byte codes."""

from typing import Annotated

import numpy as np
from numba import types
from numpy.typing import NDArray

from shallows.kernels.machinery.arrays import Floats, Ids, Matrix, OutBytes, OutIds, OutMatrix, array_type
from shallows.kernels.machinery.compiler import kernel

Codes = Annotated[NDArray[np.int8], array_type(types.int8, 2)]
OutCodes = Annotated[NDArray[np.int8], array_type(types.int8, 2, written=True)]
CENTROIDS = 256  # So that a code is one byte.


@kernel
def number_rows(ids: Ids, rows: OutIds, places: OutIds) -> int:
    """List the distinct ids in `rows`, and each id's place in that list in `places`. Returns how many."""
    capacity, count = 16, 0
    while capacity < 2 * len(rows):
        capacity *= 2
    slots = np.empty(capacity, np.uint32)
    for slot in range(capacity):
        slots[slot] = 0
    for entry in range(len(ids)):
        slot = np.int64(ids[entry]) * 40503 & capacity - 1
        while slots[slot] and rows[slots[slot] - 1] != ids[entry]:
            slot = slot + 1 & capacity - 1
        if not slots[slot]:
            rows[count] = ids[entry]
            count += 1
            slots[slot] = count
        places[entry] = slots[slot] - 1
    return count


@kernel
def encode_rows(values: Matrix, scales: Floats, codes: OutCodes) -> None:
    """The nearest codes with values = codes · scales, given that each fits."""
    for row in range(len(values)):
        source, target, factor = values[row], codes[row], np.float32(1.0) / scales[row]
        for column in range(len(source)):
            target[column] = np.int32(source[column] * factor + np.float32(128.5)) - 128  # Rounds, in vector registers.


@kernel
def decode_rows(codes: Codes, scales: Floats, rows: Ids, first: int, vectors: OutMatrix) -> None:
    """vectors[i] = the row numbered rows[i], for those that lie here: the codes are rows `first` and on."""
    for place in range(len(rows)):
        row = np.int64(rows[place]) - first
        if 0 <= row < len(codes):
            source, target, scale = codes[row], vectors[place], scales[row]
            for column in range(len(source)):
                target[column] = scale * np.float32(source[column])


@kernel
def nearest_centroids(points: Matrix, by_dimension: Matrix, codes: OutBytes) -> None:
    """`by_dimension` has a column for each centroid. Distances that agree to 15 bits count as ties."""
    distances = np.empty(256, np.float32)
    bits = distances.view(np.int32)
    for point in range(len(points)):
        for centroid in range(256):
            distances[centroid] = 0.0
        for dimension in range(points.shape[1]):
            value = points[point, dimension]
            for centroid in range(256):
                gap = value - by_dimension[dimension, centroid]
                distances[centroid] += gap * gap
        # Positive floats order as their bits do. With the index in the lowest, a vector minimum finds it.
        best = np.int32(0x7FFFFFFF)
        for centroid in range(256):
            best = min(best, np.int32(bits[centroid] & ~255 | centroid))
        codes[point] = best & 255
