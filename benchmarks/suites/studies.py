"""How long each study takes on TREC with default options, as a whole process, and what it concludes."""

import json
import time
from functools import partial
from typing import Any

from benchmarks.harness import SHALLOWS, Bench, output
from shallows.studies import NAMES


def run(bench: Bench) -> None:
    for name in bench.sets("trec"):
        results = {study: bench.measured(f"{name}-{study}", partial(_measure, bench, name, study)) for study in NAMES}
        rows = [(f"`{study}`", f"{result['seconds']:.0f}", result["conclusion"]) for study, result in results.items()]
        bench.table(f"The studies on {name}", ("Study", "Seconds", "Conclusion"), rows)


def _measure(bench: Bench, name: str, study: str) -> dict[str, Any]:
    train, test = bench.split(name)
    folder, started = bench.scratch(f"{name}-{study}"), time.perf_counter()
    output([*SHALLOWS, "study", study, train, "--test", test, "--out-dir", folder, "--quiet"])
    seconds = time.perf_counter() - started
    results = json.loads((folder / "results.json").read_text(encoding="utf-8"))
    return {"seconds": seconds, "conclusion": results["conclusion"][0]}
