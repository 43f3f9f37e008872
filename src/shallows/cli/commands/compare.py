from pathlib import Path
from typing import Annotated, Any

from typer import Option

from shallows.base.clock import clock
from shallows.base.errors import SettingError
from shallows.cli import options
from shallows.cli.terminal import start_reporting

# Starting Python, before the clock can be read.
_START_UP_SECONDS = 0.2


def compare(
    data: options.Data,
    dev: options.Dev = None,
    test: options.Test = None,
    models: Annotated[str | None, Option(metavar="A,B", help="Presets to compare, or all.")] = None,
    budget: Annotated[float | None, Option(metavar="SECONDS", help="Time for the whole command. Default: 60.")] = None,
    trials: Annotated[
        int | None, Option(metavar="N", help="Trials for each preset; repeatable, unlike a budget.")
    ] = None,
    folds: Annotated[int | None, Option(metavar="K", help="Validate on K folds. Default: by the data's size.")] = None,
    search: Annotated[str, Option(metavar="METHOD", help="tpe, random or grid.")] = "tpe",
    metric: options.Metric = None,
    precision: options.Precision = None,
    predictions: Annotated[
        list[str] | None, Option(metavar="NAME=FILE", help="Put another model's test predictions on the board.")
    ] = None,
    save: Annotated[
        str,
        Option(metavar="WHICH", help="recommended (fused, if tied with the best), best, or fastest (of those tied)."),
    ] = "recommended",
    out_dir: Annotated[Path, Option(metavar="DIR", help="Where the results go.")] = Path("shallows-results"),
    text: options.Text = None,
    label: options.Label = None,
    group: options.Group = None,
    weight: options.Weight = None,
    task: options.TaskName = None,
    vectors: options.Vectors = "default",
    device: options.Device = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Run trials on a Ray cluster; local starts one.")] = None,
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    quoting: options.Quoting = None,
    header: options.Header = None,
    quiet: options.Quiet = False,
) -> None:
    """Tune every baseline on a labelled file, rank them and save one."""
    arguments = {name: value for name, value in locals().items() if name != "quiet"}
    start_reporting(quiet)
    if save not in ("recommended", "best", "fastest"):
        raise SettingError(f"--save is {save!r}. Use recommended, best or fastest.")
    compare_and_save(
        arguments | {"predictions": _named_files(predictions or []), "save": None if save == "recommended" else save}
    )


def compare_and_save(arguments: dict[str, Any]) -> None:
    """`arguments` are those of `shallows.compare`, with `out_dir` and perhaps `save`."""
    started = clock.now() - _START_UP_SECONDS

    from shallows.api import compare as api
    from shallows.base.phrases import counted
    from shallows.base.threads import thread_count
    from shallows.comparison.report.board import Board, require_room
    from shallows.comparison.report.board_view import board_blocks
    from shallows.comparison.report.terminal import plain, show
    from shallows.kernels.ahead import compile_ahead_if_needed

    if thread_count(arguments.get("threads")) > 1:
        compile_ahead_if_needed()
    folder = arguments["out_dir"]
    require_room(folder, api.input_paths(arguments))
    findings = api.investigate(arguments, started, then_saving=True)
    saved = findings.chosen(arguments.get("save") or "recommended")
    blocks = board_blocks(findings, saved)
    try:
        Board(findings).save(folder, model=saved.name)
        if suspects := len(findings.suspects.rows):
            blocks.append(plain(f"suspects.csv doubts {counted(suspects, 'label')} among {findings.checked}."))
        blocks.append(plain(f"Saved {saved.name}: {folder / 'model.safetensors'}", f"Report: {folder / 'report.html'}"))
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
