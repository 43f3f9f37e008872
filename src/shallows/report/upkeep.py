"""What `shallows thresholds` and `shallows info` print."""

import json
from typing import Any

from shallows.base import wording
from shallows.base.phrases import counted, listed
from shallows.report.terminal import Block, plain, table_of
from shallows.selection.goals import Goal

_MOST_LABELS = 20
_DIGEST = 16  # Digits shown.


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


def info_blocks(facts: dict[str, Any]) -> list[Block]:
    validation = dict(facts["validation"] or {})
    rows = validation.pop("rows", 0)
    scores = [f"{wording.metric_name(name)} {wording.score_with_unit(name, own)}" for name, own in validation.items()]
    lines = {
        "task": facts["task"],
        "columns": _pairs(facts["columns"]),
        "labels": f"{len(facts['labels']):,}: {listed(facts['labels'], _MOST_LABELS)}" if facts["labels"] else "",
        "thresholds": _thresholds_in_brief(facts),
        "goals": ", ".join(dict.fromkeys(map(_goal, facts["goals"].values()))),
        "settings": _pairs(facts["settings"]),
        "options": _pairs({name: value for name, value in facts["options"].items() if name != "teacher"}),
        "teacher": facts["teacher"] or ("none" if facts["release"] else ""),
        "validation": f"{', '.join(scores)}, on {counted(rows, 'row')}" if scores else "none recorded",
        "release": facts["release"] or "not recorded",
        "needs PyTorch": "yes" if facts["needs_pytorch"] else "no",
    }
    blocks: list[Block] = [table_of([], [line for line in lines.items() if line[1]], texts=2)]
    if facts["data"]:
        tables = [(own["name"], own["role"], own["sha256"][:_DIGEST], f"{own['rows']:,}") for own in facts["data"]]
        blocks.append(table_of(["data", "role", "SHA-256", "rows"], tables, texts=3))
    return blocks


def _pairs(values: dict[str, Any]) -> str:
    return " ".join(
        f"{name}={json.dumps(own, ensure_ascii=False, separators=(',', ':'))}" for name, own in values.items()
    )


def _thresholds_in_brief(facts: dict[str, Any]) -> str:
    by_label = facts["thresholds"]
    if not facts["goals"] and facts["task"] != "multi-label":
        return "none: it gives the likeliest label" if by_label else ""
    if len(distinct := set(by_label.values())) == 1:
        return f"{_threshold(*distinct)} for every label"
    if len(by_label) > _MOST_LABELS:
        given = sum(least is not None for least in by_label.values())
        return f"{given:,} of the labels can be given; `shallows thresholds` lists them"
    return ", ".join(f"{label} {_threshold(least)}" for label, least in by_label.items())
