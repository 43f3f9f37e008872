"""From members' out-of-fold scores to a finished model: weights, calibration and thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from shallows.base.ragged import Indices
from shallows.data.examples import Examples, Outcome
from shallows.models.decision import Decision
from shallows.models.key_filter import KeyFilter
from shallows.models.metrics.metric import Metric
from shallows.models.model import Model
from shallows.models.recipes.bags import Fused
from shallows.models.recipes.base import Recipe
from shallows.models.recipes.ensemble import Ensemble
from shallows.models.scope import Scope
from shallows.models.scorer import Float32, Scorer, Scores
from shallows.models.scorers.bag import Bag
from shallows.models.scorers.blend import Cascade, blend, blend_scores, margins
from shallows.models.scorers.fields import WithSides
from shallows.models.seen import sketch_rows
from shallows.selection.abstention import fit_abstention, held_out_shares, learn_entries
from shallows.selection.sides import Sides, weigh_sides
from shallows.selection.significance import interval, resampled_scores
from shallows.selection.splits import Validation, assign_parts
from shallows.selection.thresholds import tune_thresholds
from shallows.selection.trials import Trial
from shallows.training.calibration import MOST_SCORES, Mixture, fit_mixture
from shallows.training.decisions import plain_decision

_CROSS_FIT_PARTS = 3
# The share of the loss that a member must remove to earn its prediction time: among its like, and beside a fused table.
_WORTHWHILE_GAIN, _WORTHWHILE_GAIN_OVER_TABLE = 0.002, 0.02
# A partner is up to 20 times as slow as the table, so the first share at most doubles its time.
_DEFERRED_SHARES = (0.05, 0.1, 0.2, 0.4)


class Deferral(NamedTuple):
    """The first member, calibrated by `scale`, answers alone where its best label leads by `least_margin`."""

    scale: float
    least_margin: float


@dataclass(frozen=True, eq=False)
class Blueprint:
    """All that a model needs besides its members' refitted scorers.

    `scores` and `outcome` are for the held-out rows, each judged by weights and thresholds that never saw it.
    The last `members` are those of the `sides`, if there are any.
    """

    members: tuple[Trial, ...]
    mixture: Mixture | None
    decision: Decision
    scores: Scores
    outcome: Outcome
    recipe: Recipe
    tuning: dict[str, str | float]
    deferral: Deferral | None = None
    scope: Scope | None = None
    sides: Sides | None = None

    def build(self, scorers: Sequence[Scorer], examples: Examples) -> Model:
        own = len(scorers) - len(self.sides.trials if self.sides else ())
        scorer, settings = self._combined(scorers[:own]), self.recipe.to_json()
        if self.sides:
            scorer = WithSides((scorer, *scorers[own:]), self.sides.mixture.weights, self.sides.mixture.shift)
        task, sketch = examples.targets.task, examples.remember("sketch", lambda: sketch_rows(examples.inputs))
        return Model(scorer, self.decision, task, settings, examples.columns, self.tuning, self.scope, sketch)

    def _combined(self, scorers: Sequence[Scorer]) -> Scorer:
        if self.mixture is None:
            return scorers[0]
        weights, shift, _ = self.mixture
        if self.deferral is None:
            return blend(scorers, weights, shift)
        assert isinstance(scorers[0], Bag)
        scale, least_margin = self.deferral
        table = scorers[0].rescaled(scale, np.zeros_like(shift))
        return Cascade(table, weights[0] / scale, blend(scorers[1:], weights[1:], shift), least_margin)


@dataclass(frozen=True, eq=False)
class Blender:
    train: Examples
    validation: Validation
    metric: Metric
    precision: float | None = None
    seed: int = 0
    sides: tuple[Trial, ...] = ()

    @property
    def held(self) -> Examples:
        return self.validation.held

    def single(self, trial: Trial) -> Blueprint:
        """One member, calibrated. One scale fitted on many rows cannot overfit, and changes no label."""
        assert trial.scores is not None
        if self.held.targets.task == "tagging":
            return self._finish((trial,), None, trial.scores, trial.recipe)
        mixture = self._mix([trial], np.arange(len(self.held)))
        return self._finish((trial,), mixture, _blended([trial], mixture), trial.recipe)

    def ensemble(self, trials: Sequence[Trial]) -> Blueprint:
        """A fused table takes one partner at most, and with one label to choose, asks it only where it is unsure."""
        reads_text = self.held.inputs.form == "text"
        table = next((trial for trial in trials if reads_text and isinstance(trial.recipe, Fused)), None)
        rows = np.arange(len(self.held))
        members, mixture = self._partnered(table, trials, rows) if table else self._worthwhile(trials, rows)
        scores, deferral = self._cross_fitted_scores(trials, table), None
        if table and len(members) > 1 and self.held.targets.exclusive and self.held.inputs.form == "text":
            scores, deferral = self._least_deferring(table, scores, max(trials, key=lambda trial: trial.merit))
        recipe = Ensemble(members=tuple(trial.recipe for trial in members))
        return replace(self._finish(tuple(members), mixture, scores, recipe), deferral=deferral)

    def _worthwhile(self, trials: Sequence[Trial], rows: Indices) -> tuple[list[Trial], Mixture]:
        """Drop the member with the least influence, again and again, until that costs too much."""
        members, mixture = list(trials), self._mix(trials, rows)
        while len(members) > 1:
            influence = {t: w * np.std(_scores(t).values) for t, w in zip(members, mixture.weights, strict=True)}
            weakest = min(members, key=influence.__getitem__)
            fewer = [trial for trial in members if influence[trial] > 0 and trial is not weakest]
            if not fewer or (without := self._mix(fewer, rows)).loss > mixture.loss * (1 + _WORTHWHILE_GAIN):
                break
            members, mixture = fewer, without
        return members, mixture

    def _partnered(self, table: Trial, trials: Sequence[Trial], rows: Indices) -> tuple[list[Trial], Mixture]:
        """The table, with the member that helps it most if that is worth its time."""
        alone = self._mix([table], rows)
        mixtures = {trial: self._mix([table, trial], rows) for trial in trials if trial is not table}
        partner = min(mixtures, key=lambda trial: mixtures[trial].loss, default=None)
        if partner is None or alone.loss <= mixtures[partner].loss * (1 + _WORTHWHILE_GAIN_OVER_TABLE):
            return [table], alone
        return [table, partner], mixtures[partner]

    def _least_deferring(self, table: Trial, blended: Scores, rival: Trial) -> tuple[Scores, Deferral]:
        """Defer more only while the `rival` is clearly ahead, as that slower model would be saved instead."""
        for share in _DEFERRED_SHARES:
            scores, deferral = self._deferring(table, blended, share)
            if not self._trails(scores, rival):
                break
        return scores, deferral

    def _trails(self, scores: Scores, rival: Trial) -> bool:
        calibrated = _blended([rival], self._mix([rival], np.arange(len(self.held))))
        outcomes = [plain_decision(self.train).outcome(each) for each in (scores, calibrated)]
        own, rivals = resampled_scores(self.metric, self.held, outcomes, self.seed)
        return all(self.metric.merit(bound) < 0 for bound in interval(own - rivals))

    def _deferring(self, table: Trial, blended: Scores, share: float) -> tuple[Scores, Deferral]:
        calibration = self._mix([table], np.arange(len(self.held)))
        alone = _blended([table], calibration)
        leads = margins(alone.values)
        least_margin = float(np.quantile(leads, share))
        deferred = leads < least_margin
        values = np.where(deferred[:, None], blended.values, alone.values)
        known = np.where(deferred, blended.known, alone.known)
        return Scores(values, known), Deferral(calibration.weights[0], least_margin)

    def _mix(self, trials: Sequence[Trial], rows: Indices) -> Mixture:
        targets = self.held.targets
        rows = rows[:: len(rows) * targets.outputs // MOST_SCORES + 1]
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

    def _cross_fitted_scores(self, trials: Sequence[Trial], table: Trial | None) -> Scores:
        values = np.empty_like(_scores(trials[0]).values)
        for fitted, judged in self._parts():
            # The choice of a table's partner is cross-fitted too.
            kept = self._partnered(table, trials, fitted) if table else (trials, self._mix(trials, fitted))
            scores = _blended(*kept)
            values[judged] = scores.values[judged]
        return Scores(values, scores.known)

    def _finish(self, members: tuple[Trial, ...], mixture: Mixture | None, scores: Scores, recipe: Recipe) -> Blueprint:
        if sides := weigh_sides(members, scores, self.sides, self.held, self._parts()) if self.sides else None:
            members, scores = members + sides.trials, sides.scores
        plain = plain_decision(self.train)
        decision, outcome = tune_thresholds(plain, scores, self.held, self.metric), plain.outcome(scores)
        if decision is not plain:
            for fitted, judged in self._parts():
                tuned = tune_thresholds(plain, scores.take(fitted), self.held.take(fitted), self.metric)
                outcome.values[judged] = tuned.choose(scores.take(judged))
        blueprint = Blueprint(
            members, mixture, decision, scores, outcome, recipe, {"metric": self.metric.name}, sides=sides
        )
        return blueprint if self.precision is None else self._abstaining(blueprint, self.precision)

    def _abstaining(self, blueprint: Blueprint, precision: float) -> Blueprint:
        rule = fit_abstention(blueprint.decision, blueprint.scores, self.held, *self._known_entries, precision)
        return replace(blueprint, decision=rule.decision, scope=rule.scope, tuning=blueprint.tuning | rule.tuning)

    @cached_property
    def _known_entries(self) -> tuple[KeyFilter, Float32]:
        """Those of the training rows, and each held-out row's share of known ones."""
        return learn_entries(self.train), held_out_shares(self.validation.folds)


def _scores(trial: Trial) -> Scores:
    assert trial.scores is not None
    return trial.scores


def _blended(trials: Sequence[Trial], mixture: Mixture) -> Scores:
    return blend_scores([_scores(trial) for trial in trials], mixture.weights, mixture.shift)
