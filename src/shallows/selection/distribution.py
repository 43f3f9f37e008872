"""What can be said of a model where no text has a true label: how its answers are spread, and what they look like."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from shallows.models.model import Model, scores_of
from shallows.text.inputs import Inputs

_TYPICAL_TEXTS = 3
_MOST_ROWS = 20_000
_RANGES_OF_SCORES = 5


class LabelShare(NamedTuple):
    """The `share` of the texts that a model gives one label, or a score in one range."""

    label: str
    share: float
    typical_texts: list[str]


def label_distribution(model: Model, unlabelled: Inputs, threads: int) -> list[LabelShare]:
    """Labels come commonest first, and ranges lowest first."""
    inputs = unlabelled.take(np.arange(0, len(unlabelled), len(unlabelled) // _MOST_ROWS + 1))
    values, probabilities, _ = model.decision.outcome(scores_of(model, inputs, threads))

    def share_of(label: object, is_given: np.ndarray, sureness: np.ndarray) -> LabelShare:
        """Typical texts are spread over the surer half. The very surest are much alike, and flatter the model."""
        rows = np.flatnonzero(is_given)
        rows = rows[np.argsort(-sureness[rows], kind="stable")]
        places = np.unique(np.arange(1, _TYPICAL_TEXTS + 1) * len(rows) // (2 * _TYPICAL_TEXTS))[: len(rows)]
        return LabelShare(str(label), len(rows) / len(inputs), inputs.take(rows[places]).shown().array.to_pylist())

    if probabilities is None:
        edges = np.histogram_bin_edges(values, _RANGES_OF_SCORES)
        ranges = np.digitize(values, edges[1:-1])
        return [
            share_of(f"{low:.3g} to {high:.3g}", ranges == place, -np.abs(values - (low + high) / 2))
            for place, (low, high) in enumerate(pairwise(edges))
        ]
    labels = [
        share_of(label, values[:, place] if model.task == "multi-label" else values == place, probabilities[:, place])
        for place, label in enumerate(model.labels)
    ]
    return sorted(labels, key=lambda own: -own.share)
