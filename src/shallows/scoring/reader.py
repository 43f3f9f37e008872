"""A source as chunks: cheap to cut on one thread, and turned into batches on any other."""

from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from shallows.base.arrow import strings
from shallows.base.errors import DataError
from shallows.base.phrases import listed
from shallows.base.progress import log
from shallows.base.tasks import Form
from shallows.data.cells import table_of
from shallows.data.formats.json_files import table_from
from shallows.data.roles import find_text_columns
from shallows.data.sources import Opened, Source
from shallows.data.tables import read_batches
from shallows.data.texts import sentences_in, texts_in
from shallows.scoring.answers import Answerer
from shallows.scoring.batches import RecordBatch, Reject, TableBatch, require_free
from shallows.scoring.json_lines import parse_object, read_records
from shallows.scoring.lines import Lines, read_lines
from shallows.text.conversion import as_texts
from shallows.text.inputs import Pairs

Chunk = Callable[[], RecordBatch]
_SAMPLED_RECORDS = 500


@dataclass(frozen=True)
class ChunkReader:
    """`given` and `remembered` name text columns. No input may already have a column in `added`."""

    given: tuple[str, ...]
    remembered: tuple[str, ...]
    form: Form
    added: tuple[str, ...]
    skips_bad: bool

    @staticmethod
    def of(answerer: Answerer, given: tuple[str, ...], *, skips_bad: bool) -> "ChunkReader":
        model = answerer.model
        return ChunkReader(
            given, model.columns.text if model.columns else (), model.scorer.form, answerer.names, skips_bad
        )

    def chunks(self, source: Source) -> Generator[Chunk, None, None]:
        with source.opened() as opened:
            yield from self._json_lines(opened) if opened.is_json_lines else self._tables(opened)

    def _json_lines(self, opened: Opened) -> Iterator[Chunk]:
        fields: tuple[str, ...] = ()
        for lines in read_lines(opened.stream, opened.source.name):
            fields = fields or self._find_fields(lines)
            yield partial(self._records, lines, fields or ("text",) * self._count)

    def _records(self, lines: Lines, fields: tuple[str, ...]) -> RecordBatch:
        batch = read_records(lines, fields, self.form, self.added)
        if batch.rejects and not self.skips_bad:
            raise batch.rejects[0].as_error()
        return batch

    def _find_fields(self, lines: Lines) -> tuple[str, ...]:
        """Empty if there is no record to tell by."""
        expected, records = self.given or self.remembered or ("text",), []
        for index in range(len(lines)):
            with suppress(DataError):
                records.append(parse_object(lines[index]))
                if len(expected) == self._count and set(expected) <= set(records[-1]):
                    return expected
            if len(records) == _SAMPLED_RECORDS:
                break
        return self._find_columns(table_from(records, lines.source), lines.source) if any(records) else ()

    def _tables(self, opened: Opened) -> Iterator[Chunk]:
        name, rejects = opened.source.name, list[Reject]()
        options = replace(opened.source.options, expected=self.given or self.remembered)

        def reject(line: int, problem: str, raw: str) -> None:
            rejects.append(Reject(name, line, f"{problem}.", raw))

        columns: tuple[str, ...] = ()
        last = None
        for last, _ in read_batches(opened.path or opened.stream, options, reject if self.skips_bad else None):
            require_free(self.added, last.column_names, name)
            columns = columns or self._find_columns(last, name)
            yield partial(self._rows, last, columns, rejects.copy(), name)
            rejects.clear()
        if last is None and opened.format == "parquet" and opened.path and opened.path.stat().st_size:
            import pyarrow.parquet as pq

            last = pq.read_table(opened.path)  # A shard without rows must still agree with its fellows' schema.
        if last is not None and (rejects or not columns):
            yield partial(self._rows, last.slice(0, 0), columns or ("",) * self._count, rejects, name)
        elif rejects:
            yield partial(self._rows, table_of({}), ("",) * self._count, rejects, name)

    def _rows(self, table: pa.Table, columns: tuple[str, ...], rejects: list[Reject], source: str) -> RecordBatch:
        # A batch of JSON records may lack a column that the others have.
        absent = pa.chunked_array([strings([""] * len(table))]) if set(columns) - set(table.column_names) else None
        found = [table[name] if name in table.column_names else absent for name in columns]
        try:
            inputs = [sentences_in(column) if self.form == "tokens" else texts_in(column) for column in found]
            return TableBatch(inputs[0] if len(inputs) == 1 else Pairs(*map(as_texts, inputs)), rejects, 0, table)
        except DataError as error:
            raise DataError(f"{source}, column {columns[0]!r}: {error}") from error

    @property
    def _count(self) -> int:
        return 2 if self.form == "pair" else 1

    def _find_columns(self, table: pa.Table, source: str) -> tuple[str, ...]:
        columns = find_text_columns(table, source, self.given, () if self.given else self.remembered, count=self._count)
        if len(columns) != self._count:
            wanted = "two text columns" if self._count == 2 else "one text column"
            raise DataError(f"{source}: the model reads {wanted}, not {', '.join(columns)}. Name each with --text.")
        if not self.given and columns != (self.remembered or ("text",)) and table.column_names != ["text"]:
            log.info(f"{source}: text in {listed(columns)}.")
        return columns
