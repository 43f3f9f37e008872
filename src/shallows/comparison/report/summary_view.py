"""A model's scores on labelled rows, on a terminal."""

from typing import Any

from shallows.comparison.report import wording
from shallows.comparison.report.terminal import Block, plain, table_of

_MOST_LABELS = 30
_MOST_CONFUSIONS = 10


def scores_in(summary: dict[str, Any]) -> dict[str, float | None]:
    figures = {name: value for name, value in summary.items() if name != "positive_label"}
    return {name: value for name, value in figures.items() if isinstance(value, float | None)}


def summary_blocks(summary: dict[str, Any]) -> list[Block]:
    """What `evaluate` prints."""
    scores = [
        (wording.metric_name(name), "no answers" if value is None else wording.score_with_unit(name, value))
        for name, value in scores_in(summary).items()
    ]
    blocks: list[Block] = [table_of([], [("rows", f"{summary['rows']:,}"), *scores])]
    if "positive_label" in summary:
        blocks.append(plain(f"F1 is that of the label {summary['positive_label']}.", style="dim"))
    if "coverage" in summary:
        note = "Coverage is the share of rows answered, and precision the share of those that are right."
        blocks.append(plain(f"{note} The other scores count the likeliest label of every row.", style="dim"))
    if labels := weakest_first(summary):
        rows = [
            (label, *(wording.score("f1", own[name]) for name in ("precision", "recall", "f1")), f"{own['support']:,}")
            for label, own in labels[:_MOST_LABELS]
        ]
        blocks.append(table_of(["label", "precision", "recall", "F1", "support"], rows))
        if len(labels) > _MOST_LABELS:
            blocks.append(plain(f"The weakest {_MOST_LABELS} of {len(labels):,} labels; --json has all.", style="dim"))
    if confusions := summary.get("confusions"):
        rows = [(c["label"], c["prediction"], f"{c['count']:,}") for c in confusions[:_MOST_CONFUSIONS]]
        blocks.append(table_of(["label", "mistaken for", "times"], rows, texts=2))
    if unseen := summary.get("unseen_labels"):
        listed = ", ".join(f"{label} ({count:,})" for label, count in unseen.items())
        blocks.append(plain(f"Labels that the model never saw, counted as errors: {listed}"))
    return blocks


def weakest_first(summary: dict[str, Any]) -> list[tuple[str, dict[str, float]]]:
    """The labels that occur, or a tagger's types of span, with their scores."""
    labels = summary.get("per_span_type") or summary.get("per_label", {})
    occurring = [(label, own) for label, own in labels.items() if own["support"]]
    return sorted(occurring, key=lambda item: (item[1]["f1"], -item[1]["support"]))
