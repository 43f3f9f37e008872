"""Short budgets, routing at a precision, and multi-label."""

from benchmarks.harness import Bench, row_named

RUNS = (
    ("ag_news", ("--models", "bow,nbsvm,fasttext", "--budget", 20), ("accuracy",)),
    ("imdb", ("--models", "nbsvm", "--budget", 20), ("accuracy",)),
    ("banking77", ("--precision", 0.97, "--budget", 60), ("precision", "coverage")),
    ("goemotions", ("--budget", 60), ("micro_f1",)),
)


def run(bench: Bench) -> None:
    rows = []
    for name, flags, figures in RUNS:
        if bench.sets(name):
            board = bench.compare(name, *bench.split(name), *flags)
            agrees = board["evaluate"][board["metric"]] == row_named(board, board["saved"])["test"]
            found = ", ".join(f"{figure} {board['evaluate'][figure]:.4f}" for figure in figures)
            rows.append([name, " ".join(map(str, flags)), board["saved"], found, agrees, f"{board['seconds']:.0f}"])
    bench.table("Comparisons", ["Set", "Flags", "Saved", "Test", "evaluate equals the board", "Seconds"], rows)
