"""`shallows embed`: each record with its text's vector, or with its pair's cosine."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from shallows.base.arrow import lists, numbers
from shallows.base.errors import DataError, SettingError
from shallows.base.files import replacing, reporting_failure
from shallows.data.loading import Reading
from shallows.data.roles import find_text_columns
from shallows.data.tables import read_table, source_name
from shallows.data.texts import texts_in
from shallows.models.text_vectors import TextVectors
from shallows.scoring.batches import TableBatch, require_free
from shallows.scoring.writing import Layout
from shallows.text.inputs import Pairs

_STEP = 4096  # Records. Vectors far outweigh their texts, so they are written as they are made.


def read_records(data: str, reading: Reading, remembered: tuple[str, ...] = ()) -> TableBatch:
    """A file or standard input ("-"). Two text columns are pairs, whatever the model was trained on."""
    source = sys.stdin.buffer if data == "-" else data
    name, given = source_name(source), reading.columns.text
    table, _ = read_table(source, replace(reading.options, expected=given or remembered))
    columns = find_text_columns(table, name, given, remembered if set(remembered) <= set(table.column_names) else ())
    try:
        sides = [texts_in(table[column]) for column in columns]
    except DataError as error:
        raise DataError(f"{name}, column {columns[0]!r}: {error}") from error
    return TableBatch(Pairs(*sides) if len(sides) == 2 else sides[0], [], 0, table)


def layout_of(out: Path | None) -> Layout | None:
    """None stands for a NumPy array."""
    layout = Layout.named_by(out.name) if out and out.suffix else Layout()
    if layout is None and out and out.suffix.lower() != ".npy":
        raise SettingError(f"--out {out} has an extension that names no format. Use .npy, .parquet, .jsonl or .csv.")
    return layout


@dataclass(frozen=True, eq=False)
class Embedding:
    vectors: TextVectors
    records: TableBatch
    source: str
    column: str | None
    threads: int

    def write(self, out: Path | None) -> None:
        with replacing(out) if out else reporting_failure("standard output") as opened:
            file = opened or sys.stdout.buffer
            if layout := layout_of(out):
                layout.write(self._pieces(layout), file, self.threads, same_columns=True)
            else:
                self._write_array(file)
            file.flush()

    def _steps(self) -> Iterator[tuple[TableBatch, np.ndarray]]:
        inputs, table = self.records.inputs, self.records.rows
        for start in range(0, len(table), _STEP):
            some = inputs.slice(start, min(start + _STEP, len(table)))
            yield TableBatch(some, [], 0, table.slice(start, _STEP)), self.vectors(some, self.threads)

    def _pieces(self, layout: Layout) -> Iterator[object]:
        name = self.column or ("similarity" if isinstance(self.records.inputs, Pairs) else "embedding")
        require_free((name,), self.records.rows.column_names, self.source)
        for rows, values in self._steps():
            column: pa.Array = numbers(values.ravel())
            if values.ndim == 2:
                column = lists(column, np.arange(len(values) + 1) * values.shape[1], np.ones(len(values), np.bool_))
            yield layout.encode(rows, {name: column}, None)

    def _write_array(self, file: BinaryIO) -> None:
        for number, (_, values) in enumerate(self._steps()):
            if number == 0:
                shape = len(self.records.rows), *values.shape[1:]
                np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
            file.write(values.astype("<f4", copy=False).tobytes())
