"""Bootstrap intervals. Every model is scored on the same resamples, so their differences are paired."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from shallows.data.examples import Examples, Outcome
from shallows.models.metrics.metric import Metric
from shallows.models.metrics.ranking import RANKED

RESAMPLES = 1000
_FEWEST_GROUPS = 20
_FEWEST_ERRORS = 10
_OF_RIGHT_ANSWERS = ("accuracy", "f1", "macro_f1", "micro_f1")
_MOST_DRAWS = 4_000_000  # At once, to bound memory.

Interval = tuple[float, float]


def resampled_scores(metric: Metric, truth: Examples, outcomes: Sequence[Outcome], seed: int) -> np.ndarray:
    """(outcomes, RESAMPLES) scores, resampling whole units: rows, or groups of them that a split keeps together."""
    tallies = _tallies(metric, truth, outcomes)
    units, random = tallies[0].shape[0], np.random.default_rng(seed % (1 << 64))
    if units == 0:
        return np.zeros((len(outcomes), RESAMPLES))
    scores, batch = [], max(_MOST_DRAWS // units, 1)
    for start in range(0, RESAMPLES, batch):
        draws = random.integers(units, size=(min(batch, RESAMPLES - start), units))
        counts = np.stack([np.bincount(draw, minlength=units) for draw in draws]).astype(np.float64)
        scores.append([metric.combine(counts @ tally) for tally in tallies])
    return np.concatenate(scores, axis=1)


def resampled_units(metric: Metric, truth: Examples, outcome: Outcome) -> int:
    """How many rows, or groups, an interval rests on."""
    return int(_tallies(metric, truth, [outcome])[0].shape[0])


def _tallies(metric: Metric, truth: Examples, outcomes: Sequence[Outcome]) -> list[Any]:
    tallies = [metric.tally(truth, outcome) for outcome in outcomes]
    groups = truth.units if truth.groups is None else truth.groups
    return tallies if groups is None or metric.name in RANKED else _by_group(tallies, groups)


def _by_group(tallies: list[Any], groups: np.ndarray) -> list[Any]:
    """A group's rows err together, so it is one unit; but a handful of groups cannot be resampled."""
    from scipy import sparse

    distinct, places = np.unique(groups, return_inverse=True)
    if not _FEWEST_GROUPS <= len(distinct) < len(groups):
        return tallies
    members = sparse.csr_array((np.ones(len(places)), (places, np.arange(len(places)))))
    return [members @ tally for tally in tallies]


def interval(scores: np.ndarray) -> Interval:
    low, high = np.quantile(scores, [0.025, 0.975])
    return float(low), float(high)


def score_interval(metric: Metric, scores: np.ndarray, units: int) -> Interval:
    """Resampling a few errors understates the doubt. Then the exact bound for so many right out of so many holds."""
    from scipy.special import betaincinv

    low, high = interval(scores)
    is_perfect = metric.higher_is_better and scores.min() == 1
    errors = float(1 - np.median(scores)) * units
    if (is_perfect or metric.name in _OF_RIGHT_ANSWERS) and errors < min(_FEWEST_ERRORS, units):
        low = min(low, float(betaincinv(units - errors, errors + 1, 0.025)))
    return low, high


def includes_zero(bounds: Interval) -> bool:
    return bounds[0] <= 0 <= bounds[1]
