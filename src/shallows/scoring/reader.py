"""A source as chunks: cheap to cut on one thread, and turned into batches on any other."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa

from shallows.base.errors import AmbiguityError, DataError, SettingError, naming
from shallows.base.phrases import listed
from shallows.base.progress import log
from shallows.base.schema import Names, Schema, find_column
from shallows.data.binding import bind_table
from shallows.data.cells import decoded, table_of
from shallows.data.formats.json_files import parse_object, table_from
from shallows.data.nesting import with_paths
from shallows.data.records import Format, Records, Source
from shallows.data.rejects import Reject, pass_on
from shallows.data.samples import SAMPLE_BYTES, Sample
from shallows.data.streams import Lines
from shallows.data.tables import open_table
from shallows.data.texts import sentences_in, texts_in
from shallows.scoring.batches import RecordBatch, TableBatch, require_free
from shallows.scoring.json_lines import read_records
from shallows.text.fields import as_cells, assemble, blank
from shallows.text.inputs import Fields, Inputs, Pairs
from shallows.text.records import MISSING, field_at
from shallows.text.spilled import collect_texts

Chunk = Callable[[], RecordBatch]
Bound = tuple[Schema, ...]  # Each model's schema, with one source's names for its columns.
_SAMPLED_RECORDS = 500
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

    def chunks(self, source: Source) -> Generator[Chunk, None, None]:
        rejects: list[Reject] = []
        options = replace(source.options, expected=self._expected, on_bad=rejects.append if self.skips_bad else None)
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
        on_bad = source.options.on_bad
        for chunk in replace(self, skips_bad=on_bad is not None).chunks(source):
            batch = chunk()
            pass_on(batch.rejects, on_bad)
            yield batch.inputs

    @property
    def _expected(self) -> Names:
        first, *also = self.schemas
        texts = dict(zip(first.text, self.given, strict=False)) if len(first.text) == len(self.given) else {}
        names = (*(self.given or first.text), *first.features, *(name for own in also for name in own.fields))
        return tuple(filter(None, ({**texts, **self.mapping}.get(name, name) for name in names)))

    def _json_lines(self, blocks: Iterator[Lines], source: Source) -> Iterator[Chunk]:
        bound = None
        for block in blocks:
            held = [block]
            bound = bound or self._bind_lines(held, blocks, source)
            for lines in chain.from_iterable(own.in_runs_of(self.most_records) for own in held):
                yield partial(self._records, lines, bound or self.schemas)

    def _bind_lines(self, held: list[Lines], later: Iterator[Lines], source: Source) -> Bound | None:
        """Any record may lack a field, so blocks are `held` until each has been seen. None if there is no record."""
        expected, seen, records, count = set(self._expected), set[str](), [], 0
        needs_contents = self.remembered.nameless if self.remembered.text else len(self.added) > 1
        while True:
            before = len(records)
            for record in _records_in(held[-1]):
                keys = {*record, *(path for path in expected if field_at(record, path) is not MISSING)}
                if count < _SAMPLED_RECORDS or keys - seen:
                    records.append(record)
                seen, count = seen | keys, count + 1
                if expected <= seen and not needs_contents:
                    names_alone = table_of(dict.fromkeys(chain(record, seen), pa.nulls(1)))
                    return self._bind(Sample(source, "jsonl", names_alone))
                if count == _SAMPLED_RECORDS and not self.remembered.text:
                    break
            if not seen:
                return None
            if len(records) > before:
                sample = Sample(source, "jsonl", table_from(records, source.name))
                with suppress(DataError):
                    return self._bind(sample)
            if len(held) == 1 and source.place is None and count == len(held[0]) < _SAMPLED_RECORDS:
                log.info(f"{source.name}: looking for a record with {listed(sorted(expected - seen))}. See --column.")
            if sum(len(block.data) for block in held) > SAMPLE_BYTES or (block := next(later, None)) is None:
                return self._bind(sample, lone=count == 1)
            held.append(block)

    def _records(self, lines: Lines, bound: Bound) -> RecordBatch:
        read = _union(bound)
        batch = read_records(lines, read, self._added(bound), tokenised=self.tokenised, others=self.others)
        if batch.rejects and not self.skips_bad:
            raise batch.rejects[0].as_error("Correct or remove the line. predict, embed and train also take --rejects.")
        return _shared_out(batch, read, bound)

    def _tables(
        self, batches: Iterable[Records], rejects: list[Reject], source: Source, format: Format | None
    ) -> Iterator[Chunk]:
        """`rejects` fills as the batches are read."""
        bound, table = None, table_of({})
        for table, _ in batches:
            bound = bound or (self._bind(Sample(source, format, table)) if len(table) else None)
            for start in range(0, max(len(table), 1), self.most_records):
                rows = table.slice(start, self.most_records)
                yield partial(self._rows, rows, bound or self.schemas, rejects.copy(), source.name)
                rejects.clear()
        if rejects:
            yield partial(self._rows, table.slice(0, 0), bound or self.schemas, rejects, source.name)

    def _rows(self, table: pa.Table, bound: Bound, rejects: list[Reject], source: str) -> RecordBatch:
        read, added = _union(bound), self._added(bound)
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

    def _bind(self, sample: Sample, lone: bool = False) -> Bound:
        """A further model that names no column reads the first one's texts."""
        known, *also = self.schemas
        mapping = dict(self.mapping)
        for schema in self.schemas if lone else ():  # A lone record needs only one of a document's texts.
            absent = [name for name in schema.fields if not find_column(name, sample.available([name]))]
            mapping = dict.fromkeys(absent if set(schema.text) - set(absent) else (), "") | mapping
        first = self._bind_first(sample, known, mapping)
        if first.text != known.text and not self.given and sample.table.column_names != ["text"]:
            log.info(f"{sample.name}: text in {listed(filter(None, first.text))}.")
        mapping = (dict(zip(known.text, first.text, strict=False)) if self.given else {}) | mapping
        whole = Schema(first.text, one_document=True)
        bound = (first, *(bind_table(sample, own, Schema(), mapping) if own.text else whole for own in also))
        if self.tokenised and len({own.text for own in bound}) > 1:
            raise SettingError("The taggers of --also read different columns. Run each on its own.")
        return bound

    def _bind_first(self, sample: Sample, known: Schema, mapping: Mapping[str, str]) -> Schema:
        """Where texts and pairs are both welcome, a table may hold the kind that the model did not learn from."""
        if len(self.added) > 1 and not (mapping or known.one_document or len(known.text) > 2):
            if self.given and len(self.given) != len(known.text):
                return Schema(sample.columns_named("--text", self.given))
            if not self.given and not self.remembered.text:
                return _inferred(sample)
            available = sample.available(known.text)
            if not self.given and not any(find_column(name, available) for name in known.text):
                with suppress(DataError):
                    if (own := _inferred(sample)).paired != known.paired:
                        return own
        return bind_table(sample, known, Schema(self.given), mapping, unnamed=not self.remembered.text)


def _inferred(sample: Sample) -> Schema:
    from shallows.data.exports import export_of
    from shallows.data.roles import find_text

    try:
        text, one_document = find_text(sample, export_of(sample), ())
    except AmbiguityError as error:  # Only training has --one-document.
        choices = [choice for choice in error.choices if "one_document" not in choice.keywords]
        raise AmbiguityError(error.problem, choices) from None
    return Schema(text, one_document=one_document)


def _records_in(lines: Lines) -> Iterator[dict[str, Any]]:
    for index in range(len(lines)):
        with suppress(DataError):
            yield parse_object(lines[index])


def _union(bound: Bound) -> Schema:
    """Each column that any model reads, once."""
    if len(bound) == 1 and all(bound[0].fields):
        return bound[0]
    text = dict.fromkeys(name for schema in bound for name in schema.text if name)
    features = dict.fromkeys(name for schema in bound for name in schema.features if name and name not in text)
    return Schema(tuple(text), features=tuple(features), one_document=True)


def _shared_out(batch: RecordBatch, read: Schema, bound: Bound) -> RecordBatch:
    """The batch, with each model's own inputs. Models that read the same share them, and so their tokens."""
    if read is bound[0]:
        return batch
    inputs = batch.inputs
    columns: Any = inputs.texts + inputs.features if isinstance(inputs, Fields) else (inputs,)
    cells = dict(zip(read.fields, columns, strict=True))
    first, *also = (
        assemble(own, [cells[name] if name else blank(len(inputs)) for name in own.fields]) for own in bound
    )
    return replace(batch, inputs=first, also=tuple(also))
