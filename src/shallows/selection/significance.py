"""Bootstrap intervals. Every model is scored on the same resamples, so their differences are paired."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from shallows.base.ragged import Indices, take_lists
from shallows.data.examples import Examples, Outcome
from shallows.models.metrics.metric import Metric
from shallows.models.metrics.ranking import RANKED

RESAMPLES = 1000
FEWEST_UNITS = 30  # Resampling fewer rows or groups than this gives an unreliable interval.
_FEWEST_ERRORS = 10
_OF_RIGHT_ANSWERS = ("accuracy", "f1", "macro_f1", "micro_f1")
_MOST_DRAWS = 4_000_000  # At once, to bound memory.

Interval = tuple[float, float]


class Estimate(NamedTuple):
    """A score and its 95% interval, from resampling so many `units`: rows, or groups that a split keeps together."""

    score: float
    interval: Interval
    resampled: np.ndarray
    units: int

    def minus(self, other: "Estimate") -> "Estimate":
        """The paired difference. Both must come from one call of `estimates`."""
        differences = self.resampled - other.resampled
        return Estimate(self.score - other.score, interval(differences), differences, self.units)

    def is_clearly_worse(self, other: "Estimate", metric: Metric) -> bool:
        return all(metric.merit(bound) < 0 for bound in self.minus(other).interval)


def estimates(metric: Metric, truth: Examples, outcomes: Sequence[Outcome], seed: int) -> list[Estimate]:
    units = _tallies(metric, truth, outcomes[:1])[0].shape[0]
    rows = metric.tally(truth, outcomes[0]).shape[0]
    return [
        Estimate(metric(truth, outcome), _score_interval(metric, scores, units, rows), scores, units)
        for outcome, scores in zip(outcomes, resampled_scores(metric, truth, outcomes, seed), strict=True)
    ]


def resampled_scores(metric: Metric, truth: Examples, outcomes: Sequence[Outcome], seed: int) -> np.ndarray:
    """A row of RESAMPLES scores for each outcome."""
    tallies = _tallies(metric, truth, outcomes)
    scores = _resampled(metric, tallies, seed)
    if tallies[0].shape[0] >= FEWEST_UNITS:
        return scores
    # A few groups may agree by chance, but can be no surer than their rows are.
    by_row = _resampled(metric, [metric.tally(truth, outcome) for outcome in outcomes], seed)
    return max(scores, by_row, key=lambda own: own.var(axis=1).sum())


def _resampled(metric: Metric, tallies: list[Any], seed: int) -> np.ndarray:
    units, random = tallies[0].shape[0], np.random.default_rng(seed % (1 << 64))
    if units == 0:
        return np.zeros((len(tallies), RESAMPLES))
    scores, batch = [], max(_MOST_DRAWS // units, 1)
    for start in range(0, RESAMPLES, batch):
        draws = random.integers(units, size=(min(batch, RESAMPLES - start), units))
        counts = np.stack([np.bincount(draw, minlength=units) for draw in draws]).astype(np.float64)
        scores.append([metric.combine(counts @ tally) for tally in tallies])
    return np.concatenate(scores, axis=1)


def _tallies(metric: Metric, truth: Examples, outcomes: Sequence[Outcome]) -> list[Any]:
    tallies = [metric.tally(truth, outcome) for outcome in outcomes]
    groups = truth.units if truth.groups is None else truth.groups
    return tallies if groups is None or metric.name in RANKED else _by_group(tallies, groups)


def _by_group(tallies: list[Any], groups: np.ndarray) -> list[Any]:
    """A group's rows err together, so it is one unit."""
    from scipy import sparse

    distinct, places = np.unique(groups, return_inverse=True)
    if not 1 < len(distinct) < len(groups):
        return tallies
    members = sparse.csr_array((np.ones(len(places)), (places, np.arange(len(places)))))
    return [members @ tally for tally in tallies]


def interval(scores: np.ndarray) -> Interval:
    low, high = np.quantile(scores, [0.025, 0.975])
    return float(low), float(high)


def _score_interval(metric: Metric, scores: np.ndarray, units: int, rows: int) -> Interval:
    """Resampling a few errors understates the doubt. Then the exact bound for so many right out of so many holds."""
    from scipy.special import betaincinv

    low, high = interval(scores)
    is_perfect = metric.higher_is_better and scores.min() == 1
    if not (is_perfect or metric.name in _OF_RIGHT_ANSWERS):
        return low, high
    share, variance = float(np.median(scores)), float(scores.var())
    # The effective sample size: a group is worth one row if its rows all err together, and all of them if none do.
    size = float(np.clip(share * (1 - share) / variance, units, rows)) if variance else units
    errors = (1 - share) * size
    if errors < min(_FEWEST_ERRORS, size):
        low = min(low, float(betaincinv(size - errors, errors + 1, 0.025)))
    return low, high


def includes_zero(bounds: Interval) -> bool:
    return bounds[0] <= 0 <= bounds[1]


def on_rows(truth: Examples, outcome: Outcome, rows: Indices) -> tuple[Examples, Outcome]:
    """Some of the rows, and the outcome's part for them."""
    offsets = truth.targets.offsets
    places = rows if offsets is None else take_lists(offsets, rows)[0]
    return truth.take(rows), Outcome._make(None if part is None else part[places] for part in outcome)
