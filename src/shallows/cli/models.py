"""The commands that make a model or judge one: train, evaluate, shrink and export."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any, Unpack

import shallows
from shallows.api.options import LabelOptions, TeachingOptions
from shallows.cli.declaring import Argument, Option
from shallows.cli.options import Data, Dev, Json, ModelPath, Precision, Rejects, Settings


def train(
    data: Data,
    out: Annotated[Path, Option(metavar="FILE", help="Replaces only a model. NAME.bin or .ftz: for fastText.")],
    dev: Dev = None,
    model: Annotated[
        str | None, Option(metavar="PRESET", help="Default: quick; overlap for pairs; crf for tags.")
    ] = None,
    like: Annotated[str | None, Option(metavar="MODEL", help="Repeat all that made a saved model.")] = None,
    settings: Settings = None,
    precision: Precision = None,
    to_label: Annotated[
        Path | None, Option(metavar="FILE", help="Write the unlabelled rows most worth labelling, as CSV.")
    ] = None,
    rejects: Rejects = None,
    **options: Unpack[TeachingOptions],
) -> None:
    """Train one model and save it."""
    shallows.train(
        data,
        out=out,
        dev=dev,
        model=model,
        like=like,
        settings=settings or (),
        precision=precision,
        to_label=to_label,
        rejects=rejects,
        **options,
    )


def evaluate(
    model: ModelPath,
    data: Data,
    against: Annotated[
        str | None, Option(metavar="OLD", help="Compare with an older model; exit 1 if MODEL is clearly worse.")
    ] = None,
    by_column: Annotated[
        str | None, Option("--by", metavar="COLUMN", help="Score each of its values apart; dates go by month.")
    ] = None,
    metric: Annotated[str | None, Option(metavar="NAME", help="What --against and --by measure.")] = None,
    rejects: Rejects = None,
    as_json: Json = False,
    **options: Unpack[LabelOptions],
) -> None:
    """Score a saved model on labelled data."""
    from shallows.report.breakdown import evaluation_blocks
    from shallows.report.terminal import show

    summary = shallows.evaluate(model, data, against=against, by=by_column, metric=metric, rejects=rejects, **options)
    if as_json:
        print(json.dumps(summary, indent=2))
    else:
        show(evaluation_blocks(summary))
    if against and summary["against"]["verdict"] == "worse":
        sys.exit(1)


def shrink(
    model: Annotated[str, Argument(metavar="MODEL", help="A model that shallows trained.")],
    size: Annotated[str, Option("--size", metavar="SIZE", help="The most that the file may take, such as 2MB.")],
    data: Annotated[
        list[str] | None,
        Option("--data", metavar="DATA", help="Held-out rows, to measure the loss and keep --precision."),
    ] = None,
    out: Annotated[str | None, Option(metavar="FILE", help="Default: NAME.small.safetensors, beside MODEL.")] = None,
    as_json: Json = False,
    **options: Unpack[LabelOptions],
) -> None:
    """Make a model's file smaller, by pruning and quantising it."""
    report = shallows.shrink(model, size=size, data=data, out=out, **options)
    print(json.dumps(report, indent=2) if as_json else _in_words(report))


def export(
    model: Annotated[str, Argument(metavar="MODEL", help="A saved model, but not fastText's .bin or .ftz.")],
    out: Annotated[Path, Option(metavar="FILE", help="Where to save it: NAME.onnx.")],
) -> None:
    """Write a word-level model, with its tokeniser, as one file for ONNX Runtime."""
    shallows.export(model, out=out)


def _in_words(report: dict[str, Any]) -> str:
    from shallows.base.wording import size

    sizes = f"Wrote {report['out']}: {size(report['bytes'])}, from {size(report['bytes_before'])}."
    if "rows" not in report:
        return sizes
    before, after, agreement = report["before"], report["after"], report["agreement"]
    if report["metric"] == "pearson":
        agrees = f"its answers have a correlation of {agreement:.4f} with the original's"
        scores = f"{before:.4f} before, {after:.4f} after ({after - before:+.4f})"
    else:
        agrees = f"it agrees with the original in {agreement:.2%} of answers"
        scores = f"{100 * before:.2f} before, {100 * after:.2f} after ({100 * (after - before):+.2f} points)"
    return f"{sizes}\nOn {report['rows']:,} rows {agrees}.\n{report['metric']}: {scores}."
