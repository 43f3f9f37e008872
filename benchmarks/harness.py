"""What every suite needs: data sets, peers in their own environments, resumable results and tables."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from shallows.base.files import write_file

SHALLOWS = [sys.executable, "-m", "shallows"]
FASTTEXT_BUILDS = ("fasttext-community", "fasttext-turbo", "fasttext-new")


# A child's peak starts from its parent's, so a small process in between takes the measurement.
_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


@dataclass(frozen=True)
class Bench:
    suite: str
    data: Path
    work: Path
    vectors: str | None = None
    only: frozenset[str] | None = None
    fresh: bool = False
    baseline: Path | None = None

    def sets(self, *names: str) -> list[str]:
        """Those of `names` that were asked for and are in the data folder."""
        return [name for name in names if (self.only is None or name in self.only) and (self.data / name).is_dir()]

    def scratch(self, name: str) -> Path:
        path = self.work / self.suite / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def measured(self, key: str, measure: Callable[[], Any]) -> Any:
        """A JSON result, kept so that a stopped run resumes. Both sides of a ratio belong under one key."""
        path = self.scratch(f"{key}.json")
        if self.fresh or not path.exists():
            print(f"{self.suite}: {key}", file=sys.stderr, flush=True)
            write_file(path, json.dumps(measure(), indent=1))
        return json.loads(path.read_text())

    def split(self, name: str) -> tuple[Path, Path]:
        """Training and test files. Where a set has only `all.parquet`, every fifth row is the test set."""
        folder = self.data / name
        if not (folder / "all.parquet").exists():
            return folder / "train.parquet", folder / "test.parquet"
        table = pq.read_table(folder / "all.parquet")
        fifth = np.arange(len(table)) % 5 == 4
        train, test = self.scratch(f"{name}-train.parquet"), self.scratch(f"{name}-test.parquet")
        pq.write_table(table.filter(~fifth), train)
        pq.write_table(table.filter(fifth), test)
        return train, test

    def compare(self, key: str, train: Path, test: Path, *flags: object) -> dict[str, Any]:
        """`results.json` of a real `shallows compare`, with its `seconds`, and `evaluate` of the saved model."""

        def measure() -> dict[str, Any]:
            folder, started = self.scratch(key), time.perf_counter()
            output([*SHALLOWS, "compare", train, "--test", test, "--out-dir", folder, "--quiet", *flags])
            seconds = time.perf_counter() - started
            evaluated = output([*SHALLOWS, "evaluate", folder / "model.safetensors", test, "--json", "--quiet"])
            results = json.loads((folder / "results.json").read_text())
            return results | {"seconds": seconds, "evaluate": json.loads(evaluated)}

        return self.measured(key, measure)

    def peer_python(self, package: str) -> Path:
        """The interpreter of an environment that holds one peer, since the fastText builds share a name."""
        folder = self.work / "peers" / package
        if not (folder / "ready").exists():
            output([sys.executable, "-m", "venv", folder])
            output([folder / "bin" / "pip", "install", "--quiet", package, "numpy"])
            (folder / "ready").touch()
        return folder / "bin" / "python"

    def table(self, title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
        lines = [header, ["---"] * len(header), *rows]
        markdown = "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
        print(f"\n### {title}\n\n{markdown}", flush=True)
        return markdown


def output(command: Sequence[object]) -> str:
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout


def peak_bytes(command: Sequence[object]) -> int:
    """The most memory that a command, which prints nothing, holds at once."""
    return int(output([sys.executable, "-c", _PEAK, *command]))


def row_named(results: dict[str, Any], name: str) -> dict[str, Any]:
    return next(row for row in results["models"] if row["name"] == name)
