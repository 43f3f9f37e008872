"""The commands that look after a saved model: thresholds and info."""

import json
from pathlib import Path
from typing import Annotated, Unpack

import shallows
from shallows.api.options import LabelOptions
from shallows.cli.declaring import Option
from shallows.cli.options import (
    Json,
    ModelPath,
    OtherData,
    Precision,
)


def thresholds(
    model: ModelPath,
    data: OtherData = None,
    precision: Precision = None,
    recall: Annotated[list[str] | None, Option(metavar="[LABEL=]R")] = None,
    settings: Annotated[list[str] | None, Option("--set", metavar="[LABEL=]P")] = None,
    out: Annotated[Path | None, Option(metavar="FILE")] = None,
    as_json: Json = False,
    **options: Unpack[LabelOptions],
) -> None:
    """List or change how sure a model must be to give each label.

    A label's threshold is the least probability at which it is given. Changing it needs no training.

    \b
    Examples:
      shallows thresholds model.safetensors
      shallows thresholds model.safetensors --data new-tickets.csv --precision 0.9
    """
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
    """Say what a model reads and answers, and what it was made from.

    \b
    Example:
      shallows info model.safetensors
    """
    from shallows.report.terminal import show
    from shallows.report.upkeep import info_blocks

    facts = shallows.info(model)
    if as_json:
        print(json.dumps(facts, indent=2))
    else:
        show(info_blocks(facts))
