"""The weights that a CNN or an LSTM starts from."""

import math

import numpy as np

from shallows.base.memory import require_memory
from shallows.models.pooling.deep import Convolution, DeepPooling, Recurrence
from shallows.models.recipes.neural import CNN, LSTM
from shallows.models.scorer import Float32


def glorot(shape: tuple[int, ...], inputs: int, outputs: int, random: np.random.Generator) -> Float32:
    require_memory(32 * math.prod(shape), f"A layer of {math.prod(shape):,} weights", "Make it narrower.")
    return (random.uniform(-1, 1, shape) * math.sqrt(6 / (inputs + outputs))).astype(np.float32)


def starting_pooling(recipe: CNN | LSTM, dim: int, random: np.random.Generator) -> DeepPooling:
    """For vectors `dim` wide."""
    if isinstance(recipe, CNN):
        filters = glorot((recipe.filters, dim, recipe.window), dim * recipe.window, recipe.filters, random)
        return Convolution(filters, np.zeros(recipe.filters, np.float32))
    units, directions = recipe.units, 2 if recipe.bidirectional else 1
    bias = np.zeros((directions, 4 * units), np.float32)
    bias[:, units : 2 * units] = 1  # An open forget gate lets early words reach the end from the start.
    input_weights = glorot((*bias.shape, dim), dim + units, 4 * units, random)
    state_weights = glorot((*bias.shape, units), dim + units, 4 * units, random)
    return Recurrence(input_weights, state_weights, bias, recipe.pooling)
