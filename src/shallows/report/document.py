"""report.html, and the board in a notebook."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup

from shallows.base import wording
from shallows.models.metrics.summary import MOST_CONFUSIONS
from shallows.report import charts
from shallows.report.findings import Findings
from shallows.report.page import render
from shallows.report.provenance import data_used
from shallows.report.reasons import telling_features, worst_mistakes
from shallows.report.sheet import FOR_PAPERS, board_sheet
from shallows.report.terminal import weakest_first
from shallows.report.verdict import verdict
from shallows.selection.audit import described
from shallows.selection.cells import SHOWN_DIGITS, spelled
from shallows.selection.results import Comparison, Entry

_SUSPECTS_SHOWN = 8


def board_html(findings: Findings, chosen: Entry) -> str:
    return render("report/templates/notebook.html", **_summary(findings, chosen))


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
        cost_plots=_cost_plots(comparison, saved),
        cascade_plot=charts.score_against_deferral(comparison),
        labels=[] if saved.model.task == "ranking" else weakest_first(summary),
        answer_plots=_answer_plots(findings, saved),
        curves=charts.precision_against_recall(comparison.test, saved.outcome) if is_multi_label else [],
        telling=telling_features(comparison, saved),
        mistakes=worst_mistakes(comparison.test, saved.model, saved.outcome),
        suspects=_first_suspects(findings),
        settings={e.name: json.dumps(e.settings, ensure_ascii=False) for e in comparison.entries if e.model},
        most_confusions=MOST_CONFUSIONS,
        data_used=data_used(findings),
        wording=wording,
    )


def _summary(findings: Findings, saved: Entry) -> dict[str, Any]:
    sheet = board_sheet(findings, saved).without(*FOR_PAPERS)
    return {"verdict": verdict(findings, saved), "warnings": findings.audit.warnings, "sheet": sheet}


def _cost_plots(comparison: Comparison, saved: Entry) -> list[Markup]:
    speed = charts.score_against(comparison, saved, lambda entry: entry.texts_per_second, "texts per second")
    size = charts.score_against(comparison, saved, lambda entry: entry.bytes, "file size", "B")
    return [drawing for drawing in (speed, size) if drawing]


def _answer_plots(findings: Findings, saved: Entry) -> list[tuple[Markup, str]]:
    """Those that suit the task, with their captions."""
    test, summary = findings.comparison.test, findings.summaries[saved.name]
    if test.targets.task == "ranking":  # Only the order of its scores matters.
        return []
    if test.targets.task == "regression":
        caption = "Exact predictions would lie on the dotted line."
        caption += " The dots are a sample of the test rows." * (len(test) >= charts.MOST_POINTS)
        return [(charts.predicted_against_true(test, saved.outcome), caption)]
    plots: list[tuple[Markup | None, str]] = []
    if "calibration_error" in summary:
        loss = f"; log loss {summary['log_loss']:.3f}" if "log_loss" in summary else ""
        caption = (
            "On the dotted line, a probability means what it says. Larger dots hold more answers. "
            f"Calibration error {summary['calibration_error']:.1%}{loss}."
        )
        plots.append((charts.calibration(test, saved.outcome), caption))
    if test.targets.task == "single-label":
        caption = "How often it is right, if it answers only the rows that it is surest of."
        plots.append((charts.precision_against_coverage(test, saved.outcome), caption))
    return [(drawing, caption) for drawing, caption in plots if drawing]


def _first_suspects(findings: Findings) -> list[tuple[Any, ...]]:
    suspects = findings.suspects
    rows = np.arange(min(len(suspects.rows), _SUSPECTS_SHOWN))
    confidences = [None] * len(rows) if suspects.confidence is None else suspects.confidence[rows].tolist()
    columns = *described(suspects.rows.take(rows)), spelled(suspects.suggested.take(rows), SHOWN_DIGITS), confidences
    return list(zip(*columns, strict=True))
