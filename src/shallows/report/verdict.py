"""A comparison in plain words, for whoever decides.

Each thing worth saying is worked out once, by a function that yields it only where it applies, and has one place in the
`Verdict`. The terminal, the report, a notebook and `results.json` only lay that out.
"""

from collections.abc import Iterable
from typing import NamedTuple

from shallows.base import wording
from shallows.report import alternatives, performance
from shallows.report.findings import Findings
from shallows.report.next_steps import next_steps
from shallows.selection.results import Comparison, Entry

_MOST_SKIPPED = 3


class Verdict(NamedTuple):
    """`paragraphs` open with what the chosen model will do. `notes` are about the run, and go below the rest."""

    paragraphs: list[str]
    steps: list[str]
    notes: list[str]


def verdict(findings: Findings, chosen: Entry) -> Verdict:
    comparison = findings.comparison
    said = paragraphs(
        performance.results(findings, chosen),
        [*performance.doubts(findings, chosen), *performance.goals(findings, chosen)],
        [*performance.costs(comparison, chosen), *alternatives.baseline(comparison, chosen)],
        alternatives.best_and_faster(findings, chosen),
        alternatives.deep(comparison),
        alternatives.outside(findings, chosen),
    )
    return Verdict(said, next_steps(findings, chosen), notes_on(comparison))


def paragraphs(*sentences: Iterable[str]) -> list[str]:
    return list(filter(None, map(" ".join, sentences)))


def notes_on(comparison: Comparison) -> list[str]:
    """The run's own notes, and one for each reason why presets were skipped."""
    skipped: dict[str, list[str]] = {}
    for name, reason in comparison.skipped.items():
        skipped.setdefault(reason, []).append(name)
    return [*comparison.notes, *(_skipped(names, reason) for reason, names in skipped.items())]


def _skipped(names: list[str], reason: str) -> str:
    if len(names) > 1 and reason.startswith("It "):
        reason = "Each" + reason.removeprefix("It")
    return f"Skipped {wording.first_few(names, _MOST_SKIPPED)}. {reason}"
