"""The path with one candidate. Where nothing depends on held-out rows, it goes straight to the last step."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from shallows.base.errors import DataError, TrainingError
from shallows.base.progress import log
from shallows.data.examples import Examples
from shallows.models.metrics import metric_for
from shallows.models.model import Model
from shallows.models.recipes.base import Recipe
from shallows.models.recipes.ensemble import Ensemble
from shallows.selection.candidates import Candidate
from shallows.selection.goals import require_reachable
from shallows.selection.leakage import leakage_warnings
from shallows.selection.origin import stamped
from shallows.selection.path import Selection, select, split
from shallows.selection.plan import Plan
from shallows.selection.presets import presets_of
from shallows.selection.sides import fit_without_validation, sides_for, sides_in_words
from shallows.selection.splits import Validation, aligned_dev, split_advice
from shallows.selection.teaching import taught_rows
from shallows.selection.threshold_wording import threshold_in_words
from shallows.selection.thresholds import never_answers, thresholds_by_label
from shallows.text.vectors import DEFAULT_VECTORS
from shallows.training import fit_scorer, require_learnable, require_support
from shallows.training.run import Run
from shallows.training.teaching.pseudo_labels import Teacher

_FEWEST_ROWS_TO_TUNE = 50
_MOST_ROWS_FOR_SIDES = 50_000  # Where validation is only for their few weights.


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
    if candidate.decision.may_abstain and not never_answers(candidate.decision):
        threshold = threshold_in_words(thresholds_by_label(candidate.decision))
        log.info(f"The model answered {1 - candidate.tuning['abstained']:.1%} of the validation rows. {threshold}")
    return candidate
