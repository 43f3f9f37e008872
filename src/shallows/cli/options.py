"""How each shared keyword of the Python functions looks as an option."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

from shallows.api.options import spelled_out
from shallows.cli.declaring import Argument, Option, declared
from shallows.cli.help import GroupedCommand
from shallows.cli.terminal import start_reporting


def _option(kind: Any, metavar: str) -> Any:
    return Annotated[kind | None, Option(metavar=metavar)]


def _switch(*flags: str) -> Any:
    return Annotated[bool | None, Option(*flags)]


Data = Annotated[list[str], Argument("DATA...")]
Records = Annotated[
    list[str] | None, Argument("[DATA]...", "Files, patterns, folders or URIs. By default, standard input.")
]
ModelPath = Annotated[str, Argument("MODEL")]
OtherData = Annotated[list[str] | None, Option(metavar="DATA")]
Column = Annotated[str | None, Option(metavar="COLUMN")]
Columns = Annotated[list[str] | None, Option(metavar="COLUMN")]
NewColumn = Annotated[str | None, Option("--as", metavar="COLUMN")]
File = Annotated[str | None, Option(metavar="FILE")]
Name = Annotated[str | None, Option(metavar="NAME")]
Number = Annotated[int | None, Option(metavar="N")]
Precision = Annotated[list[str] | None, Option(metavar="[LABEL=]P")]
Settings = Annotated[list[str] | None, Option("--set", metavar="NAME=VALUE")]
Vectors = Annotated[str | None, Option(metavar="SOURCE")]
Address = Annotated[str | None, Option(metavar="ADDRESS")]
Json = Annotated[bool, Option("--json", help="Print JSON, in place of text.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Hide progress and notices. Warnings still show.")]

# In the order that --help lists those that are in no group.
_SHARED: dict[str, Any] = {
    "test": OtherData,
    "dev": OtherData,
    "unlabelled": OtherData,
    "descriptions": File,
    "descriptions_header": _switch("--descriptions-header/--no-descriptions-header"),
    "teacher": Name,
    "instructions": _option(str, "TEXT"),
    "max_asks": Number,
    "models": _option(str, "A,B"),
    "budget": _option(float, "SECONDS"),
    "settings": Annotated[list[str] | None, Option("--set", metavar="PRESET.NAME=VALUE")],
    "trials": Number,
    "folds": Number,
    "search": _option(str, "METHOD"),
    "precision": Precision,
    "save": _option(str, "WHICH"),
    "metric": Name,
    "positive": _option(str, "LABEL"),
    "text": Columns,
    "one_document": _switch(),
    "column": _option(list[str], "NAME=COLUMN"),
    "feature": Columns,
    "label": Columns,
    "label_cells": _option(str, "KIND"),
    "label_separator": _option(str, "TEXT"),
    "exact_labels": _switch(),
    "merge_labels": _switch(),
    "verdict": Column,
    "merge_splits": _switch(),
    "group": Column,
    "time": Column,
    "time_format": _option(str, "FORMAT"),
    "weight": Column,
    "task": _option(str, "TASK"),
    "vectors": Vectors,
    "corrections": _option(list[str], "FILE"),
    "device": Name,
    "seed": Number,
    "threads": Number,
    "ray": Address,
    "rejects": File,
    "format": Name,
    "encoding": Name,
    "delimiter": _option(str, "CHAR"),
    "quoting": _option(str, "MODE"),
    "header": _switch("--header/--no-header"),
}


def as_command(function: Callable[..., None]) -> GroupedCommand:
    """Adds --quiet, and an option for each key of `**options`. Of those, the function gets only what was given."""
    own, parameters = inspect.signature(function).parameters, spelled_out(function).parameters
    shared = sorted(parameters.keys() - own.keys(), key=list(_SHARED).index)

    def command(*, quiet: bool, **arguments: Any) -> None:
        start_reporting(quiet)
        function(**{name: value for name, value in arguments.items() if name in own or value not in (None, [])})

    listed = [parameters[name] for name in own if name in parameters]
    listed += [parameters[name].replace(annotation=_SHARED[name], default=None) for name in shared]
    listed.append(inspect.Parameter("quiet", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=Quiet))
    options = list(map(declared, listed))
    return GroupedCommand(function.__name__, callback=command, params=options, help=inspect.getdoc(function))
