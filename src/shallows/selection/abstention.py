"""What a model with a precision target refuses. Its scope is learnt with no example of what lies outside it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from shallows.base.errors import TrainingError
from shallows.base.outcome import Outcome
from shallows.base.ragged import Indices, offsets_of
from shallows.data.examples import Examples
from shallows.models.decision import Decision, OneLabel, Refusals
from shallows.models.key_filter import KeyFilter
from shallows.models.metrics.answers import clearly_misses, per_answer
from shallows.models.model import Model, scores_of
from shallows.models.scope import Scope, entries_of, familiarity, known_shares
from shallows.models.scorer import Float32, Scores
from shallows.selection.goals import Goals
from shallows.selection.splits import Fold
from shallows.selection.thresholds import (
    Thresholded,
    fit_thresholds,
    never_answers,
    refused_shares,
    set_thresholds,
    thresholds_by_label,
    unmet_in_words,
)

_MOST_TOKENS = 500_000  # Their words and pairs take about 300 kB.
_BITS_PER_ENTRY = 8
_REFUSED_SHARE = 0.05  # Of held-out rows. Most of those would have been too doubtful to answer anyway.
_MOST_OF_THE_MEDIAN = 0.6  # Where the rows are all much alike, the least familiar of them are still not strange.


# All that a model's `tuning` says of its goals, and that a new fit outdates.
_FITTED = ("precision", "recall", "threshold", "label_goals", "unmet", *Refusals._fields)


class Abstention(NamedTuple):
    decision: Thresholded
    scope: Scope | None
    tuning: dict[str, Any]


def fit_abstention(
    decision: Decision, scores: Scores, held: Examples, entries: KeyFilter, shares: Float32, precision: Any
) -> Abstention:
    """Refuse the least familiar texts, and of the rest those too doubtful for the goals that `precision` gives.

    `scores` and `shares` (of known entries) are the held-out rows', from training that never saw them. Independent
    labels need no scope: a strange text reaches none of their thresholds.
    """
    goals, scope = Goals.asked(decision, precision=precision), None
    if isinstance(decision, OneLabel) and "precision" in goals.measures():
        familiar = familiarity(shares, scores.values)
        in_scope = familiar[held.targets.values < len(decision.labels)]
        low, median = np.quantile(in_scope, [_REFUSED_SHARE, 0.5])
        scope = Scope(entries, float(min(low, _MOST_OF_THE_MEDIAN * median)))
        scores = scores._replace(unfamiliar=familiar < scope.least)
    assert isinstance(decision, Thresholded)
    decision, unmet = fit_thresholds(decision, scores, held, goals)
    return Abstention(decision, scope, _tuning(goals, unmet, refused_shares(decision, scores)))


def refit_abstention(model: Model, held: Examples, threads: int) -> Model:
    """For a model whose scores have changed: its goals again, and its scope if it has one."""
    goals = Goals.saved_in(model.tuning)
    if model.scope is None:
        return with_goals(model, goals, held, threads)
    scores, entries = model.scorer.score(held.inputs, threads), model.scope.entries
    rule = fit_abstention(model.decision, scores, held, entries, _shares(entries, held), goals)
    return replace(_retuned(model, rule.decision, rule.tuning), scope=rule.scope or model.scope)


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
        return _retuned(model, set_thresholds(decision, given), _tuning(goals, standing, {}))
    scores = scores_of(model, held.inputs, threads)
    decision, unmet = fit_thresholds(decision, scores, held, new)
    return _retuned(model, decision, _tuning(goals, [*standing, *unmet], refused_shares(decision, scores)))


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
    goals, figures, gaps = Goals.saved_in(model.tuning), per_answer(truth, outcome, len(model.labels)), {}
    for label, own in figures.items():
        goal = goals.of(label)
        if goal and goal.measure != "threshold" and clearly_misses(own, *goal):
            gaps[label] = own[goal.measure] - goal.value
    return describe_thresholds(model) | {"per_answer": figures, "short_of_target": sorted(gaps, key=gaps.__getitem__)}


def _tuning(goals: Goals, unmet: Sequence[dict[str, Any]], refused: dict[str, float]) -> dict[str, Any]:
    return goals.as_tuning() | ({"unmet": tuple(unmet)} if unmet else {}) | refused


def _retuned(model: Model, decision: Decision, tuning: dict[str, Any]) -> Model:
    kept = {name: value for name, value in model.tuning.items() if name not in _FITTED}
    return replace(model, decision=decision, tuning=kept | tuning)


def learn_entries(train: Examples) -> KeyFilter:
    """The words and word pairs of the rows, or of a sample in which rare labels lose the fewest."""
    most_rows = int(_MOST_TOKENS / max(train.profile.mean_tokens, 1)) + 1
    inputs = train.inputs if len(train) <= most_rows else train.inputs.take(_even_sample(train, most_rows))
    keys = np.concatenate([entries_of(block).keys for block in inputs.blocks()])
    return KeyFilter.of(np.unique(keys), _BITS_PER_ENTRY)


def held_out_shares(folds: Sequence[Fold]) -> Float32:
    """For each fold's held-out rows, the share of their entries that its training rows have."""
    return np.concatenate([_shares(learn_entries(fold.train), fold.held) for fold in folds])


def _shares(entries: KeyFilter, held: Examples) -> Float32:
    return np.concatenate([known_shares(entries, block) for block in held.inputs.blocks()])


def _even_sample(examples: Examples, rows: int) -> Indices:
    """Each label gives a row in its turn, until it has no more."""
    if not examples.targets.exclusive:
        return np.arange(rows)  # No scope will be made of these.
    labels = examples.targets.values
    by_label = np.lexsort((np.random.default_rng(0).random(len(labels)), labels))
    turns = np.arange(len(labels)) - offsets_of(examples.targets.counts())[labels[by_label]]
    return np.sort(by_label[np.argsort(turns, kind="stable")[:rows]])
