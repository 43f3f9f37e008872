"""What it costs to build, install and start, with the models that a default `compare` saves."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import Bench, output, peak_bytes
from benchmarks.suites.accuracy import default_boards, saved_model
from benchmarks.timing import alternating_seconds

ROOT = Path(__file__).parents[2]
ANSWER = "import shallows, sys; shallows.load(sys.argv[1]).predict('Where is my card?')"
ROUNDS = 9


def run(bench: Bench) -> None:
    boards = default_boards(bench)
    results = bench.measured("start-up", partial(_measure, bench, list(boards)))
    rows = [[name, boards[name]["saved"], *_cells(own)] for name, own in results["sets"].items()]
    header = "Set", "Saved", "import numpy, s", "Load and answer", "Its peak, MB", "shallows predict", "The first time"
    bench.table("Whole processes, over the time of importing NumPy", header, rows)
    sizes = [f"{results[part] / 1e6:.1f}" for part in ("installed", "ours")]
    bench.table(
        "The bare runtime", ["Build, s", "Installed, MB", "Of which ours"], [[f"{results['build']:.0f}", *sizes]]
    )


def _cells(own: dict[str, float]) -> list[str]:
    load, command, first = (f"{own[work] / own['numpy']:.2f}" for work in ("load", "command", "first"))
    return [f"{own['numpy']:.3f}", load, f"{own['peak'] / 1e6:.0f}", command, first]


def _measure(bench: Bench, names: list[str]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        # A compiler's cache would hide the work that a new machine has.
        os.environ["ZIG_GLOBAL_CACHE_DIR"] = f"{folder}/compiler"
        for name in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE"):
            os.environ.pop(name, None)
        pip, python = [sys.executable, "-m", "pip", "--quiet"], Path(folder, "bare/bin/python")
        started = time.perf_counter()
        output([*pip, "wheel", "--no-deps", "--wheel-dir", f"{folder}/wheels", ROOT])
        results: dict[str, Any] = {"build": time.perf_counter() - started}
        output([sys.executable, "-m", "venv", "--without-pip", python.parents[1]])
        output([*pip, "--python", python, "install", "--no-deps", "numpy", *Path(folder, "wheels").iterdir()])
        (site,) = python.parents[1].glob("lib/*/site-packages")
        results |= {"installed": _bytes_in(site), "ours": _bytes_in(site / "shallows")}
        results["sets"] = {name: _load_and_answer(python, saved_model(bench, name)) for name in names}
        # The command line needs the other dependencies, which it borrows from this environment.
        (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
        for name in names:
            model = shutil.copy(saved_model(bench, name), f"{folder}/{name}.safetensors")
            results["sets"][name] |= _command(python, Path(model), results["sets"][name]["numpy"])
    return results


def _load_and_answer(python: Path, model: Path) -> dict[str, float]:
    commands = [python, "-c", "import numpy"], [python, "-c", ANSWER, model]
    numpy, load = alternating_seconds(*(partial(output, command) for command in commands), rounds=ROUNDS)
    return {"numpy": numpy, "load": load, "peak": peak_bytes(commands[1])}


def _command(python: Path, model: Path, numpy: float) -> dict[str, float]:
    """Scaled to the time that NumPy's import took before, so that each ratio is from alternating runs."""
    command = [python.with_name("shallows"), "predict", model]
    predict = partial(subprocess.run, command, input=b"Where is my card?\n", check=True, capture_output=True)
    (first,) = alternating_seconds(predict, rounds=1)
    now, later = alternating_seconds(partial(output, [python, "-c", "import numpy"]), predict, rounds=ROUNDS)
    return {"first": first / now * numpy, "command": later / now * numpy}


def _bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
