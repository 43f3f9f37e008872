"""Rows whose labels look mistaken."""

from dataclasses import dataclass, replace

import numpy as np

from shallows.data.examples import Examples, Outcome, Targets
from shallows.models.metrics.labels import padded
from shallows.models.metrics.metric import ratio

_SURE = 0.9  # Of one label among several that a row may have.
_OUTLYING = 3  # Root mean square errors.


@dataclass(frozen=True, eq=False)
class Suspects:
    """Rows whose label a model that never saw them contradicts, surest first. Numbers have no `confidence`."""

    rows: Examples
    suggested: Targets
    confidence: np.ndarray | None


def find_suspects(held: Examples, outcome: Outcome, most: int) -> Suspects:
    """`outcome` is out of fold. Each label, tag or number that it doubts is replaced in `suggested`."""
    targets = held.targets
    doubt, suggested = _doubts(targets, outcome)
    if targets.offsets is not None:
        by_token, doubt = doubt, np.zeros(len(held))
        np.maximum.at(doubt, np.repeat(np.arange(len(held)), np.diff(targets.offsets)), by_token)
    rows = np.argsort(-doubt, kind="stable")[: min(int(np.count_nonzero(doubt)), most)]
    confidence = None if outcome.probabilities is None else doubt[rows]
    return Suspects(held.take(rows), replace(targets, values=suggested).take(rows), confidence)


def _doubts(targets: Targets, outcome: Outcome) -> tuple[np.ndarray, np.ndarray]:
    """How much each value is doubted, zero for not at all, and the values with those corrected."""
    given, answers = targets.values, outcome.values
    if outcome.probabilities is None:
        errors = np.abs(given - answers)
        return errors * (errors > _OUTLYING * np.sqrt(np.mean(errors**2))), answers
    probabilities = padded(outcome.probabilities, len(targets.labels))
    if given.ndim == 2:
        against = np.where(given, 1 - probabilities, probabilities)
        # Most labels are improbable for most rows, so a given label needs a better one in its place to be doubted.
        added = ~given & (against >= _SURE)
        doubted = added | (given & (against >= _SURE) & added.any(axis=1, keepdims=True))
        return (against * added).max(axis=1), given ^ doubted
    # The model must be as sure as it usually is of rows that do have that label (Northcutt et al. 2021).
    places = np.arange(len(given))
    usual = ratio(np.bincount(given, probabilities[places, given], len(targets.labels)), targets.counts())
    confidence = probabilities[places, answers]
    doubted = (answers != given) & (confidence >= np.maximum(usual[answers], 0.5))
    return confidence * doubted, np.where(doubted, answers, given)
