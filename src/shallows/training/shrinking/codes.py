"""Turning a matrix into one-byte codes, by k-means with 256 centroids."""

import numpy as np
from numpy.typing import NDArray

from shallows import core
from shallows.models.scorer import Float32
from shallows.models.scorers.shrunk import CODES, CodedMatrix

# For each length of piece, about what share of a matrix's variance its codes lose (that of Gaussian values).
LOST_VARIANCE = {1: 1e-4, 2: 0.015, 3: 0.055, 4: 0.12, 6: 0.25, 8: 0.35}
_FEWEST_ROWS_TO_SCALE = 32  # With fewer, a scale for each column would cost about as much as its codes.
_MOST_POINTS = 256 * core.CENTROIDS
_ROUNDS = 25


def row_bytes(width: int, piece: int) -> int:
    return -(-width // piece) + (2 if piece > 1 else 0)


def codebook_bytes(width: int, piece: int) -> int:
    """What a coded matrix needs however few its rows: the codebook, column scales and, for pieces, a centre."""
    return 4 * (CODES * piece + width * (2 if piece > 1 else 1))


def encode(matrix: Float32, piece: int) -> CodedMatrix:
    """One byte for each `piece` values of a row."""
    return _encode_values(matrix) if piece == 1 else _encode_pieces(matrix, piece)


def _encode_values(matrix: Float32) -> CodedMatrix:
    """Levels are spaced as squares: most weights are far smaller than their column's largest, and zero stays zero."""
    half, scales = CODES // 2, np.abs(matrix).max(axis=0, initial=np.finfo(np.float32).tiny)
    if len(matrix) < _FEWEST_ROWS_TO_SCALE:
        scales = scales.max(keepdims=True)
    steps = (np.arange(CODES, dtype=np.float32) - half) / np.float32(half - 1)
    codes = np.rint(np.sign(matrix) * np.sqrt(np.abs(matrix) / scales) * (half - 1)) + half
    levels = (steps * np.abs(steps))[:, None]
    return CodedMatrix(
        matrix.shape[1], codes.astype(np.uint8), levels, np.ones(1, np.float16), scales, np.zeros(1, np.float32)
    )


def _encode_pieces(matrix: Float32, piece: int) -> CodedMatrix:
    """Product quantisation. Once columns and rows have one scale, all pieces can share a codebook."""
    (rows, width), centre = matrix.shape, matrix.mean(axis=0)
    column_scales = np.maximum(matrix.std(axis=0), np.float32(1e-20))
    standard = (matrix - centre) / column_scales
    sizes = np.maximum(np.sqrt(np.square(standard).mean(axis=1, keepdims=True)), np.float32(1e-20))
    pieces = np.pad(standard / sizes, ((0, 0), (0, -width % piece))).reshape(-1, piece)
    codebook = k_means(pieces, np.random.default_rng(0))
    codes = codes_of(pieces, codebook).reshape(rows, -1)
    # Centroids are means, so shorter than what they stand for, and a maximum over them would fall short too.
    retained = np.square(codebook).sum(axis=1)[codes].sum(axis=1) / width
    row_scales = sizes[:, 0] / np.maximum(retained, np.float32(0.1))
    return CodedMatrix(width, codes, codebook, row_scales.astype(np.float16), column_scales, centre)


def codes_of(points: Float32, centroids: Float32) -> NDArray[np.uint8]:
    return core.nearest_centroids(points, np.ascontiguousarray(centroids.T))


def k_means(points: Float32, random: np.random.Generator) -> Float32:
    if len(points) <= core.CENTROIDS:
        return np.resize(points, (core.CENTROIDS, points.shape[1]))
    points = points[random.choice(len(points), min(len(points), _MOST_POINTS), replace=False)]
    centroids, columns = points[: core.CENTROIDS].copy(), points.T.astype(np.float64, order="C")
    for _ in range(_ROUNDS):
        codes = codes_of(points, centroids).astype(np.intp)
        members = np.bincount(codes, minlength=core.CENTROIDS)
        for dimension, column in enumerate(columns):
            centroids[:, dimension] = np.bincount(codes, column, core.CENTROIDS) / np.maximum(members, 1)
        centroids[members == 0] = points[random.integers(len(points), size=(members == 0).sum())]
    return centroids
