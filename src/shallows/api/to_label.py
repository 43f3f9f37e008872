"""The rows to label next, each with the whole record that it came from."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from shallows.api.teaching import Unlabelled
from shallows.base.arrow import numbers
from shallows.base.errors import OutputError
from shallows.base.files import StrPath, require_writable
from shallows.base.progress import log
from shallows.data.cells import joined
from shallows.data.content import is_pipe
from shallows.data.records import Source
from shallows.data.tables import rereading
from shallows.models.model import Model
from shallows.scoring.batches import Changes, RecordBatch
from shallows.scoring.reader import ChunkReader
from shallows.scoring.writing import for_csv
from shallows.selection.copies import text_hashes
from shallows.selection.to_label import ToLabel, rows_to_label
from shallows.training.run import Run


def require_new_file(path: StrPath) -> None:
    require_writable(Path(path).parent)
    if Path(path).exists():
        raise OutputError(f"--to-label {path} exists, and may hold somebody's labels. Name a new file.")
    if Path(path).suffix.lower() != ".csv":
        raise OutputError(f"--to-label {path}: the rows are written as CSV. End the name with .csv.")


def records_to_label(model: Model, unlabelled: Unlabelled, run: Run) -> ToLabel:
    """The sources are read again, as keeping every record for the sake of a few would cost memory."""
    wanted = rows_to_label(model, unlabelled.inputs, run)
    hashes = text_hashes(wanted.inputs)
    missing, tables, found = dict(zip(hashes.tolist(), range(len(hashes)), strict=True)), [], list[int]()
    with rereading():
        for batch in _batches(unlabelled.reader, unlabelled.sources):
            own, firsts = np.unique(text_hashes(batch.inputs), return_index=True)
            if (is_wanted := np.isin(own, np.fromiter(missing, np.uint64))).any():
                found += map(missing.pop, own[is_wanted].tolist())
                tables.append(for_csv(batch.table(Changes({}, firsts[is_wanted]), nested=False)))
            if not missing:
                break
    if missing:
        log.warning(f"{len(missing):,} rows to label lack their other columns, as a pipe cannot be read twice.")
    if not found:
        return wanted
    places = np.full(len(hashes), -1)
    places[found] = np.arange(len(found))
    records: pa.Table = joined(tables).take(numbers(places, places >= 0))
    return wanted._replace(records=records)


def _batches(reader: ChunkReader, sources: Sequence[Source]) -> Iterator[RecordBatch]:
    for source in sources:
        if not is_pipe(source):
            yield from (chunk() for chunk in reader.chunks(source))
