"""report.html, and the board in a notebook."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup

from shallows.base import wording
from shallows.report import charts
from shallows.report.board_view import skipped_notes
from shallows.report.findings import Findings
from shallows.report.page import render
from shallows.report.provenance import data_used
from shallows.report.reasons import telling_features, worst_mistakes
from shallows.report.sheet import board_sheet
from shallows.report.terminal import weakest_first
from shallows.report.verdict import verdict
from shallows.selection.alignment import SHOWN_DIGITS, spelled
from shallows.selection.audit import described
from shallows.selection.results import Entry

_SUSPECTS_SHOWN = 8


def board_html(findings: Findings) -> str:
    return render("report/templates/notebook.html", **_summary(findings, findings.comparison.recommended))


def report_html(findings: Findings, saved: Entry) -> str:
    """Everything after the board and its two plots describes `saved`."""
    comparison, summary = findings.comparison, findings.summaries[saved.name]
    assert saved.model is not None
    source, is_multi_label = Path(comparison.train.source), saved.model.task == "multi-label"
    return render(
        "report/templates/report.html",
        **_summary(findings, saved),
        title=f"Baselines for {'/'.join(source.parts[-2:])}",
        comparison=comparison,
        findings=findings,
        saved=saved,
        summary=summary,
        speed_plot=charts.score_against(comparison, lambda entry: entry.texts_per_second, "texts per second"),
        size_plot=charts.score_against(comparison, lambda entry: entry.bytes, "file size", "B"),
        cascade_plot=charts.score_against_deferral(comparison),
        labels=weakest_first(summary),
        answer_plots=_answer_plots(findings, saved),
        curves=charts.precision_against_recall(comparison.test, saved.outcome) if is_multi_label else [],
        telling=telling_features(comparison, saved),
        mistakes=worst_mistakes(comparison.test, saved.model, saved.outcome),
        suspects=_first_suspects(findings),
        settings={e.name: json.dumps(e.settings, ensure_ascii=False) for e in comparison.entries if e.model},
        data_used=data_used(findings),
        wording=wording,
    )


def _summary(findings: Findings, saved: Entry) -> dict[str, Any]:
    comparison = findings.comparison
    return {
        "verdict": verdict(findings, saved),
        "warnings": findings.audit.warnings,
        "sheet": board_sheet(findings),
        "notes": [*comparison.notes, *skipped_notes(comparison.skipped)],
    }


def _answer_plots(findings: Findings, saved: Entry) -> list[tuple[Markup, str]]:
    """Those that suit the task, with their captions."""
    test, summary = findings.comparison.test, findings.summaries[saved.name]
    if test.targets.task == "regression":
        return [(charts.predicted_against_true(test, saved.outcome), "Exact predictions would lie on the dotted line.")]
    plots = []
    if "calibration_error" in summary:
        loss = f"; log loss {summary['log_loss']:.3f}" if "log_loss" in summary else ""
        caption = (
            "On the dotted line, a probability means what it says. Larger dots hold more answers. "
            f"Calibration error {summary['calibration_error']:.1%}{loss}."
        )
        plots.append((charts.calibration(test, saved.outcome), caption))
    if test.targets.task == "single-label":
        caption = "The precision gained by passing on the least sure rows. --precision stores such a threshold."
        plots.append((charts.precision_against_coverage(test, saved.outcome), caption))
    return plots


def _first_suspects(findings: Findings) -> list[tuple[Any, ...]]:
    suspects = findings.suspects
    rows = np.arange(min(len(suspects.rows), _SUSPECTS_SHOWN))
    confidences = [None] * len(rows) if suspects.confidence is None else suspects.confidence[rows].tolist()
    columns = *described(suspects.rows.take(rows)), spelled(suspects.suggested.take(rows), SHOWN_DIGITS), confidences
    return list(zip(*columns, strict=True))
