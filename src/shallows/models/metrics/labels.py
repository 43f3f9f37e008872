"""Metrics of classification. Labels that the model lacks come last in the truth, and count as errors."""

from typing import Any

import numpy as np

from shallows.base.tasks import Task
from shallows.data.examples import Examples, Outcome
from shallows.data.positive import positive_place
from shallows.models.metrics.metric import Metric, mean, ratio, two_labels, with_count

_EXCLUSIVE: frozenset[Task] = frozenset({"single-label", "ranking"})
_ANY: frozenset[Task] = _EXCLUSIVE | {"multi-label"}
_LEAST_PROBABILITY = 1e-7


def padded(matrix: np.ndarray, width: int) -> np.ndarray:
    return np.pad(matrix, ((0, 0), (0, width - matrix.shape[1]))) if width > matrix.shape[1] else matrix


def correct(truth: Examples, outcome: Outcome) -> np.ndarray:
    """Whether each row's whole answer is right."""
    values = truth.targets.values
    return values == outcome.values if values.ndim == 1 else (values == padded(outcome.values, values.shape[1])).all(1)


def label_tally(truth: Examples, outcome: Outcome) -> Any:
    """For each row: its right, its predicted and its true labels, as three indicator matrices side by side."""
    from scipy import sparse

    def indicators(values: np.ndarray) -> Any:
        rows, columns = np.nonzero(values) if values.ndim == 2 else (np.arange(len(values)), values)
        return sparse.csr_array((np.ones(len(rows)), (rows, columns)), (len(values), len(truth.targets.labels)))

    predicted, true = indicators(outcome.values), indicators(truth.targets.values)
    return sparse.hstack([predicted * true, predicted, true], format="csr")


def _positive_tally(truth: Examples, outcome: Outcome) -> np.ndarray:
    positive = positive_place(truth.targets)
    predicted, true = outcome.values == positive, truth.targets.values == positive
    return np.column_stack([predicted & true, predicted, true]).astype(np.float64)


def label_f1(sums: np.ndarray) -> np.ndarray:
    right, predicted, true = np.split(sums, 3, axis=-1)
    return ratio(2 * right, predicted + true)


def macro_f1(sums: np.ndarray) -> np.ndarray:
    _, predicted, true = np.split(sums, 3, axis=-1)
    return ratio(label_f1(sums).sum(axis=-1), (predicted + true > 0).sum(axis=-1))


def micro_f1(sums: np.ndarray) -> np.ndarray:
    right, predicted, true = (part.sum(axis=-1) for part in np.split(sums, 3, axis=-1))
    return ratio(2 * right, predicted + true)


def _log_losses(truth: Examples, outcome: Outcome) -> np.ndarray:
    assert outcome.probabilities is not None
    values, probabilities = truth.targets.values, padded(outcome.probabilities, len(truth.targets.labels))
    if values.ndim == 2:
        given = np.where(values, probabilities, 1 - probabilities)
    else:
        given = np.take_along_axis(probabilities, values[:, None], axis=1)
    return with_count(-np.log(np.maximum(given, _LEAST_PROBABILITY)).mean(axis=1))


METRICS = (
    Metric("accuracy", _ANY, lambda truth, outcome: with_count(correct(truth, outcome)), mean),
    Metric("macro_f1", _ANY, label_tally, macro_f1),
    Metric("micro_f1", _ANY, label_tally, micro_f1),
    Metric("f1", _EXCLUSIVE, _positive_tally, micro_f1, suits=two_labels),
    Metric("log_loss", _ANY, _log_losses, mean, higher_is_better=False, needs_probabilities=True),
)
