"""What `--keep-top` remembers between its two passes over a source, so that no record is scored twice.

The file is an Arrow stream with a row for each record that met the other conditions, and then the tally as JSON.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from shallows.base.arrow import floats_of, integers_of, numbers, strings
from shallows.base.errors import DataError
from shallows.base.ragged import Indices
from shallows.data.places import Place
from shallows.scoring.conditions import Key, keys_in, numbers_in
from shallows.scoring.cut import Block, Cut, find_cuts
from shallows.scoring.sieve import Sifting, Top
from shallows.scoring.tally import Tally

_OWN = pa.schema([("value", pa.float64()), ("group", pa.large_string()), ("record", pa.int64())])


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

    def blocks(self) -> Iterator[Block]:
        with self.place.open() as file:
            yield from map(_block, pa.ipc.open_stream(file, options=_reading(included_fields=[0, 1])))


class Ranking(NamedTuple):
    """All that the second pass over one source needs."""

    shortlist: Shortlist
    top: Top
    cut: Cut


def rank(shortlists: Sequence[Shortlist], top: Top) -> list[Ranking]:
    cuts = find_cuts([shortlist.blocks for shortlist in shortlists], top.share)
    return [Ranking(shortlist, top, cut) for shortlist, cut in zip(shortlists, cuts, strict=True)]


class Replay:
    """Brings each batch of a source, in order, to where the first pass left it, and then applies the cut."""

    def __init__(self, file: Any, ranking: Ranking) -> None:
        self._file, self._cut, self._top = file, ranking.cut, ranking.top
        self._batches = (batch for batch in pa.ipc.open_stream(file, options=_reading()))  # Stays ended, once it has.
        self._waiting = next(self._batches)
        self._records = 0

    def restore(self, sifting: Sifting) -> Sifting:
        first, self._records = self._records, self._records + len(sifting.rows)
        entries = self._entries_before(self._records)
        listed = np.zeros(len(sifting.rows), np.bool_)
        listed[_records_in(entries) - first] = True
        sifting.keep(listed, None)
        sifting.added = dict(zip(entries.column_names[len(_OWN) :], entries.columns[len(_OWN) :], strict=True))
        kept, self._cut = self._cut.choose(_block(entries))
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
    return integers_of(entries.column(2))


def _entries(sifting: Sifting, top: Top, first: int) -> pa.RecordBatch:
    values = numbers(sifting.read(top.by, numbers_in))
    keys, places = sifting.read(top.per, keys_in) if top.per else ([None], np.zeros_like(sifting.rows))
    own = [values, strings(map(_spelt, keys)).take(numbers(places)), numbers(first + sifting.rows)]
    return pa.RecordBatch.from_arrays([*own, *sifting.added.values()], [*_OWN.names, *sifting.added])


def _spelt(key: Key) -> str:
    return str(key.normalize() + 0) if isinstance(key, Decimal) else key or ""


def _block(entries: pa.RecordBatch) -> Block:
    groups = entries.column(1).dictionary_encode()
    return Block(floats_of(entries.column(0)), groups.dictionary.to_pylist(), integers_of(groups.indices))


def _reading(**options: Any) -> Any:
    return pa.ipc.IpcReadOptions(use_threads=False, **options)
