from pathlib import Path
from typing import Annotated, Any

from typer import Option

from shallows.cli import options
from shallows.cli.terminal import start_reporting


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
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    quoting: options.Quoting = None,
    header: options.Header = None,
    quiet: options.Quiet = False,
) -> None:
    """Tune every baseline on a labelled file, rank them and save the best."""
    arguments: dict[str, Any] = {name: value for name, value in locals().items() if name not in ("out_dir", "quiet")}

    from shallows import api
    from shallows.report.terminal import print_board
    from shallows.storage.atomic import require_writable

    start_reporting(quiet)
    require_writable(out_dir)
    board = api.compare(**arguments)
    board.save(out_dir)
    print_board(board.results)
