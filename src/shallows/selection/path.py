"""The one path from rows to a model: split, validate, stack, set thresholds, refit.

`compare` takes it with many presets. `train` and the estimators take it with one, and go straight to the last step
where nothing depends on held-out rows.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shallows.base.errors import DataError, TrainingError
from shallows.base.progress import log
from shallows.base.threads import single_threaded_blas
from shallows.data.examples import Examples
from shallows.models.metrics import metric_for
from shallows.models.model import Model
from shallows.models.recipes.base import Preset, Recipe
from shallows.models.recipes.ensemble import Ensemble
from shallows.selection.candidates import Candidate, with_thresholds
from shallows.selection.goals import require_reachable
from shallows.selection.leakage import leakage_warnings
from shallows.selection.origin import stamped, validation_scores
from shallows.selection.plan import Plan
from shallows.selection.presets import BASELINE, presets_of
from shallows.selection.search import Search, search, tuner_for
from shallows.selection.sides import fit_without_validation, sides_for, sides_in_words
from shallows.selection.splits import Validation, aligned_dev, plan_validation, split_advice
from shallows.selection.stacking import Stack, Stacker
from shallows.selection.teaching import Teaching, taught_rows, try_teaching
from shallows.selection.thresholds import never_answers, threshold_in_words, thresholds_by_label, warn_of_unmet
from shallows.text.vectors import DEFAULT_VECTORS
from shallows.training import fit_scorer, require_learnable, require_support
from shallows.training.run import Run
from shallows.training.teaching.pseudo_labels import Teacher

_FEWEST_ROWS_TO_TUNE = 50
_MOST_ROWS_FOR_SIDES = 50_000  # Where validation is only for their few weights.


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
    singles = [preset for preset in presets if not isinstance(preset.recipe, Ensemble)]
    with single_threaded_blas():
        teaching = try_teaching(plan.teacher, singles, train, validation, plan, run) if plan.teacher else None
        if teaching:
            train, validation = teaching.train, teaching.validation
            presets = [_taught(preset, teaching.helps) for preset in presets]
        tuners = {p.name: tuner_for(p, train, plan, run) for p in presets if not isinstance(p.recipe, Ensemble)}
        offered = [name for name in tuners if name != BASELINE]
        tuners |= teaching.tuners if teaching else {}
        recipes = {name: tuner.preset.recipe for name, tuner in tuners.items()}
        # A side that is also a preset joins with the settings that the search finds.
        wanted = sides_for(list(recipes.values()), train)
        extra = [Preset(repr(side), side, "", joins="first") for side in wanted if side not in recipes.values()]
        tuners |= {preset.name: tuner_for(preset, train, plan, run) for preset in extra}
        found = search(list(tuners.values()), train, validation, plan, run, required=[p.name for p in extra])
    trials = {name: tuner.best for name, tuner in tuners.items() if tuner.best}
    if not trials.keys() & recipes.keys():
        raise TrainingError(" ".join(dict.fromkeys(found.unfinished.values())))
    for fold in validation.folds:
        fold.train.forget()
    if any(trial.recipe.costly for trial in trials.values()):
        validation = validation.first(1)  # All are judged on the rows that every one of them has scored.
    stacks = {name: Stack.of(trial, len(validation.held)) for name, trial in trials.items()}
    return Selection(
        singles={name: stacks[name] for name in recipes if name in stacks},
        ensembles={preset.name: preset.recipe for preset in presets if isinstance(preset.recipe, Ensemble)},
        offered=[stacks[name] for name in offered if name in stacks],
        sides=[stack for name, stack in stacks.items() if tuners[name].preset.recipe in wanted],
        stacker=Stacker(train, validation.held, metric, run.seed),
        validation=validation,
        plan=plan,
        search=found,
        teaching=teaching,
    )


def train_model(
    recipe: Recipe,
    examples: Examples,
    run: Run,
    *,
    precision: Any = None,
    calibrate: bool = False,
    vectors: str | None = DEFAULT_VECTORS,
    teacher: Teacher | None = None,
    origin: Mapping[str, Any] | None = None,
) -> Model:
    """A blend, a precision target, multi-label thresholds, several fields, a teacher and `calibrate` need validation.

    The same settings, rows and seed give the model that `compare` gives. With a teacher, `examples` may be empty.
    """
    if len(examples) or not teacher:
        require_learnable(examples)
    require_support(recipe, examples)
    require_reachable(precision, examples)
    metric_for(examples.targets, run.metric)
    for warning in leakage_warnings(examples):
        log.warning(warning)
    if run.dev is not None:
        run = replace(run, dev=aligned_dev(run.dev, examples, run.threads))
    plan = Plan(trials=1, precision=precision, teacher=teacher, origin=origin or {})
    validation = _split_if_needed(recipe, examples, plan, run, calibrate)
    if validation is None:
        if teacher:  # Self-training is used only where it is shown to help.
            recipe = recipe.replace(taught=teacher.outside)
            examples = taught_rows(teacher, examples) if teacher.outside else examples
        return stamped(fit_without_validation(recipe, examples, run), plan.origin)
    presets = presets_of(recipe, examples, vectors)
    selection = select(presets, examples, validation, plan, run)
    candidate = _only_candidate(selection, presets[-1].name)
    run = replace(run, dev=None)
    trials = candidate.stack.trials
    scorers = [trial.scorer or fit_scorer(trial.recipe, selection.train, run).scorer for trial in trials]
    return candidate.model(scorers, selection.train)


def _split_if_needed(recipe: Recipe, examples: Examples, plan: Plan, run: Run, calibrate: bool) -> Validation | None:
    calibrate = calibrate or examples.targets.task == "multi-label"
    required = plan.precision is not None or isinstance(recipe, Ensemble)
    useful = (calibrate or sides_for([recipe], examples)) and len(examples) >= _FEWEST_ROWS_TO_TUNE
    if not (required or useful or plan.teacher):
        return None
    try:
        require_learnable(examples)
        validation = split(examples, plan, run, len(examples) if required or calibrate else _MOST_ROWS_FOR_SIDES)
    except DataError:  # Too few distinct rows.
        if required:
            raise
        return None
    for advice in split_advice(examples) if run.dev is None else ():
        log.warning(advice)
    return validation


def _only_candidate(selection: Selection, name: str) -> Candidate:
    """With what a user should know of it, as no board will say."""
    unfinished = selection.search.unfinished
    if name not in selection.singles and not (name in selection.ensembles and selection.offered):
        raise TrainingError(" ".join(dict.fromkeys(unfinished.values())))
    for other, reason in unfinished.items():
        log.warning(f"The model goes without {other}. {reason}")
    if teaching := selection.teaching:
        fate = "used" if teaching.helps else "left out"
        log.info(f"{teaching.summary} So the {teaching.teacher.rows_name} are {fate}.")
        if teaching.caveat:
            log.info(teaching.caveat)
    candidate = selection.candidate(name)
    if sides := sides_in_words(candidate.stack.sides, selection.train):
        log.info(f"Beside the joined text, the model weighs {sides}.")
    warn_of_unmet(candidate.tuning)
    if candidate.decision.may_abstain and not never_answers(candidate.decision):
        threshold = threshold_in_words(thresholds_by_label(candidate.decision))
        log.info(f"The model answered {1 - candidate.tuning['abstained']:.1%} of the validation rows. {threshold}")
    return candidate


def _taught(preset: Preset, taught: bool) -> Preset:
    return replace(preset, recipe=preset.recipe.replace(taught=taught))
