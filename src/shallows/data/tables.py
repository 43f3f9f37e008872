"""The one reader: a file, folder, stream or data frame to Arrow batches, with each record's place in its source."""

import io
import math
import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from shallows.base.compression import COMPRESSIONS
from shallows.base.errors import DataError
from shallows.base.memory import require_memory
from shallows.base.progress import log
from shallows.data.cells import joined
from shallows.data.formats import conll, delimited, json_files, lines
from shallows.data.formats.columnar import read_frame, read_parquet
from shallows.data.formats.documents import read_folder
from shallows.data.formats.workbooks import read_workbook
from shallows.data.records import Format, OnBad, ReadOptions, Records, Source
from shallows.data.streams import TextStream, open_text

__all__ = ["ReadOptions", "Records", "detect_format", "gather", "read_batches", "read_table", "source_name"]

_PATH_READERS: dict[Format | None, Callable[[Path, Source], Iterator[Records]]] = {
    "parquet": read_parquet,
    "workbook": read_workbook,
    "folder": read_folder,
}
_TEXT_READERS: dict[Format, Callable[[TextStream], Iterator[Records]]] = {
    "csv": delimited.read_delimited,
    "jsonl": json_files.read_json_lines,
    "json": json_files.read_json_document,
    "text": lines.read_plain,
    "fasttext": lines.read_fasttext,
    "conll": partial(conll.read_conll, universal=False),
    "conllu": partial(conll.read_conll, universal=True),
}
_SAMPLE_LINES = 2000
_CHECKED_BYTES = 256 << 20


def source_name(source: Any) -> str:
    if isinstance(source, io.IOBase):
        name = getattr(source, "name", None)
        return name if isinstance(name, str) and name != "<stdin>" else "standard input"
    return str(os.fspath(source)) if isinstance(source, str | os.PathLike) else "the data frame"


def read_table(source: Any, options: ReadOptions) -> Records:
    return gather(read_batches(source, options), source)


def gather(batches: Iterator[Records], source: Any, enough: float = math.inf) -> Records:
    """Batches as one table, stopping once it has `enough` bytes. There must be a record."""
    name, taken, size, checked = source_name(source), [], 0, _CHECKED_BYTES
    for batch in batches:
        taken.append(batch)
        size += batch.table.get_total_buffer_size()
        if size >= enough:
            break
        if size > checked:  # Joining a column's batches copies it.
            require_memory(size, f"Reading {name}", "Use a sample of it.")
            checked = size + _CHECKED_BYTES
    if not taken:
        empty = isinstance(source, str | os.PathLike) and _is_empty(Path(source))
        raise DataError(f"{name}: {'the file is empty' if empty else 'there are no records'}. Check the export.")
    return Records(joined([batch.table for batch in taken]), np.concatenate([batch.lines for batch in taken]))


def read_batches(source: Any, options: ReadOptions, on_bad: OnBad | None = None) -> Iterator[Records]:
    """The records in order, a few megabytes at a time. An empty source has none.

    With `on_bad(line, problem, raw)`, a bad record is reported to it and skipped, where it would have raised.
    """
    origin = Source(source_name(source), options, on_bad)
    if not isinstance(source, str | os.PathLike | io.IOBase):
        yield from read_frame(source, origin)
        return
    place = source if isinstance(source, io.IOBase) else _existing(source)
    if isinstance(place, Path):
        if _is_empty(place):
            return
        if reader := _PATH_READERS.get(options.format or _path_format(place)):
            yield from reader(place, origin)
            return
    if options.format in _PATH_READERS:
        raise DataError(f"{origin.name}: the format {options.format} cannot be read from a pipe. Give its path.")
    with open_text(place, origin) as stream:
        if not options.encoding and not stream.encoding.lower().startswith("utf"):
            log.warning(f"{origin.name}: not UTF-8, so read as {stream.encoding}. If that is wrong, pass --encoding.")
        yield from _TEXT_READERS[options.format or _text_format(stream)](stream)


def detect_format(source: str | os.PathLike[str], options: ReadOptions) -> Format:
    path = _existing(source)
    if known := options.format or _path_format(path):
        return known
    with open_text(path, Source(source_name(source), options)) as stream:
        return _text_format(stream)


def _existing(source: Any) -> Path:
    if not os.path.exists(source):  # noqa: PTH110 (a Path raises for a name that is too long)
        raise DataError(f"{source_name(source):.300}: there is no such file. Check the path.")
    return Path(source)


def _is_empty(path: Path) -> bool:
    return path.is_file() and path.stat().st_size == 0


def _path_format(path: Path) -> Format | None:
    if path.is_dir():
        return "folder"
    # Parquet compresses itself, and its writers often say so in the name.
    extension = Path(path.stem if path.suffix.lower() in COMPRESSIONS else path.name).suffix.lower()
    if extension in (".parquet", ".pq", ".parq"):
        return "parquet"
    return "workbook" if path.suffix.lower() in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods") else None


def _text_format(stream: TextStream) -> Format:
    options, extension = stream.source.options, stream.extension
    sample = stream.split(stream.head)[:_SAMPLE_LINES]
    filled = [line.strip() for line in sample if line.strip()] or [""]
    if extension in (".jsonl", ".ndjson"):
        return "json" if filled[0].startswith("[") else "jsonl"
    if extension == ".json":
        several = len(filled) > 1 or len(stream.split(stream.widen(len(stream.head) + 1).strip())) > 1
        return "jsonl" if several and json_files.is_json_object(filled[0]) else "json"
    if options.delimiter or options.quoting or options.header is not None:
        return "csv"
    labelled = sum(lines.LABEL.search(line) is not None for line in filled)
    if filled[0].startswith("__label__") and 2 * labelled >= len(filled) and not re.match(r"\S+,\S", filled[0]):
        return "fasttext"
    if extension == ".csv":
        return "csv"
    if json_files.is_json_object(filled[0]):
        return "jsonl"
    if re.match(r'\s*\[\s*\{\s*"', stream.head):
        return "json"
    if 2 * labelled > len(filled) and (lines.LABEL.search(filled[0]) or not delimited.is_table(stream.head, options)):
        return "fasttext"
    if extension == ".conllu" or conll.is_universal(sample):
        return "conllu"
    if extension.startswith((".conll", ".iob", ".bio")) or conll.is_conll(sample, options.labelled):
        return "conll"
    if options.labelled or extension in (".tsv", ".tab", ".psv") or delimited.is_table(stream.head, options):
        return "csv"
    return "text"
