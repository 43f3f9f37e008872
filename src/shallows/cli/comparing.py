"""The commands that compare models: compare, demo and study."""

from pathlib import Path
from typing import Annotated, Any, Unpack, cast

import shallows
from shallows.api.options import CompareOptions, TrainingOptions
from shallows.base.clock import clock
from shallows.base.errors import SettingError
from shallows.cli.declaring import Argument, Option
from shallows.cli.options import Data, Number, OtherData

_START_UP_SECONDS = 0.2  # Starting Python, before the clock can be read.
_DEMO_BUDGET = 15
_DEMO_MODELS = "majority,fused,bow,nbsvm,fasttext,chars,ensemble"  # Named, so that even a slow machine tries each.


def compare(  # type: ignore[misc]  # Two keywords have another form here.
    data: Data,
    out_dir: Annotated[Path, Option(metavar="DIR")] = Path("shallows-results"),
    predictions: Annotated[list[str] | None, Option(metavar="NAME=FILE")] = None,
    **options: Unpack[CompareOptions],
) -> None:
    """Tune several kinds of model, rank them, and save one.

    It holds out some labelled rows to score the models on, and writes the chosen model and a report.

    \b
    Examples:
      shallows compare tickets.csv
      shallows compare tickets.csv --text text --label label --precision 0.9
    """
    outside = _named_files(predictions or [])
    _compare_and_save(data, out_dir, cast(CompareOptions, {**options, "predictions": outside}))


def demo(
    out_dir: Annotated[Path, Option(metavar="DIR", help="Where the data and the results go.")] = Path("shallows-demo"),
) -> None:
    """Compare models on real data, with nothing to download.

    The task is to tell which package of Python's standard library a docstring comes from.

    \b
    Example:
      shallows demo
    """
    from shallows.base.errors import OutputError
    from shallows.base.files import write_file
    from shallows.base.progress import log
    from shallows.cli.demo_data import docstrings_csv
    from shallows.report.board import require_room

    require_room(out_dir, ())
    data, content = out_dir / "docstrings.csv", docstrings_csv()
    if data.is_file() and data.read_bytes() != content.encode():
        raise OutputError(f"{data} is not the demo's data, which would replace it. Choose another --out-dir.")
    write_file(data, content)
    log.info(f"Wrote {data}: the standard library's docstrings, each labelled with its package.")
    _compare_and_save(data, out_dir, {"models": _DEMO_MODELS, "budget": _DEMO_BUDGET, "vectors": None})


def study(
    name: Annotated[str, Argument("NAME")],
    data: Data,
    out_dir: Annotated[Path, Option(metavar="DIR")],
    test: OtherData = None,
    models: Annotated[str | None, Option(metavar="A,B")] = None,
    rows: Number = None,
    seeds: Number = None,
    trials: Number = None,
    **options: Unpack[TrainingOptions],
) -> None:
    """Make a paper's table of baselines, or analyse a simple model.

    \b
    Example:
      shallows study word-order tickets.csv --models bow --out-dir order
    """
    results = shallows.study(
        name, data, out_dir=out_dir, test=test, models=models, rows=rows, seeds=seeds, trials=trials, **options
    )
    print("\n".join(results["conclusion"]))


def _compare_and_save(data: Any, folder: Path, options: CompareOptions) -> None:
    started = clock.now() - _START_UP_SECONDS

    from shallows.api.compare import investigate
    from shallows.report.agreement import board_of
    from shallows.report.terminal import plain, show

    findings = investigate(data, {**options, "out_dir": folder}, started)
    saved, board = findings.chosen(findings.save), board_of(findings)
    blocks = board._blocks(saved)
    try:
        board.save(folder, model=saved.name)
        files = {
            "Model": "model.safetensors",
            "Report": "report.html",
            "Rows to label": findings.to_label and "to_label.csv",
            "The language model's answers": findings.model_labelled and "model-labelled.csv",
        }
        blocks.append(plain(*(f"{role}: {folder / name}" for role, name in files.items() if name)))
    finally:
        show(blocks)  # A full disk need not cost the figures too.


def _named_files(pairs: list[str]) -> dict[str, str]:
    files: dict[str, str] = {}
    for pair in pairs:
        name, _, path = pair.partition("=")
        if not path or name in files:
            problem = "repeats a name" if path else "lacks a name or a file"
            raise SettingError(f"--predictions {pair} {problem}. Give each model as NAME=FILE, such as bert=bert.csv.")
        files[name] = path
    return files
