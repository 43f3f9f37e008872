"""Sources to one stream of scored records. Reading, scoring and writing overlap, with a few chunks in flight."""

import operator
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO

from shallows.base.compression import extension_of
from shallows.base.errors import DataError
from shallows.base.phrases import listed
from shallows.base.progress import track
from shallows.base.threads import ordered_map
from shallows.data.records import Source
from shallows.data.rejects import OnBad, pass_on
from shallows.scoring.batches import RecordBatch
from shallows.scoring.pipeline import Pipeline, ScoredBatch
from shallows.scoring.reader import Chunk, ChunkReader
from shallows.scoring.statistics import Statistics
from shallows.scoring.top_share import Replay, ScoreFile, TopRows
from shallows.scoring.writing import Layout

Pending = Callable[[], ScoredBatch]  # A chunk that any thread may read and filter.
_RECORDS_TO_SHOW_A_FIELD = 100_000  # In JSON, where any record may lack one.


@dataclass(frozen=True, eq=False)
class Job:
    """All that a worker needs to score a file."""

    pipeline: Pipeline
    reader: ChunkReader
    threads: int = 1

    def write(
        self,
        sources: Sequence[Source],
        tops: Sequence[TopRows | None],
        layout: Layout,
        file: BinaryIO,
        on_bad: OnBad | None,
    ) -> Statistics:
        """Score every source into one file. `tops` has each one's result of a first pass, if there was one."""
        stats = Statistics()

        def pieces() -> Generator[Any, None, None]:
            with track("Scoring", None) as update:
                for source, top_rows in zip(sources, tops, strict=True):
                    first_pass = Statistics()
                    pending = self._replayed(source, top_rows, first_pass) if top_rows else self._filtered(source)
                    columns = _ColumnCheck(self.pipeline, source)
                    for scored, piece in ordered_map(partial(self._finish, layout), pending, self.threads):
                        columns.look_in(scored.batch)
                        stats.add(scored.stats)
                        pass_on(scored.batch.rejects, on_bad)
                        update(stats.records, f"{stats.records:,} records")
                        yield piece
                    columns.require_all_seen()
                    stats.add(first_pass)

        with closing(pieces()) as encoded:
            same_columns = len(sources) == 1 and _has_header(sources[0])
            layout.write(encoded, file, self.threads, stats, same_columns=same_columns)
        return stats

    def save_scores(self, source: Source, score_file: ScoreFile) -> None:
        """The first pass of a job that keeps a top share."""
        assert self.pipeline.top

        def batches() -> Iterator[ScoredBatch]:
            columns = _ColumnCheck(self.pipeline, source)
            for scored in ordered_map(operator.call, self._filtered(source), self.threads):
                columns.look_in(scored.batch)
                yield scored
            columns.require_all_seen()

        with track("Ranking", None):
            score_file.write(batches(), self.pipeline.top)

    def _filtered(self, source: Source) -> Generator[Pending, None, None]:
        return (partial(self._filter, chunk, source) for chunk in self.reader.chunks(source))

    def _filter(self, chunk: Chunk, source: Source) -> ScoredBatch:
        return ScoredBatch(chunk(), source.name).run(self.pipeline.early)

    def _replayed(self, source: Source, top_rows: TopRows, first_pass: Statistics) -> Iterator[Pending]:
        """At the end, `first_pass` gets what that pass counted."""
        with top_rows.score_file.place.open() as file:
            replay = Replay(file, top_rows)
            for batch in ordered_map(operator.call, self.reader.chunks(source), self.threads):
                restored = replay.restore(ScoredBatch(batch, source.name))
                yield partial(restored.run, steps=())
            first_pass.add(replay.finish(source.name))

    def _finish(self, layout: Layout, pending: Pending) -> tuple[ScoredBatch, Any]:
        scored = pending().run(self.pipeline.late)
        return scored, layout.encode(scored.batch, scored.changes(self.pipeline))


class _ColumnCheck:
    """A misspelt column must not pass for one that is always null."""

    def __init__(self, pipeline: Pipeline, source: Source) -> None:
        self._pipeline, self._source = pipeline, source
        self._unseen = list(pipeline.own_columns)
        self._records = 0
        self._last: RecordBatch | None = None

    def look_in(self, batch: RecordBatch) -> None:
        if not self._unseen or not batch.inputs:
            return
        self._unseen = [name for name in self._unseen if not batch.has(name)]
        self._records += len(batch.inputs)
        self._last = batch
        if _has_header(self._source) or self._records >= _RECORDS_TO_SHOW_A_FIELD:
            self.require_all_seen()

    def require_all_seen(self) -> None:
        if self._unseen and self._last:
            known = listed([*self._last.columns().column_names, *self._pipeline.names])
            raise DataError(f"{self._source.name}: there is no column {self._unseen[0]!r}. Name one of {known}.")


def _has_header(source: Source) -> bool:
    return extension_of(source.name) in (".parquet", ".csv", ".tsv")
