"""The commands that make a model or judge one: train, evaluate, shrink and export."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any, Unpack

import shallows
from shallows.api.options import LabelOptions, TeachingOptions
from shallows.cli.declaring import Option
from shallows.cli.options import (
    Column,
    Data,
    File,
    Json,
    ModelPath,
    Name,
    OtherData,
    Precision,
    Settings,
)


def train(
    data: Data,
    out: Annotated[Path, Option(metavar="FILE")],
    dev: OtherData = None,
    model: Annotated[str | None, Option(metavar="PRESET")] = None,
    like: Annotated[str | None, Option(metavar="MODEL")] = None,
    settings: Settings = None,
    precision: Precision = None,
    to_label: Annotated[Path | None, Option(metavar="FILE")] = None,
    rejects: File = None,
    **options: Unpack[TeachingOptions],
) -> None:
    """Train one model on labelled data, and save it.

    \b
    Examples:
      shallows train tickets.csv --out model.safetensors
      shallows train tickets.csv --precision 0.9 --out careful.safetensors
    """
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
    against: Annotated[str | None, Option(metavar="OLD")] = None,
    by: Column = None,
    metric: Name = None,
    rejects: File = None,
    as_json: Json = False,
    **options: Unpack[LabelOptions],
) -> None:
    """Score a saved model on labelled data.

    With --against, the exit code is 1 if MODEL is clearly worse than OLD.

    \b
    Example:
      shallows evaluate model.safetensors new-tickets.csv
    """
    from shallows.report.breakdown import evaluation_blocks
    from shallows.report.terminal import show

    summary = shallows.evaluate(model, data, against=against, by=by, metric=metric, rejects=rejects, **options)
    if as_json:
        print(json.dumps(summary, indent=2))
    else:
        show(evaluation_blocks(summary))
    if against and summary["against"]["verdict"] == "worse":
        sys.exit(1)


def shrink(
    model: ModelPath,
    size: Annotated[str, Option(metavar="SIZE")],
    data: OtherData = None,
    out: File = None,
    as_json: Json = False,
    **options: Unpack[LabelOptions],
) -> None:
    """Write a smaller copy of a model.

    It drops the least useful words, and stores the rest in fewer bits.

    \b
    Example:
      shallows shrink model.safetensors --size 2MB --data new-tickets.csv
    """
    report = shallows.shrink(model, size=size, data=data, out=out, **options)
    print(json.dumps(report, indent=2) if as_json else _in_words(report))


def export(model: ModelPath, out: Annotated[Path, Option(metavar="FILE")]) -> None:
    """Write a model as one ONNX file, tokeniser included.

    It needs the onnx extra. ONNX Runtime can then run the file with nothing else.

    \b
    Example:
      shallows export model.safetensors --out model.onnx
    """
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
