"""A source as chunks: cheap to cut on one thread, and turned into batches on any other."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa

from shallows.base.errors import SettingError, naming
from shallows.base.phrases import listed
from shallows.base.schema import Names, Schema
from shallows.data.cells import decoded, table_of
from shallows.data.nesting import with_paths
from shallows.data.records import Format, Records, Source
from shallows.data.rejects import Reject, pass_on
from shallows.data.samples import Sample
from shallows.data.streams import Lines
from shallows.data.tables import open_table
from shallows.data.texts import sentences_in, texts_in
from shallows.scoring.batches import RecordBatch, TableBatch, require_free
from shallows.scoring.binder import Binder, Bound
from shallows.scoring.json_lines import read_records
from shallows.text.fields import as_cells, assemble, blank
from shallows.text.inputs import Fields, Inputs, Pairs
from shallows.text.spilled import collect_texts

Chunk = Callable[[], RecordBatch]
_PLACEHOLDERS = {1: ("text",), 2: ("text_a", "text_b")}


@dataclass(frozen=True)
class ChunkReader:
    """`remembered` is a model's schema, and `also` has those of further models. Each is empty if it names no column.

    `given` and `mapping` are the user's --text and --column. `added` has the new columns for a text (1), for a
    pair (2), or for either; no input may already have one. `others` are the columns that batches will be asked for.
    """

    given: Names
    remembered: Schema
    added: Mapping[int, Names]
    most_records: int = 1 << 20
    tokenised: bool = False
    skips_bad: bool = False
    others: Names = ()
    mapping: Mapping[str, str] = field(default_factory=dict)
    also: tuple[Schema, ...] = ()

    @property
    def schemas(self) -> tuple[Schema, ...]:
        """What the models read. A first one that names no column gets the usual names."""
        first = self.remembered if self.remembered.text else Schema(_PLACEHOLDERS[min(self.added)])
        return tuple(replace(schema, label=()) for schema in (first, *self.also))

    @property
    def _binder(self) -> Binder:
        unnamed, takes_either = not self.remembered.text, len(self.added) > 1
        return Binder(self.schemas, self.given, self.mapping, unnamed, takes_either)

    def chunks(self, source: Source) -> Generator[Chunk, None, None]:
        if source.options.on_bad and not self.skips_bad:
            yield from replace(self, skips_bad=True).chunks(source)
            return
        rejects: list[Reject] = []
        options = replace(
            source.options, expected=self._binder.expected, on_bad=rejects.append if self.skips_bad else None
        )
        with open_table(replace(source, options=options)) as table:
            if table.format == "jsonl" and table.text:
                yield from self._json_lines(iter(table.text.blocks()), source)
            else:
                yield from self._tables(table.read(), rejects, source, table.format)

    def inputs(self, sources: Sequence[Source]) -> Inputs:
        """Every text or pair at once."""
        found = [inputs for source in sources for inputs in self.inputs_in(source)]
        pairs = [inputs for inputs in found if isinstance(inputs, Pairs)]
        if pairs and len(pairs) == len(found):
            return Pairs(collect_texts(p.first for p in pairs), collect_texts(p.second for p in pairs))
        return collect_texts(inputs.joined() for inputs in found)

    def inputs_in(self, source: Source) -> Iterator[Inputs]:
        """Bad records go where the source's options say."""
        for chunk in self.chunks(source):
            batch = chunk()
            pass_on(batch.rejects, source.options.on_bad)
            yield batch.inputs

    def _json_lines(self, blocks: Iterator[Lines], source: Source) -> Iterator[Chunk]:
        bound = None
        for block in blocks:
            held = [block]
            bound = bound or self._binder.bind_lines(held, blocks, source)
            for lines in chain.from_iterable(own.in_runs_of(self.most_records) for own in held):
                yield partial(self._records, lines, bound or self.schemas)

    def _records(self, lines: Lines, bound: Bound) -> RecordBatch:
        read = self._union(bound)
        batch = read_records(lines, read, self._added(bound), tokenised=self.tokenised, others=self.others)
        if batch.rejects and not self.skips_bad:
            raise batch.rejects[0].as_error("Correct or remove the line.")
        return _shared_out(batch, read, bound)

    def _tables(
        self, batches: Iterable[Records], rejects: list[Reject], source: Source, format: Format | None
    ) -> Iterator[Chunk]:
        """`rejects` fills as the batches are read."""
        bound, table = None, table_of({})
        for table, _ in batches:
            if bound is None and len(table):
                lone = len(table) == 1 and (format == "json" or isinstance(source.content, list))
                bound = self._binder.bind(Sample(source, format, table), lone)
            for start in range(0, max(len(table), 1), self.most_records):
                rows = table.slice(start, self.most_records)
                yield partial(self._rows, rows, bound or self.schemas, rejects.copy(), source.name)
                rejects.clear()
        if rejects:
            yield partial(self._rows, table.slice(0, 0), bound or self.schemas, rejects, source.name)

    def _rows(self, table: pa.Table, bound: Bound, rejects: list[Reject], source: str) -> RecordBatch:
        read, added = self._union(bound), self._added(bound)
        flat = with_paths(table, (*read.fields, *added))
        require_free(added, flat.column_names, source)
        # A batch of JSON records may lack a column that the others have.
        absent = pa.chunked_array([pa.nulls(len(table), pa.large_string())])
        found = {name: flat[name] if name in flat.column_names else absent for name in read.fields}
        with naming(f"{source}, column {listed(read.text)}"):
            if self.tokenised:
                inputs = sentences_in(found[read.text[0]])
            else:
                cells = [texts_in(found[name]) for name in read.text]
                inputs = assemble(read, cells + [as_cells(decoded(found[name])) for name in read.features])
        return _shared_out(TableBatch(inputs, rejects, 0, table), read, bound)

    def _added(self, bound: Bound) -> Names:
        return self.added[2 if bound[0].paired else 1]

    def _union(self, bound: Bound) -> Schema:
        """Each column that any model reads, once."""
        if len(set(bound)) == 1 and all(bound[0].fields):
            return bound[0]
        text = dict.fromkeys(name for schema in bound for name in schema.text if name)
        if self.tokenised and len(text) > 1:
            raise SettingError("The taggers of --also read different columns. Run each on its own.")
        features = dict.fromkeys(name for schema in bound for name in schema.features if name and name not in text)
        return Schema(tuple(text), features=tuple(features), one_document=True)


def _shared_out(batch: RecordBatch, read: Schema, bound: Bound) -> RecordBatch:
    """The batch, with each model's own inputs. Models that read the same share them, and so their tokens."""
    inputs = batch.inputs
    if read is bound[0]:
        return replace(batch, also=(inputs,) * (len(bound) - 1))
    columns: Any = inputs.texts + inputs.features if isinstance(inputs, Fields) else (inputs,)
    cells = dict(zip(read.fields, columns, strict=True))
    first, *also = (
        assemble(own, [cells[name] if name else blank(len(inputs)) for name in own.fields]) for own in bound
    )
    return replace(batch, inputs=first, also=tuple(also))
