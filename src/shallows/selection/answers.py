"""Answers as people write them."""

from itertools import pairwise

import numpy as np

from shallows.examples import Targets
from shallows.ragged import offsets_of

LABEL_SEPARATOR = "|"


def spelled(targets: Targets) -> list[str]:
    """One string for each row: a label, a number, labels between bars, or tags between spaces."""
    if targets.task == "regression":
        return [f"{value:.9g}" for value in targets.values.tolist()]
    names = np.array([str(label) for label in targets.labels], object)
    if targets.task == "multi-label":
        places, offsets = np.nonzero(targets.values)[1], offsets_of(targets.values.sum(axis=1))
        return _joined(names[places].tolist(), offsets, LABEL_SEPARATOR)
    answers: list[str] = names[targets.values].tolist()
    return answers if targets.offsets is None else _joined(answers, targets.offsets, " ")


def _joined(names: list[str], offsets: np.ndarray, separator: str) -> list[str]:
    return [separator.join(names[start:stop]) for start, stop in pairwise(offsets.tolist())]
