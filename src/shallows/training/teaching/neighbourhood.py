"""The unlabelled rows as a graph of nearest neighbours. It involves no label, so every fold shares it."""

from typing import Any

import numpy as np
from scipy import sparse

from shallows.models.scorer import Float32

_NEIGHBOURS = 10
_SPREADING_ROUNDS = 8
_NEIGHBOURS_SHARE = 0.7  # Of a smoothed vector.
_MOST_COSINES = 1 << 23  # At once, to bound memory.


class Neighbourhood:
    """Texts of one class lie along dense paths. Mixing each vector with its neighbours' draws such a path together."""

    def __init__(self, vectors: Float32) -> None:
        self._centre = vectors.mean(axis=0)
        self._vectors = self.centred(vectors)
        links = self._links(self._vectors, own=True)
        self._graph = _averaging(links + links.T)
        self._spread_vectors = self.spread(self._vectors, _NEIGHBOURS_SHARE)
        self.smoothed_unlabelled = unit(self._spread_vectors)

    def centred(self, vectors: Float32) -> Float32:
        return unit(vectors - self._centre)

    def smoothed(self, vectors: Float32) -> Float32:
        """The same mix for other texts. Each depends on the unlabelled rows, and not on the others."""
        own = self.centred(vectors)
        neighbours = _averaging(self._links(own)) @ self._spread_vectors
        return unit((1 - _NEIGHBOURS_SHARE) * own + _NEIGHBOURS_SHARE * neighbours)

    def spread(self, values: Float32, neighbours_share: float) -> Float32:
        """For each unlabelled row, a mix of its own values and its neighbours' mixes."""
        mixed = values
        for _ in range(_SPREADING_ROUNDS):
            mixed = (1 - neighbours_share) * values + neighbours_share * (self._graph @ mixed)
        return mixed

    def _links(self, vectors: Float32, own: bool = False) -> Any:
        """For each vector, a weight for its nearest unlabelled rows. With `own`, the vectors are theirs."""
        count = min(_NEIGHBOURS, len(self._vectors))
        step = max(_MOST_COSINES // len(self._vectors), 1)
        places = np.empty((len(vectors), count), np.int64)
        weights = np.empty((len(vectors), count), np.float32)
        for start in range(0, len(vectors), step):
            cosines = vectors[start : start + step] @ self._vectors.T
            block = slice(start, start + step)
            if own:
                np.fill_diagonal(cosines[:, start:], -1)
            places[block] = np.argpartition(cosines, -count, axis=1)[:, -count:]
            weights[block] = np.take_along_axis(cosines, places[block], axis=1).clip(0.01) ** 3
        offsets = count * np.arange(len(vectors) + 1)
        return sparse.csr_array((weights.ravel(), places.ravel(), offsets), (len(vectors), len(self._vectors)))


def unit(vectors: Float32) -> Float32:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)  # type: ignore[no-any-return]


def _averaging(links: Any) -> Any:
    return sparse.diags_array(1 / links.sum(axis=1)) @ links
