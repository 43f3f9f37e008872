"""Smooth inverse frequency (Arora et al. 2017), with the gradients of Ehrenberg & Iter (2017)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shallows.base.parts import require, require_shape
from shallows.base.ragged import Ragged
from shallows.models.pooling.base import Backward, CorePooling, Pooling
from shallows.models.pooling.swem import Mean
from shallows.models.scorer import Float32
from shallows.models.scorers.head import product


@dataclass(frozen=True, eq=False)
class Sif(Pooling, kind="sif-pooling"):
    """s − (z·s) z, where z is `component` and s the mean of vectors weighted by λ / (λ + probability).

    λ is 10 to the power of `exponent`, which is an array of one so that it can train.
    """

    probabilities: Float32
    exponent: Float32
    component: Float32

    def __post_init__(self) -> None:
        require_shape("probabilities", self.probabilities, None)
        require_shape("exponent", self.exponent, 1)
        require_shape("component", self.component, None)
        require(np.isfinite(self.exponent[0]), "a finite exponent")

    @property
    def smoothing(self) -> float:
        """λ, held within what 32 bits can divide by."""
        return float(10 ** min(max(float(self.exponent[0]), -30.0), 30.0))

    @property
    def parameters(self) -> tuple[Float32, ...]:
        return self.exponent, self.component

    @property
    def for_core(self) -> tuple[CorePooling, ...]:
        return (CorePooling(0, self.probabilities, self.smoothing, self.component),)

    def fits(self, rows: int, dim: int) -> bool:
        return (len(self.probabilities), len(self.component)) == (rows, dim)

    def weigh(self, ids: NDArray[np.uint32]) -> Float32:
        smoothing = np.float32(self.smoothing)
        return smoothing / (smoothing + self.probabilities[ids])

    def pool(self, vectors: Float32, entries: Ragged) -> tuple[Float32, Backward]:
        (means, spread), component = Mean().pool(vectors, entries), self.component
        along = product(means, component[:, None])

        def backward(gradient: Float32, row_gradient: Float32) -> tuple[Float32, Float32]:
            pull = gradient @ component
            mean_gradient = gradient - pull[:, None] * component
            spread(mean_gradient, row_gradient)
            slopes, _ = Mean().pool(vectors, entries._replace(values=entries.values * (1 - entries.values)))
            exponent_gradient = np.array([math.log(10) * np.vdot(slopes, mean_gradient)], np.float32)
            return exponent_gradient, -(along[:, 0] @ gradient) - pull @ means

        return means - along * component, backward
