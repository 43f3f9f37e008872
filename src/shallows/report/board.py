"""The result of `compare`, as users hold it."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from shallows.base.files import StrPath
from shallows.models.model import Model
from shallows.report import sheet, terminal
from shallows.report.board_view import board_blocks
from shallows.report.depth import is_deep
from shallows.report.document import board_html, report_html
from shallows.report.findings import Findings
from shallows.report.folder import RESULTS, require_own, write_results
from shallows.report.provenance import data_used
from shallows.report.spreadsheets import predictions_csv, suspects_csv, to_label_csv
from shallows.report.terminal import Block, scores_in
from shallows.report.verdict import verdict
from shallows.report.versions import versions
from shallows.selection.results import Entry

RESULTS_VERSION = 1
FILES = (
    "model.safetensors",
    "report.html",
    "predictions.csv",
    "suspects.csv",
    "board.md",
    "board.tex",
    RESULTS,
)
_TO_LABEL = "to_label.csv"  # Only where some rows have no label.
_MODEL_LABELLED = "model-labelled.csv"  # Only from a language model.


class Board:
    """The result of `compare`: each model, its scores, and the verdict.

    It prints as a table, and displays in a notebook. `board["nbsvm"]` is that row's model, and iterating gives the
    rows' names, best first.

    Examples
    --------
    >>> board = shallows.compare("tickets.csv", models="majority,bow", trials=1)
    >>> board["bow"].predict("Where is my parcel?")
    'delivery'
    >>> board.results["best"]
    'bow'
    >>> board.save("results")
    """

    def __init__(self, findings: Findings) -> None:
        self._findings = findings

    @property
    def recommended(self) -> Model:
        """The model that is saved by default: `fused` wherever validation cannot tell it from the best."""
        return self["recommended"]

    @property
    def best(self) -> Model:
        """The model with the best validation score."""
        return self["best"]

    @property
    def fastest(self) -> Model:
        """The fastest model that validation cannot tell from the best."""
        return self["fastest"]

    def __getitem__(self, name: str) -> Model:
        entry = self._findings.chosen(name)
        model = entry.refitted or entry.model
        assert model is not None
        return model

    def __iter__(self) -> Iterator[str]:
        """The names of the rows that have a model, best first."""
        return (entry.name for entry in self._findings.comparison.entries if entry.model)

    @property
    def results(self) -> dict[str, Any]:
        """The content of `results.json`."""
        return self._results(self._chosen)

    def to_markdown(self) -> str:
        """The board as a Markdown table.

        Returns
        -------
        str
        """
        return sheet.markdown(sheet.board_sheet(self._findings))

    def to_latex(self) -> str:
        """The board as a LaTeX table, which needs the booktabs package.

        Returns
        -------
        str
        """
        return sheet.latex(sheet.board_sheet(self._findings))

    def save(self, folder: StrPath, *, model: str = "recommended") -> None:
        """Write a model, the report and the other results, as `shallows compare` does.

        Parameters
        ----------
        folder : path
            Where to write. Earlier results there move to previous/, once all the new ones are on the disk.
        model : str, default "recommended"
            The model to save: "recommended", "best", "fastest" or a row's name.
        """
        findings, saved = self._findings, self._findings.chosen(model)
        require_room(folder, findings.inputs)
        files: dict[str, str | Iterable[bytes]] = {"model.safetensors": [self[saved.name].to_bytes()]}
        files |= self._reports(saved) | {"board.md": self.to_markdown(), "board.tex": self.to_latex()}
        if findings.to_label:
            files[_TO_LABEL] = [to_label_csv(findings.to_label, findings.comparison.train)]
        if findings.model_labelled:
            files[_MODEL_LABELLED] = [findings.model_labelled]
        write_results(folder, {"saved": saved.name} | self._results(saved), files)

    def __repr__(self) -> str:
        return terminal.as_text(self._blocks(self._chosen))

    def _repr_html_(self) -> str:
        return board_html(self._findings, self._chosen)

    @property
    def _chosen(self) -> Entry:
        return self._findings.chosen(self._findings.save)

    def _blocks(self, saved: Entry) -> list[Block]:
        return board_blocks(self._findings, saved)

    def _results(self, saved: Entry) -> dict[str, Any]:
        return _results(self._findings, saved)

    def _reports(self, saved: Entry) -> dict[str, str | Iterable[bytes]]:
        return {
            "report.html": report_html(self._findings, saved),
            "predictions.csv": predictions_csv(self._findings.comparison),
            "suspects.csv": suspects_csv(self._findings.suspects),
        }


def require_room(folder: StrPath, inputs: Iterable[Path]) -> None:
    require_own(folder, (*FILES, _TO_LABEL, _MODEL_LABELLED), inputs)


def _results(findings: Findings, saved: Entry) -> dict[str, Any]:
    comparison, audit, said = findings.comparison, findings.audit, verdict(findings, saved)
    return {
        "version": RESULTS_VERSION,
        "metric": comparison.metric.name,
        "best": comparison.best.name,
        "recommended": comparison.recommended.name,
        "fastest": comparison.fastest_tied.name,
        "models": [_row(entry, findings) for entry in comparison.entries],
        "cascade": comparison.deferral and comparison.deferral._asdict(),
        "task": comparison.train.targets.task,
        "rows": {"train": len(comparison.train), "dev": len(comparison.held), "test": len(comparison.test)},
        "data": data_used(findings),
        "verdict": said.paragraphs,
        "next_steps": said.steps,
        "audit": {
            "test_rows_in_train": audit.overlap["test"],
            "dev_rows_in_train": audit.overlap.get("development", 0),
            "conflicting_texts": audit.conflicting,
            "suspects": len(findings.suspects.rows),
            "rows_checked": len(comparison.held),
        },
        "skipped": comparison.skipped,
        "warnings": list(audit.warnings),
        "notes": list(comparison.notes),
        "command": findings.command,
        "seed": comparison.seed,
        "versions": versions(),
    }


def _row(entry: Entry, findings: Findings) -> dict[str, Any]:
    summary = findings.summaries[entry.name]
    return {
        "name": entry.name,
        "dev": entry.dev,
        "test": entry.test,
        "test_new": findings.new_scores[entry.name],
        "test_rows": summary["rows"],
        "interval": list(entry.interval),
        "difference": entry.difference,
        "difference_interval": list(entry.difference_interval),
        "tied": entry.tied if entry.model else None,
        "tied_on_test": entry.tied_on_test,
        "metrics": scores_in(summary),
        "settings": entry.settings,
        "trials": entry.trials,
        "train_seconds": entry.train_seconds,
        "texts_per_second": entry.texts_per_second,
        "bytes": entry.bytes,
        "needs_pytorch": is_deep(entry) if entry.model else None,
        "parameters": entry.model.scorer.parameters if entry.model else None,
    }
