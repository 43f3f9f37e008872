"""Max pooling, and hierarchical pooling, of which it is the narrowest case."""

from dataclasses import dataclass

import numpy as np

from shallows.base.parts import require
from shallows.base.ragged import Ragged
from shallows.kernels.pooling import pool_windows, spread_windows
from shallows.models.pooling.base import Backward, Pooling
from shallows.models.scorer import Float32


@dataclass(frozen=True)
class WindowMax(Pooling, kind="window-max-pooling"):
    """In each dimension, the largest mean of `window` consecutive vectors. A shorter text is one window."""

    window: int

    def __post_init__(self) -> None:
        require(1 <= self.window < 1 << 31, "a window of one or more")

    def pool(self, vectors: Float32, entries: Ragged) -> tuple[Float32, Backward]:
        ids, _, offsets = entries
        pooled = np.zeros((len(offsets) - 1, vectors.shape[1]), np.float32)
        winners = np.zeros(pooled.size, np.uint32)
        pool_windows(ids, offsets, vectors, self.window, pooled, winners)

        def backward(gradient: Float32, row_gradient: Float32) -> tuple[()]:
            spread_windows(ids, offsets, self.window, winners, np.ascontiguousarray(gradient), row_gradient)
            return ()

        return pooled, backward
