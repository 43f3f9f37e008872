"""The mean of a text's vectors."""

from dataclasses import dataclass

import numpy as np

from shallows.base.ragged import Ragged
from shallows.kernels.bag import COUNT, UNSCALED, pool_bags
from shallows.kernels.pooling import spread_sums
from shallows.models.pooling.base import Backward, Pooling
from shallows.models.scorer import Float32

_PLAIN_SUM = np.empty((1, 0), np.float32), np.array([COUNT, UNSCALED], np.int64)


def weighted_sums(table: Float32, entries: Ragged) -> Float32:
    sums = np.empty((len(entries.offsets) - 1, table.shape[1]), np.float32)
    pool_bags(*entries, table, *_PLAIN_SUM, sums)
    return sums


@dataclass(frozen=True)
class Mean(Pooling, kind="mean-pooling"):
    """The weighted sum, divided by the number of entries."""

    def pool(self, vectors: Float32, entries: Ragged) -> tuple[Float32, Backward]:
        lengths = np.maximum(entries.lengths, 1).astype(np.float32)[:, None]
        pooled = weighted_sums(vectors, entries)
        pooled /= lengths

        def backward(gradient: Float32, row_gradient: Float32) -> tuple[()]:
            spread_sums(*entries, gradient / lengths, row_gradient)
            return ()

        return pooled, backward
