"""From `predict`'s options to a pipeline. `--score` is the first model's `:LABEL`, and `--keep-above` is a `--keep`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

from shallows.api.arguments import model_to_run
from shallows.api.options import names_in
from shallows.base.arrow import numbers
from shallows.base.errors import SettingError
from shallows.base.files import StrPath
from shallows.base.phrases import listed
from shallows.models.decision import REASONS, Refusals
from shallows.models.model import Model, form_of, scores_of
from shallows.scoring.answers import Answerer, Question
from shallows.scoring.batches import Added
from shallows.scoring.conditions import Condition
from shallows.scoring.pipeline import Annotator, Pipeline, Top
from shallows.text.inputs import Inputs

Also = str | Sequence[str] | Mapping[str, Any]


class Request(NamedTuple):
    """A model, as it was named, and what it is asked."""

    model: Model | StrPath
    question: Question


class Keeping(NamedTuple):
    """The options that choose records and columns."""

    keep: str | Sequence[str] = ()
    above: float | None = None
    top: float | None = None
    by: str | None = None
    per: str | None = None
    only: str | Sequence[str] = ()


def requests_in(also: Also) -> list[Request]:
    """Each is `NAME=MODEL[:LABEL]`; or a mapping gives each name `MODEL[:LABEL]`, a `Model` or (model, label)."""
    named = also.items() if isinstance(also, Mapping) else [item.partition("=")[::2] for item in names_in(also)]
    requests = []
    for name, given in named:
        if not name or not given:
            raise SettingError(f"--also {name}: expected NAME=MODEL or NAME=MODEL:LABEL, such as quality=q.bin:good.")
        model, label = given if isinstance(given, tuple) else _split(given) if isinstance(given, str) else (given, None)
        requests.append(Request(model, Question(score=None if label is None else str(label), name=name)))
    return requests


def _split(given: str) -> tuple[str, str | None]:
    """A path and a label may each hold a colon."""
    ends = [len(given), *(place for place, character in enumerate(given) if character == ":")]
    end = next((end for end in ends if Path(given[:end]).is_file()), len(given))
    return given[:end], given[end + 1 :] or None


def answerers_for(requests: Sequence[Request], device: str | None = None) -> list[Answerer]:
    """A model that is named twice is opened once."""
    opened = {model: model_to_run(model, device) for model in dict.fromkeys(model for model, _ in requests)}
    answerers = [Answerer(opened[model], question) for model, question in requests]
    for answerer in answerers[1:]:
        forms = {form_of(answerer.model), form_of(answerers[0].model)}
        if len(forms) > 1 and ("tokens" in forms or not answerer.model.columns):
            raise SettingError(
                f"--also {answerer.names[0]}: this model takes "
                f"{form_of(answerer.model)} and the first {form_of(answerers[0].model)}. Run it on its own."
            )
    return answerers


def pipeline_for(answerers: Sequence[Answerer], keeping: Keeping) -> Pipeline:
    names = tuple(name for answerer in answerers for name in answerer.names)
    only = names_in(keeping.only)
    only = tuple(dict.fromkeys(name for name in only if not any(name.startswith(f"{other}.") for other in only)))
    _require_distinct(names, only)
    conditions = [Condition.parse(text) for text in names_in(keeping.keep)]
    if keeping.above is not None:
        conditions.append(Condition(_ranked_by(answerers, keeping.by), ">=", (repr(float(keeping.above)),)))
    owners = {name: answerer for answerer in answerers for name in answerer.names}
    conditions = [_checked(own, owners[own.column]) if own.column in owners else own for own in conditions]
    sharing = [[own for own in answerers if own.model is model] for model in dict.fromkeys(a.model for a in answerers)]
    annotators = [
        _annotator(own, f"{own[0].names[0]} " if place else "")._replace(reads=place)
        for place, own in enumerate(sharing)
    ]
    return Pipeline.arranged(annotators, list(dict.fromkeys(conditions)), _top(answerers, keeping), names, only)


def _annotator(answerers: Sequence[Answerer], prefix: str) -> Annotator:
    """Of one model. How often it refuses, beside how often it did in validation, shows drift without any label."""
    model, names = answerers[0].model, sum((answerer.names for answerer in answerers), ())
    if not any(answerer.may_abstain for answerer in answerers):
        return Annotator(partial(_answers, answerers, ()), names)
    watched = {prefix + flag: model.tuning.get(flag) for flag in Refusals._fields}
    return Annotator(partial(_answers, answerers, tuple(watched)), names, watched)


def _answers(answerers: Sequence[Answerer], watched: Sequence[str], inputs: Inputs) -> Added:
    """The model scores once for them all."""
    model = answerers[0].model
    scores = scores_of(model, inputs)
    added = {name: column for answerer in answerers for name, column in answerer(scores).items()}
    if watched:
        added |= zip(watched, map(numbers, model.decision.refusals(scores)), strict=True)
    return added


def _require_distinct(names: Sequence[str], only: Sequence[str]) -> None:
    for pair in combinations(names, 2):
        outer, inner = sorted(pair)
        if f"{inner}.".startswith(f"{outer}."):
            raise SettingError(f"Two new columns would both be {outer!r}. Give one another name in --as or --also.")
    for name in only:
        if any(f"{name}.".startswith(f"{new}.") for new in names):
            raise SettingError(f"--only {name}: that is a new column, and those are always written. Name an input's.")


def _top(answerers: Sequence[Answerer], keeping: Keeping) -> Top | None:
    if keeping.top is None:
        if keeping.per or (keeping.by and keeping.above is None):
            raise SettingError("--by and --per say how --keep-top ranks the records. Give --keep-top SHARE too.")
        return None
    if not 0 < keeping.top <= 1:
        raise SettingError(f"--keep-top is {keeping.top:g}. Give a share above 0, up to 1: 0.1 keeps a tenth.")
    return Top(keeping.top, _ranked_by(answerers, keeping.by), keeping.per)


def _ranked_by(answerers: Sequence[Answerer], by: str | None) -> str:
    """By default the one score. The winner's probability is none, as it is also high for a clearly bad text."""
    scores = [answerer.names[0] for answerer in answerers if len(answerer.names) == 1]
    if by is None and len(scores) > 1:
        raise SettingError(f"Records could be kept by any of {listed(scores)}. Choose one with --by COLUMN.")
    if by is None and not scores:
        raise SettingError("Records are kept by one label's probability. Name it with --score LABEL, or give --by.")
    return by or scores[0]


def _checked(condition: Condition, answerer: Answerer) -> Condition:
    """A misspelt label or a percentage would drop every record, and only the end of the run would show it."""
    model, holds = answerer.model, answerer.contents[condition.column]
    if holds == "reason":
        if condition.bound is not None or set(condition.values) - set(REASONS):
            raise SettingError(f"{condition} compares the reason for abstaining. Give one of {listed(REASONS)}.")
    elif holds == "probability":
        if condition.bound is not None and not 0 <= condition.bound <= 1:
            raise SettingError(f"{condition} compares a probability. Give a number from 0 to 1.")
    elif model.labels and condition.bound is None:
        labels = tuple(str(model.labels[model.decision.place(value)]) for value in condition.values)
        return replace(condition, values=labels)
    return condition
