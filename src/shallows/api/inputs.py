"""From a caller's arguments to what the rest of the package takes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from shallows.api.options import LabelOptions, TextOptions, TrainingOptions, names_in
from shallows.base.errors import DataError, SettingError
from shallows.base.files import StrPath, reporting_failure
from shallows.base.phrases import counted
from shallows.base.progress import log
from shallows.base.pytorch import on_device
from shallows.base.schema import Schema
from shallows.base.spelling import positional
from shallows.base.tasks import Label
from shallows.data.places import Place
from shallows.data.records import ReadOptions
from shallows.data.sources import find_sources, is_name, items_of
from shallows.loading import load
from shallows.models.decision import OneLabel
from shallows.models.model import Model, form_of

# Predicting needs none of what reads labels, so the functions that do import it themselves.
if TYPE_CHECKING:
    from shallows.data.examples import Examples
    from shallows.data.loading import Reading


def as_model(model: Model | StrPath) -> Model:
    return model if isinstance(model, Model) else load(model)


def model_to_run(model: Model | StrPath, device: str | None) -> Model:
    """Without a `device`, a deep model from a file takes a GPU if there is one, and a `Model` stays where it is."""
    return model if isinstance(model, Model) and device is None else on_device(as_model(model), device)


def read_options(options: TextOptions) -> ReadOptions:
    dialect = options.get("delimiter"), options.get("quoting"), options.get("header")
    return ReadOptions(options.get("encoding"), *dialect, options.get("format"))


def mapping_in(given: Mapping[str, str | None] | str | Sequence[str] | None) -> dict[str, str]:
    """`--column NAME=COLUMN`, for each of a model's columns that has another name in the data."""
    if isinstance(given, Mapping):
        return {name: column or "" for name, column in given.items()}
    if odd := [item for item in names_in(given) if "=" not in item]:
        raise SettingError(f"--column {odd[0]}: expected NAME=COLUMN, the model's name and then the file's.")
    return dict(item.partition("=")[::2] for item in names_in(given))


def reading_from(given: LabelOptions) -> Reading:
    from shallows.data.loading import Reading

    options = cast(TrainingOptions, given)  # The keys that it lacks read as None.
    schema, mapping = Schema().updated(**{**options, "task": None}), mapping_in(options.get("column"))
    return Reading(schema, options.get("task"), read_options(options), timed=bool(schema.time), mapping=mapping)


def held_out(data: Any, reading: Reading, train: Examples) -> Examples | None:
    """Development or test rows, read as the training rows were."""
    from shallows.data.loading import load_examples
    from shallows.data.positive import looking_for

    if data is None:
        return None
    targets, reading = train.targets, replace(reading, timed=False)
    rows = load_examples(data, reading, train.columns, targets.task, targets.labels)
    return looking_for(_without_hard_rows(rows), targets.positive)


def _without_hard_rows(rows: Examples) -> Examples:
    """Those of a `to_label.csv` were picked for being hard, so they would lower a score and raise a threshold."""
    if rows.train_only is None:
        return rows
    if rows.train_only.all():
        raise DataError(f"{rows.source}: every row was picked for being hard, so none can judge a model. Give others.")
    log.info(f"{rows.source}: left out {counted(int(rows.train_only.sum()), 'hard row')}, which are only for training.")
    return rows.take(np.flatnonzero(~rows.train_only))


def truth_for(model: Model, data: Any, options: LabelOptions) -> Examples:
    """Labelled rows, read as the model's were and numbered by its labels."""
    from shallows.data.loading import load_examples
    from shallows.data.positive import looking_for, named_positive

    truth = load_examples(data, reading_from(options), schema_of(model), model.task, model.labels).aligned(model.labels)
    truth, given = _without_hard_rows(truth), options.get("positive")
    return looking_for(truth, positive_of(model) if given is None else named_positive(model.labels, given))


def schema_of(model: Model) -> Schema:
    """One that was fitted on plain lists has no names, and reads one text or a pair."""
    return model.columns or Schema(tuple(map(positional, range(2))) if form_of(model) == "pair" else ())


def positive_of(model: Model) -> Label | None:
    from shallows.data.positive import usual_place

    decision = model.decision
    if not isinstance(decision, OneLabel) or len(decision.labels) != 2:
        return None
    if decision.positive is None:
        return decision.labels[usual_place(decision.labels, decision.prior)]
    return decision.positive


def files_in(*inputs: Any) -> list[Place]:
    """The files that some data arguments name."""
    named = [item for data in inputs for item in items_of(data) if is_name(item)]
    sources = [source for item in named for source in find_sources(item, ReadOptions())]
    return [source.place for source in sources if source.place]


def places_of(*names: Any) -> list[Place]:
    """Of those arguments that are paths, such as a model's, and not objects."""
    return [Place.parse(name) for name in names if is_name(name)]


def output_place(out: StrPath | None) -> Place | None:
    """None stands for standard output, or for no output."""
    return None if out in (None, "-", "/dev/stdout") else Place.parse(out or "")


def require_apart(inputs: Iterable[Place], **outputs: Place | None) -> None:
    taken = {place.identity for place in inputs}
    for option, place in outputs.items():
        if place is None:
            continue
        with reporting_failure(place.name):
            if place.identity in taken or place.is_folder():
                raise SettingError(
                    f"--{option} {place.name} is a folder or an input, or another output. Name a new file."
                )
        taken.add(place.identity)
