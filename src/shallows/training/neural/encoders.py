"""A CNN or an LSTM as it trains: its starting weights, its device and its Adam."""

import copy
import math
from functools import partial
from typing import Any

import numpy as np

from shallows.base.memory import require_memory
from shallows.base.ragged import Ragged
from shallows.models.pooling.base import Backward, Pooling
from shallows.models.pooling.deep import Convolution, DeepPooling, Recurrence
from shallows.models.recipes.neural import CNN, LSTM
from shallows.models.scorer import Float32
from shallows.training.embeddings.layers import Adam
from shallows.training.run import diverged


def starting_pooling(recipe: CNN | LSTM, dim: int, random: np.random.Generator) -> DeepPooling:
    """Glorot's uniform weights, for vectors `dim` wide."""

    def uniform(shape: tuple[int, ...], inputs: int, outputs: int) -> Float32:
        require_memory(32 * math.prod(shape), f"An encoder of {math.prod(shape):,} weights", "Make it narrower.")
        return (random.uniform(-1, 1, shape) * math.sqrt(6 / (inputs + outputs))).astype(np.float32)

    if isinstance(recipe, CNN):
        filters = uniform((recipe.filters, dim, recipe.window), dim * recipe.window, recipe.filters)
        return Convolution(filters, np.zeros(recipe.filters, np.float32))
    units, directions = recipe.units, 2 if recipe.bidirectional else 1
    bias = np.zeros((directions, 4 * units), np.float32)
    bias[:, units : 2 * units] = 1  # An open forget gate lets early words reach the end from the start.
    input_weights, state_weights = (uniform((*bias.shape, width), dim + units, 4 * units) for width in (dim, units))
    return Recurrence(input_weights, state_weights, bias, recipe.pooling)


class Learner(Pooling):
    """Stands in for the recipe's pooling during training, and changes its weights in place."""

    def __init__(
        self, recipe: CNN | LSTM, dim: int, device: Any, random: np.random.Generator, *, by_token: bool = False
    ) -> None:
        assert recipe.learning_rate is not None
        self._pooling, self._rate = starting_pooling(recipe, dim, random), recipe.learning_rate
        self._trace = partial(self._pooling.trace, device=device, by_token=by_token, rows_learn=recipe.table != "fixed")
        self._adams = [Adam(array.reshape(-1), self._rate) for array in self.parameters]

    @property
    def parameters(self) -> tuple[Float32, ...]:
        return self._pooling.parameters

    def width(self, dim: int) -> int:
        return self._pooling.width(dim)

    def pool(self, vectors: Float32, entries: Ragged) -> tuple[Float32, Backward]:
        return self._trace(vectors, entries)

    def step(self, gradients: tuple[Float32, ...]) -> None:
        for adam, gradient in zip(self._adams, gradients, strict=True):
            adam.step(gradient.reshape(-1))

    def snapshot(self) -> DeepPooling:
        if not all(np.isfinite(array).all() for array in self.parameters):
            raise diverged(self._rate)
        return copy.deepcopy(self._pooling)
