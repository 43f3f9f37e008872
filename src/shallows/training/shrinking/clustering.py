"""k-means with 256 centroids, so that a point's code is one byte."""

import numpy as np
from numpy.typing import NDArray

from shallows.kernels.centroids import CENTROIDS, nearest_centroids
from shallows.models.scorer import Float32

_MOST_POINTS = 256 * CENTROIDS
_ROUNDS = 25


def codes_of(points: Float32, centroids: Float32) -> NDArray[np.uint8]:
    codes = np.empty(len(points), np.uint8)
    nearest_centroids(points, np.ascontiguousarray(centroids.T), codes)
    return codes


def k_means(points: Float32, random: np.random.Generator) -> Float32:
    if len(points) <= CENTROIDS:
        return np.resize(points, (CENTROIDS, points.shape[1]))
    points = points[random.choice(len(points), min(len(points), _MOST_POINTS), replace=False)]
    centroids, columns = points[:CENTROIDS].copy(), points.T.astype(np.float64, order="C")
    for _ in range(_ROUNDS):
        codes = codes_of(points, centroids).astype(np.intp)
        members = np.bincount(codes, minlength=CENTROIDS)
        for dimension, column in enumerate(columns):
            centroids[:, dimension] = np.bincount(codes, column, CENTROIDS) / np.maximum(members, 1)
        centroids[members == 0] = points[random.integers(len(points), size=(members == 0).sum())]
    return centroids
