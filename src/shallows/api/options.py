"""The keywords that several functions share, which are also the commands' options. Importing this is cheap."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, Literal, ParamSpec, TypedDict, TypeVar, get_args

from shallows.base.files import StrPath

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
# A number for every label, "LABEL=NUMBER" for one, a list of those, or a mapping from label to number.
Shares = float | str | Sequence[float | str] | Mapping[Any, float]


class TextOptions(TypedDict, total=False):
    """For whatever reads texts."""

    text: str | Sequence[str]
    column: Mapping[str, str] | str | Sequence[str]
    format: Any
    encoding: str | None
    delimiter: str | None
    quoting: Literal["quoted", "none"] | None
    header: bool | None
    threads: int | None
    device: str | None


class LabelOptions(TextOptions, total=False):
    """For whatever reads their labels too."""

    label: str | Sequence[str]
    group: str | None
    label_cells: Literal["names", "scores"] | None
    label_separator: str | None
    exact_labels: bool | None
    merge_labels: bool | None
    verdict: str | None
    merge_splits: bool | None
    positive: str | float | None


class TrainingOptions(LabelOptions, total=False):
    """For whatever learns from them."""

    one_document: bool | None
    time: str | None
    time_format: str | None
    feature: str | Sequence[str]
    weight: str | None
    task: str | None
    metric: str | None
    vectors: StrPath | None
    seed: int


class TeachingOptions(TrainingOptions, total=False):
    """For whatever also learns from rows without a label, and from corrected ones."""

    unlabelled: Any
    descriptions: Any
    descriptions_header: bool | None
    teacher: Any
    instructions: str | None
    max_asks: int | None
    corrections: Any


class CompareOptions(TeachingOptions, total=False):
    test: Any
    dev: Any
    models: str | Sequence[str] | None
    budget: float | None
    trials: int | None
    folds: int | None
    search: Literal["tpe", "random", "grid"]
    precision: Shares | None
    predictions: Mapping[str, Any] | None
    ray: str | None
    out_dir: StrPath | None
    save: str
    rejects: StrPath | None
    settings: Mapping[str, Any] | Sequence[str] | None


# Any other shared keyword defaults to None. With "auto", each recipe keeps its own vectors; None turns them off.
DEFAULTS = {"search": "tpe", "save": "recommended", "seed": 0, "max_asks": 2000, "vectors": "auto"}


def spelled_out(function: Callable[..., Any], defaults: Mapping[str, Any]) -> inspect.Signature:
    """The function's signature, with a keyword for each key of its `**options: Unpack[...]`."""
    signature = inspect.signature(function)
    parameters = {name: own for name, own in signature.parameters.items() if own.kind is not own.VAR_KEYWORD}
    if shared := signature.parameters.get("options"):
        for name, hint in get_args(shared.annotation)[0].__annotations__.items():
            keyword = inspect.Parameter(name, shared.KEYWORD_ONLY, default=defaults.get(name), annotation=hint)
            parameters.setdefault(name, keyword)
    return signature.replace(parameters=list(parameters.values()))


def checking_keywords(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """`help` lists the shared keywords with their defaults, and a misspelt one is an error."""
    signature = spelled_out(function, DEFAULTS)
    shared = signature.parameters.keys() - inspect.signature(function).parameters.keys()

    @wraps(function)
    def checked(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        signature.bind(*arguments, **keywords)
        for name in shared & keywords.keys():
            if _says_nothing(name, keywords[name]):
                del keywords[name]
        return function(*arguments, **keywords)

    checked.__signature__ = signature  # type: ignore[attr-defined]
    return checked


def _says_nothing(name: str, value: Any) -> bool:
    return value == DEFAULTS[name] if name == "vectors" else value is None


def names_in(given: str | Sequence[str] | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given or ())


def presets_in(given: str | Sequence[str] | None) -> Sequence[str] | None:
    return [name.strip() for name in given.split(",")] if isinstance(given, str) else given


def vectors_in(options: TrainingOptions) -> str | None:
    given = options.get("vectors", "default")
    return None if given is None or given == "none" else os.fspath(given)
