"""A source as chunks: cheap to cut on one thread, and turned into batches on any other."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from shallows.base.arrow import strings
from shallows.base.errors import DataError
from shallows.base.phrases import listed
from shallows.base.progress import log
from shallows.data.cells import table_of
from shallows.data.formats.json_files import table_from
from shallows.data.nesting import with_paths
from shallows.data.records import Records, Source
from shallows.data.roles import Names, find_text_columns
from shallows.data.streams import Lines
from shallows.data.tables import open_table
from shallows.data.texts import sentences_in, texts_in
from shallows.scoring.batches import RecordBatch, Reject, TableBatch, require_free
from shallows.scoring.json_lines import read_records
from shallows.scoring.json_objects import parse_object
from shallows.text.conversion import as_texts
from shallows.text.inputs import Inputs, Pairs
from shallows.text.spilled import collect_texts

Chunk = Callable[[], RecordBatch]
_SAMPLED_RECORDS = 500


@dataclass(frozen=True)
class ChunkReader:
    """`given` and `remembered` name text columns.

    `added` has, for each number of text columns that will do, the new columns. No input may already have one.
    `others` are the columns that batches will be asked for.
    """

    given: Names
    remembered: Names
    added: Mapping[int, Names]
    most_records: int = 1 << 20
    tokenised: bool = False
    skips_bad: bool = False
    others: Names = ()

    def chunks(self, source: Source) -> Generator[Chunk, None, None]:
        rejects: list[Reject] = []

        def reject(line: int, problem: str, raw: str) -> None:
            rejects.append(Reject(source.name, line, f"{problem}.", raw))

        options = replace(source.options, expected=self.given or self.remembered)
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
        fields: Names = ()
        for block in blocks:
            fields = fields or self._find_fields(block)
            for lines in block.in_runs_of(self.most_records):
                yield partial(self._records, lines, fields or self._placeholders)

    def _records(self, lines: Lines, fields: Names) -> RecordBatch:
        batch = read_records(lines, fields, self.added[len(fields)], tokenised=self.tokenised, others=self.others)
        if batch.rejects and not self.skips_bad:
            raise batch.rejects[0].as_error()
        return batch

    def _find_fields(self, lines: Lines) -> Names:
        """Empty if there is no record to tell by."""
        expected, records = self.given or self.remembered or ("text",), []
        for index in range(len(lines)):
            with suppress(DataError):
                records.append(parse_object(lines[index]))
                if len(expected) in self.added and set(expected) <= set(records[-1]):
                    return expected
            if len(records) == _SAMPLED_RECORDS:
                break
        return self._find_columns(table_from(records, lines.source), lines.source) if any(records) else ()

    def _tables(self, batches: Iterable[Records], rejects: list[Reject], source: str) -> Iterator[Chunk]:
        """`rejects` fills as the batches are read."""
        columns: Names = ()
        table = table_of({})
        for table, _ in batches:
            columns = columns or (self._find_columns(table, source) if len(table) else ())
            for start in range(0, max(len(table), 1), self.most_records):
                yield partial(self._rows, table.slice(start, self.most_records), columns, rejects.copy(), source)
                rejects.clear()
        if rejects:
            yield partial(self._rows, table.slice(0, 0), columns, rejects, source)

    def _rows(self, table: pa.Table, columns: Names, rejects: list[Reject], source: str) -> RecordBatch:
        columns = columns or self._placeholders
        added = self.added[len(columns)]
        flat = with_paths(table, (*columns, *added))
        require_free(added, flat.column_names, source)
        # A batch of JSON records may lack a column that the others have.
        absent = pa.chunked_array([strings([""] * len(table))]) if set(columns) - set(flat.column_names) else None
        found = [flat[name] if name in flat.column_names else absent for name in columns]
        try:
            inputs = [sentences_in(column) if self.tokenised else texts_in(column) for column in found]
            return TableBatch(inputs[0] if len(inputs) == 1 else Pairs(*map(as_texts, inputs)), rejects, 0, table)
        except DataError as error:
            raise DataError(f"{source}, column {columns[0]!r}: {error}") from error

    @property
    def _placeholders(self) -> Names:
        """The text columns of a chunk that has no record."""
        return ("text",) * min(self.added)

    def _find_columns(self, table: pa.Table, source: str) -> Names:
        table = with_paths(table, (*self.given, *self.remembered))
        count = min(self.added) if len(self.added) == 1 else None
        usable = not self.given and (count or set(self.remembered) <= set(table.column_names))
        columns = find_text_columns(table, source, self.given, self.remembered if usable else (), count=count)
        if len(columns) not in self.added:
            wanted = "two text columns" if count == 2 else "one text column"
            raise DataError(f"{source}: the model reads {wanted}, not {', '.join(columns)}. Name each with --text.")
        if not self.given and columns != (self.remembered or ("text",)) and table.column_names != ["text"]:
            log.info(f"{source}: text in {listed(columns)}.")
        return columns
