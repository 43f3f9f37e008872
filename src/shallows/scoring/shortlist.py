"""What `--keep-top` remembers between its two passes over a source, so that no record is scored twice.

The file is an Arrow stream with a row for each record that met the other conditions, and then the tally as JSON.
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
from shallows.scoring.sieve import Sifting, Top
from shallows.scoring.tally import Tally

_OWN = pa.schema({"value": pa.float64(), "group": pa.dictionary(pa.int32(), pa.large_string()), "record": pa.int64()})


@dataclass(frozen=True)
class Shortlist:
    place: Place

    def write(self, siftings: Iterable[Sifting], top: Top) -> None:
        tally = Tally()

        def entries() -> Iterator[pa.RecordBatch]:
            for sifting in siftings:
                yield _entries(sifting, top, tally.records)
                tally.add(sifting.tally)

        with self.place.replacing() as file:
            rest = entries()
            first = next(rest, pa.RecordBatch.from_arrays([pa.nulls(0, own.type) for own in _OWN], schema=_OWN))
            options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
            with pa.ipc.new_stream(file, first.schema, options=options) as writer:
                for batch in chain([first], rest):
                    writer.write_batch(batch)
            file.write(json.dumps(tally.to_json()).encode())

    def scores(self) -> pa.Table:
        """Each record's value and group."""
        with self.place.open() as file:
            return pa.ipc.open_stream(file, options=_reading(included_fields=[0, 1])).read_all()


class Ranking(NamedTuple):
    """All that the second pass over one source needs. `kept` has a flag for each row of its shortlist."""

    shortlist: Shortlist
    top: Top
    kept: Flags


def rank(shortlists: Sequence[Shortlist], top: Top) -> list[Ranking]:
    scores = [shortlist.scores() for shortlist in shortlists]
    values, groups = pa.concat_tables(scores).columns
    kept = top_of_each_group(values, _numbered(groups), top.share)
    parts = np.split(kept, np.cumsum(list(map(len, scores)))[:-1])
    return [Ranking(shortlist, top, part) for shortlist, part in zip(shortlists, parts, strict=True)]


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

    def __init__(self, file: Any, ranking: Ranking) -> None:
        self._file, self._kept, self._top = file, ranking.kept, ranking.top
        stream = pa.ipc.open_stream(file, options=_reading())
        wanted = list(range(_OWN.get_field_index("record"), len(stream.schema)))
        self._batches = (batch.select(wanted) for batch in stream)  # It stays ended, once it has.
        self._waiting = next(self._batches)
        self._records = 0

    def restore(self, sifting: Sifting) -> Sifting:
        first, self._records = self._records, self._records + len(sifting.rows)
        entries = self._entries_before(self._records)
        listed = np.zeros(len(sifting.rows), np.bool_)
        listed[_records_in(entries) - first] = True
        sifting.keep(listed, None)
        sifting.added = dict(zip(entries.column_names[1:], entries.columns[1:], strict=True))
        kept, self._kept = np.split(self._kept, [len(entries)])
        sifting.keep(kept, str(self._top))
        return sifting

    def finish(self, source: str) -> Tally:
        """What the first pass dropped and scored. The second has counted the records."""
        unread = len(self._entries_before(np.iinfo(np.int64).max))
        tally = Tally.from_json(json.loads(self._file.read()))
        if unread or tally.records != self._records:
            raise DataError(f"{source}: it changed while it was being scored. Run again.")
        return Tally(dropped=tally.dropped, scores=tally.scores)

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


def _entries(sifting: Sifting, top: Top, first: int) -> pa.RecordBatch:
    values = numbers(sifting.read(top.by, numbers_in))
    groups = sifting.read(top.per, as_text) if top.per else pa.nulls(len(values), pa.large_string())
    own = [values, groups.dictionary_encode(null_encoding="encode"), numbers(first + sifting.rows)]
    return pa.RecordBatch.from_arrays([*own, *sifting.added.values()], [*_OWN.names, *sifting.added])


def _reading(**options: Any) -> Any:
    return pa.ipc.IpcReadOptions(use_threads=False, **options)
