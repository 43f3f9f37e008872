"""Dense layers as they train: through BLAS, with dropout, their own Adam, and a running average."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from shallows import core
from shallows.models.scorer import Float32
from shallows.models.scorers.head import Dense
from shallows.models.scorers.tables import Ids

_FIRST_BIAS = 0.001
_AVERAGE_EVERY = 4
_AVERAGE_BIAS = 3  # Step t counts as t to this power, less one, so the average rests on the last third.
_ONLY_ROW = np.zeros(1, np.uint32)


def dropped(values: Float32, rate: float, random: np.random.Generator) -> Callable[[Float32], None]:
    """Apply dropout in place. Returns what applies the same mask to a gradient."""
    if not rate:
        return lambda gradient: None
    seed = int(random.integers(1 << 32))
    core.drop_out(values.reshape(-1), rate, seed)
    return lambda gradient: core.drop_out(gradient.reshape(-1), rate, seed)


class Layers:
    """Dense layers of these `widths`, the input's first. Each has dropout before it, and all but the last a ReLU after.

    All parameters lie in one vector, so that a step of Adam is one call.
    """

    def __init__(
        self, widths: Sequence[int], rate: float, random: np.random.Generator, dropout: float = 0.0, l2: float = 0.0
    ) -> None:
        self._shapes, self._random, self._dropout, self._l2 = list(pairwise(widths)), random, dropout, np.float32(l2)
        self._values = np.full(sum((rows + 1) * columns for rows, columns in self._shapes), _FIRST_BIAS, np.float32)
        self._gradient, self._average = np.empty_like(self._values), np.zeros_like(self._values)
        self.layers, self._gradients = self._split(self._values), self._split(self._gradient)
        for layer in self.layers:
            layer.weights[:] = random.uniform(-1, 1, layer.weights.shape) * math.sqrt(6 / sum(layer.weights.shape))
        self._adam, self._steps = Adam(self._values, rate), 0

    def _split(self, flat: Float32) -> list[Dense]:
        parts = np.split(flat, np.cumsum([(rows + 1) * columns for rows, columns in self._shapes])[:-1])
        blocks = [part.reshape(rows + 1, -1) for part, (rows, _) in zip(parts, self._shapes, strict=True)]
        return [Dense(block[:-1], block[-1]) for block in blocks]

    def forward(self, values: Float32) -> tuple[Float32, Callable[[Float32, bool], Float32]]:
        """The outputs, and `learn(gradient, further)`, which takes a step. `values` is overwritten.

        With `further`, `learn` returns the gradient of the inputs.
        """
        tape = []
        for depth, layer in enumerate(self.layers):
            if depth:
                np.maximum(values, 0, out=values)
            tape.append((values, dropped(values, self._dropout, self._random)))
            values = values @ layer.weights
            values += layer.bias

        def learn(gradient: Float32, further: bool) -> Float32:
            for depth in reversed(range(len(tape))):
                (inputs, mask), layer, own = tape[depth], self.layers[depth], self._gradients[depth]
                np.dot(inputs.T, gradient, out=own.weights)
                gradient.sum(axis=0, out=own.bias)
                if self._l2:
                    np.add(own.weights, self._l2 * layer.weights, out=own.weights)
                if depth or further:
                    gradient = np.dot(gradient, layer.weights.T)
                    mask(gradient)
                if depth:
                    gradient *= inputs > 0
            self._step()
            return gradient

        return values, learn

    def _step(self) -> None:
        self._adam.step(self._gradient)
        earlier, due = divmod(self._steps, _AVERAGE_EVERY)
        if not due:
            self._average += np.float32(_AVERAGE_BIAS / (earlier + _AVERAGE_BIAS)) * (self._values - self._average)
        self._steps += 1

    def snapshot(self, average: bool) -> list[Dense]:
        return self._split((self._average if average and self._steps else self._values).copy())


class Adam:
    """A matrix's rows move only in the steps that name them; a vector is one row."""

    def __init__(self, values: Float32, rate: float) -> None:
        self._values, self._rate, self._steps = np.atleast_2d(values), rate, 0
        self._moments = np.zeros((len(self._values), 2 * self._values.shape[1]), np.float32)

    def step(self, gradient: Float32, rows: Ids = _ONLY_ROW) -> None:
        self._steps += 1
        rate = (
            self._rate * math.sqrt(1 - core.ADAM_SECOND_DECAY**self._steps) / (1 - core.ADAM_FIRST_DECAY**self._steps)
        )
        core.adam_rows(rows, np.atleast_2d(gradient), rate, self._values, self._moments)
