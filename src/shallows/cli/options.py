"""How each shared keyword of the Python functions looks as an option."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

from shallows.api.options import spelled_out
from shallows.cli.declaring import Argument, Option, declared
from shallows.cli.help import GroupedCommand
from shallows.cli.terminal import start_reporting


def option(kind: Any, metavar: str, summary: str, *flags: str) -> Any:
    return Annotated[kind | None, Option(*flags, metavar=metavar, help=summary)]


_SOURCES = "Files, patterns, folders, URIs, or - for standard input."
Data = Annotated[list[str], Argument(metavar="DATA...", help=f"Labelled data. {_SOURCES}")]
Records = Annotated[list[str] | None, Argument(metavar="[DATA]...", help=f"{_SOURCES} Default: -.")]
ModelPath = Annotated[str, Argument(metavar="MODEL", help="A saved model: ours, or fastText's .bin or .ftz.")]
Dev = Annotated[list[str] | None, Option(metavar="DATA", help="Development data, to validate and stop early on.")]
Test = Annotated[list[str] | None, Option(metavar="DATA", help="Test data. Default: a stratified 20% of DATA.")]
Precision = Annotated[
    list[str] | None, Option(metavar="[LABEL=]P", help="Answer only where this share is right; repeatable.")
]
Settings = Annotated[list[str] | None, Option("--set", metavar="NAME=VALUE", help="Change a setting.")]
NewColumn = Annotated[str | None, Option("--as", metavar="COLUMN", help="The new column; a.b puts it inside a.")]
Vectors = Annotated[str | None, Option(metavar="SOURCE", help="Pretrained vectors: a file, folder or name; or none.")]
Device = Annotated[str | None, Option(metavar="NAME", help="Where a deep model runs. Default: cuda if it works.")]
Rejects = Annotated[str | None, Option(metavar="FILE", help="Put bad records here, instead of stopping.")]
Threads = Annotated[int | None, Option(metavar="N", help="Default: every core.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Hide progress and notices; warnings still show.")]

# In the order that --help lists them.
_SHARED: dict[str, Any] = {
    "dev": Dev,
    "test": Test,
    "unlabelled": option(list[str], "DATA", "Rows without a label, to learn from too."),
    "descriptions": option(str, "FILE", "The labels and what they mean. Then no row needs a label."),
    "descriptions_header": Annotated[
        bool | None,
        Option("--descriptions-header/--no-descriptions-header", help="Whether a list of labels has a heading."),
    ],
    "teacher": option(str, "NAME", "default, multilingual, openai:MODEL, finetuned, self, or a model."),
    "instructions": option(str, "TEXT", "Added to the prompt of openai:MODEL."),
    "max_asks": option(int, "N", "The most texts that it is asked about. Default: 2000."),
    "corrections": option(list[str], "FILE", "A reviewed suspects.csv, to apply to the labels."),
    "models": option(str, "A,B", "Presets to compare, or all."),
    "settings": option(list[str], "PRESET.NAME=VALUE", "Fix a setting, such as bow.ngrams=3.", "--set"),
    "budget": option(float, "SECONDS", "Time for the whole command. Default: 60."),
    "trials": option(int, "N", "Trials for each preset; repeatable, unlike a budget."),
    "folds": option(int, "K", "Validate on K folds. Default: by the data's size."),
    "search": option(str, "METHOD", "tpe (the default), random or grid."),
    "precision": Precision,
    "save": option(str, "WHICH", "recommended (the default: fast, and near the best), best, or fastest."),
    "metric": option(str, "NAME", "What validation maximises, such as macro_f1."),
    "positive": option(str, "LABEL", "Of two labels, the one looked for. Default: by name, or the rarer."),
    "text": option(list[str], "COLUMN", "A column of text; repeat it for more. Two are also a pair. a.b is nested."),
    "one_document": Annotated[bool | None, Option("--one-document", help="Two texts are a title and its body.")],
    "column": option(list[str], "NAME=COLUMN", "Read the model's NAME from this column; NAME= leaves it empty."),
    "feature": option(list[str], "COLUMN", "Also learn from this category, number or list of tags; repeatable."),
    "label": option(list[str], "COLUMN", "The label column; repeat it for several."),
    "label_cells": option(str, "KIND", "What they hold: names, or scores (0 and 1, or probabilities)."),
    "label_separator": option(str, "TEXT", "What joins several labels in one cell."),
    "exact_labels": Annotated[bool | None, Option("--exact-labels", help="Keep Spam and spam apart.")],
    "merge_labels": Annotated[bool | None, Option("--merge-labels", help="Make them one, even if both are common.")],
    "verdict": option(str, "COLUMN", "Use only the rows whose label this column accepts."),
    "merge_splits": Annotated[bool | None, Option("--merge-splits", help="Read train.csv and test.csv as one table.")],
    "group": option(str, "COLUMN", "Rows with the same value here are never split."),
    "time": option(str, "COLUMN", "Dates: test on the latest rows, and validate on those before."),
    "time_format": option(str, "FORMAT", "dmy, mdy, ymd, unix, number, or a pattern such as %d/%m/%Y."),
    "weight": option(str, "COLUMN", "How much each row counts in training."),
    "task": option(str, "TASK", "single-label, multi-label, regression, pair, ranking or tagging.", "--task"),
    "vectors": Vectors,
    "device": Device,
    "seed": option(int, "N", "Seeds every random choice. Default: 0."),
    "threads": Threads,
    "ray": option(str, "ADDRESS", "Run trials on a Ray cluster; local starts one."),
    "rejects": Rejects,
    "format": option(str, "NAME", "jsonl, csv, parquet, text and so on. Default: detected."),
    "encoding": option(str, "NAME", "The file's encoding. Default: detected."),
    "delimiter": option(str, "CHAR", "What separates fields. Default: detected."),
    "quoting": option(str, "MODE", "quoted or none. Default: detected."),
    "header": Annotated[bool | None, Option("--header/--no-header", help="Whether a row names the columns.")],
}


def as_command(function: Callable[..., None]) -> GroupedCommand:
    """Adds --quiet, and an option for each key of `**options`. Of those, the function gets only what was given."""
    own, parameters = inspect.signature(function).parameters, spelled_out(function, {}).parameters
    shared = sorted(parameters.keys() - own.keys(), key=list(_SHARED).index)

    def command(*, quiet: bool, **arguments: Any) -> None:
        start_reporting(quiet)
        function(**{name: value for name, value in arguments.items() if name in own or value not in (None, [])})

    listed = [parameters[name] for name in own if name in parameters]
    listed += [parameters[name].replace(annotation=_SHARED[name]) for name in shared]
    listed.append(inspect.Parameter("quiet", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=Quiet))
    options = list(map(declared, listed))
    return GroupedCommand(function.__name__, callback=command, params=options, help=inspect.getdoc(function))
