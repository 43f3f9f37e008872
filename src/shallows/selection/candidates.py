"""From a stack's out-of-fold scores to its thresholds, and from there to a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from shallows.data.examples import Examples, Outcome
from shallows.models.decision import Decision, OneLabel
from shallows.models.model import Model
from shallows.models.scope import Scope
from shallows.models.scorer import Scorer
from shallows.models.seen import sketch_rows
from shallows.selection.abstention import fit_scope, held_out_shares, learn_entries
from shallows.selection.goals import Goals
from shallows.selection.origin import stamped
from shallows.selection.splits import Fold, Validation
from shallows.selection.stacking import Stack, Stacker
from shallows.selection.thresholds import Thresholded, fit_thresholds, refused_shares, tune_thresholds, tuning_of
from shallows.training import rows_for
from shallows.training.decisions import plain_decision


@dataclass(frozen=True, eq=False)
class Candidate:
    """All of a model but its refitted scorers.

    `outcome` is for the held-out rows, each judged by weights and thresholds that never saw it; `score` is its metric.
    """

    stack: Stack
    decision: Decision
    outcome: Outcome
    score: float
    tuning: dict[str, Any]
    scope: Scope | None = None
    origin: dict[str, Any] = field(default_factory=dict)

    def model(self, scorers: Sequence[Scorer], train: Examples) -> Model:
        """`scorers` are those of the stack's trials, fitted on `train`."""
        rows = rows_for(self.stack.recipe, train)
        settings = self.stack.recipe.to_json()
        scorer = self.stack.combine(scorers)
        sketch = rows.remember("sketch", lambda: sketch_rows(rows.inputs))
        model = Model(scorer, self.decision, rows.targets.task, settings, rows.columns, self.tuning, self.scope, sketch)
        return stamped(model, self.origin)


def with_thresholds(stack: Stack, stacker: Stacker, validation: Validation, precision: Any) -> Candidate:
    """The one place where thresholds are fitted."""
    scores, held, metric = stack.scores, stacker.held, stacker.metric
    rows = rows_for(stack.recipe, stacker.train)
    plain = plain_decision(rows)
    decision = tune_thresholds(plain, scores, held, metric)
    outcome = plain.outcome(scores)
    for fitted, judged in stacker.parts() if decision is not plain else ():
        tuned = tune_thresholds(plain, scores.take(fitted), held.take(fitted), metric)
        outcome.values[judged] = tuned.choose(scores.take(judged))
    candidate = Candidate(stack, decision, outcome, metric(held, outcome), {"metric": metric.name})
    if precision is None:
        return candidate
    assert isinstance(decision, Thresholded)
    goals, scope = Goals.asked(decision, precision=precision), None
    # Independent labels need no scope, as a strange text reaches none of their thresholds.
    if isinstance(decision, OneLabel) and "precision" in goals.measures():
        folds = [Fold(rows_for(stack.recipe, fold.train), fold.held) for fold in validation.folds]
        entries = rows.remember("entries", lambda: learn_entries(rows))
        shares = held.remember(("known shares", stack.recipe.taught), lambda: held_out_shares(folds))
        scope, scores = fit_scope(entries, shares, scores, held, len(decision.labels))
    decision, unmet = fit_thresholds(decision, scores, held, goals)
    tuning = candidate.tuning | tuning_of(goals, unmet, refused_shares(decision, scores))
    return replace(candidate, decision=decision, scope=scope, tuning=tuning)
