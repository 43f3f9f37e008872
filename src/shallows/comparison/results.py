"""What a comparison found."""

from dataclasses import dataclass, field, replace
from typing import Any

from shallows.comparison.lineup import FUSED
from shallows.comparison.significance import Interval, includes_zero, interval, resampled_scores
from shallows.data.examples import Examples, Outcome
from shallows.models.metrics.metric import Metric
from shallows.models.model import Model
from shallows.models.scorers.blend import Cascade


@dataclass(frozen=True, eq=False)
class Entry:
    """One row of the board. An outside model has only `name`, `outcome` and the figures from the test rows.

    `tied` compares it with the best on the validation rows, as it may decide what is saved; `difference` is
    its test score less the best's.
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

    @property
    def tied_on_test(self) -> bool:
        return includes_zero(self.difference_interval)

    @property
    def settings(self) -> dict[str, Any] | None:
        return self.model.settings if self.model else None


@dataclass(frozen=True, eq=False)
class Comparison:
    """`entries` are in order of validation score, so the first is the best; outside models come last.

    `held` and `test` are aligned to the training labels. `skipped` says why a preset has no row.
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

    @property
    def best(self) -> Entry:
        return self.entries[0]

    @property
    def fastest_tied(self) -> Entry:
        return max((entry for entry in self.entries if entry.tied), key=lambda entry: entry.texts_per_second or 0)

    @property
    def recommended(self) -> Entry:
        """The fused table, if it is tied with the best. Or else a tied cascade, which is mostly that table."""
        tied = [entry for entry in self.entries if entry.tied and entry.model]
        tables = [entry for entry in tied if entry.name == FUSED]
        cascades = [entry for entry in tied if entry.model and isinstance(entry.model.scorer, Cascade)]
        return (*tables, *cascades, self.best)[0]

    def tested(self, *outside: Entry) -> "Comparison":
        """With every row's test figures filled in, and `outside` models added."""
        entries = [*self.entries, *outside]
        scores = [self.metric(self.test, entry.outcome) for entry in entries]
        resampled = resampled_scores(self.metric, self.test, [entry.outcome for entry in entries], self.seed)
        judged = tuple(
            replace(
                entry,
                test=score,
                interval=interval(own),
                difference=score - scores[0],
                difference_interval=interval(own - resampled[0]),
            )
            for entry, score, own in zip(entries, scores, resampled, strict=True)
        )
        return replace(self, entries=judged)
