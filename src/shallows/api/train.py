"""`shallows.train`: one model from labelled data."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from shallows.api.arguments import as_model, files_in, places_of, rejecting, require_apart
from shallows.api.labelled import held_out, positive_of, reading_from
from shallows.api.like import goals_like, metric_like, options_like, require_files, warn_of_losses
from shallows.api.options import Shares, TeachingOptions, TrainingOptions, checking_keywords, vectors_in
from shallows.api.origin import label_files, origin_of
from shallows.api.teachers import (
    answers_csv,
    closing_words,
    descriptions_in,
    names_language_model,
    require_labels_for,
    teacher_for,
    with_described_labels,
)
from shallows.api.teaching import asks_for_teaching, unlabelled_rows
from shallows.api.to_label import records_to_label, require_new_file
from shallows.api.train_fasttext import train_fasttext
from shallows.base.errors import SettingError
from shallows.base.files import StrPath, write_file
from shallows.base.phrases import counted
from shallows.base.progress import log
from shallows.base.threads import thread_count
from shallows.data.descriptions import Descriptions
from shallows.data.examples import Examples
from shallows.data.loading import load_examples
from shallows.data.places import Place
from shallows.data.positive import settle_positive
from shallows.loading import require_model_or_nothing
from shallows.models.container import names_fasttext
from shallows.models.model import Model
from shallows.models.recipes import as_recipe, default_preset, recipe_from_json
from shallows.models.recipes.base import Recipe
from shallows.report.spreadsheets import to_label_csv
from shallows.selection.asking import LanguageModelTeacher
from shallows.selection.corrections import corrected, read_corrections
from shallows.selection.model_thresholds import require_answers
from shallows.selection.one_model import train_model
from shallows.selection.presets import FUSED
from shallows.selection.threshold_wording import warn_of_unmet
from shallows.selection.without_labels import model_labelled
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
    precision: Shares | None = None,
    to_label: StrPath | None = None,
    rejects: StrPath | None = None,
    **options: Unpack[TeachingOptions],
) -> Model:
    """Train one model on labelled data.

    Parameters
    ----------
    data : path, frame, or a list of them
        The labelled rows: files, patterns, folders or URIs.

        A frame is a pandas, Polars or Arrow table, a dict of columns, or a list of dicts.
    out : path, optional
        Where to save the model. A file that is there is replaced only if it is a model. A name that ends in .bin or
        .ftz gets a real fastText model, and `settings` then takes fastText's arguments.
    dev : path, frame, or a list of them, optional
        Labelled rows on which to stop training early and to set thresholds.
    model : str or recipe, optional
        The preset to train, such as fused, bow, nbsvm, chars, fasttext, ensemble or finetuned. By default it is quick;
        or overlap for ranking, crf for tagging, and fused with a teacher.

        A recipe, such as `NBSVM(ngrams=1)`, is a preset with your own settings.
    like : Model or path, optional
        A saved model whose settings, columns, seed, teacher and precision are used again.

        Any other file that it was made with, such as `unlabelled`, must be given again or be "none".
    settings : dict or list of str, optional
        A change to the preset's settings, such as "ngrams=3".

        A dict such as {"ngrams": 3} does the same.
    precision : float, str, list or dict, optional
        The share of answers that must be right, such as 0.9, or "billing=0.97" for one label. The model gives no
        answer where it is too unsure for that.

        A dict maps labels to their shares.
    to_label : path, optional
        A new CSV file for the unlabelled rows that are most worth labelling.
    rejects : path, optional
        A file for the records that cannot be read. Without it, such a record is an error.
    **options
        Which columns to read (`text`, `label`), how to read the files, and how to learn from rows without a label.

    Returns
    -------
    Model

    See Also
    --------
    compare : Tune several models, and measure them on held-out rows.

    Examples
    --------
    >>> model = shallows.train("tickets.csv", out="router.safetensors")
    >>> model.predict("Where is my parcel?")
    'delivery'

    A model with a `precision` answers None where it is unsure:

    >>> careful = shallows.train("tickets.csv", model="nbsvm", precision=0.9)
    >>> print(careful.predict("Wie spät ist es?"))
    None
    """
    if model and like:
        raise SettingError("--model and --like both choose the settings. Give one of them.")
    old = as_model(like) if like else None
    options = options_like(old, options) if old else options
    if to_label:
        require_new_file(to_label)
    inputs = files_in(data, dev, options.get("unlabelled"), options.get("corrections"))
    inputs += places_of(options.get("vectors"), options.get("teacher"), options.get("descriptions"))
    if out is not None:
        require_apart(inputs, out=Place.parse(out))
        if names_language_model(options):
            _require_room_for_answers(out, inputs)
        require_model_or_nothing(out)
    with rejecting(rejects, [*inputs, *places_of(like, out, to_label)]):
        if out is not None and names_fasttext(out):
            others = {"dev": dev, "model": model, "like": like, "precision": precision, "to_label": to_label}
            return train_fasttext(data, out, settings, options, **others)
        return _train(data, dev, model, old, settings, precision, out, to_label, options)


def _train(
    data: Any,
    dev: Any,
    model: Recipe | str | None,
    old: Model | None,
    settings: Mapping[str, Any] | Sequence[str],
    precision: Shares | None,
    out: StrPath | None,
    to_label: StrPath | None,
    options: TeachingOptions,
) -> Model:
    recipe = recipe_from_json(old.settings).replace(taught=False) if old else as_recipe(model)
    descriptions, corrections = descriptions_in(options), read_corrections(options.get("corrections"))
    examples, dev_rows = corrected(corrections, *_labelled(data, dev, old, descriptions, options))
    if not (old or model):
        recipe = as_recipe(FUSED if asks_for_teaching(options) else default_preset(examples.targets.task))
    recipe, run = _changed(recipe, settings, options), run_from(options, dev_rows)
    goals: Any = precision
    if old:
        require_files(old, recipe)
        goals = goals_like(old, precision, examples)
        run = replace(run, metric=run.metric or metric_like(old.tuning, examples))
    require_labels_for(goals, examples, dev_rows)
    unlabelled = unlabelled_rows(options, examples, run.dev) if asks_for_teaching(options) or to_label else None
    if to_label and not (unlabelled and len(unlabelled.inputs)):
        raise SettingError("--to-label chooses among new rows without a label. Give some with --unlabelled FILE.")
    others = [*(unlabelled.data if unlabelled else ()), *label_files(corrections, descriptions)]
    origin = origin_of(options, others, train=examples, dev=dev_rows)
    if old:
        warn_of_losses(old, origin, examples)
    own_vectors, vectors = recipe.settings().get("vectors"), vectors_in(options)
    calibrate = bool(old and old.tuning)
    texts = unlabelled and unlabelled.inputs
    helper = teacher = teacher_for(options, descriptions, texts, examples, own_vectors, run)
    if isinstance(teacher, LanguageModelTeacher) and out is not None:
        write_file(_answers_path(out), answers_csv(teacher, examples))
        log.info(f"{_answers_path(out)} has the language model's answers.")
    if teacher and not len(examples):
        _, examples, run, _, helper = model_labelled(teacher, examples, options.get("positive"), own_vectors, run)
    trained = train_model(
        recipe, examples, run, precision=goals, calibrate=calibrate, vectors=vectors, teacher=helper, origin=origin
    )
    require_answers(trained)
    warn_of_unmet(trained.tuning)
    if out is not None:
        trained.save(out)
        log.info(f"Saved {out} ({Path(out).stat().st_size:,} bytes).")
    if to_label and unlabelled:
        wanted = records_to_label(trained, unlabelled, run)
        write_file(to_label, to_label_csv(wanted, examples))
        log.info(f"{to_label} has the {counted(len(wanted.inputs), 'row')} most worth labelling.")
    if isinstance(teacher, LanguageModelTeacher):
        log.info(closing_words(teacher, trained, run.threads))
    return trained


def _answers_path(out: StrPath) -> Path:
    return Path(out).with_suffix(".model-labelled.csv")


def _require_room_for_answers(out: StrPath, inputs: Sequence[Place]) -> None:
    answers = _answers_path(out)
    if Place.parse(answers).identity in {own.identity for own in inputs}:
        raise SettingError(f"{answers} is an input, and new answers would replace it. Rename it.")


def _labelled(
    data: Any, dev: Any, old: Model | None, descriptions: Descriptions | None, options: TeachingOptions
) -> tuple[Examples, Examples | None]:
    reading = reading_from(options)
    own = replace(reading, timed=True, like=old.columns if old else None)
    remembered_task = old.task if old and not reading.task else None
    examples = load_examples(
        data, replace(own, described=descriptions.labels if descriptions else ()), None, remembered_task
    )
    examples = with_described_labels(examples, descriptions, examples)
    if len(examples):
        examples = settle_positive(examples, options.get("positive"), positive_of(old) if old else None)
    return examples, held_out(dev, reading, examples)


def _changed(recipe: Recipe, settings: Mapping[str, Any] | Sequence[str], options: TeachingOptions) -> Recipe:
    if "vectors" not in options:
        return recipe.assign(settings)
    recipe = _with_vectors(recipe, vectors_in(options)).assign(settings)
    # The settings may have named an ensemble's members.
    return _with_vectors(recipe, vectors_in(options)) if "members" in recipe.settings() else recipe


def run_from(options: TrainingOptions, dev: Examples | None = None) -> Run:
    threads = thread_count(options.get("threads"))
    return Run(options.get("seed") or 0, threads, dev, options.get("metric"), options.get("device"))


def _with_vectors(recipe: Recipe, vectors: str | None) -> Recipe:
    """An ensemble passes them to the members that had some; without members yet, it gets them in training."""
    settings = recipe.settings()
    if "vectors" in settings:
        return recipe.replace(vectors=vectors)
    if "members" in settings:
        members = [
            member.replace(vectors=vectors) if member.settings().get("vectors") else member
            for member in settings["members"]
        ]
        return recipe.replace(members=members)
    if vectors is not None:
        log.warning(f"{type(recipe).__name__} reads no pretrained vectors, so --vectors has no effect. See --model.")
    return recipe
