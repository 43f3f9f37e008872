from pathlib import Path
from typing import Annotated

from typer import Option

from shallows.cli import options
from shallows.cli.commands.compare import compare_and_save
from shallows.cli.terminal import start_reporting

_BUDGET = 15
# Named, so that even a slow machine tries each.
_MODELS = "majority,fused,bow,nbsvm,fasttext,chars,ensemble"


def demo(
    out_dir: Annotated[Path, Option(metavar="DIR", help="Where the data and the results go.")] = Path("shallows-demo"),
    quiet: options.Quiet = False,
) -> None:
    """Compare baselines on real data from this machine: which package does a Python docstring come from?"""
    from shallows.base.files import write_file
    from shallows.base.progress import log
    from shallows.cli.demo_data import docstrings_csv
    from shallows.comparison.report.board import require_room

    start_reporting(quiet)
    require_room(out_dir, ())
    data = out_dir / "docstrings.csv"
    write_file(data, docstrings_csv())
    log.info(f"Wrote {data}: the standard library's docstrings, each labelled with its package.")
    compare_and_save({"data": data, "models": _MODELS, "budget": _BUDGET, "vectors": None, "out_dir": out_dir})
