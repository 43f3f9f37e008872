"""What `--keep-top` remembers between its two passes over a source, so that no record is scored twice.

The file is an Arrow stream with a row for each record that met the other conditions, and then the statistics as JSON.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shallows.base.arrow import Flags, integers_of, numbers
from shallows.base.errors import DataError
from shallows.base.ragged import Indices, offsets_of
from shallows.data.places import Place
from shallows.scoring.conditions import as_text, group_numbers, numbers_in
from shallows.scoring.pipeline import ScoredBatch, Top
from shallows.scoring.statistics import Statistics

_OWN = pa.schema({"value": pa.float64(), "group": pa.dictionary(pa.int32(), pa.large_string()), "record": pa.int64()})


@dataclass(frozen=True)
class ScoreFile:
    place: Place

    def write(self, batches: Iterable[ScoredBatch], top: Top) -> None:
        stats = Statistics()

        def entries() -> Iterator[pa.RecordBatch]:
            for scored in batches:
                yield _entries(scored, top, stats.records)
                stats.add(scored.stats)

        with self.place.replacing() as file:
            rest = entries()
            first = next(rest, pa.RecordBatch.from_arrays([pa.nulls(0, own.type) for own in _OWN], schema=_OWN))
            options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
            with pa.ipc.new_stream(file, first.schema, options=options) as writer:
                for batch in chain([first], rest):
                    writer.write_batch(batch)
            file.write(json.dumps(stats.to_json()).encode())

    def scores(self) -> pa.Table:
        """Each record's value and group."""
        with self.place.open() as file:
            return pa.ipc.open_stream(file, options=_reading(included_fields=[0, 1])).read_all()


class TopRows(NamedTuple):
    """All that the second pass over one source needs. `kept` has a flag for each row of its score file."""

    score_file: ScoreFile
    top: Top
    kept: Flags


def rank(score_files: Sequence[ScoreFile], top: Top) -> list[TopRows]:
    scores = [score_file.scores() for score_file in score_files]
    values, groups = pa.concat_tables(scores).columns
    kept = top_of_each_group(values, _numbered(groups), top.share)
    parts = np.split(kept, np.cumsum(list(map(len, scores)))[:-1])
    return [TopRows(score_file, top, part) for score_file, part in zip(score_files, parts, strict=True)]


def top_of_each_group(values: pa.ChunkedArray, groups: Indices, share: float) -> Flags:
    """Keep `share` of each group's records, rounded. Of equal values the earlier stay, and NaN ranks last."""
    scores = pa.table({"group": numbers(groups), "value": values})
    order = integers_of(pc.sort_indices(scores, [("group", "ascending"), ("value", "descending")]))
    sizes = np.bincount(groups)
    wanted = (share * sizes + 0.5).astype(np.int64)
    runs = np.column_stack([wanted, sizes - wanted]).ravel()  # In sorted order: a group's kept rows, then its others.
    kept = np.empty(len(order), np.bool_)
    kept[order] = np.repeat(np.tile([True, False], len(sizes)), runs)
    return kept


def _numbered(groups: pa.ChunkedArray) -> Indices:
    """Each batch has its own list of the groups in it."""
    common = group_numbers(pa.concat_arrays([chunk.dictionary for chunk in groups.chunks]))
    starts = offsets_of([len(chunk.dictionary) for chunk in groups.chunks])
    places = (start + integers_of(chunk.indices) for start, chunk in zip(starts, groups.chunks, strict=False))
    return np.concatenate([common[own] for own in places])


class Replay:
    """Brings each batch of a source, in order, to where the first pass left it, and then applies the cut."""

    def __init__(self, file: Any, top_rows: TopRows) -> None:
        self._file, self._kept, self._top = file, top_rows.kept, top_rows.top
        stream = pa.ipc.open_stream(file, options=_reading())
        wanted = list(range(_OWN.get_field_index("record"), len(stream.schema)))
        self._batches = (batch.select(wanted) for batch in stream)  # It stays ended, once it has.
        self._waiting = next(self._batches)
        self._records = 0

    def restore(self, scored: ScoredBatch) -> ScoredBatch:
        first = self._records
        self._records += len(scored.rows)
        entries = self._entries_before(self._records)
        listed = np.zeros(len(scored.rows), np.bool_)
        listed[_records_in(entries) - first] = True
        scored.keep(listed, None)
        scored.added = dict(zip(entries.column_names[1:], entries.columns[1:], strict=True))
        kept, self._kept = np.split(self._kept, [len(entries)])
        scored.keep(kept, str(self._top))
        return scored

    def finish(self, source: str) -> Statistics:
        """What the first pass dropped and scored. The second has counted the records."""
        unread = len(self._entries_before(np.iinfo(np.int64).max))
        stats = Statistics.from_json(json.loads(self._file.read()))
        if unread or stats.records != self._records:
            raise DataError(f"{source}: it changed while it was being scored. Run again.")
        return Statistics(dropped=stats.dropped, scores=stats.scores)

    def _entries_before(self, stop: int) -> pa.RecordBatch:
        """A source need not be cut into the same chunks twice."""
        while not (_records_in(self._waiting) >= stop).any() and (more := next(self._batches, None)) is not None:
            columns = zip(self._waiting.columns, more.columns, strict=True)
            self._waiting = pa.RecordBatch.from_arrays(list(map(pa.concat_arrays, columns)), schema=more.schema)
        count = int(_records_in(self._waiting).searchsorted(stop))
        entries, self._waiting = self._waiting[:count], self._waiting[count:]
        return entries


def _records_in(entries: pa.RecordBatch) -> Indices:
    return integers_of(entries.column(0))


def _entries(scored: ScoredBatch, top: Top, first: int) -> pa.RecordBatch:
    values = numbers(scored.read(top.by, numbers_in))
    groups = scored.read(top.per, as_text) if top.per else pa.nulls(len(values), pa.large_string())
    own = [values, groups.dictionary_encode(null_encoding="encode"), numbers(first + scored.rows)]
    return pa.RecordBatch.from_arrays([*own, *scored.added.values()], [*_OWN.names, *scored.added])


def _reading(**options: Any) -> Any:
    return pa.ipc.IpcReadOptions(use_threads=False, **options)
