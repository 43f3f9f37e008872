"""Whether teaching helps, judged on labelled rows that neither the student nor its teacher saw."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from shallows.base import wording
from shallows.base.clock import clock
from shallows.base.errors import TrainingError
from shallows.base.phrases import counted
from shallows.base.threads import single_threaded_blas
from shallows.data.examples import Examples
from shallows.models.metrics import metric_for
from shallows.models.recipes.bags import Fused
from shallows.models.recipes.base import Preset, Recipe
from shallows.selection.candidates import with_thresholds
from shallows.selection.copies import HARMLESS_SHARE, resembling, share_trained_on, text_hashes
from shallows.selection.plan import Plan
from shallows.selection.presets import BASELINE
from shallows.selection.search import search, tuner_for
from shallows.selection.significance import estimates
from shallows.selection.splits import Fold, Validation
from shallows.selection.stacking import Stack, Stacker
from shallows.selection.tuner import Tuner
from shallows.text.inputs import Inputs
from shallows.training import fit_scorer
from shallows.training.run import Run
from shallows.training.teaching.pseudo_labels import PseudoLabels, Teacher

ROW_NAMES = TEACHER, TAUGHT, UNTAUGHT = "teacher", "taught", "untaught"
_SHARE_OF_BUDGET = 0.7  # Of the time left: for teaching, and for one preset's trials and refits.
_FEWEST_TAUGHT_ROWS, _FEWEST_HELD_ROWS = 1000, 150


@dataclass(frozen=True, eq=False)
class Teaching:
    """`train` and each fold of `validation` have their taught rows, and `pseudo_labels` are those for `train`.

    The preset `tried` was validated with and without them. The loser of its two `tuners` is `taught` or `untaught`.
    """

    teacher: Teacher
    pseudo_labels: PseudoLabels
    train: Examples
    validation: Validation
    tried: str
    tuners: dict[str, Tuner]
    helps: bool
    summary: str

    @property
    def caveat(self) -> str | None:
        """A saved model recognises its training rows, so there is no need to guess whether it saw these."""
        sketches = [model.training_rows for model in self.teacher.models if model.training_rows is not None]
        if not sketches:
            return self.teacher.caveat
        share = max(share_trained_on(sketch, self.train) for sketch in sketches)
        if share < HARMLESS_SHARE:
            return None
        return (
            f"The teacher was trained on about {share:.0%} of the labelled rows. "
            "It may pass their labels on to its student, and so flatter the validation scores."
        )


def try_teaching(
    teacher: Teacher, presets: Sequence[Preset], train: Examples, validation: Validation, plan: Plan, run: Run
) -> Teaching:
    """Each fold is taught from its own training labels. `fused` stands for all the presets, or else the cheapest."""
    preset = min(presets, key=lambda own: (not isinstance(own.recipe, Fused), own.name == BASELINE))
    validation = validation.first(1) if teacher.costly else validation
    if plan.trials or preset.recipe.costly:
        pseudo_labels = teacher.pseudo_labels(train)
    else:
        pseudo_labels, validation = _within_budget(teacher, preset.recipe, train, validation, plan, run)
    whole = replace(train, taught=teacher.joined(train, pseudo_labels))
    folds = [Fold(whole if f.train is train else taught_rows(teacher, f.train), f.held) for f in validation.folds]
    validation = replace(validation, folds=tuple(folds))
    taught, untaught = (
        tuner_for(replace(preset, recipe=preset.recipe.replace(taught=flag)), whole, plan, run)
        for flag in (True, False)
    )
    if search([taught, untaught], whole, validation, replace(plan, budget=None, trials=1), run).interrupted:
        raise KeyboardInterrupt
    helps, summary = _judged(teacher, [taught, untaught], whole, validation, run)
    winner, loser = (taught, untaught) if helps else (untaught, taught)
    loser.preset = replace(loser.preset, name=UNTAUGHT if helps else TAUGHT)
    loser.exhausted = True
    tuners = {tuner.preset.name: tuner for tuner in (winner, loser)}
    return Teaching(teacher, pseudo_labels, whole, validation, preset.name, tuners, helps, summary)


def taught_rows(teacher: Teacher, labelled: Examples) -> Examples:
    """These rows, ready for a taught recipe."""
    with single_threaded_blas():
        return replace(labelled, taught=teacher.joined(labelled, teacher.pseudo_labels(labelled)))


def _within_budget(
    teacher: Teacher, recipe: Recipe, train: Examples, validation: Validation, plan: Plan, run: Run
) -> tuple[PseudoLabels, Validation]:
    """Time a small student, and give up what the budget cannot cover: first folds, and then unlabelled rows."""
    teacher.most_rows, started = _FEWEST_TAUGHT_ROWS, clock.now()
    pseudo_labels = teacher.pseudo_labels(train)
    sample, labelled_at = teacher.joined(train, pseudo_labels), clock.now()
    fit_scorer(recipe.replace(taught=False).resolved(sample.profile), sample, replace(run, trial=True, threads=1))
    row_seconds = (clock.now() - labelled_at) / len(sample)
    # For each fold and each refit, the teacher labels, and two models learn the labelled rows.
    fixed_seconds = labelled_at - started + 2 * len(train) * row_seconds
    seconds = _SHARE_OF_BUDGET * (plan.deadline - clock.now())
    given = len(teacher.unlabelled)
    folds = int(seconds / (fixed_seconds + given * row_seconds)) - plan.refits
    if plan.precision is None and plan.folds is None:  # A threshold needs every held-out row that it can get.
        validation = validation.first(max(folds, math.ceil(_FEWEST_HELD_ROWS / len(validation.folds[0].held))))
    seconds_each = seconds / (len(validation.folds) + plan.refits)
    rows = max(int((seconds_each - fixed_seconds) / row_seconds), _FEWEST_TAUGHT_ROWS)
    teacher.most_rows = rows if rows < given else None
    # Only a table that teaches itself labels better for having had more rows.
    if not teacher.outside and rows > _FEWEST_TAUGHT_ROWS:
        pseudo_labels = teacher.pseudo_labels(train)
    return pseudo_labels, validation


def _judged(
    teacher: Teacher, tuners: Sequence[Tuner], train: Examples, validation: Validation, run: Run
) -> tuple[bool, str]:
    """Self-training must come out ahead. An outside teacher nearly always helps, so it must clearly do harm.

    The sentence gives intervals, since few labels measure loosely.
    """
    trials = [tuner.best for tuner in tuners if tuner.best]
    if len(trials) < len(tuners):
        raise TrainingError(next(error for tuner in tuners for error in tuner.errors))
    validation = validation.first(1) if trials[0].recipe.costly else validation
    held, metric = validation.held, metric_for(train.targets, run.metric)
    stacker = Stacker(train, held, metric, run.seed)
    stacks = [stacker.calibrated(Stack.of(trial, len(held))) for trial in trials]
    outcomes = [with_thresholds(stack, stacker, validation, None).outcome for stack in stacks]
    taught, untaught = estimates(metric, held, outcomes, run.seed)
    if teacher.outside:
        helps = teacher.has_new_labels or not taught.is_clearly_worse(untaught, metric)
    else:
        helps = metric.merit(taught.score) > metric.merit(untaught.score)
    figures = [
        f"{wording.score_with_unit(metric.name, own.score)} (95% interval {wording.span(metric.name, own.interval)})"
        for own in (taught, untaught)
    ]
    return helps, (
        f"On {counted(len(held), 'validation row')}, {teacher.score_name or wording.metric_name(metric.name)} is "
        f"{figures[0]} with {'the teacher' if teacher.outside else 'self-training'}, and {figures[1]} without."
    )


def fresh_rows(unlabelled: Inputs, validating: list[Inputs], test: Inputs | None) -> Inputs:
    """One copy of each text that has a word, is no test row, and resembles no row that may validate.

    A teacher gives away the label of any row that an unlabelled one resembles. That must sway no choice, but test rows
    choose nothing, and the audit marks them as seen.
    """
    hashes, firsts = np.unique(text_hashes(unlabelled), return_index=True)
    wanted = hashes != 0
    if test is not None:
        wanted &= ~np.isin(hashes, text_hashes(test))
    distinct = unlabelled.take(np.sort(firsts[wanted]))
    return distinct.take(np.flatnonzero(~resembling(distinct, validating))) if len(distinct) else distinct
