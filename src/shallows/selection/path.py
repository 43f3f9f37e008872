"""The one path from rows to a model: split, validate, stack, set thresholds, refit.

`compare` takes it with many presets. `train` and the estimators take it with one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from shallows.base.errors import TrainingError
from shallows.base.threads import single_threaded_blas
from shallows.data.examples import Examples
from shallows.models.metrics import metric_for
from shallows.models.recipes.base import Preset
from shallows.models.recipes.ensemble import Ensemble
from shallows.selection.candidates import Candidate, with_thresholds
from shallows.selection.origin import validation_scores
from shallows.selection.plan import Plan
from shallows.selection.presets import BASELINE
from shallows.selection.search import Search, search, tuner_for
from shallows.selection.sides import sides_for
from shallows.selection.splits import Validation, plan_validation
from shallows.selection.stacking import Stack, Stacker
from shallows.selection.teaching import Teaching, try_teaching
from shallows.selection.tuner import Tuner
from shallows.training.run import Run


@dataclass(frozen=True, eq=False)
class Selection:
    """What validation found. `singles` and `ensembles` are by name, and an ensemble may blend the `offered`."""

    singles: dict[str, Stack]
    ensembles: dict[str, Ensemble]
    offered: list[Stack]
    sides: list[Stack]
    stacker: Stacker
    validation: Validation
    plan: Plan
    search: Search
    teaching: Teaching | None

    @property
    def train(self) -> Examples:
        return self.stacker.train

    def candidate(self, name: str) -> Candidate:
        with single_threaded_blas():
            if name in self.ensembles:
                stack = self.stacker.ensemble(self.ensembles[name], self.offered)
            else:
                stack = self.stacker.calibrated(self.singles[name])
            stack = self.stacker.with_sides(stack, self.sides)
            candidate = with_thresholds(stack, self.stacker, self.validation, self.plan.precision)
        scores = validation_scores(self.stacker.held, candidate.outcome, len(candidate.decision.labels))
        return replace(candidate, origin={**self.plan.origin, "validation": scores})


def split(train: Examples, plan: Plan, run: Run, most_rows: int) -> Validation:
    """The folds, of a sample where there are over `most_rows`."""
    if len(train) > most_rows:
        train = train.take(np.sort(run.random().choice(len(train), most_rows, replace=False)))
    return plan_validation(train, run.dev, plan.folds, run.seed, run.threads, plan.precision is not None)


def select(presets: Sequence[Preset], train: Examples, validation: Validation, plan: Plan, run: Run) -> Selection:
    """Validate the presets, taught if a teacher helps, so that each can be stacked and given its thresholds."""
    run, metric = replace(run, dev=None), metric_for(train.targets, run.metric)
    teaching = None
    with single_threaded_blas():
        if plan.teacher:
            teaching = try_teaching(plan.teacher, _singles(presets), train, validation, plan, run)
        if teaching:
            train, validation = teaching.train, teaching.validation
            presets = [_taught(preset, teaching.helps) for preset in presets]
        asked = _tuners(_singles(presets), train, plan, run)
        on_board = asked | (teaching.tuners if teaching else {})
        recipes = [tuner.preset.recipe for tuner in on_board.values()]
        wanted = sides_for(recipes, train)
        # A side that is also a preset joins with the settings that the search finds.
        extra = [Preset(repr(side), side, "", joins="first") for side in wanted if side not in recipes]
        for_sides = _tuners(extra, train, plan, run)
        tuners = on_board | for_sides
        found = search(list(tuners.values()), train, validation, plan, run, required=list(for_sides))
    trials = {name: tuner.best for name, tuner in tuners.items() if tuner.best}
    if not trials.keys() & on_board.keys():
        raise TrainingError(" ".join(dict.fromkeys(found.unfinished.values())))
    for fold in validation.folds:
        fold.train.forget()
    if any(trial.recipe.costly for trial in trials.values()):
        validation = validation.first(1)  # All are judged on the rows that every one of them has scored.
    stacks = {name: Stack.of(trial, len(validation.held)) for name, trial in trials.items()}
    return Selection(
        singles={name: stacks[name] for name in on_board if name in stacks},
        ensembles={preset.name: preset.recipe for preset in presets if isinstance(preset.recipe, Ensemble)},
        offered=[stacks[name] for name in asked if name in stacks and name != BASELINE],
        sides=[stack for name, stack in stacks.items() if tuners[name].preset.recipe in wanted],
        stacker=Stacker(train, validation.held, metric, run.seed),
        validation=validation,
        plan=plan,
        search=found,
        teaching=teaching,
    )


def _singles(presets: Sequence[Preset]) -> list[Preset]:
    return [preset for preset in presets if not isinstance(preset.recipe, Ensemble)]


def _tuners(presets: Sequence[Preset], train: Examples, plan: Plan, run: Run) -> dict[str, Tuner]:
    return {preset.name: tuner_for(preset, train, plan, run) for preset in presets}


def _taught(preset: Preset, taught: bool) -> Preset:
    return replace(preset, recipe=preset.recipe.replace(taught=taught))
