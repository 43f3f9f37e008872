"""A metric as a function of sums, so that one tally serves the score, its interval and paired differences."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from shallows.base.tasks import Label, Task
from shallows.data.examples import Examples, Outcome


@dataclass(frozen=True)
class Metric:
    """`tally` gives a row of statistics, dense or sparse, for each independent unit (a text, or a query).

    `combine` turns their column sums, along the last axis, into the score.
    """

    name: str
    tasks: frozenset[Task]
    tally: Callable[[Examples, Outcome], Any]
    combine: Callable[[np.ndarray], np.ndarray]
    higher_is_better: bool = True
    needs_probabilities: bool = False
    suits: Callable[[Sequence[Label]], bool] = lambda labels: True

    def __call__(self, truth: Examples, outcome: Outcome) -> float:
        return float(self.combine(np.asarray(self.tally(truth, outcome).sum(axis=0), np.float64).ravel()))

    def merit(self, score: float) -> float:
        """The score, signed so that more is better."""
        return score if self.higher_is_better else -score


def two_labels(labels: Sequence[Label]) -> bool:
    return len(labels) == 2


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """Zero where there is nothing to divide by, as in scikit-learn."""
    return np.where(below > 0, above / np.where(below > 0, below, 1), 0.0)


def with_count(values: np.ndarray) -> np.ndarray:
    return np.column_stack([values, np.ones(len(values))])


def mean(sums: np.ndarray) -> np.ndarray:
    return ratio(sums[..., 0], sums[..., 1])
