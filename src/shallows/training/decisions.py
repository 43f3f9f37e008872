"""The decision that a task has before any threshold is tuned."""

import numpy as np

from shallows.data.examples import Examples
from shallows.models.decision import Decision, ManyLabels, Number, OneLabel
from shallows.models.scorers.chain import Tags


def plain_decision(examples: Examples) -> Decision:
    targets, weights = examples.targets, examples.weights
    if targets.task == "regression":
        counted = targets.values if weights is None else targets.values[weights > 0]
        limits = float(counted.min()), float(counted.max())
        return Number(float(np.average(targets.values, weights=weights)), limits=limits)
    if targets.task == "tagging":
        return Tags(targets.labels)
    counts = targets.counts(weights).astype(np.float64)
    if targets.task == "multi-label":
        total = len(examples) if weights is None else float(weights.sum())
        return ManyLabels(targets.labels, counts / total, np.full(len(counts), 0.5))
    return OneLabel(targets.labels, counts / counts.sum(), positive=targets.positive)
