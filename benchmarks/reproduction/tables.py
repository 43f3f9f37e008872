"""The page's tables."""

from statistics import fmean

from benchmarks.reproduction.cells import cached
from benchmarks.reproduction.data import SOURCES
from benchmarks.reproduction.experiments import EXPERIMENTS, LINEAR, SUBSPACES, Experiment
from benchmarks.reproduction.figures import NOT_RUN, Cache, Figure, table

# The metric, the rows that the pairs suite trains on, and Shen et al.'s CNN, LSTM and SWEM-concat.
_PAIRS = {
    "mrpc": ("MSRP", "accuracy", "all", 69.9, 70.6, 71.5),
    "wikiqa": ("WikiQA", "map", "all", 67.52, 68.20, 67.88),
    "snli": ("SNLI †", "accuracy", "the development set", 82.1, 80.6, 83.3),
    "mnli": ("MultiNLI †", "accuracy", "the training file", 65.0, 66.9, 67.9),
    "quora": ("Quora †", "accuracy", "the development set", 79.60, 82.58, 83.03),
}
_TAGGING = {"conll2000": "CoNLL-2000 chunks", "wnut17": "WNUT-17 entities", "ud_ewt": "English Web Treebank"}


def scores(cache: Cache, experiment: Experiment) -> str:
    def cell(model: str, name: str) -> str:
        theirs = experiment.figure(model, name)
        return f"{cache.figure(experiment, model, name)}" + (f" ({theirs})" if theirs else "")

    def heading(name: str) -> str:
        same = all(cache.figure(experiment, model, name).like_for_like for model in experiment.published)
        return SOURCES[name].title + ("" if same else " †")

    rows = [(model, *(cell(model, name) for name in experiment.sets)) for model in experiment.published]
    return table(("Model", *map(heading, experiment.sets)), rows)


def times(cache: Cache) -> str:
    def cell(figure: Figure) -> str:
        if not figure.runs:
            return NOT_RUN
        epochs = [run["epoch_seconds"] for run in figure.runs if run["epoch_seconds"] is not None]
        return f"{fmean(run['search_seconds'] for run in figure.runs):.1f}" + (
            f" / {fmean(epochs):.3f}" if epochs else ""
        )

    rows = [(model, *(cell(cache.figure(LINEAR, model, name)) for name in LINEAR.sets)) for model in LINEAR.published]
    return table(("Model", *(SOURCES[name].title for name in LINEAR.sets)), rows)


def sizes(cache: Cache) -> str:
    rows = {}
    for experiment in EXPERIMENTS:
        for name in experiment.sets:
            runs = [run for model in experiment.published for run in cache.figure(experiment, model, name).runs]
            if run := max(runs, key=lambda run: run["rows"][0], default=None):
                paper = (
                    "Wang & Manning"
                    if experiment.name == "bags"
                    else "Ehrenberg & Iter"
                    if experiment.name == "linear"
                    else "Shen et al."
                )
                counts = f"{run['available']:,}", " / ".join(f"{count:,}" for count in run["rows"])
                rows[paper, name] = (
                    paper,
                    SOURCES[name].title,
                    f"`{run['folder']}`",
                    *counts,
                    f"{SOURCES[name].rows or 0:,}".removeprefix("0") or "another set",
                )
    return table(
        ("Paper", "Set", "Folder", "Rows to draw on", "Train / development / test", "Rows for like for like"),
        rows.values(),
    )


def subspaces(cache: Cache) -> str:
    parts = []
    for (name, regime), (dimensions, published) in SUBSPACES.items():
        results, rows = cache.result("subspace", name, regime), []
        curves = {curve["name"]: curve for curve in results["curves"]} if results else {}
        for model, theirs in published.items():
            ours = [NOT_RUN] * len(theirs)
            if curve := curves.get(model):
                ours = [f"{100 * point['test']:.2f}" for point in (*curve["points"], curve["direct"])]
            rows.append((model, *(f"{own} ({other})" for own, other in zip(ours, theirs, strict=True))))
        parts.append(
            table((f"{SOURCES[name].title} †, {regime} vectors", *(f"d = {d}" for d in dimensions), "Direct"), rows)
        )
        if results:
            parts.append(
                f"Trained on {results['train_rows']:,} rows, tested on {results['test_rows']:,}. "
                + " ".join(results["conclusion"])
            )
    return "\n\n".join(parts)


def pairs(cache: Cache) -> str:
    rows = []
    for name, (title, metric, trained_on, cnn, lstm, theirs) in _PAIRS.items():
        concat = best = NOT_RUN
        if results := cached(cache.work, "pairs", name):
            metric, board = results["metric"], {row["name"]: f"{100 * row['test']:.2f}" for row in results["models"]}
            concat, best = board.get("swem-concat", NOT_RUN), f"{board[results['best']]}, `{results['best']}`"
        rows.append((title, metric, trained_on, f"{concat} ({theirs})", best, f"({cnn})", f"({lstm})"))
    return table(("Set", "Metric", "Trained on", "SWEM-concat", "Chosen by `compare`", "CNN", "LSTM"), rows)


def tagging(cache: Cache) -> str:
    rows = []
    for name, title in _TAGGING.items():
        results = cached(cache.work, "tagging", name)
        board = results and ", ".join(f"`{row['name']}` {100 * row['test']:.2f}" for row in results["models"])
        rows.append((title, results["metric"] if results else "", board or NOT_RUN))
    return table(("Set", "Metric", "Test scores"), rows)
