"""Metrics of ranking, over the groups that have a correct candidate.

Tied candidates get the exact mean over all their orders, so row order never counts.
"""

from typing import NamedTuple

import numpy as np

from shallows.base.errors import DataError
from shallows.base.tasks import Task
from shallows.data.examples import Examples, Outcome
from shallows.data.positive import positive_place
from shallows.models.metrics.metric import Metric, mean, ratio, two_labels, with_count

_RANKING: frozenset[Task] = frozenset({"ranking"})


class _Places(NamedTuple):
    """For each place in each group's ranking, with groups end to end. A tie is a run of equal scores."""

    group: np.ndarray
    rank: np.ndarray
    place_in_tie: np.ndarray
    tie_size: np.ndarray
    correct_in_tie: np.ndarray
    correct_above_tie: np.ndarray
    correct_in_group: np.ndarray  # One for each group.

    def by_group(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.group, values)[self.correct_in_group > 0]


def _places(truth: Examples, outcome: Outcome) -> _Places:
    if truth.groups is None:
        raise DataError(f"{truth.source}: ranking needs to know each row's group. Name the column with --group.")
    positive = positive_place(truth.targets)
    # Predictions from outside may be labels alone, which rank the accepted above the rest.
    scores = outcome.values == positive if outcome.probabilities is None else outcome.probabilities[:, positive]
    order = np.lexsort((-scores.astype(np.float64), truth.groups))
    scores, correct, places = scores[order], truth.targets.values[order] == positive, np.arange(len(order))
    opens_group = np.diff(truth.groups[order], prepend=-1) != 0
    opens_tie = opens_group | (scores != np.roll(scores, 1))
    group, tie = np.cumsum(opens_group) - 1, np.cumsum(opens_tie) - 1
    group_start, tie_start, above = places[opens_group][group], places[opens_tie][tie], np.cumsum(correct) - correct
    return _Places(
        group,
        places - group_start + 1,
        places - tie_start,
        np.bincount(tie)[tie],
        np.bincount(tie, correct)[tie],
        above[tie_start] - above[group_start],
        np.bincount(group, correct),
    )


def _average_precisions(truth: Examples, outcome: Outcome) -> np.ndarray:
    at = _places(truth, outcome)
    # Given a correct candidate here, the other correct ones of its tie are spread evenly over the other places.
    found = at.correct_above_tie + 1 + at.place_in_tie * ratio(at.correct_in_tie - 1, at.tie_size - 1)
    sums = at.by_group(at.correct_in_tie / at.tie_size * found / at.rank)
    return with_count(sums / at.correct_in_group[at.correct_in_group > 0])


def _reciprocal_ranks(truth: Examples, outcome: Outcome) -> np.ndarray:
    at = _places(truth, outcome)
    hit = at.correct_in_tie / (at.tie_size - at.place_in_tie)  # If every earlier place in the tie missed.
    misses = np.log(np.where(hit < 1, 1 - hit, 1))
    earlier = np.cumsum(misses) - misses
    all_missed = np.exp(earlier - earlier[np.arange(len(hit)) - at.place_in_tie])
    first = np.where((at.correct_above_tie == 0) & (hit <= 1), all_missed * hit, 0)
    return with_count(at.by_group(first / at.rank))


METRICS = (
    Metric("map", _RANKING, _average_precisions, mean, suits=two_labels),
    Metric("mrr", _RANKING, _reciprocal_ranks, mean, suits=two_labels),
)
RANKED = frozenset(metric.name for metric in METRICS)
