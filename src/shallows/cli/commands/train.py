from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from shallows.base.errors import SettingError
from shallows.cli import options
from shallows.cli.terminal import start_reporting

if TYPE_CHECKING:
    from shallows.models.recipes.base import Recipe


def train(
    data: options.Data,
    out: Annotated[Path, Option(metavar="FILE", help="Where to save the model, replacing any file there.")],
    dev: options.Dev = None,
    model: Annotated[
        str | None, Option(metavar="PRESET", help="Default: quick; overlap for pairs; crf for tags.")
    ] = None,
    like: Annotated[str | None, Option(metavar="MODEL", help="Reuse the settings of a saved model.")] = None,
    settings: Annotated[list[str] | None, Option("--set", metavar="NAME=VALUE", help="Change a setting.")] = None,
    precision: options.Precision = None,
    metric: options.Metric = None,
    text: options.Text = None,
    label: options.Label = None,
    group: options.Group = None,
    weight: options.Weight = None,
    task: options.TaskName = None,
    vectors: options.Vectors = None,
    device: options.Device = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    quoting: options.Quoting = None,
    header: options.Header = None,
    quiet: options.Quiet = False,
) -> None:
    """Train one model and save it."""
    from shallows.base.files import require_writable
    from shallows.base.progress import log
    from shallows.base.threads import thread_count
    from shallows.comparison.tuned import train_model
    from shallows.data.loading import load_examples
    from shallows.loading import load
    from shallows.models.metrics import metrics_for
    from shallows.models.recipes import as_recipe, default_preset, recipe_from_json
    from shallows.text.vectors import DEFAULT_VECTORS
    from shallows.training.run import Run

    start_reporting(quiet)
    reading = options.reading_from(locals())
    if model and like:
        raise SettingError("--model and --like both choose the settings. Give one of them.")
    if out.is_dir() or any(source and Path(source).resolve() == out.resolve() for source in (data, dev, vectors)):
        raise SettingError(f"--out {out} is a folder or an input. Name a file for the model.")
    require_writable(out.parent)
    old = load(like) if like else None
    recipe = recipe_from_json(old.settings) if old else as_recipe(model)
    examples = load_examples(data, reading, old.columns if old else None, old.task if old and not task else None)
    if not (old or model):
        recipe = as_recipe(default_preset(examples.inputs.form))
    table = None if vectors == "none" else vectors or DEFAULT_VECTORS
    if vectors:
        recipe = _with_vectors(recipe, table)
    held = load_examples(dev, reading, examples.columns, examples.targets.task) if dev else None
    tuning, targets = old.tuning if old else {}, examples.targets
    if not metric and (metric := tuning.get("metric")) not in (None, *metrics_for(targets.task, targets.labels)):
        log.warning(f"{like} was tuned for {metric}, which does not suit this data; the usual metric is used.")
        metric = None
    run = Run(seed, thread_count(threads), held, metric, device)
    precision = tuning.get("precision") if precision is None else precision
    recipe = recipe.assign(settings or [])
    if vectors and "members" in recipe.settings():  # --set may have named them.
        recipe = _with_vectors(recipe, table)
    train_model(recipe, examples, run, precision=precision, calibrate=bool(tuning), vectors=table).save(out)
    log.info(f"Saved {out} ({out.stat().st_size:,} bytes).")


def _with_vectors(recipe: "Recipe", table: str | None) -> "Recipe":
    """An ensemble passes them to the members that had some; without members yet, it gets them in training."""
    from shallows.base.progress import log

    settings = recipe.settings()
    if "vectors" in settings:
        return recipe.replace(vectors=table)
    if "members" in settings:
        members = [m.replace(vectors=table) if m.settings().get("vectors") else m for m in settings["members"]]
        return recipe.replace(members=members)
    if table is not None:
        log.warning(f"{type(recipe).__name__} reads no pretrained vectors, so --vectors has no effect. See --model.")
    return recipe
