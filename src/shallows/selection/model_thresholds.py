"""A finished model's thresholds: describing them, judging them on labelled rows, and fitting them again."""

from dataclasses import replace
from typing import Any

import numpy as np

from shallows.base.errors import TrainingError
from shallows.base.outcome import Outcome
from shallows.data.examples import Examples
from shallows.models.decision import Decision, OneLabel, Refusals
from shallows.models.metrics.answers import clearly_misses, count_answers, per_answer
from shallows.models.model import Model, scores_of
from shallows.selection.abstention import fit_scope, known_shares_of
from shallows.selection.goals import Goals
from shallows.selection.threshold_wording import unmet_in_words
from shallows.selection.thresholds import (
    Thresholded,
    fit_thresholds,
    never_answers,
    refused_shares,
    set_thresholds,
    thresholds_by_label,
    tuning_of,
)

# All that a model's `tuning` says of its goals, and that a new fit outdates.
_FITTED = ("precision", "recall", "threshold", "label_goals", "unmet", *Refusals._fields)


def refit_thresholds(model: Model, held: Examples, threads: int) -> Model:
    """For a model whose scores have changed: its scope if it has one, and all its goals."""
    if model.scope is not None:
        scores = model.scorer.score(held.inputs, threads)
        entries = model.scope.entries
        scope, _ = fit_scope(entries, known_shares_of(entries, held), scores, held, len(model.labels))
        model = replace(model, scope=scope)
    return with_goals(model, Goals.saved_in(model.tuning), held, threads)


def with_goals(model: Model, new: Goals, held: Examples | None, threads: int) -> Model:
    """The same scorer and scope, under some new goals. Without `held` rows, each must be the threshold itself."""
    decision, goals = model.decision, Goals.saved_in(model.tuning).updated(new)
    assert isinstance(decision, Thresholded)
    if isinstance(decision, OneLabel) and len(decision.labels) == 2:
        # Without a goal, a threshold only made way for the other label's, which may now move.
        is_free = [goals.of(label) is None for label in decision.labels]
        decision = decision.with_thresholds(np.where(is_free, 0.5, decision.thresholds))
    standing = [item for item in model.tuning.get("unmet", ()) if not all(map(new.of, item["labels"]))]
    if held is None:
        given = {place: goal.value for goal, places in new.by_threshold(decision) for place in places}
        return _retuned(model, set_thresholds(decision, given), tuning_of(goals, standing, {}))
    scores = scores_of(model, held.inputs, threads)
    decision, unmet = fit_thresholds(decision, scores, held, new)
    return _retuned(model, decision, tuning_of(goals, [*standing, *unmet], refused_shares(decision, scores)))


def require_answers(model: Model) -> None:
    """A model that gives no label is of no use, and a pipeline must not carry on with it."""
    if never_answers(model.decision):
        unmet = " ".join(unmet_in_words(model.tuning))
        advice = f"{unmet} Lower --precision, or add labelled rows." if unmet else "Leave some label a threshold."
        raise TrainingError(f"The model would never answer, so it was not kept. {advice}")


def describe_thresholds(model: Model) -> dict[str, Any]:
    goals = Goals.saved_in(model.tuning)
    return {
        "thresholds": thresholds_by_label(model.decision),
        "goals": {str(label): goal._asdict() for label in model.labels if (goal := goals.of(label))},
        "unmet": [dict(item, labels=list(item["labels"])) for item in model.tuning.get("unmet", ())],
    }


def against_goals(model: Model, truth: Examples, outcome: Outcome) -> dict[str, Any]:
    """Each label's answers beside its goal. `short_of_target` has those that miss it by more than chance."""
    goals, gaps = Goals.saved_in(model.tuning), {}
    figures = per_answer(truth.targets.labels, count_answers(truth, outcome, len(model.labels)))
    for label, own in figures.items():
        goal = goals.of(label)
        if goal and goal.measure != "threshold" and clearly_misses(own, *goal):
            gaps[label] = own[goal.measure] - goal.value
    return describe_thresholds(model) | {"per_answer": figures, "short_of_target": sorted(gaps, key=gaps.__getitem__)}


def _retuned(model: Model, decision: Decision, tuning: dict[str, Any]) -> Model:
    kept = {name: value for name, value in model.tuning.items() if name not in _FITTED}
    return replace(model, decision=decision, tuning=kept | tuning)
