"""A saved model's score taken apart: against an older model, by label, and by the values of a column."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shallows.base.errors import DataError
from shallows.base.outcome import Outcome
from shallows.base.progress import log
from shallows.base.ragged import Indices
from shallows.data.examples import Examples
from shallows.data.other_columns import as_read_by
from shallows.models.metrics import metric_for
from shallows.models.metrics.labels import label_f1
from shallows.models.metrics.metric import Metric
from shallows.models.model import Model
from shallows.selection.copies import seen_rows, with_units
from shallows.selection.evaluation import saved_outcome
from shallows.selection.outside import over_real_labels
from shallows.selection.significance import estimates, interval, on_rows, resampled_scores

_FEWEST_FOR_INTERVAL = 10  # Rows. Resampling fewer shows little of what they might have been.
_SEED = 0


@dataclass(frozen=True, eq=False)
class Answers:
    """The outcomes of a model, and perhaps then of an older one, on the same rows."""

    truth: Examples
    outcomes: tuple[Outcome, ...]
    metric: Metric

    def take(self, rows: Indices) -> "Answers":
        truths, outcomes = zip(*(on_rows(self.truth, outcome, rows) for outcome in self.outcomes), strict=True)
        return Answers(truths[0], outcomes, self.metric)


def unseen_answers(models: Mapping[str, Model], truth: Examples, metric: Metric, threads: int) -> Answers:
    """On the rows that none of the models trained on. Their names are for messages."""
    for name, model in models.items():
        if model.training_rows is None:
            log.warning(f"{name}: that model cannot recognise its training rows. Any among these flatter it.")
    new = np.flatnonzero(~seen_rows(truth, [], list(models.values()), threads))
    if not len(new):
        subject = "the model" if len(models) == 1 else "one model or the other"
        raise DataError(f"{truth.source}: {subject} was trained on every row. Give rows that training never saw.")
    metric = over_real_labels(metric, len(truth.targets.labels))
    truth = with_units(truth.take(new), threads)
    outcomes = []
    for name, model in models.items():
        outcome, labels = saved_outcome(name, model, as_read_by(model.columns, truth), threads)
        outcomes.append(outcome)
        truth = truth.aligned(labels)
    return Answers(truth, tuple(outcomes), metric)


def against(answers: Answers) -> dict[str, Any]:
    """The paired difference from the older model, overall and in each label's F1."""
    overall = {"metric": answers.metric.name, **_figures(answers)}
    gains = [answers.metric.merit(bound) for bound in overall["difference_interval"] or [0]]
    verdict = "worse" if max(gains) < 0 else "better" if min(gains) > 0 else "tied"
    return overall | {"verdict": verdict, "per_label": _per_label(answers)}


def by_value(answers: Answers, values: np.ndarray) -> dict[str, dict[str, Any]]:
    """`values` has a string for each row."""
    return {value: _figures(answers.take(np.flatnonzero(values == value))) for value in np.unique(values).tolist()}


def _figures(answers: Answers) -> dict[str, Any]:
    found = estimates(answers.metric, answers.truth, answers.outcomes, _SEED)
    units = found[0].units
    bounds = list(found[0].interval) if units >= _FEWEST_FOR_INTERVAL else None
    figures = {"rows": len(answers.truth), "score": found[0].score, "interval": bounds}
    if len(found) == 1:
        return figures
    return figures | _difference([own.score for own in found], np.stack([own.resampled for own in found]), units)


def _per_label(answers: Answers) -> dict[str, dict[str, Any]]:
    truth, outcomes = answers.truth, answers.outcomes
    if not truth.targets.labels:
        return {}
    metric = replace(metric_for(truth.targets, "macro_f1"), combine=label_f1)
    scores = np.stack([label_f1(metric.tally(truth, outcome).sum(axis=0)) for outcome in outcomes])
    resampled = resampled_scores(metric, truth, outcomes, _SEED)
    return {
        str(label): {"rows": int(rows), "score": float(scores[0, place])}
        | _difference(scores[:, place].tolist(), resampled[..., place], int(rows))
        for place, (label, rows) in enumerate(zip(truth.targets.labels, truth.targets.counts(), strict=True))
        if rows
    }


def _difference(scores: list[float], resampled: np.ndarray, units: int) -> dict[str, Any]:
    bounds = list(interval(resampled[0] - resampled[1])) if units >= _FEWEST_FOR_INTERVAL else None
    return {"old": scores[1], "difference": scores[0] - scores[1], "difference_interval": bounds}
