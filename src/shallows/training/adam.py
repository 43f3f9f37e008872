"""Adam (Kingma & Ba 2015) over an array that it changes in place."""

import math

import numpy as np

from shallows.kernels.network import FIRST_DECAY, SECOND_DECAY, adam_rows
from shallows.model.scorer import Float32
from shallows.model.tables import Ids

_ONLY_ROW = np.zeros(1, np.uint32)


class Adam:
    """A matrix's rows move only in the steps that name them; a vector is one row."""

    def __init__(self, values: Float32, rate: float) -> None:
        self._values, self._rate, self._steps = np.atleast_2d(values), rate, 0
        self._moments = np.zeros((len(self._values), 2 * self._values.shape[1]), np.float32)

    def step(self, gradient: Float32, rows: Ids = _ONLY_ROW) -> None:
        self._steps += 1
        rate = self._rate * math.sqrt(1 - SECOND_DECAY**self._steps) / (1 - FIRST_DECAY**self._steps)
        adam_rows(rows, np.atleast_2d(gradient), rate, self._values, self._moments)
