"""Scored batches to a file, in the format that its name gives."""

import bz2
import gzip
import io
import lzma
import shutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import PurePosixPath
from tempfile import TemporaryFile
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from shallows.base.arrow import without_views
from shallows.base.errors import DataError
from shallows.base.threads import ordered_map
from shallows.data.formats.own_csv import CsvText, to_csv
from shallows.scoring.batches import Changes, RecordBatch
from shallows.scoring.json_text import to_json
from shallows.scoring.statistics import Statistics

FORMATS = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json", ".csv": "csv", ".tsv": "tsv", ".parquet": "parquet"}
_ZSTANDARD = (".zst", ".zstd")
# Every reader of these takes a file of many members, so each block can be compressed on its own core.
_BLOCK_COMPRESSORS: dict[str, Callable[[Any], bytes]] = {
    ".gz": partial(gzip.compress, compresslevel=4, mtime=0),
    ".bz2": bz2.compress,
    ".xz": partial(lzma.compress, preset=1),
}


@dataclass(frozen=True)
class Layout:
    format: str = "jsonl"
    compression: str = ""

    @staticmethod
    def named_by(name: str) -> "Layout | None":
        path = PurePosixPath(name.lower())
        compression = path.suffix if path.suffix in (*_BLOCK_COMPRESSORS, *_ZSTANDARD) else ""
        found = FORMATS.get(path.with_suffix("").suffix if compression else path.suffix)
        return Layout(found, compression) if found and not (found == "parquet" and compression) else None

    def encode(self, batch: RecordBatch, changes: Changes) -> Any:
        """The part of writing that any thread may do. `write` takes the results in order."""
        if self.format in ("jsonl", "json"):
            return batch.json_lines(changes)
        if self.format == "npy":
            return next(iter(changes.added.values()))
        return batch.table(changes, nested=self.format in _TABLE_WRITERS)

    def write(
        self, pieces: Iterator[Any], file: BinaryIO, threads: int, stats: Statistics, *, same_columns: bool
    ) -> None:
        if self.format == "npy":
            _write_array(pieces, file)
            return
        if self.format not in ("jsonl", "json") and not same_columns:
            pieces = _with_common_columns(pieces)
        if self.format in _TABLE_WRITERS:
            _TABLE_WRITERS[self.format](pieces, file)
            return
        if self.format == "json":
            pieces = _as_array(pieces)
        elif self.format != "jsonl":
            delimiter = "\t" if self.format == "tsv" else ","
            pieces = _counted(ordered_map(partial(_csv, delimiter), enumerate(pieces), threads), stats)
        if self.compression in _ZSTANDARD:
            with pa.CompressedOutputStream(_Borrowed(file), "zstd") as stream:
                stream.writelines(chain([b""], pieces))
            return
        if self.compression:
            pieces = ordered_map(_BLOCK_COMPRESSORS[self.compression], chain(pieces, [b""]), threads)
        for piece in pieces:
            file.write(piece)
            file.flush()


class _Borrowed(io.RawIOBase):
    """A file that Arrow may write to but not close."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        return self._file.write(data)


def _as_array(blocks: Iterable[Any]) -> Iterator[bytes]:
    yield b"["
    for number, block in enumerate(filter(len, blocks)):
        yield (b",\n" if number else b"\n") + bytes(block)[:-1].replace(b"\n", b",\n")
    yield b"\n]\n"


def _csv(delimiter: str, numbered: tuple[int, pa.Table]) -> CsvText:
    number, table = numbered
    return to_csv(for_csv(table), header=number == 0, delimiter=delimiter)


def for_csv(table: pa.Table) -> pa.Table:
    """Lists and objects become JSON."""
    return _as_json(without_views(table), _needs_json)


def _as_json(table: pa.Table, is_chosen: Callable[[pa.DataType], bool]) -> pa.Table:
    """Columns of the chosen types become text."""
    for index, column in enumerate(table.columns):
        if is_chosen(column.type):
            cells = [None if value is None else to_json(value).decode().strip('"') for value in column.to_pylist()]
            table = table.set_column(index, table.column_names[index], pa.array(cells, pa.string()))
    return table


def _counted(texts: Iterable[CsvText], stats: Statistics) -> Iterator[pa.Buffer]:
    for text in texts:
        stats.escaped += text.escaped
        yield text.data


def _needs_json(kind: pa.DataType) -> bool:
    """Whether Arrow's CSV writer has no way of its own to write such values."""
    if pa.types.is_dictionary(kind):
        return _needs_json(kind.value_type)
    return bool(pa.types.is_nested(kind) or "binary" in str(kind) or isinstance(kind, pa.BaseExtensionType))


def _write_parquet(tables: Iterator[pa.Table], file: BinaryIO) -> None:
    import pyarrow.parquet as pq

    tables = (_as_json(table, lambda kind: "struct<>" in str(kind)) for table in tables)  # It has no empty objects.
    first = next(tables, pa.schema([]).empty_table())
    try:
        with pq.ParquetWriter(_Borrowed(file), first.schema, compression="zstd") as writer:
            for table in filter(len, chain([first], tables)):
                writer.write_table(table)
    except pa.ArrowNotImplementedError as error:
        raise DataError(f"Parquet cannot hold these records ({error}). Write JSON Lines instead.") from error


def _write_stream(tables: Iterator[pa.Table], file: BinaryIO) -> None:
    """Arrow's own format, which holds every type. It is for a caller who gets the table back."""
    first = next(tables, pa.schema([]).empty_table())
    with pa.ipc.new_stream(_Borrowed(file), first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


_TABLE_WRITERS = {"parquet": _write_parquet, "arrow": _write_stream}


def _write_array(columns: Iterator[pa.Array], file: BinaryIO) -> None:
    """Float32 numbers or vectors. The header gives their count, so they wait on disk until that is known."""
    rows, width = 0, list[int]()
    with TemporaryFile() as spool:
        for column in filter(len, columns):
            values = column.flatten() if pa.types.is_list(column.type) else column
            rows, width = rows + len(column), [] if values is column else [len(values) // len(column)]
            spool.write(np.frombuffer(values.buffers()[1], "<f4", len(values), 4 * values.offset).data)
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (rows, *width)})
        spool.seek(0)
        shutil.copyfileobj(spool, file)


def _with_common_columns(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """A header comes first, but the last record may bring a new field: the tables wait on disk until it is seen."""
    schema, sizes = pa.schema([]), []
    with TemporaryFile() as spool:
        try:
            for table in map(without_views, tables):
                schema = pa.unify_schemas([schema, table.schema], promote_options="permissive")
                sink = pa.BufferOutputStream()
                with pa.ipc.new_stream(sink, table.schema) as writer:
                    writer.write_table(table)
                sizes.append(spool.write(sink.getvalue()))
            spool.seek(0)
            for size in sizes:
                table = pa.ipc.open_stream(spool.read(size)).read_all()
                yield pa.concat_tables([schema.empty_table(), table], promote_options="permissive")
        except (pa.ArrowTypeError, pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise DataError(f"The records do not fit one table ({error}). Write JSON Lines instead.") from error
