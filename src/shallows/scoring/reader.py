"""A source as chunks: cheap to cut on one thread, and turned into batches on any other."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from shallows.base.errors import DataError
from shallows.base.phrases import listed
from shallows.base.progress import log
from shallows.base.schema import Schema
from shallows.data.cells import decoded, table_of
from shallows.data.fields import find_fields
from shallows.data.formats.json_files import table_from
from shallows.data.nesting import with_paths
from shallows.data.records import Records, Source
from shallows.data.roles import Names
from shallows.data.streams import Lines
from shallows.data.tables import open_table
from shallows.data.texts import sentences_in, texts_in
from shallows.scoring.batches import RecordBatch, Reject, TableBatch, require_free
from shallows.scoring.json_lines import read_records
from shallows.scoring.json_objects import parse_object
from shallows.text.fields import as_cells, assemble
from shallows.text.inputs import Inputs, Pairs
from shallows.text.spilled import collect_texts

Chunk = Callable[[], RecordBatch]
_SAMPLED_RECORDS = 500


@dataclass(frozen=True)
class ChunkReader:
    """`given` names text columns, and `remembered` are those of a model.

    `added` has the new columns for a text (1), for a pair (2), or for either. No input may already have one.
    `others` are the columns that batches will be asked for.
    """

    given: Names
    remembered: Schema
    added: Mapping[int, Names]
    most_records: int = 1 << 20
    tokenised: bool = False
    skips_bad: bool = False
    others: Names = ()
    bad_record_advice: str = "Correct or remove the line."

    def chunks(self, source: Source) -> Generator[Chunk, None, None]:
        rejects: list[Reject] = []

        def reject(line: int, problem: str, raw: str) -> None:
            rejects.append(Reject(source.name, line, f"{problem}.", raw))

        options = replace(source.options, expected=self.given or self.remembered.fields)
        with open_table(replace(source, options=options, on_bad=reject if self.skips_bad else None)) as table:
            if table.format == "jsonl" and table.text:
                yield from self._json_lines(table.text.blocks())
            else:
                yield from self._tables(table.read(), rejects, source.name)

    def inputs(self, sources: Sequence[Source]) -> Inputs:
        """Every text or pair at once."""
        found = [chunk().inputs for source in sources for chunk in self.chunks(source)]
        pairs = [inputs for inputs in found if isinstance(inputs, Pairs)]
        if pairs and len(pairs) == len(found):
            return Pairs(collect_texts(p.first for p in pairs), collect_texts(p.second for p in pairs))
        return collect_texts(inputs.joined() for inputs in found)

    def _json_lines(self, blocks: Iterable[Lines]) -> Iterator[Chunk]:
        fields = None
        for block in blocks:
            fields = fields or self._find_fields(block)
            for lines in block.in_runs_of(self.most_records):
                yield partial(self._records, lines, fields or self._placeholders)

    def _records(self, lines: Lines, fields: Schema) -> RecordBatch:
        batch = read_records(lines, fields, self.added[_sides(fields)], tokenised=self.tokenised, others=self.others)
        if batch.rejects and not self.skips_bad:
            raise batch.rejects[0].as_error(self.bad_record_advice)
        return batch

    def _find_fields(self, lines: Lines) -> Schema | None:
        """None if there is no record to tell by."""
        known, records = self.remembered, []
        expected = replace(known, text=self.given or known.text or ("text",))
        fits = len(expected.text) == len(known.text) if self._reads_document else len(expected.text) in self.added
        for index in range(len(lines)):
            with suppress(DataError):
                records.append(parse_object(lines[index]))
                if fits and set(expected.fields) <= set(records[-1]):
                    return expected
            if len(records) == _SAMPLED_RECORDS:
                break
        return self._find_columns(table_from(records, lines.source), lines.source) if any(records) else None

    def _tables(self, batches: Iterable[Records], rejects: list[Reject], source: str) -> Iterator[Chunk]:
        """`rejects` fills as the batches are read."""
        columns = None
        table = table_of({})
        for table, _ in batches:
            columns = columns or (self._find_columns(table, source) if len(table) else None)
            for start in range(0, max(len(table), 1), self.most_records):
                yield partial(self._rows, table.slice(start, self.most_records), columns, rejects.copy(), source)
                rejects.clear()
        if rejects:
            yield partial(self._rows, table.slice(0, 0), columns, rejects, source)

    def _rows(self, table: pa.Table, columns: Schema | None, rejects: list[Reject], source: str) -> RecordBatch:
        columns = columns or self._placeholders
        added = self.added[_sides(columns)]
        flat = with_paths(table, (*columns.fields, *added))
        require_free(added, flat.column_names, source)
        # A batch of JSON records may lack a column that the others have.
        absent = pa.chunked_array([pa.nulls(len(table), pa.large_string())])
        found = {name: flat[name] if name in flat.column_names else absent for name in columns.fields}
        try:
            if self.tokenised:
                return TableBatch(sentences_in(found[columns.text[0]]), rejects, 0, table)
            cells = [texts_in(found[name]) for name in columns.text]
            cells += [as_cells(decoded(found[name])) for name in columns.features]
            return TableBatch(assemble(columns, cells), rejects, 0, table)
        except DataError as error:
            raise DataError(f"{source}, column {listed(columns.text)}: {error}") from error

    @property
    def _placeholders(self) -> Schema:
        """The text columns of a chunk that has no record."""
        return Schema(("text",) * min(self.added))

    @property
    def _reads_document(self) -> bool:
        return len(self.remembered.text) > 1 and not self.remembered.paired

    def _find_columns(self, table: pa.Table, source: str) -> Schema:
        known = self.remembered
        table = with_paths(table, (*self.given, *known.fields))
        count = min(self.added) if len(self.added) == 1 and not self._reads_document else None
        if not self._reads_document and (self.given or not (count or set(known.text) <= set(table.column_names))):
            known = Schema(features=known.features)
        if count == 2 and table.num_columns == 1 and not self.given:
            raise DataError(
                f"{source}: the model reads two texts in each record ({listed(known.text) or 'a pair'}), but there is "
                "one. Give both, as the columns of a CSV file or the keys of JSON Lines."
            )
        columns = find_fields(table, source, Schema(self.given), known, count=count)
        if count not in (None, len(columns.text)):
            wanted = "two text columns" if count == 2 else "one text column"
            raise DataError(f"{source}: the model reads {wanted}, not {listed(columns.text)}. Name each with --text.")
        if not self.given and columns.text != (self.remembered.text or ("text",)) and table.column_names != ["text"]:
            log.info(f"{source}: text in {listed(name for name in columns.text if name in table.column_names)}.")
        return columns


def _sides(columns: Schema) -> int:
    return 2 if columns.paired else 1
