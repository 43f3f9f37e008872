"""The poolings of Shen et al. (2018): mean, max and hierarchical, and several side by side."""

from dataclasses import dataclass

import numpy as np

from shallows import core
from shallows.base.parts import require
from shallows.base.ragged import Ragged
from shallows.models.pooling.base import Backward, CorePooling, Pooling
from shallows.models.scorer import Float32


@dataclass(frozen=True)
class Mean(Pooling, kind="mean-pooling"):
    """The weighted sum, divided by the number of entries."""

    @property
    def for_core(self) -> tuple[CorePooling, ...]:
        return (CorePooling(),)

    def pool(self, vectors: Float32, entries: Ragged) -> tuple[Float32, Backward]:
        lengths = np.maximum(entries.lengths, 1).astype(np.float32)[:, None]
        pooled = entries.times(vectors)
        pooled /= lengths

        def backward(gradient: Float32, row_gradient: Float32) -> tuple[()]:
            core.spread_sums(entries, gradient / lengths, row_gradient)
            return ()

        return pooled, backward


@dataclass(frozen=True)
class WindowMax(Pooling, kind="window-max-pooling"):
    """In each dimension, the largest mean of `window` consecutive vectors. A shorter text is one window."""

    window: int

    def __post_init__(self) -> None:
        require(1 <= self.window < 1 << 31, "a window of one or more")

    @property
    def for_core(self) -> tuple[CorePooling, ...]:
        return (CorePooling(self.window),)

    def pool(self, vectors: Float32, entries: Ragged) -> tuple[Float32, Backward]:
        pooled = np.zeros((len(entries.offsets) - 1, vectors.shape[1]), np.float32)
        winners = np.zeros(pooled.shape, np.uint32)
        core.pool_windows(entries.id_lists, vectors, self.window, pooled, winners)

        def backward(gradient: Float32, row_gradient: Float32) -> tuple[()]:
            core.spread_windows(entries.id_lists, self.window, winners, np.ascontiguousarray(gradient), row_gradient)
            return ()

        return pooled, backward


@dataclass(frozen=True)
class Concat(Pooling, kind="concat-pooling"):
    """Its members' vectors, end to end."""

    members: tuple[Pooling, ...]

    def __post_init__(self) -> None:
        require(self.members and not any(member.parameters for member in self.members), "plain poolings to join")

    @property
    def for_core(self) -> tuple[CorePooling, ...]:
        parts = [member.for_core for member in self.members]
        return sum(parts, ()) if all(parts) else ()

    def width(self, dim: int) -> int:
        return sum(member.width(dim) for member in self.members)

    def pool(self, vectors: Float32, entries: Ragged) -> tuple[Float32, Backward]:
        parts = [member.pool(vectors, entries) for member in self.members]

        def backward(gradient: Float32, row_gradient: Float32) -> tuple[()]:
            for pooled, own_backward in parts:
                own_backward(gradient[:, : pooled.shape[1]], row_gradient)
                gradient = gradient[:, pooled.shape[1] :]
            return ()

        return np.concatenate([pooled for pooled, _ in parts], axis=1), backward
