"""How many texts a table should pass to a deep model, and what each share would score."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shallows.base.parts import map_parts
from shallows.data.examples import Examples, Outcome
from shallows.models.decision import exclusive_probabilities
from shallows.models.metrics.metric import Metric
from shallows.models.model import Model
from shallows.models.scorer import Float32
from shallows.models.scorers.blend import Cascade, margins
from shallows.models.scorers.fields import main_scorer

_STEPS = 20
_MOST_STEPS = 9  # Short of a half, so that the table also answers most of other texts.
_KEPT_GAIN = 0.9


def share_to_defer(table: Float32, blended: Float32) -> float:
    """The least share of the table's least sure rows that holds nine tenths of what `blended` gains on it.

    A holdout has few rows on which the two disagree, and a count of those put right would stop at a lucky one.
    So each disagreement counts for the lead that the calibrated probabilities give it.
    """
    probabilities, own = exclusive_probabilities(blended), exclusive_probabilities(table).argmax(axis=1)
    gains = probabilities.max(axis=1) - probabilities[np.arange(len(own)), own]
    totals = np.cumsum(gains[np.argsort(margins(table), kind="stable")])
    needed = np.searchsorted(totals, _KEPT_GAIN * totals[-1]) + 1
    return min(math.ceil(_STEPS * needed / len(totals)), _MOST_STEPS) / _STEPS


class Deferral(NamedTuple):
    """A cascade on the test rows: the `share` that it passes to its `partner`, and its `scores` at other `shares`."""

    partner: str
    share: float
    shares: list[float]
    scores: list[float]


def deferral(model: Model, partner: str, test: Examples, metric: Metric, threads: int) -> Deferral:
    """Only for showing: the model's own share was settled on validation rows."""
    cascade = main_scorer(model.scorer)
    assert isinstance(cascade, Cascade)

    def outcome_at(margin: float) -> Outcome:
        scorer = map_parts(model.scorer, lambda part: replace(part, least_margin=margin) if part is cascade else part)
        return model.decision.outcome(scorer.score(test.inputs, threads))

    alone, helped = outcome_at(0.0), outcome_at(float(np.finfo(np.float32).max))
    assert alone.probabilities is not None and helped.probabilities is not None
    leads = margins(cascade.table.score(test.inputs, threads).values)
    ranks, own = np.argsort(np.argsort(leads, kind="stable")), int(np.count_nonzero(leads < cascade.least_margin))
    counts, scores = sorted({own, *(len(test) * step // _STEPS for step in range(_STEPS + 1))}), []
    for count in counts:
        passed = ranks < count
        probabilities = np.where(passed[:, None], helped.probabilities, alone.probabilities)
        scores.append(metric(test, Outcome(np.where(passed, helped.values, alone.values), probabilities)))
    return Deferral(partner, own / len(test), [count / len(test) for count in counts], scores)
