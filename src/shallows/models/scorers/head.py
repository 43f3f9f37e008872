"""Dense layers, from a text's vector to its scores."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from shallows import core
from shallows.base.parts import Part, require, require_shape
from shallows.models.scorer import Float32


def product(inputs: Float32, weights: Float32) -> Float32:
    """inputs @ weights, with the same bits for a row in any batch."""
    outputs = np.empty((len(inputs), weights.shape[1]), np.float32)
    core.multiply(inputs, weights, outputs)
    return outputs


@dataclass(frozen=True, eq=False)
class Dense(Part, kind="dense"):
    """outputs = inputs · weights + bias."""

    weights: Float32
    bias: Float32

    def __post_init__(self) -> None:
        require_shape("bias", self.bias, None)
        require_shape("weights", self.weights, None, len(self.bias))
        require(self.weights.size, "a layer with weights")


@dataclass(frozen=True, eq=False)
class Head(Part, kind="head"):
    """Dense layers with a ReLU between each two."""

    layers: tuple[Dense, ...]

    def __post_init__(self) -> None:
        require(self.layers, "a layer")
        require(all(len(a.bias) == len(b.weights) for a, b in pairwise(self.layers)), "layers that fit each other")

    @property
    def inputs(self) -> int:
        return len(self.layers[0].weights)

    @property
    def outputs(self) -> int:
        return len(self.layers[-1].bias)

    @property
    def parameters(self) -> int:
        return sum(layer.weights.size + layer.bias.size for layer in self.layers)

    def apply(self, values: Float32) -> Float32:
        for depth, layer in enumerate(self.layers):
            values = product(np.maximum(values, 0) if depth else values, layer.weights) + layer.bias
        return values

    def rescaled(self, scale: float, shift: Float32 | float) -> "Head":
        last, factor = self.layers[-1], np.float32(scale)
        return replace(self, layers=(*self.layers[:-1], Dense(factor * last.weights, factor * last.bias + shift)))
