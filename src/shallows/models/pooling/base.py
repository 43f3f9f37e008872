"""What every pooling does."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallows.base.parts import Part
from shallows.base.ragged import NO_FLOATS, Ragged
from shallows.models.scorer import Float32

# Given the gradient of the pooled vectors, adds that of the rows to its second argument, and returns that of
# each of the pooling's own `parameters`.
Backward = Callable[[Float32, Float32], tuple[Float32, ...]]


class CorePooling(NamedTuple):
    """The largest mean of `window` vectors, or with no window the mean of all, which SIF weighs and projects."""

    window: int = 0
    probabilities: Float32 = NO_FLOATS
    smoothing: float = 1.0
    component: Float32 = NO_FLOATS


class Pooling(Part, ABC):
    """An empty text pools to zeros, and no text's vector depends on another's."""

    @abstractmethod
    def pool(self, vectors: Float32, entries: Ragged) -> tuple[Float32, Backward]:
        """`entries` lists rows of `vectors`, with the values that `weigh` gave them."""

    def weigh(self, ids: NDArray[np.uint32]) -> Float32:
        """A weight for each of some rows of the vocabulary."""
        return np.ones(len(ids), np.float32)

    def width(self, dim: int) -> int:
        return dim

    def fits(self, rows: int, dim: int) -> bool:
        """Whether it can pool a table of this shape."""
        return True

    @property
    def for_core(self) -> tuple[CorePooling, ...]:
        """Those by which the core would pool alike, side by side; none if it cannot."""
        return ()

    @property
    def parameters(self) -> tuple[Float32, ...]:
        return ()
