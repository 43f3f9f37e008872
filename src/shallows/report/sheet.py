"""The board as rows of strings, and those as Markdown and LaTeX."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from shallows.base import wording
from shallows.base.phrases import counted
from shallows.base.tasks import Task
from shallows.base.wording import compact
from shallows.data.positive import positive_place
from shallows.models.metrics.ranking import RANKED
from shallows.report import tables
from shallows.report.depth import is_deep, is_frozen
from shallows.report.findings import Findings
from shallows.report.performance import goals_of, measure
from shallows.selection.results import Entry

# Beside the comparison's own metric stands the first of these that is not it.
_COMPANIONS: dict[Task, tuple[str, str]] = {
    "single-label": ("macro_f1", "accuracy"),
    "multi-label": ("macro_f1", "micro_f1"),
    "regression": ("rmse", "pearson"),
    "ranking": ("mrr", "map"),
    "tagging": ("accuracy", "macro_f1"),
}
_BOLD = ("model", "dev", "test", "new")
_DIFFERENCE = "vs best"
FOR_PAPERS = ("log loss", "parameters")  # No screen has room for these columns.
_ANSWERS = {"answers": "coverage", "right": "precision"}  # They replace the companion, for a model that may abstain.


class Row(NamedTuple):
    """`status` is "best", "tied", "outside" or empty. `cells` are by heading, and empty where there is no figure."""

    name: str
    status: str
    cells: dict[str, str]
    is_chosen: bool


class Sheet(NamedTuple):
    """The `key` is what a reader needs to know the columns. The `caption` adds the method, where there is room."""

    rows: list[Row]
    key: str
    caption: str

    @property
    def headings(self) -> list[str]:
        return list(self.rows[0].cells)

    def without(self, *headings: str) -> "Sheet":
        kept = [heading for heading in self.headings if heading not in headings]
        return self._replace(rows=[row._replace(cells={own: row.cells[own] for own in kept}) for row in self.rows])

    @property
    def has_brackets(self) -> bool:
        return any(row.cells.get(_DIFFERENCE, "").startswith("(") for row in self.rows)


def board_sheet(findings: Findings, chosen: Entry | None = None) -> Sheet:
    comparison, metric = findings.comparison, findings.comparison.metric
    unit = " in %" * wording.is_share(metric.name) + " (lower is better)" * (not metric.higher_is_better)
    scores, columns = f"Dev and test are {measure(comparison)}{unit}", list(_other_columns(findings, chosen))
    brief = f"{scores}; dev is on {counted(len(comparison.held), 'validation row')}."
    full = f"{scores}: on {comparison.validation}, and on {counted(len(comparison.test), 'test row')}."
    rows = [_row(entry, findings, entry is chosen) for entry in comparison.entries]
    return Sheet(rows, " ".join([brief, *columns]), " ".join([full, *columns, *_method(findings, chosen)]))


def _other_columns(findings: Findings, chosen: Entry | None) -> Iterator[str]:
    comparison = findings.comparison
    if findings.new_rows_differ:
        seen = int(findings.audit.copied["test"].sum())
        yield f"New leaves out the {counted(seen, 'test row')} like a text seen in training."
    if "coverage" in findings.summaries[comparison.best.name]:
        yield "Answers is the % of test rows answered; right is the % of those that are right."
    elif goals_of(comparison.best):
        yield "The precision target lowers the test scores, and not dev."
    if deep := [entry.name for entry in comparison.entries if is_deep(entry) and entry is not chosen]:
        yield f"PyTorch is needed to run {', '.join(deep)}."


def _method(findings: Findings, chosen: Entry | None) -> Iterator[str]:
    """With no `chosen` model, the table stands alone, and must also say what a verdict would."""
    comparison, entries = findings.comparison, findings.comparison.entries
    if any(entry.tied for entry in entries[1:]):
        yield "A tied model's distance from the best on dev could be chance."
    if len(entries) > 1:
        yield "Vs best is the difference on the same test rows, in brackets where it could be chance."
    yield "Times are for one thread."
    if comparison.metric.name in RANKED:
        targets = comparison.test.targets
        yield f"A right answer has the label {targets.labels[positive_place(targets)]!r}."
    if any(map(is_frozen, entries)):
        yield "Of a frozen encoder, only the head is trained."
    if chosen:
        return
    if findings.audit.copied["test"].all():
        yield "No test row is new."
    for entry in entries:
        if entry.rows is not None:
            yield f"The row of {entry.name} is for the {findings.rows_judged(entry)}."


def _row(entry: Entry, findings: Findings, is_chosen: bool) -> Row:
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
    is_chance = entry.tied_on_test or wording.is_nil(metric, entry.difference)
    new = {"new": figure(findings.new_scores[entry.name], partial(wording.score, metric))}
    against_best = {_DIFFERENCE: "" if best else f"({difference})" if is_chance else difference}
    answers = {heading: figure(summary.get(name), partial(wording.score, name)) for heading, name in _ANSWERS.items()}
    cells = {
        "dev": figure(entry.dev, lambda dev: wording.score(metric, dev)),
        **(new if findings.new_rows_differ else {}),
        "test": wording.score(metric, entry.test),
        "95% interval": wording.span(metric, entry.interval),
        **(against_best if len(comparison.entries) > 1 else {}),
        **(answers if "coverage" in known else scores(companions[:1], wording.score)),
        **scores(["log_loss", "calibration_error"], wording.score_with_unit),
        "train": figure(entry.train_seconds, wording.duration),
        "texts/s": figure(entry.texts_per_second, compact),
        "size": figure(entry.bytes, wording.size),
        "parameters": compact(entry.model.scorer.parameters) if entry.model else "",
    }
    name = f"{entry.name}, frozen" if is_frozen(entry) else entry.name
    status = "best" if best else "tied" if entry.tied else "" if entry.model else "outside"
    return Row(name, status, cells, is_chosen)


def markdown(sheet: Sheet) -> str:
    return tables.markdown(tables.Table(_grid(sheet), (), sheet.caption))


def latex(sheet: Sheet) -> str:
    """The first row is the best."""
    bold = {(1, column) for column, heading in enumerate(["model", *sheet.headings]) if heading in _BOLD}
    return tables.latex(tables.Table(_grid(sheet), bold, f"{sheet.caption} Bold is the best on dev."), "tab:board")


def _grid(sheet: Sheet) -> list[list[str]]:
    rows = [[f"{row.name} ({row.status})" if row.status else row.name, *row.cells.values()] for row in sheet.rows]
    return [["model", *sheet.headings], *rows]
