"""A saved model on labelled rows, some of which it may have been trained on."""

from typing import Any

import numpy as np

from shallows.base.progress import log
from shallows.base.ragged import Indices
from shallows.data.examples import Examples
from shallows.models.metrics.summary import summarise
from shallows.models.model import Model, scores_of
from shallows.models.seen import recognised, share_seen
from shallows.selection.copies import seen_rows
from shallows.selection.goals import Goals
from shallows.selection.model_thresholds import against_goals
from shallows.selection.thresholds import refused_shares

_HARMLESS_SHARE = 0.01


def evaluate_model(model: Model, truth: Examples, threads: int) -> dict[str, Any]:
    """`summarise`, with what only the model can add. `unseen` has the scores of the rows that it never trained on."""
    scores, decision = scores_of(model, truth.inputs, threads), model.decision
    outcome = decision.outcome(scores)
    summary = summarise(truth, outcome, len(model.labels))
    if decision.may_abstain:
        summary["unfamiliar"] = refused_shares(decision, scores)["unfamiliar"]
    if Goals.saved_in(model.tuning):
        summary |= against_goals(model, truth, outcome)
    if "precision" in model.tuning:
        summary["target_precision"] = model.tuning["precision"]
    if model.training_rows is None:
        return summary
    rows = unseen_rows(model, truth)
    share = share_seen(model.training_rows, float(np.mean(~recognised(model.training_rows, truth.inputs))))
    if share > _HARMLESS_SHARE:
        advice = "Go by the unseen rows." if len(rows) else "Evaluate it on other rows."
        log.warning(f"{truth.source}: the model was trained on {share:.1%} of these rows, which flatters it. {advice}")
    unseen = summary if len(rows) else {"rows": 0}
    if 0 < len(rows) < len(truth):
        unseen = summarise(truth.take(rows), decision.outcome(scores.take(rows)), len(model.labels))
    figures = {name: value for name, value in unseen.items() if name == "rows" or isinstance(value, float | None)}
    figures.pop("positive_label", None)
    return summary | {"share_in_training": share, "unseen": figures}


def unseen_rows(model: Model, examples: Examples) -> Indices:
    """All of them, for a model that keeps no sketch."""
    return np.flatnonzero(~seen_rows(examples, [], [model]))
