"""What a comparison found."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from shallows.base.ragged import Indices
from shallows.data.examples import Examples, Outcome
from shallows.models.metrics.metric import Metric
from shallows.models.model import Model
from shallows.selection.deferral import Deferral
from shallows.selection.significance import Interval, estimates, includes_zero, interval, on_rows


@dataclass(frozen=True, eq=False)
class Entry:
    """One row of the board. An outside model has only `name`, `outcome` and the figures from the test rows.

    `tied` compares it with the best on the validation rows, as it may decide what is saved; `difference` is
    its test score less the best's. Where it has `rows`, both are judged on those test rows alone.
    `model` gave these figures. A `refitted` one has since learnt the test rows too, and is saved in its place.
    """

    name: str
    outcome: Outcome
    model: Model | None = None
    dev: float | None = None
    dev_outcome: Outcome | None = None
    tied: bool = False
    trials: int = 0
    train_seconds: float | None = None
    texts_per_second: float | None = None
    bytes: int | None = None
    test: float = 0.0
    interval: Interval = (0.0, 0.0)
    difference: float = 0.0
    difference_interval: Interval = (0.0, 0.0)
    rows: Indices | None = None
    refitted: Model | None = None
    resampled: np.ndarray | None = None
    units: int = 0  # Rows, groups or queries that its interval rests on.

    @property
    def tied_on_test(self) -> bool:
        return includes_zero(self.difference_interval)

    def against(self, other: "Entry") -> "Entry":
        """With its difference from another entry on the same test rows, in place of that from the best."""
        assert self.resampled is not None and other.resampled is not None
        bounds = interval(self.resampled - other.resampled)
        return replace(self, difference=self.test - other.test, difference_interval=bounds)

    @property
    def settings(self) -> dict[str, Any] | None:
        return self.model.settings if self.model else None


@dataclass(frozen=True, eq=False)
class Comparison:
    """`entries` are in order of validation score, so the first is the best; outside models come last.

    `held` and `test` are aligned to the training labels. `skipped` says why a preset has no row.
    `deferral` is for the row that passes texts to a deep model.
    """

    entries: tuple[Entry, ...]
    metric: Metric
    train: Examples
    held: Examples
    test: Examples
    validation: str
    seed: int = 0
    skipped: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    interrupted: bool = False
    recommendation: str | None = None
    deferral: Deferral | None = None

    @property
    def best(self) -> Entry:
        return self.entries[0]

    @property
    def fastest_tied(self) -> Entry:
        """Never slower than the recommended row, which may trail the full blend."""
        tied = [entry for entry in self.entries if entry.tied]
        return max([*tied, self.recommended], key=lambda entry: entry.texts_per_second or 0)

    @property
    def recommended(self) -> Entry:
        """The row named by `recommendation`, which is saved by default."""
        return next((entry for entry in self.entries if entry.name == self.recommendation), self.best)

    def tested(self, *outside: Entry) -> "Comparison":
        """With every row's test figures filled in, and `outside` models added."""
        entries = [*self.entries, *outside]
        judged = self._judged(entries, None)
        for place, entry in enumerate(entries):
            if entry.rows is not None:
                judged[place] = self._judged([entries[0], entry], entry.rows)[1]
        return replace(self, entries=tuple(judged))

    def paired(self, entry: Entry, other: Entry) -> Entry:
        """With its difference from `other`, on those test rows that it is judged on."""
        return entry.against(other) if entry.rows is None else self._judged([other, entry], entry.rows)[1]

    def on_rows(self, outcome: Outcome, rows: Indices | None) -> tuple[Examples, Outcome]:
        """Some of the test rows, or all, and an outcome's part for them."""
        return (self.test, outcome) if rows is None else on_rows(self.test, outcome, rows)

    def score_without(self, entry: Entry, left_out: np.ndarray) -> float | None:
        """Its test score without the marked rows. None where no row is marked, or every one."""
        rows = np.flatnonzero(~left_out)
        rows = rows if entry.rows is None else np.intersect1d(rows, entry.rows)
        return self.metric(*self.on_rows(entry.outcome, rows)) if left_out.any() and len(rows) else None

    def _judged(self, entries: list[Entry], rows: Indices | None) -> list[Entry]:
        """Against the first."""
        tests, outcomes = zip(*(self.on_rows(entry.outcome, rows) for entry in entries), strict=True)
        judged = [
            replace(entry, test=own.score, interval=own.interval, resampled=own.resampled, units=own.units)
            for entry, own in zip(entries, estimates(self.metric, tests[0], outcomes, self.seed), strict=True)
        ]
        return [entry.against(judged[0]) for entry in judged]
