"""Rerun the published tables, and write their page. Without a data folder, only write the page, from the cache."""

import argparse
from pathlib import Path

from benchmarks.harness import Bench
from benchmarks.reproduction.effort import BRIEF, EFFORTS
from benchmarks.reproduction.figures import Cache
from benchmarks.reproduction.page import PAGE, render
from benchmarks.suites.reproduction import run
from shallows.base.files import write_file

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reproduction", description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="a folder with one subfolder of Parquet files for each set")
    parser.add_argument("--vectors", help="spaCy's en_core_web_lg folder, or GloVe")
    parser.add_argument("--effort", choices=EFFORTS, default=BRIEF.name)
    parser.add_argument("--work", type=Path, default=Path(__file__).parents[1] / ".work", help="the cached results")
    parser.add_argument("--out", type=Path, default=PAGE, help="the page")
    arguments = parser.parse_args()
    effort = EFFORTS[arguments.effort]
    if arguments.data is None:
        write_file(arguments.out, render(Cache(arguments.work, effort)))
    elif arguments.vectors is None or not arguments.data.is_dir():
        parser.error("give a data folder that exists, and --vectors")
    else:
        run(Bench("reproduction", arguments.data, arguments.work, arguments.vectors), effort, arguments.out)
