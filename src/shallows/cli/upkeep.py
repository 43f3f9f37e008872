"""The commands that look after a saved model: thresholds and info."""

import json
from pathlib import Path
from typing import Annotated, Unpack

import shallows
from shallows.api.options import LabelOptions
from shallows.cli.declaring import Option
from shallows.cli.options import Json, ModelPath, Precision


def thresholds(
    model: ModelPath,
    data: Annotated[
        list[str] | None, Option("--data", metavar="DATA", help="New labelled rows, to fit and measure on.")
    ] = None,
    precision: Precision = None,
    recall: Annotated[
        list[str] | None, Option(metavar="[LABEL=]R", help="Find this share of a label's rows; repeatable.")
    ] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="[LABEL=]P", help="Give a label from this probability, or never.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Save the changed model; it may be MODEL itself.")] = None,
    as_json: Json = False,
    **options: Unpack[LabelOptions],
) -> None:
    """List the probability at which a model gives each label, or change it without training again."""
    from shallows.report.terminal import show
    from shallows.report.upkeep import threshold_blocks

    report = shallows.thresholds(
        model, data=data, precision=precision, recall=recall, settings=settings, out=out, **options
    )
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        show(threshold_blocks(report))


def info(model: ModelPath, as_json: Json = False) -> None:
    """Say what a model reads and answers, and what it was made from."""
    from shallows.report.terminal import show
    from shallows.report.upkeep import info_blocks

    facts = shallows.info(model)
    if as_json:
        print(json.dumps(facts, indent=2))
    else:
        show(info_blocks(facts))
