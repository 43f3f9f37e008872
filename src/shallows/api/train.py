"""`shallows.train`: one model from labelled data."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from shallows.api.inputs import as_model, files_in, held_out, places_of, positive_of, reading_from, require_apart
from shallows.api.options import TeachingOptions, TrainingOptions, checking_keywords, vectors_in
from shallows.api.teaching import asks_for_teaching, teacher_for, unlabelled_rows
from shallows.api.train_fasttext import train_fasttext
from shallows.base.errors import SettingError
from shallows.base.files import StrPath
from shallows.base.progress import log
from shallows.base.threads import thread_count
from shallows.data.examples import Examples
from shallows.data.loading import load_examples
from shallows.data.places import Place
from shallows.data.positive import settle_positive
from shallows.loading import require_model_or_nothing
from shallows.models.container import names_fasttext
from shallows.models.metrics import metrics_for
from shallows.models.model import Model
from shallows.models.recipes import as_recipe, default_preset, recipe_from_json
from shallows.models.recipes.base import Recipe
from shallows.selection.lineup import FUSED
from shallows.selection.path import train_model
from shallows.training.run import Run


@checking_keywords
def train(
    data: Any,
    *,
    out: StrPath | None = None,
    dev: Any = None,
    model: Recipe | str | None = None,
    like: Model | StrPath | None = None,
    settings: Mapping[str, Any] | Sequence[str] = (),
    precision: float | None = None,
    **options: Unpack[TeachingOptions],
) -> Model:
    """Train the preset or recipe `model`, or the settings of the saved model `like`. With `out`, save it.

    An `out` that ends in .bin or .ftz gets a real fastText model, whose `settings` are fastText's arguments.
    """
    if model and like:
        raise SettingError("--model and --like both choose the settings. Give one of them.")
    if out is not None:
        models = places_of(options.get("vectors"), options.get("teacher"))
        require_apart([*files_in(data, dev, options.get("unlabelled")), *models], out=Place.parse(out))
        require_model_or_nothing(out)
        if names_fasttext(out):
            return train_fasttext(data, out, settings, options, dev=dev, model=model, like=like, precision=precision)
    reading, old = reading_from(options), as_model(like) if like else None
    recipe = recipe_from_json(old.settings) if old else as_recipe(model)
    remembered_task = old.task if old and not reading.task else None
    examples = load_examples(data, replace(reading, timed=True), old.columns if old else None, remembered_task)
    examples = settle_positive(examples, options.get("positive"), positive_of(old) if old else None)
    if not (old or model):
        recipe = as_recipe(FUSED if asks_for_teaching(options) else default_preset(examples.targets.task))
    run, tuning = run_from(options, held_out(dev, reading, examples)), old.tuning if old else {}
    if not run.metric:
        run = replace(run, metric=_inherited_metric(tuning, examples))
    precision = tuning.get("precision") if precision is None else precision
    vectors = vectors_in(options)
    if "vectors" in options:
        recipe = _with_vectors(recipe, vectors)
    recipe = recipe.assign(settings)
    if "vectors" in options and "members" in recipe.settings():  # The settings may have named them.
        recipe = _with_vectors(recipe, vectors)
    unlabelled = unlabelled_rows(options, examples, run.dev) if asks_for_teaching(options) else None
    teacher = teacher_for(options, unlabelled, examples, recipe.settings().get("vectors"), run)
    trained = train_model(
        recipe, examples, run, precision=precision, calibrate=bool(tuning), vectors=vectors, teacher=teacher
    )
    if out is not None:
        trained.save(out)
        log.info(f"Saved {out} ({Path(out).stat().st_size:,} bytes).")
    return trained


def run_from(options: TrainingOptions, dev: Examples | None = None) -> Run:
    threads = thread_count(options.get("threads"))
    return Run(options.get("seed") or 0, threads, dev, options.get("metric"), options.get("device"))


def _inherited_metric(tuning: Mapping[str, Any], examples: Examples) -> str | None:
    metric, targets = tuning.get("metric"), examples.targets
    if metric in (None, *metrics_for(targets.task, targets.labels)):
        return metric
    log.warning(f"The --like model was tuned for {metric}, which does not suit this data; the usual metric is used.")
    return None


def _with_vectors(recipe: Recipe, table: str | None) -> Recipe:
    """An ensemble passes them to the members that had some; without members yet, it gets them in training."""
    settings = recipe.settings()
    if "vectors" in settings:
        return recipe.replace(vectors=table)
    if "members" in settings:
        members = [m.replace(vectors=table) if m.settings().get("vectors") else m for m in settings["members"]]
        return recipe.replace(members=members)
    if table is not None:
        log.warning(f"{type(recipe).__name__} reads no pretrained vectors, so --vectors has no effect. See --model.")
    return recipe
