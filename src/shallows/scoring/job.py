"""Sources to one stream of scored records. Reading, scoring and writing overlap, with a few chunks in flight."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from shallows.base.arrow import Flags, floats_of, numbers
from shallows.base.compression import extension_of
from shallows.base.errors import DataError
from shallows.base.progress import track
from shallows.base.threads import in_order
from shallows.data.places import Place
from shallows.data.records import Source
from shallows.scoring.batches import Added, RecordBatch
from shallows.scoring.cut import Cut
from shallows.scoring.reader import Chunk, ChunkReader
from shallows.scoring.writing import Layout
from shallows.text.inputs import Inputs

Scored = tuple[RecordBatch, Added, Flags | None]  # With its new columns, and which of its records to write.


@dataclass
class Tally:
    records: int = 0
    written: int = 0
    rejected: int = 0
    textless: int = 0

    def add(self, other: "Tally") -> None:
        self.records += other.records
        self.written += other.written
        self.rejected += other.rejected
        self.textless += other.textless


@dataclass(frozen=True, eq=False)
class Job:
    """All that a worker needs to score a file. `annotate` gives the new columns: a model's answers, or vectors."""

    annotate: Callable[[Inputs], Added]
    reader: ChunkReader
    keep_top: float | None = None
    keep_above: float | None = None
    threads: int = 1

    @property
    def filters(self) -> bool:
        return self.keep_top is not None or self.keep_above is not None

    @property
    def score_name(self) -> str:
        """The one new column of a job that filters."""
        return next(iter(self.reader.added.values()))[0]

    def write(
        self,
        sources: Sequence[Source],
        cuts: Sequence[Cut | None],
        layout: Layout,
        file: BinaryIO,
        reject: Callable[[bytes], Any],
    ) -> Tally:
        """With a source's cut, its scores are those that `save_scores` wrote."""
        tally = Tally()

        def pieces() -> Generator[Any, None, None]:
            with track("Scoring", None) as update:
                for source, cut in zip(sources, cuts, strict=True):
                    steps = self._above(source, cut) if cut else self._scoring(source)
                    for batch, kept, piece in in_order((partial(_encoded, layout, s) for s in steps), self.threads):
                        records = len(batch.inputs)
                        written = records if kept is None else int(kept.sum())
                        tally.add(Tally(records, written, len(batch.rejects), batch.textless))
                        for bad in batch.rejects:
                            reject(bad.as_json())
                        update(tally.records, f"{tally.records:,} records")
                        yield piece

        same_columns = len(sources) == 1 and extension_of(sources[0].name) in (".parquet", ".csv", ".tsv")
        with closing(pieces()) as scored:
            layout.write(scored, file, self.threads, same_columns=same_columns)
        return tally

    def save_scores(self, source: Source, place: Place) -> None:
        """The first pass of `keep_top`."""
        with place.replacing() as file, track("Ranking", None):
            for _, added, _ in in_order(self._scoring(source), self.threads):
                file.write(floats_of(*added.values()).tobytes())

    def _scoring(self, source: Source) -> Generator[Callable[[], Scored], None, None]:
        return (partial(self._score, chunk) for chunk in self.reader.chunks(source))

    def _score(self, chunk: Chunk) -> Scored:
        batch = chunk()
        added = self.annotate(batch.inputs)
        return batch, added, None if self.keep_above is None else floats_of(*added.values()) >= self.keep_above

    def _above(self, source: Source, cut: Cut) -> Iterator[Callable[[], Scored]]:
        changed, ties = DataError(f"{source.name}: it changed while it was being scored. Run again."), cut.ties
        with cut.scores.open() as scores:
            for batch in in_order(self.reader.chunks(source), self.threads):
                values = np.frombuffer(scores.read(8 * len(batch.inputs)), np.float64)
                if len(values) < len(batch.inputs):
                    raise changed
                kept, ties = cut.choose(values, ties)
                yield partial(self._with_scores, batch, values, kept)
            if scores.read(1):
                raise changed

    def _with_scores(self, batch: RecordBatch, values: np.ndarray, kept: Flags) -> Scored:
        return batch, {self.score_name: numbers(values, ~np.isnan(values))}, kept


def _encoded(layout: Layout, step: Callable[[], Scored]) -> tuple[RecordBatch, Flags | None, Any]:
    batch, added, kept = step()
    return batch, kept, layout.encode(batch, added, kept)
