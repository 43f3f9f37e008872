"""Everything that `evaluate` says about an outcome."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from shallows.base.tasks import Label
from shallows.data.examples import Examples, Outcome
from shallows.data.positive import positive_place
from shallows.models.metrics import metrics_for
from shallows.models.metrics.answers import summarise_answers
from shallows.models.metrics.curves import CURVES
from shallows.models.metrics.labels import correct, label_tally
from shallows.models.metrics.metric import ratio
from shallows.models.metrics.ranking import RANKED
from shallows.models.metrics.tagging import span_tally, span_types

CALIBRATION_BINS = 10
MOST_CONFUSIONS = 50


def summarise(truth: Examples, outcome: Outcome, label_count: int) -> dict[str, Any]:
    """`truth` is aligned to the model's `label_count` labels. Scores count every row, abstentions too."""
    targets = truth.targets
    summary: dict[str, Any] = {"rows": len(truth)}
    for name, metric in metrics_for(targets.task, targets.labels[:label_count]).items():
        if name in RANKED and truth.groups is None:
            continue  # A file without groups can still be scored as classification.
        if name in CURVES and not targets.counts()[:2].all():
            continue  # There is no order to judge.
        if outcome.probabilities is not None or not metric.needs_probabilities:
            summary[name] = metric(truth, outcome)
    if targets.task == "regression":
        return summary
    if "f1" in summary:
        summary["positive_label"] = targets.labels[positive_place(targets)]
    if outcome.probabilities is not None:
        counts, confidence, accuracy = reliability(truth, outcome)
        if counts.any():
            summary["calibration_error"] = float((counts * abs(confidence - accuracy)).sum() / counts.sum())
    if outcome.abstained is not None:
        summary |= summarise_answers(truth, outcome, label_count)
    summary["per_label"] = _per_label(targets.labels, label_tally(truth, outcome))
    if "span_f1" in summary:
        summary["per_span_type"] = _per_label(span_types(targets.labels), span_tally(truth, outcome))
    summary["confusions"] = _confusions(truth, outcome) if targets.values.ndim == 1 else []
    unseen = zip(targets.labels[label_count:], targets.counts()[label_count:], strict=True)
    summary["unseen_labels"] = {str(label): int(count) for label, count in unseen if count}
    return summary


def reliability(truth: Examples, outcome: Outcome) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In equal bins of confidence: how many claims, their mean confidence, and the share that were right."""
    assert outcome.probabilities is not None
    if truth.targets.values.ndim == 2:
        # Only a label that is given makes a claim. The many easy negatives would swamp those.
        rows, labels = np.nonzero(outcome.values[:, : outcome.probabilities.shape[1]])
        right, confidence = truth.targets.values[rows, labels], outcome.probabilities[rows, labels]
    else:
        right = correct(truth, outcome)
        confidence = np.take_along_axis(outcome.probabilities, outcome.values[:, None], axis=1)[:, 0]
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    counts, claimed, earned = (np.bincount(bins, w, CALIBRATION_BINS) for w in (None, confidence, right))
    return counts, ratio(claimed, counts), ratio(earned, counts)


def _per_label(labels: Sequence[Label], tally: Any) -> dict[str, dict[str, float]]:
    right, predicted, true = np.split(tally.sum(axis=0), 3)
    columns = {
        "precision": ratio(right, predicted).tolist(),
        "recall": ratio(right, true).tolist(),
        "f1": ratio(2 * right, predicted + true).tolist(),
        "support": true.astype(int).tolist(),
    }
    return {str(label): {name: column[place] for name, column in columns.items()} for place, label in enumerate(labels)}


def _confusions(truth: Examples, outcome: Outcome) -> list[dict[str, Any]]:
    labels, wrong = truth.targets.labels, ~correct(truth, outcome)
    codes, counts = np.unique(truth.targets.values[wrong] * len(labels) + outcome.values[wrong], return_counts=True)
    return [
        {
            "label": labels[codes[i] // len(labels)],
            "prediction": labels[codes[i] % len(labels)],
            "count": int(counts[i]),
        }
        for i in np.argsort(-counts, kind="stable")[:MOST_CONFUSIONS]
    ]
