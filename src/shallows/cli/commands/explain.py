import json
import sys
from dataclasses import asdict
from typing import Annotated, Any

from typer import Argument, Option

from shallows.base.errors import DataError, SettingError
from shallows.cli import options
from shallows.cli.terminal import start_reporting


def explain(
    model: options.ModelPath,
    texts: Annotated[
        list[str] | None,
        Argument(metavar="[TEXT]...", help="Two at a time for pairs. Default: each line of standard input."),
    ] = None,
    label: Annotated[str | None, Option(metavar="NAME", help="The label to explain. Default: the likeliest.")] = None,
    top: Annotated[int, Option(metavar="N", min=1, help="How many parts to list.")] = 12,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each text, with every part.")] = False,
    quiet: options.Quiet = False,
) -> None:
    """Show which words and n-grams moved a model's score."""
    from shallows.comparison.report.explanation_view import explanation_blocks
    from shallows.comparison.report.terminal import show
    from shallows.loading import load

    start_reporting(quiet)
    loaded = load(model)
    for number, item in enumerate(_items(texts or _piped_lines(), loaded.scorer.form == "pair")):
        explanation, probability = loaded.explain(item, label=label), None
        if explanation.label is not None:
            probability = float(loaded.predict_proba([item])[0, loaded.labels.index(explanation.label)])
        if as_json:
            print(json.dumps({"text": item, "probability": probability, **asdict(explanation)}))
        else:
            print(end="\n" * bool(number))
            show(explanation_blocks(item if isinstance(item, str) else " ⇔ ".join(item), explanation, probability, top))


def _piped_lines() -> list[str]:
    lines = [] if sys.stdin.isatty() else sys.stdin.buffer.read().splitlines()
    if not lines:
        raise DataError(
            'There is nothing to explain. Give a text, as in: shallows explain MODEL "my card was declined"'
        )
    return [line.decode("utf-8-sig", "replace") for line in lines]


def _items(texts: list[str], paired: bool) -> list[Any]:
    if paired and len(texts) % 2:
        raise SettingError(f"This model reads pairs, but the texts number {len(texts)}. Give two for each pair.")
    return list(zip(texts[::2], texts[1::2], strict=True)) if paired else texts
