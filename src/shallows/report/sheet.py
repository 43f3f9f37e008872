"""The board as rows of strings, and those as Markdown and LaTeX."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from shallows.base import wording
from shallows.base.phrases import counted
from shallows.base.tasks import Task
from shallows.base.wording import compact
from shallows.data.positive import positive_place
from shallows.models.metrics.curves import CURVES
from shallows.models.metrics.ranking import RANKED
from shallows.report import tables
from shallows.report.depth import depth_caption, is_frozen
from shallows.report.findings import Findings
from shallows.selection.results import Entry
from shallows.selection.teaching import TEACHER

# Beside the comparison's own metric stands the first of these that is not it.
_COMPANIONS: dict[Task, tuple[str, str]] = {
    "single-label": ("macro_f1", "accuracy"),
    "multi-label": ("macro_f1", "micro_f1"),
    "regression": ("rmse", "pearson"),
    "ranking": ("mrr", "map"),
    "tagging": ("accuracy", "macro_f1"),
}
_BOLD = ("model", "dev", "test", "new")


class Row(NamedTuple):
    """`status` is "best", "tied", "outside" or empty. `cells` are by heading, and empty where there is no figure."""

    name: str
    status: str
    cells: dict[str, str]


class Sheet(NamedTuple):
    rows: list[Row]
    caption: str

    @property
    def headings(self) -> list[str]:
        return list(self.rows[0].cells)


def board_sheet(findings: Findings) -> Sheet:
    comparison = findings.comparison
    metric = comparison.metric
    caption = (
        f"Dev and test are {wording.metric_name(metric.name)}{' in %' * wording.is_share(metric.name)}"
        f"{'' if metric.higher_is_better else ' (lower is better)'}: on {comparison.validation}, and on "
        f"{counted(len(comparison.test), 'test row')}. Tied is judged on dev; vs best is the paired "
        "difference on test, in brackets where it could be chance. Times are for one thread."
    )
    if (seen := findings.audit.copied["test"]).all():
        caption += " No test row is new."
    elif findings.new_rows_differ:
        caption += f" New leaves out the {counted(int(seen.sum()), 'test row')} that resemble a text seen in training."
    if metric.name in (*RANKED, *CURVES, "f1"):
        targets = comparison.test.targets
        caption += f" The positive label is {targets.labels[positive_place(targets)]!r}."
    for entry in comparison.entries:
        if entry.rows is not None:
            which = "answered" if entry.name == TEACHER and findings.model_labelled else "has not seen"
            caption += f" The row of {entry.name} is for the {counted(len(entry.rows), 'test row')} that it {which}."
    return Sheet([_row(entry, findings) for entry in comparison.entries], caption + depth_caption(comparison))


def _row(entry: Entry, findings: Findings) -> Row:
    comparison, summary = findings.comparison, findings.summaries[entry.name]
    metric, best = comparison.metric.name, entry is comparison.best
    known = findings.summaries[comparison.best.name]
    companions = [name for name in _COMPANIONS[comparison.test.targets.task] if name != metric and name in known]

    def figure(value: float | None, show: Callable[[float], str]) -> str:
        return "" if value is None else show(value)

    def scores(names: list[str], show: Callable[[str, float], str]) -> dict[str, str]:
        shown = [name for name in names if name in known and name != metric]
        return {wording.metric_name(name): figure(summary.get(name), partial(show, name)) for name in shown}

    difference = wording.score(metric, entry.difference, "+")
    new = {"new": figure(findings.new_scores[entry.name], partial(wording.score, metric))}
    cells = {
        "dev": figure(entry.dev, lambda dev: wording.score(metric, dev)),
        **(new if findings.new_rows_differ else {}),
        "test": wording.score(metric, entry.test),
        "95% interval": wording.span(metric, entry.interval),
        "vs best": "" if best else f"({difference})" if entry.tied_on_test else difference,
        **scores(companions[:1], wording.score),
        **scores(["log_loss", "calibration_error"], wording.score_with_unit),
        "train": figure(entry.train_seconds, wording.duration),
        "texts/s": figure(entry.texts_per_second, compact),
        "size": figure(entry.bytes, wording.size),
        "parameters": compact(entry.model.scorer.parameters) if entry.model else "",
    }
    name = f"{entry.name}, frozen" if is_frozen(entry) else entry.name
    return Row(name, "best" if best else "tied" if entry.tied else "" if entry.model else "outside", cells)


def markdown(sheet: Sheet) -> str:
    return tables.markdown(tables.Table(_grid(sheet), (), sheet.caption))


def latex(sheet: Sheet) -> str:
    """The first row is the best."""
    bold = {(1, column) for column, heading in enumerate(["model", *sheet.headings]) if heading in _BOLD}
    return tables.latex(tables.Table(_grid(sheet), bold, f"{sheet.caption} Bold is the best on dev."), "tab:board")


def _grid(sheet: Sheet) -> list[list[str]]:
    rows = [[f"{row.name} ({row.status})" if row.status else row.name, *row.cells.values()] for row in sheet.rows]
    return [["model", *sheet.headings], *rows]
