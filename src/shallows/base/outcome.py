"""What a model made of some rows, in the form that metrics read."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Outcome(NamedTuple):
    """A model's answers, shaped like `Targets.values`; its probabilities; and where it would abstain."""

    values: np.ndarray
    probabilities: NDArray[np.float64] | None = None
    abstained: NDArray[np.bool_] | None = None
