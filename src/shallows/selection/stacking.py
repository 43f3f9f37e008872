"""The one stacker: weighted sums of out-of-fold scores, which calibrate one model, blend several or add sides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from shallows.base.ragged import Indices
from shallows.data.examples import Examples
from shallows.models.metrics.metric import Metric
from shallows.models.recipes.bags import Fused
from shallows.models.recipes.base import Recipe
from shallows.models.recipes.ensemble import Ensemble
from shallows.models.recipes.neural import DEEP_RECIPES
from shallows.models.recipes.sides import FeatureValues, FieldWords
from shallows.models.scorer import Scorer, Scores
from shallows.models.scorers.bag import Bag
from shallows.models.scorers.blend import Cascade, blend, blend_scores, margins
from shallows.models.scorers.fields import WithSides
from shallows.selection.deferral import share_to_defer
from shallows.selection.sides import suits
from shallows.selection.significance import estimates
from shallows.selection.splits import assign_parts
from shallows.selection.trials import Trial
from shallows.training.calibration import MOST_SCORES, Mixture, fit_mixture
from shallows.training.decisions import plain_decision
from shallows.training.objective import example_weights

_CROSS_FIT_PARTS = 3
# The share of the loss that a member must remove: in a full blend, and where it slows a fast model.
_LEAST_GAIN, _LEAST_GAIN_FOR_ITS_TIME = 0.002, 0.02
_LEAST_EVIDENCE = 4.0  # What a field's own words must remove, in nats over all held-out rows. Chance seldom gives it.
# A partner is up to 20 times as slow as the table, so the first share at most doubles its time.
_DEFERRED_SHARES = (0.05, 0.1, 0.2, 0.4)


@dataclass(frozen=True, eq=False)
class Stack:
    """A scorer in waiting: `combine` makes it of the `trials`' refitted scorers.

    `scores` are for the held-out rows, each from weights that never saw it.
    """

    recipe: Recipe
    trials: tuple[Trial, ...]
    scores: Scores
    combine: Callable[[Sequence[Scorer]], Scorer]
    sides: tuple[Recipe, ...] = ()

    @staticmethod
    def of(trial: Trial, rows: int) -> "Stack":
        """The trial as it is, on the first `rows` held-out rows."""
        assert trial.scores is not None
        scores = trial.scores if rows == len(trial.scores.known) else trial.scores.take(np.arange(rows))
        return Stack(trial.recipe, (trial,), scores, lambda scorers: scorers[0])


@dataclass(frozen=True, eq=False)
class Stacker:
    train: Examples
    held: Examples
    metric: Metric
    seed: int

    def calibrated(self, member: Stack) -> Stack:
        """One scale fitted on many rows cannot overfit, and changes no label."""
        return member if self.held.targets.task == "tagging" else self._sum([member], member.recipe, blend)

    def ensemble(self, recipe: Ensemble, offered: Sequence[Stack]) -> Stack:
        """As a cascade, a fused table takes one partner at most, and asks it only where it is unsure."""
        best = max(offered, key=lambda member: member.trials[0].merit)
        tables = [member for member in offered if isinstance(member.recipe, Fused)]
        table = tables[0] if tables and recipe.cascade and self.held.inputs.form == "text" else None
        if table is None:
            members = self._grown([best], offered, _LEAST_GAIN)
        else:
            members = self._grown([table], offered, _LEAST_GAIN_FOR_ITS_TIME, most=2)
        recipe = recipe.replace(members=[member.recipe for member in members])
        whole = self._sum(members, recipe, blend)
        if table is None or len(members) == 1 or not self.held.targets.exclusive:
            return whole
        if isinstance(members[1].recipe, DEEP_RECIPES):
            return self._cascade(members, whole, share_to_defer(table.scores.values, whole.scores.values))
        best = self.calibrated(best)
        for share in _DEFERRED_SHARES:
            cascade = self._cascade(members, whole, share)
            if not self._trails(cascade, best):  # Otherwise that slower model would be saved instead.
                break
        return cascade

    def table_and_deep(self, offered: Sequence[Stack]) -> list[Stack]:
        """The fused table and the best deep model, if that one clearly wins and a cascade of them can be made."""
        tables = [member for member in offered if isinstance(member.recipe, Fused)]
        deep = [member for member in offered if isinstance(member.recipe, DEEP_RECIPES)]
        if not (tables and deep and self.held.inputs.form == "text" and self.held.targets.exclusive):
            return []
        best = max(deep, key=lambda member: self._merit(self.calibrated(member)))
        members = self._grown(tables[:1], [best], _LEAST_GAIN_FOR_ITS_TIME)
        return members if len(members) == 2 and self._trails(*map(self.calibrated, members)) else []

    def with_sides(self, own: Stack, sides: Sequence[Stack]) -> Stack:
        """The features always count. A field's own words, and the comparison of a pair, must earn their time."""
        suited = [
            side
            for side in sides
            if side.trials[0] not in own.trials and any(suits(side.recipe, trial.recipe) for trial in own.trials)
        ]
        features = [side for side in suited if isinstance(side.recipe, FeatureValues)]
        members = self._grown([own, *features], suited, _LEAST_GAIN_FOR_ITS_TIME)
        if len(members) == 1:
            return own
        return replace(self._sum(members, own.recipe, WithSides), sides=tuple(side.recipe for side in members[1:]))

    def parts(self) -> list[tuple[Indices, Indices]]:
        """Rows to fit on, and rows to judge, for each part of the held-out rows."""
        parts = self.held.remember(("parts", self.seed), lambda: assign_parts(self.held, _CROSS_FIT_PARTS, self.seed))
        judged = [np.maximum(parts, 0) == part for part in range(_CROSS_FIT_PARTS)]
        return [(np.flatnonzero(mask if mask.all() else ~mask), np.flatnonzero(mask)) for mask in judged if mask.any()]

    def mixture(self, members: Sequence[Stack], rows: Indices | None = None, *, shifted: bool = True) -> Mixture:
        """Fitted on some held-out rows, or on all."""
        rows = np.arange(len(self.held)) if rows is None else rows
        rows = rows[:: len(rows) * self.held.targets.outputs // MOST_SCORES + 1]
        # Unweighted rows would have the shift undo the leading member's class weights.
        weights = example_weights(self.held, members[0].trials[0].recipe.class_weight)
        scores = [member.scores.values[rows] for member in members]
        if self.train.taught is not None and self.train.targets.labels and not self.train.targets.counts().all():
            shifted = False  # It would rule out a label that only the teacher gives.
        return fit_mixture(scores, self.held.targets.take(rows), weights[rows], shifted=shifted)

    def _grown(self, members: list[Stack], offered: Sequence[Stack], gain: float, most: int = 100) -> list[Stack]:
        """Add the member that lowers the loss most, while one removes the share `gain` of it."""
        offered = [other for other in offered if other not in members]
        loss = self.mixture(members).loss if offered else 0.0
        while offered and len(members) < most:
            losses = {other: self.mixture([*members, other]).loss for other in offered}
            # One that is of no use now will be of less once another has joined.
            offered = [other for other in offered if loss - losses[other] > max(gain * loss, self._chance(other))]
            if offered:
                offered.sort(key=losses.__getitem__)
                best = offered.pop(0)
                members, loss = [*members, best], losses[best]
        return members

    def _chance(self, member: Stack) -> float:
        rows = min(len(self.held), MOST_SCORES // self.held.targets.outputs + 1)
        return _LEAST_EVIDENCE / rows if isinstance(member.recipe, FieldWords) else 0.0

    def _sum(self, members: Sequence[Stack], recipe: Recipe, make: Callable[..., Scorer]) -> Stack:
        """`make` builds the scorer from the members' scorers, their weights and a shift."""
        mixture = self._final_mixture(members)
        scores = _summed(members, mixture)
        for fitted, judged in self.parts() if len(members) > 1 else ():
            scores.values[judged] = _summed(members, self.mixture(members, fitted)).values[judged]

        def combine(scorers: Sequence[Scorer]) -> Scorer:
            left = iter(scorers)
            own = tuple(member.combine([next(left) for _ in member.trials]) for member in members)
            return make(own, mixture.weights, mixture.shift)

        return Stack(recipe, tuple(trial for member in members for trial in member.trials), scores, combine)

    def _final_mixture(self, members: Sequence[Stack]) -> Mixture:
        return self.mixture(members, shifted=len(members) > 1 or not self.held.targets.exclusive)

    def _cascade(self, members: Sequence[Stack], whole: Stack, share: float) -> Stack:
        """The first member answers alone, but for the `share` of rows in which its best label leads by least."""
        calibration = self._final_mixture(members[:1])
        alone = _summed(members[:1], calibration)
        leads = margins(alone.values)
        least_margin = float(np.quantile(leads, share))
        deferred = leads < least_margin
        values = np.where(deferred[:, None], whole.scores.values, alone.values)
        scores = Scores(values, np.where(deferred, whole.scores.known, alone.known))
        combine = partial(_cascade_of, self._final_mixture(members), calibration.weights[0], least_margin)
        return replace(whole, scores=scores, combine=combine)

    def _merit(self, stack: Stack) -> float:
        return self.metric.merit(self.metric(self.held, plain_decision(self.train).outcome(stack.scores)))

    def _trails(self, stack: Stack, other: Stack) -> bool:
        outcomes = [plain_decision(self.train).outcome(own.scores) for own in (stack, other)]
        first, second = estimates(self.metric, self.held, outcomes, self.seed)
        return first.is_clearly_worse(second, self.metric)


def _summed(members: Sequence[Stack], mixture: Mixture) -> Scores:
    return blend_scores([member.scores for member in members], mixture.weights, mixture.shift)


def _cascade_of(mixture: Mixture, scale: float, least_margin: float, scorers: Sequence[Scorer]) -> Cascade:
    table = scorers[0]
    weights, shift, _ = mixture
    assert isinstance(table, Bag)
    others = blend(scorers[1:], weights[1:], shift)
    return Cascade(table.rescaled(scale, np.zeros_like(shift)), weights[0] / scale, others, least_margin)
