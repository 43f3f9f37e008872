"""The common component: the first right singular vector of S, whose rows are the texts' weighted means."""

import numpy as np
from scipy.sparse import csr_array

from shallows.model.pooling.mean import Mean
from shallows.model.scorer import Float32
from shallows.ragged import Ragged

_BLOCK_TEXTS = 4096
_TOLERANCE = 1e-4
_MOST_ITERATIONS = 30


class CommonComponent:
    """Found from the rows and their weights as they stand. Its sign makes the mean text's share positive.

    With `centre`, S loses its mean first. The result is then the direction of most variance, often the label.
    """

    def __init__(self, entries: Ragged, rows: int, centre: bool) -> None:
        self._entries, self._centre, lengths = entries, centre, entries.lengths
        shares = np.repeat(1 / np.maximum(lengths, 1).astype(np.float32), lengths)
        self._shares = csr_array((shares, entries.ids, entries.offsets), (len(lengths), rows))

    def solve(self, table: Float32, weights: Float32) -> Float32:
        """The top eigenvector of SᵀS; zeros where S is."""
        (ids, _, offsets), dim = self._entries, table.shape[1]
        products, total, values = np.zeros((dim, dim)), np.zeros(dim), weights[ids]
        for start in range(0, len(offsets) - 1, _BLOCK_TEXTS):
            means, _ = Mean().pool(table, Ragged(ids, values, offsets[start : start + _BLOCK_TEXTS + 1]))
            products += means.T @ means
            total += means.sum(axis=0, dtype=np.float64)
        if self._centre:
            products -= np.outer(total, total) / (len(offsets) - 1)
        if not (np.isfinite(products).all() and products.any()):
            return np.zeros(dim, np.float32)
        component = np.linalg.eigh(products).eigenvectors[:, -1]
        return np.ascontiguousarray(component if component @ total >= 0 else -component, np.float32)

    def follow(self, table: Float32, weights: Float32, component: Float32) -> Float32:
        """The same by power iteration from a nearby `component`, in a few passes and without forming S."""
        for _ in range(_MOST_ITERATIONS):
            along = self._shares @ (weights * (table @ component))
            mean = along.mean()
            image = (weights * ((along - mean if self._centre else along) @ self._shares)) @ table
            if not 0 < (length := np.linalg.norm(image)) < np.inf:
                break
            previous, component = component, image / length
            if np.linalg.norm(component - previous) < _TOLERANCE:
                return component if mean >= 0 else -component
        return self.solve(table, weights)  # The top two singular values are too close for iteration.
