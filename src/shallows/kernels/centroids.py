"""The assignment step of k-means, for the 256 centroids of a product quantiser."""

import numpy as np

from shallows.kernels.machinery.arrays import Matrix, OutBytes
from shallows.kernels.machinery.compiler import kernel

CENTROIDS = 256  # So that a code is one byte.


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
