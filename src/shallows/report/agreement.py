"""The board where no text has a true label. It has no accuracy to show, so it shows agreement with the teacher."""

from pathlib import Path
from typing import Any

from shallows.base import wording
from shallows.base.phrases import counted, listed
from shallows.base.wording import compact
from shallows.report import tables
from shallows.report.board import RESULTS_VERSION, Board
from shallows.report.board_view import verdict_blocks
from shallows.report.findings import Findings
from shallows.report.next_steps import rows_to_label
from shallows.report.page import render
from shallows.report.performance import costs
from shallows.report.terminal import Block, plain, table_of
from shallows.report.verdict import Verdict, notes_on, paragraphs
from shallows.report.versions import versions
from shallows.selection.distribution import LabelShare
from shallows.selection.results import Entry

_LABELS_ON_A_TERMINAL = 30
_CHARACTERS_ON_A_TERMINAL = 44


class AgreementBoard(Board):
    """Each model's agreement with the teacher, and each label's share and typical texts."""

    def to_markdown(self) -> str:
        return tables.markdown(self._table)

    def to_latex(self) -> str:
        return tables.latex(self._table, "tab:board")

    def _blocks(self, saved: Entry) -> list[Block]:
        labels = self._labels[:_LABELS_ON_A_TERMINAL]
        label_table = table_of(["label", "share", "a typical text"], map(_label_line, labels), texts=3)
        more = [f"The commonest {len(labels)} of {len(self._labels):,} labels."] * (len(labels) < len(self._labels))
        return [
            label_table,
            table_of(self._table.cells[0], self._table.cells[1:]),
            plain(*more, self._table.caption, style="dim"),
            *verdict_blocks(self._verdict(saved)),
        ]

    def _repr_html_(self) -> str:
        return render("report/templates/agreement_tables.html", **self._page(self._chosen))

    def _reports(self, saved: Entry) -> dict[str, Any]:
        title = f"Labels for {Path(self._findings.comparison.train.source).name}"
        return {"report.html": render("report/templates/agreement.html", title=title, **self._page(saved))}

    def _results(self, saved: Entry) -> dict[str, Any]:
        comparison, said = self._findings.comparison, self._verdict(saved)
        return {
            "version": RESULTS_VERSION,
            "metric": "agreement",
            "best": comparison.best.name,
            "recommended": comparison.recommended.name,
            "fastest": comparison.fastest_tied.name,
            "models": [_model_row(entry) for entry in comparison.entries],
            "labels": [own._asdict() for own in self._labels],
            "task": comparison.train.targets.task,
            "rows": {"model_labelled": len(comparison.train), "kept_apart": len(comparison.test)},
            "verdict": said.paragraphs,
            "next_steps": said.steps,
            "skipped": comparison.skipped,
            "notes": list(comparison.notes),
            "command": self._findings.command,
            "seed": comparison.seed,
            "versions": versions(),
        }

    def _page(self, saved: Entry) -> dict[str, Any]:
        return {"verdict": self._verdict(saved), "labels": self._labels, "table": self._table}

    @property
    def _labels(self) -> list[LabelShare]:
        return self._findings.distribution or []

    @property
    def _table(self) -> tables.Table:
        comparison = self._findings.comparison
        metric = comparison.metric.name
        rows = [
            [
                entry.name,
                wording.score(metric, entry.test),
                wording.span(metric, entry.interval),
                compact(entry.texts_per_second or 0),
                wording.size(entry.bytes or 0),
            ]
            for entry in comparison.entries
        ]
        texts = f"{counted(len(comparison.test), 'text')} that no model learnt"
        if metric == "accuracy":
            meaning = f"how often, in %, a model gives the teacher's label, on {texts}"
        else:
            meaning = f"{wording.metric_name(metric)} against the teacher's answers to {texts}"
        caption = f"Agreement is {meaning}. Shares are from the answers of {comparison.recommended.name}."
        return tables.Table([["model", "agreement", "95% interval", "texts/s", "size"], *rows], (), caption)

    def _verdict(self, saved: Entry) -> Verdict:
        comparison = self._findings.comparison
        agreement = wording.score_with_unit(comparison.metric.name, saved.test)
        result = (
            f"The chosen model, {saved.name}, has an agreement of {agreement} with the teacher. "
            "No text has a true label, so nothing here says how often either is right."
        )
        steps = ["To learn how often it is right, label a random sample of other texts and pass it as --test."]
        if unused := [own.label for own in self._labels if not own.share]:
            steps.append(f"No text got {listed(unused)}. If some should have, reword the descriptions.")
        steps += rows_to_label(self._findings, saved)
        return Verdict(paragraphs([result], costs(comparison, saved)), steps, notes_on(comparison))


def board_of(findings: Findings) -> Board:
    return AgreementBoard(findings) if findings.distribution else Board(findings)


def _label_line(own: LabelShare) -> tuple[str, str, str]:
    text = " ".join("".join(own.typical_texts[:1]).split())
    return wording.clipped(own.label, 26), f"{own.share:6.1%}", wording.clipped(text, _CHARACTERS_ON_A_TERMINAL)


def _model_row(entry: Entry) -> dict[str, Any]:
    return {
        "name": entry.name,
        "agreement": entry.test,
        "interval": list(entry.interval),
        "tied": entry.tied,
        "settings": entry.settings,
        "trials": entry.trials,
        "train_seconds": entry.train_seconds,
        "texts_per_second": entry.texts_per_second,
        "bytes": entry.bytes,
    }
