"""From members' out-of-fold scores to a finished model: weights, calibration and thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shallows.examples import Examples, Outcome
from shallows.metrics.metric import Metric
from shallows.model.blend import blend, blend_scores
from shallows.model.decision import Decision, OneLabel
from shallows.model.model import Model
from shallows.model.scorer import Scorer, Scores
from shallows.ragged import Indices
from shallows.recipes.base import Recipe
from shallows.recipes.ensemble import Ensemble
from shallows.selection.splits import assign_parts
from shallows.selection.thresholds import abstaining, tune_thresholds
from shallows.selection.trials import Trial
from shallows.training.calibration import Mixture, fit_mixture
from shallows.training.decisions import plain_decision

_CROSS_FIT_PARTS = 3
_MOST_SCORES = 200_000  # For fitting a handful of weights; more costs time and changes nothing.
_WORTHWHILE_GAIN = 0.002  # The share of the loss that a member must remove to earn its prediction time.


@dataclass(frozen=True, eq=False)
class Blueprint:
    """All that a model needs besides its members' refitted scorers.

    `scores` and `outcome` are for the held-out rows, each judged by weights and thresholds that never saw it.
    """

    members: tuple[Trial, ...]
    mixture: Mixture | None
    decision: Decision
    scores: Scores
    outcome: Outcome
    recipe: Recipe
    tuning: dict[str, str | float]

    def build(self, scorers: Sequence[Scorer], examples: Examples) -> Model:
        scorer = scorers[0] if self.mixture is None else blend(scorers, self.mixture.weights, self.mixture.shift)
        settings = self.recipe.to_json()
        return Model(scorer, self.decision, examples.targets.task, settings, examples.columns, self.tuning)


@dataclass(frozen=True, eq=False)
class Blender:
    train: Examples
    held: Examples
    metric: Metric
    precision: float | None = None
    seed: int = 0

    def single(self, trial: Trial) -> Blueprint:
        """One member, calibrated. One scale fitted on many rows cannot overfit, and changes no label."""
        assert trial.scores is not None
        if self.held.targets.task == "tagging":
            return self._finish((trial,), None, trial.scores, trial.recipe)
        mixture = self._mix([trial], np.arange(len(self.held)))
        return self._finish((trial,), mixture, _blended([trial], mixture), trial.recipe)

    def ensemble(self, trials: Sequence[Trial]) -> Blueprint:
        scores = self._cross_fitted_scores(trials)
        members, rows = list(trials), np.arange(len(self.held))
        mixture = self._mix(members, rows)
        tolerated = mixture.loss * (1 + _WORTHWHILE_GAIN)
        while len(members) > 1:
            influence = [w * np.std(_scores(t).values) for t, w in zip(members, mixture.weights, strict=True)]
            weakest = members[int(np.argmin(influence))]
            fewer = [t for t, size in zip(members, influence, strict=True) if size > 0 and t is not weakest]
            if not fewer or (without := self._mix(fewer, rows)).loss > tolerated:
                break
            members, mixture = fewer, without
        recipe = Ensemble(members=tuple(trial.recipe for trial in members))
        return self._finish(tuple(members), mixture, scores, recipe)

    def _mix(self, trials: Sequence[Trial], rows: Indices) -> Mixture:
        targets = self.held.targets
        rows = rows[:: len(rows) * targets.outputs // _MOST_SCORES + 1]
        weights = np.ones(len(rows)) if self.held.weights is None else self.held.weights[rows]
        # A shift towards the true label shares would undo the members' class weights.
        balanced = any(trial.recipe.class_weight is not None for trial in trials)
        shifted = not targets.exclusive or (len(trials) > 1 and not balanced)
        members = [_scores(trial).values[rows] for trial in trials]
        return fit_mixture(members, targets.take(rows), weights, shifted=shifted)

    def _parts(self) -> list[tuple[Indices, Indices]]:
        """Rows to fit on, and rows to judge, for each part of the held-out rows."""
        parts = self.held.remember(("parts", self.seed), lambda: assign_parts(self.held, _CROSS_FIT_PARTS, self.seed))
        judged = [np.maximum(parts, 0) == part for part in range(_CROSS_FIT_PARTS)]
        return [(np.flatnonzero(mask if mask.all() else ~mask), np.flatnonzero(mask)) for mask in judged if mask.any()]

    def _cross_fitted_scores(self, trials: Sequence[Trial]) -> Scores:
        values = np.empty_like(_scores(trials[0]).values)
        for fitted, judged in self._parts():
            scores = _blended(trials, self._mix(trials, fitted))
            values[judged] = scores.values[judged]
        return Scores(values, scores.known)

    def _finish(self, members: tuple[Trial, ...], mixture: Mixture | None, scores: Scores, recipe: Recipe) -> Blueprint:
        plain = plain_decision(self.train)
        decision, outcome = tune_thresholds(plain, scores, self.held, self.metric), plain.outcome(scores)
        if decision is not plain:
            for fitted, judged in self._parts():
                tuned = tune_thresholds(plain, scores.take(fitted), self.held.take(fitted), self.metric)
                outcome.values[judged] = tuned.choose(scores.take(judged))
        tuning: dict[str, str | float] = {"metric": self.metric.name}
        if self.precision is not None and isinstance(decision, OneLabel):
            decision, tuning["precision"] = (abstaining(decision, scores, self.held, self.precision), self.precision)
        return Blueprint(members, mixture, decision, scores, outcome, recipe, tuning)


def _scores(trial: Trial) -> Scores:
    assert trial.scores is not None
    return trial.scores


def _blended(trials: Sequence[Trial], mixture: Mixture) -> Scores:
    return blend_scores([_scores(trial) for trial in trials], mixture.weights, mixture.shift)
