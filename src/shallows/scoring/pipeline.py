"""Models and conditions in the order that spares the most work: a record that is dropped meets no later model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from shallows.base.arrow import Flags, floats_of, numbers
from shallows.base.errors import DataError
from shallows.base.ragged import Indices
from shallows.base.schema import Names
from shallows.scoring.batches import Added, Changes, RecordBatch
from shallows.scoring.conditions import Condition, plain
from shallows.scoring.statistics import Histogram, Statistics
from shallows.text.inputs import Inputs

Result = TypeVar("Result")


class Annotator(NamedTuple):
    """Gives new columns: a model's answers, or vectors. Conditions may read those that are in `names`.

    The columns named in `watched` are flags, which are counted and not written. It has the share expected of each.
    It `reads` the inputs of the first model (0), or of a further one.
    """

    annotate: Callable[[Inputs], Added]
    names: Names = ()
    watched: Mapping[str, float | None] = {}
    reads: int = 0


class Top(NamedTuple):
    """The condition of being in the highest `share` by a column, among all records or those with one value `per`."""

    share: float
    by: str
    per: str | None = None

    @property
    def columns(self) -> Names:
        return (self.by, self.per) if self.per else (self.by,)

    def __str__(self) -> str:
        return f"top {self.share:g} by {self.by}" + (f" per {self.per}" if self.per else "")


Step = Annotator | Condition


@dataclass(frozen=True)
class Pipeline:
    """`early` steps decide which records stay, and then `top` does. The `late` annotators see only what is left.

    `names` orders the new columns, and `only` chooses among the records' own.
    """

    early: Sequence[Step]
    late: Sequence[Annotator] = ()
    top: Top | None = None
    names: Names = ()
    only: Names = ()

    @staticmethod
    def arranged(
        annotators: Sequence[Annotator], conditions: Sequence[Condition], top: Top | None, names: Names, only: Names
    ) -> "Pipeline":
        """Models run in the order that the conditions first need them, each followed by those on its columns."""
        early: list[Step] = [condition for condition in conditions if condition.column not in names]
        late = list(annotators)
        for column in (*(condition.column for condition in conditions), *(top.columns if top else ())):
            for annotator in [annotator for annotator in late if column in annotator.names]:
                late.remove(annotator)
                early += [annotator, *(condition for condition in conditions if condition.column in annotator.names)]
        return Pipeline(early, late, top, names, only)

    @property
    def conditions(self) -> list[Condition]:
        return [step for step in self.early if isinstance(step, Condition)]

    @property
    def watched(self) -> dict[str, float | None]:
        annotators = [step for step in (*self.early, *self.late) if isinstance(step, Annotator)]
        return {name: expected for annotator in annotators for name, expected in annotator.watched.items()}

    @property
    def own_columns(self) -> Names:
        """Those that it reads from the records themselves."""
        read = [*(condition.column for condition in self.conditions), *(self.top.columns if self.top else ())]
        return tuple(dict.fromkeys([*self.only, *(name for name in read if name not in self.names)]))


class ScoredBatch:
    """One batch on its way through a pipeline. `rows` are those still kept, and `added` holds their new columns."""

    def __init__(self, batch: RecordBatch, source: str) -> None:
        self.batch, self.source = batch, source
        records = len(batch.inputs)
        self.rows = np.arange(records)
        self.added: Added = {}
        self.stats = Statistics(records, written=records, rejected=len(batch.rejects), textless=batch.textless)

    def run(self, steps: Sequence[Step]) -> "ScoredBatch":
        for step in steps:
            if isinstance(step, Condition):
                self.keep(self.read(step.column, step.holds), str(step))
            else:
                self._annotate(step)
        return self

    def read(self, name: str, reading: Callable[[pa.Array], Result]) -> Result:
        """What `reading` makes of a new or an existing column, in the rows still kept."""
        column = self.added[name] if name in self.added else _take(plain(self.batch.column(name)), self.rows)
        try:
            return reading(column)
        except DataError as error:
            raise DataError(f"{self.source}, column {name!r}: {error}") from error

    def keep(self, flags: Flags, reason: str | None) -> None:
        """Records that go without a `reason` were counted before."""
        kept = np.flatnonzero(flags)
        if reason:
            self.stats.dropped[reason] += len(flags) - len(kept)
        if len(kept) == len(self.rows):
            return
        self.rows = self.rows[kept]
        self.stats.written = len(kept)
        self.added = {name: _take(column, kept) for name, column in self.added.items()}

    def changes(self, pipeline: Pipeline) -> Changes:
        added = {name: self.added[name] for name in pipeline.names or self.added}
        return Changes(added, None if self._is_whole else self.rows, pipeline.only)

    @property
    def _is_whole(self) -> bool:
        return len(self.rows) == len(self.batch.inputs)

    def _annotate(self, annotator: Annotator) -> None:
        inputs = (self.batch.inputs, *self.batch.also)[annotator.reads]
        added = annotator.annotate(inputs if self._is_whole else inputs.take(self.rows))
        for name in annotator.watched:
            self.stats.checked[name] += len(self.rows)
            self.stats.flagged[name] += added.pop(name).true_count
        for name, column in added.items():
            if pa.types.is_float64(column.type):
                self.stats.scores[name] = Histogram.of(floats_of(column))
        self.added |= added


def _take(column: pa.Array, rows: Indices) -> pa.Array:
    """`rows` ascend, so as many as there are means all."""
    return column if len(rows) == len(column) else column.take(numbers(rows))
