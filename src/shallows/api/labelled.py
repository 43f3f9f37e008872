"""From a caller's arguments to labelled examples."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from shallows.api.arguments import mapping_in, read_options
from shallows.api.options import LabelOptions, TrainingOptions
from shallows.base.errors import DataError
from shallows.base.phrases import counted
from shallows.base.progress import log
from shallows.base.schema import Schema
from shallows.base.spelling import positional
from shallows.base.tasks import Label
from shallows.data.examples import Examples
from shallows.data.loading import Reading, load_examples
from shallows.data.positive import looking_for, named_positive, usual_place
from shallows.models.decision import OneLabel
from shallows.models.model import Model, form_of


def reading_from(given: LabelOptions) -> Reading:
    options = cast(TrainingOptions, given)  # The keys that it lacks read as None.
    schema = Schema().updated(**{**options, "task": None})
    mapping = mapping_in(options.get("column"))
    return Reading(schema, options.get("task"), read_options(options), timed=bool(schema.time), mapping=mapping)


def held_out(data: Any, reading: Reading, train: Examples) -> Examples | None:
    """Development or test rows, read as the training rows were."""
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
    truth = load_examples(data, reading_from(options), schema_of(model), model.task, model.labels).aligned(model.labels)
    truth, given = _without_hard_rows(truth), options.get("positive")
    return looking_for(truth, positive_of(model) if given is None else named_positive(model.labels, given))


def schema_of(model: Model) -> Schema:
    """One that was fitted on plain lists has no names, and reads one text or a pair."""
    return model.columns or Schema(tuple(map(positional, range(2))) if form_of(model) == "pair" else ())


def positive_of(model: Model) -> Label | None:
    decision = model.decision
    if not isinstance(decision, OneLabel) or len(decision.labels) != 2:
        return None
    if decision.positive is None:
        return decision.labels[usual_place(decision.labels, decision.prior)]
    return decision.positive
