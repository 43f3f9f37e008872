"""Measure shallows beside its peers: python -m benchmarks DATA_FOLDER [--suites speed,accuracy]."""

import argparse
import importlib
import pkgutil
from pathlib import Path

from benchmarks import suites
from benchmarks.harness import Bench

if __name__ == "__main__":
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with one subfolder of Parquet files for each data set")
    parser.add_argument("--suites", default=",".join(names), help=f"some of: {', '.join(names)}")
    parser.add_argument("--sets", help="only these data sets")
    parser.add_argument("--vectors", help="spaCy's en_core_web_lg folder, or GloVe, for the suites that need it")
    parser.add_argument("--baseline", type=Path, help="an earlier release's src folder, for the training suite")
    parser.add_argument("--work", type=Path, default=Path(__file__).parent / ".work", help="results and scratch files")
    parser.add_argument("--fresh", action="store_true", help="measure again, instead of resuming")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites.split(",")) - set(names):
        parser.error(f"no suite named {', '.join(unknown)}")
    sets = frozenset(arguments.sets.split(",")) if arguments.sets else None
    for name in arguments.suites.split(","):
        folders = arguments.data.resolve(), arguments.work.resolve()
        bench = Bench(name, *folders, arguments.vectors, sets, arguments.fresh, arguments.baseline)
        importlib.import_module(f"benchmarks.suites.{name}").run(bench)
