"""The published tables, rerun. It writes benchmarks/results/reproduction.md."""

from pathlib import Path

from benchmarks.harness import Bench
from benchmarks.reproduction.cells import run_cells
from benchmarks.reproduction.effort import BRIEF, Effort
from benchmarks.reproduction.figures import Cache
from benchmarks.reproduction.page import PAGE, render
from shallows.base.files import write_file
from shallows.text.vectors.loading import load_vectors


def run(bench: Bench, effort: Effort = BRIEF, page: Path = PAGE) -> None:
    if bench.vectors is None:
        print("reproduction: skipped, since the papers' models need pretrained vectors. Pass --vectors.")
        return
    load_vectors(bench.vectors)  # Fails early, and keeps the loading out of the training times.
    failed = run_cells(bench, effort)
    write_file(page, render(Cache(bench.work, effort)))
    print(f"reproduction: wrote {page}")
    if failed:
        raise RuntimeError(f"These cells failed, and the page has them as not run: {', '.join(failed)}.")
