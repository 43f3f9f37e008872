"""Metrics of regression."""

import numpy as np

from shallows.base.tasks import Task
from shallows.data.examples import Examples, Outcome
from shallows.models.metrics.metric import Metric, mean, ratio, with_count

_REGRESSION: frozenset[Task] = frozenset({"regression"})


def _moments(truth: Examples, outcome: Outcome) -> np.ndarray:
    # Centring changes no correlation, and keeps the sums of squares from cancelling.
    true, predicted = (values - np.median(values) for values in (truth.targets.values, outcome.values))
    return with_count(np.column_stack([true, predicted, true * true, predicted * predicted, true * predicted]))


def _pearson(sums: np.ndarray) -> np.ndarray:
    x, y, xx, yy, xy, count = np.moveaxis(sums, -1, 0)
    return ratio(count * xy - x * y, np.sqrt(np.maximum((count * xx - x * x) * (count * yy - y * y), 0)))


def _errors(truth: Examples, outcome: Outcome) -> np.ndarray:
    return np.abs(truth.targets.values - outcome.values)


METRICS = (
    Metric("pearson", _REGRESSION, _moments, _pearson),
    Metric("rmse", _REGRESSION, lambda *both: with_count(_errors(*both) ** 2), lambda sums: np.sqrt(mean(sums)), False),
    Metric("mae", _REGRESSION, lambda *both: with_count(_errors(*both)), mean, False),
)
