"""What `shallows thresholds` prints."""

from typing import Any

from shallows.report.terminal import Block, plain, table_of
from shallows.selection.goals import Goal


def threshold_blocks(report: dict[str, Any]) -> list[Block]:
    measured = report.get("per_answer", {})
    rows = [
        (label, _goal(report["goals"].get(label)), _threshold(least), *_figures(measured.get(label)))
        for label, least in report["thresholds"].items()
    ]
    headings = ["label", "goal", "threshold", *(["answers", "precision", "recall"] if measured else [])]
    blocks: list[Block] = [table_of(headings, rows, texts=2)]
    if measured:
        blocks.append(plain(f"Measured on {report['rows']:,} rows.", style="dim"))
    return blocks


def _goal(goal: dict[str, Any] | None) -> str:
    return "" if goal is None else str(Goal(**goal))


def _threshold(least: float | None) -> str:
    return "never" if least is None else f"{least:.4g}" if least < 0.9999 else str(least)


def _figures(own: dict[str, Any] | None) -> tuple[str, ...]:
    if own is None:
        return ()
    precision = "" if own["precision"] is None else f"{own['precision']:.1%}"
    return f"{own['answers']:,}", precision, f"{own['recall']:.1%}" if own["rows"] else ""
