"""A saved model on labelled rows, some of which it may have been trained on."""

from typing import Any

import numpy as np

from shallows.base.errors import DataError, SettingError, naming
from shallows.base.phrases import listed
from shallows.base.progress import log
from shallows.base.ragged import Indices
from shallows.base.spelling import spelt_as
from shallows.base.tasks import Label
from shallows.data.examples import Examples, Outcome, Targets
from shallows.models.metrics.summary import summarise
from shallows.models.model import Model, scores_of
from shallows.selection.copies import HARMLESS_SHARE, seen_rows, share_trained_on
from shallows.selection.goals import Goals
from shallows.selection.model_thresholds import against_goals
from shallows.selection.thresholds import refused_shares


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
    share = share_trained_on(model.training_rows, truth)
    if share > HARMLESS_SHARE:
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


def saved_outcome(where: str, model: Model, test: Examples, threads: int = 1) -> tuple[Outcome, tuple[Label, ...]]:
    """Its answers without abstaining, and the labels that number them: the rows', then any that only it has."""
    targets = test.targets
    if model.task != targets.task and not (targets.exclusive and model.task in ("single-label", "ranking")):
        raise SettingError(f"{where}: that model's task is {model.task}, but this data's is {targets.task}.")
    with naming(where):
        outcome = model.decision.outcome(model.scorer.score(test.inputs, threads))
    if not targets.labels:
        return outcome, ()
    meant = tuple(map(spelt_as(model.labels), targets.labels))
    if len(set(meant)) < len(meant):  # The data keeps apart what the model does not.
        meant = targets.labels
    probabilities: Any = outcome.probabilities
    answers = Targets(model.task, tuple(model.labels), outcome.values, soft=probabilities).aligned(meant)
    others = answers.labels[len(meant) :]
    if len(others) == len(model.labels):
        raise DataError(f"{where}: that model's labels, {listed(model.labels, 5)}, are not this data's.")
    probabilities = answers.soft
    return Outcome(answers.values, probabilities), (*targets.labels, *others)
