"""Training one recipe, with whatever it needs from held-out rows."""

from dataclasses import replace
from numbers import Real

import numpy as np

from shallows.base.errors import DataError, SettingError, TrainingError
from shallows.base.progress import log
from shallows.base.threads import parallel_map
from shallows.data.examples import Examples
from shallows.models.metrics import metric_for
from shallows.models.model import Model
from shallows.models.recipes.base import Recipe
from shallows.models.recipes.ensemble import Ensemble
from shallows.selection.blending import Blender, Blueprint
from shallows.selection.giveaways import giveaway_warnings
from shallows.selection.lineup import BASELINE, ENSEMBLE, choose_presets
from shallows.selection.sides import fit_unweighed, sides_for, sides_in_words, validate_sides
from shallows.selection.splits import Validation, aligned_dev, plan_validation
from shallows.selection.teaching import TeachingTrial, taught_folds
from shallows.selection.thresholds import threshold_in_words, thresholds_by_label, warn_if_silent
from shallows.selection.trials import Trial, attempt, validate
from shallows.text.vectors import DEFAULT_VECTORS
from shallows.training import fit_scorer, require_learnable, require_support
from shallows.training.run import Run
from shallows.training.teaching.lessons import Teacher

_FEWEST_ROWS_TO_TUNE = 50
_MOST_ROWS_FOR_SIDES = 50_000  # Where validation is only for their few weights.


def train_model(
    recipe: Recipe,
    examples: Examples,
    run: Run,
    *,
    precision: float | None = None,
    calibrate: bool = False,
    vectors: str | None = DEFAULT_VECTORS,
    teacher: Teacher | None = None,
) -> Model:
    """A blend, a precision target, multi-label thresholds, several fields, a teacher and `calibrate` need validation.

    It is the one round that `compare` runs, so the same settings, rows and seed give the same thresholds.
    """
    require_learnable(examples)
    require_support(recipe, examples)
    require_reachable(precision, examples)
    metric = metric_for(examples.targets, run.metric)
    for warning in giveaway_warnings(examples):
        log.warning(warning)
    sides, calibrate = sides_for([recipe], examples), calibrate or examples.targets.task == "multi-label"
    optional = (calibrate or sides) and len(examples) >= _FEWEST_ROWS_TO_TUNE
    required = precision is not None or isinstance(recipe, Ensemble)
    if run.dev is not None:
        run = replace(run, dev=aligned_dev(run.dev, examples, run.threads))
    if not (optional or required or teacher):
        return fit_unweighed(recipe, examples, run)
    try:
        validated = examples if required or calibrate else _sample(examples, run)
        validation = plan_validation(validated, run.dev, None, run.seed, run.threads, precise=precision is not None)
    except DataError:  # Many rows, but too few distinct ones.
        if required:
            raise
        return fit_unweighed(recipe, teacher.teach(examples) if teacher and teacher.outside else examples, run)
    for advice in examples.intake.advice if examples.intake and run.dev is None else ():
        log.warning(advice)
    run = replace(run, dev=None)

    def validated_on(train: Examples, folds: Validation) -> Blueprint:
        blender = Blender(train, folds, metric, precision, run.seed, validate_sides(sides, folds, run))
        if isinstance(recipe, Ensemble):
            return blender.ensemble(_member_trials(recipe, train, folds, run, vectors))
        return blender.single(validate(recipe.resolved(train.profile), folds, run))

    blueprint = validated_on(examples, validation)
    if teacher:
        taught = teacher.teach(examples)
        student = validated_on(taught, taught_folds(validation, teacher.teach))
        trial = TeachingTrial(teacher, student.outcome, blueprint.outcome, validation.held, metric, run.seed)
        log.info(f"{trial.summary} So the unlabelled rows are {'used' if trial.helps else 'left out'}.")
        if teacher.caveat:
            log.info(teacher.caveat)
        if trial.helps:
            blueprint, examples = student, taught
    if blueprint.sides:
        log.info(f"Beside the joined text, the model weighs {sides_in_words(blueprint.sides, examples)}.")
    warn_if_silent(blueprint.decision, precision)
    if precision is not None:
        threshold = threshold_in_words(thresholds_by_label(blueprint.decision))
        log.info(f"{threshold} In validation it abstained on {blueprint.tuning['abstained']:.1%} of the rows.")
    return blueprint.build([fit_scorer(trial.recipe, examples, run).scorer for trial in blueprint.members], examples)


def _sample(examples: Examples, run: Run) -> Examples:
    if len(examples) <= _MOST_ROWS_FOR_SIDES:
        return examples
    return examples.take(np.sort(run.random().choice(len(examples), _MOST_ROWS_FOR_SIDES, replace=False)))


def require_reachable(precision: float | None, examples: Examples) -> None:
    if precision is None:
        return
    if not isinstance(precision, Real) or not 0 < precision < 1:
        raise SettingError(f"--precision is {precision!r:.40}. Give a share between 0 and 1, such as 0.97.")
    if not examples.targets.exclusive:
        raise SettingError(f"--precision needs one label for each row, but this task is {examples.targets.task}.")


def _member_trials(
    recipe: Ensemble, examples: Examples, validation: Validation, run: Run, vectors: str | None
) -> list[Trial]:
    usual = [p.recipe for p in choose_presets([ENSEMBLE], examples, vectors)[0] if p.name not in (ENSEMBLE, BASELINE)]
    weighted = {} if recipe.class_weight is None else {"class_weight": recipe.class_weight}
    members = [member.replace(**weighted).resolved(examples.profile) for member in recipe.members or usual]
    alone = replace(run, threads=1)
    trials = parallel_map(lambda m: attempt(m, validation, alone, -float("inf"), float("inf")), members, run.threads)
    for trial in trials:
        if trial.error is not None:
            log.warning(f"The ensemble goes without {type(trial.recipe).__name__}. {trial.error}")
    if not (usable := [trial for trial in trials if trial.scores is not None]):
        raise TrainingError("No member of the ensemble could be trained. See the warnings above.")
    return usable
