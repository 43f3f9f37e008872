"""Metrics of how well the positive label's probability orders the rows, over every threshold at once."""

from typing import Any

import numpy as np

from shallows.base.tasks import Task
from shallows.data.examples import Examples, Outcome
from shallows.data.positive import positive_place
from shallows.models.metrics.metric import Metric, ratio, two_labels

_EXCLUSIVE: frozenset[Task] = frozenset({"single-label", "ranking"})


def _step_tally(truth: Examples, outcome: Outcome) -> Any:
    """Each row's step of the curve, likeliest first: one set of columns for positive rows, then one for the others.

    Equal probabilities share a step. So does a run without a positive row, which keeps a rare label's tally narrow.
    """
    from scipy import sparse

    assert outcome.probabilities is not None
    positive = positive_place(truth.targets)
    is_positive = truth.targets.values == positive
    ranks = np.unique(-outcome.probabilities[:, positive], return_inverse=True)[1]
    has_positive = np.bincount(ranks, is_positive) > 0
    steps = np.cumsum(has_positive | np.roll(has_positive, 1))[ranks]
    rows, width = len(steps), int(steps.max(initial=0)) + 1
    columns = np.where(is_positive, steps, width + steps)
    return sparse.csr_array((np.ones(rows), columns, np.arange(rows + 1)), (rows, 2 * width))


def _average_precision(sums: np.ndarray) -> np.ndarray:
    positives, negatives = np.split(sums, 2, axis=-1)
    precisions = ratio(positives.cumsum(axis=-1), (positives + negatives).cumsum(axis=-1))
    return ratio((positives * precisions).sum(axis=-1), positives.sum(axis=-1))


def _roc_auc(sums: np.ndarray) -> np.ndarray:
    positives, negatives = np.split(sums, 2, axis=-1)
    ahead = positives.cumsum(axis=-1) - positives / 2  # A tie counts as half.
    return ratio((negatives * ahead).sum(axis=-1), positives.sum(axis=-1) * negatives.sum(axis=-1))


METRICS = (
    Metric(
        "average_precision", _EXCLUSIVE, _step_tally, _average_precision, needs_probabilities=True, suits=two_labels
    ),
    Metric("roc_auc", _EXCLUSIVE, _step_tally, _roc_auc, needs_probabilities=True, suits=two_labels),
)
CURVES = frozenset(metric.name for metric in METRICS)
