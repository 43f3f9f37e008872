"""The page's tables."""

from collections.abc import Iterator
from statistics import fmean

from benchmarks.reproduction.data import SOURCES
from benchmarks.reproduction.experiments import (
    CONTROLLED,
    CONTROLS,
    EXPERIMENTS,
    LINEAR,
    PAIRS,
    SENTENCES,
    SUBSPACES,
    Experiment,
)
from benchmarks.reproduction.figures import NOT_RUN, Cache, Figure, table

_PAIRS = {  # Shen et al.'s CNN and LSTM.
    "mrpc": (69.9, 70.6),
    "wikiqa": (67.52, 68.20),
    "snli": (82.1, 80.6),
    "mnli": (65.0, 66.9),
    "quora": (79.60, 82.58),
}
_PAPERS = {"bags": "Wang & Manning", "linear": "Ehrenberg & Iter"}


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
                paper = _PAPERS.get(experiment.name, "Shen et al.")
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


def controls(cache: Cache) -> str:
    """A refitted model has trained on its development rows, so it has no score on them."""

    def cells(control: str) -> Iterator[str]:
        for model in CONTROLLED:
            figure = cache.figure(SENTENCES, f"{model}, {control}" if control else model, "trec")
            yield f"{figure.development():.2f}" if figure.runs and control != "refitted" else ""
            yield f"{figure} ({SENTENCES.figure(model, 'trec')})"

    header = "TREC", *(f"{model}, {rows}" for model in CONTROLLED for rows in ("development", "test"))
    return table(header, [(control or "as above", *cells(control)) for control in ("", *CONTROLS)])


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
        header = f"{SOURCES[name].title} †, {regime} vectors", *(f"d = {d}" for d in dimensions), "Direct"
        parts.append(table(header, rows))
    return "\n\n".join(parts)


def pairs(cache: Cache) -> str:
    rows = []
    for name, (cnn, lstm) in _PAIRS.items():
        concat = cache.figure(PAIRS, "SWEM-concat", name)
        title, theirs = SOURCES[name].title + ("" if concat.like_for_like else " †"), PAIRS.figure("SWEM-concat", name)
        rows.append((title, f"{concat} ({theirs})", f"({cnn})", f"({lstm})"))
    return table(("Set", "SWEM-concat", "CNN", "LSTM"), rows)
