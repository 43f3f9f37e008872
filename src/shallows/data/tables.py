"""The one reader: any source to Arrow batches, with each record's place in it."""

import logging
import math
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from shallows.base.compression import compression_in, extension_of
from shallows.base.errors import AmbiguityError, Choice, DataError, SettingError
from shallows.base.memory import require_memory
from shallows.base.progress import log
from shallows.data.cells import joined
from shallows.data.content import is_stream, open_content
from shallows.data.formats import conll, delimited, json_files, lines
from shallows.data.formats.columnar import read_frame, read_parquet
from shallows.data.formats.dialects import could_head_table, is_table
from shallows.data.formats.documents import read_folder
from shallows.data.formats.workbooks import read_workbook
from shallows.data.records import Format, ReadOptions, Records, Source
from shallows.data.sources import find_sources, source_name
from shallows.data.streams import TextStream, is_utf8, split_lines

_TEXT_READERS: dict[Format, Callable[[TextStream], Iterator[Records]]] = {
    "csv": delimited.read_delimited,
    "jsonl": json_files.read_json_lines,
    "json": json_files.read_json_document,
    "text": lines.read_plain,
    "fasttext": lines.read_fasttext,
    "label-first": lines.read_label_first,
    "conll": partial(conll.read_conll, universal=False),
    "conllu": partial(conll.read_conll, universal=True),
}
_UNREAD_FORMATS = {
    **dict.fromkeys((".yml", ".yaml"), "YAML"),
    **dict.fromkeys((".arrow", ".feather"), "Arrow's file format"),
    **dict.fromkeys((".pkl", ".pickle"), "a pickle"),
    **dict.fromkeys((".sqlite", ".db"), "a database"),
    **dict.fromkeys((".docx", ".doc"), "a Word document"),
    **{f".{kind.lower()}": kind for kind in ("XML", "TOML", "ARFF", "PDF")},
    ".spacy": "spaCy's binary format",
}
_SAMPLE_LINES = 2000
_WATCHED_LINES = 60
_CHECKED_BYTES = 256 << 20
_JSON_OBJECT = re.compile(r'\{[ \t]*(\}$|".*?"[ \t]*:)')


class OpenTable(NamedTuple):
    """A frame has no `format`. `read` gives the records in order, a few megabytes at a time."""

    format: Format | None
    read: Callable[[], Iterator[Records]]
    text: TextStream | None = None


@contextmanager
def open_table(source: Source) -> Iterator[OpenTable]:
    options = source.options
    if source.place is None and not is_stream(source):
        yield OpenTable(None, partial(read_frame, source))
    elif options.format == "folder":
        if source.place is None or not source.place.is_folder():
            raise SettingError(f"--format folder reads a folder whole, and {source.name} is a file or a shard.")
        yield OpenTable("folder", partial(read_folder, source.place, source))
    else:
        _refuse_unread_format(source)
        with open_content(source, partial(_can_be_answered, source)) as content:
            if content.format:
                reader = read_parquet if content.format == "parquet" else read_workbook
                yield OpenTable(content.format, partial(reader, content.stream, source))
                return
            text = TextStream(content)
            if not options.encoding and not text.encoding.lower().startswith("utf"):
                log.warning(f"{source.name}: not UTF-8, so read as {text.encoding}. If that is wrong, pass --encoding.")
            found = (options.format or _text_format(text)) if text.head else "text"
            is_provisional = found == "text" and text.live and not options.format
            yield OpenTable(found, partial(_read_while_plain if is_provisional else _TEXT_READERS[found], text), text)


@contextmanager
def rereading() -> Iterator[None]:
    """Whatever there is to say about a source was said when it was first read."""
    reader = threading.get_ident()

    def is_from_elsewhere(record: logging.LogRecord) -> bool:
        return record.thread != reader

    log.addFilter(is_from_elsewhere)
    try:
        yield
    finally:
        log.removeFilter(is_from_elsewhere)


def read_source(source: Source) -> Iterator[Records]:
    with open_table(source) as table:
        yield from (batch for batch in table.read() if len(batch.lines))


def read_table(data: Any, options: ReadOptions) -> Records:
    return gather(numbered_on(map(read_source, find_sources(data, options))), source_name(data))


def numbered_on(sources: Iterable[Iterable[Records]]) -> Iterator[Records]:
    """The batches of each source in turn, with places that count on from those of the one before."""
    last = 0
    for batches in sources:
        before = last
        for table, places in batches:
            last = before + int(places[-1])
            yield Records(table, before + places)


def gather(batches: Iterator[Records], name: str, enough: float = math.inf) -> Records:
    """Batches as one table, stopping once it has `enough` bytes. There must be a record."""
    taken, size, checked = [], 0, _CHECKED_BYTES
    for batch in batches:
        taken.append(batch)
        size += batch.table.get_total_buffer_size()
        if size >= enough:
            break
        if size > checked:  # Joining a column's batches copies it.
            require_memory(size, f"Reading {name}", "Use a sample of it.")
            checked = size + _CHECKED_BYTES
    if not taken:
        raise no_records(name)
    return Records(joined([batch.table for batch in taken]), np.concatenate([batch.lines for batch in taken]))


def no_records(name: str) -> DataError:
    return DataError(f"{name}: it is empty: there are no records. Check the export.")


def _refuse_unread_format(source: Source) -> None:
    """Read as lines or as CSV, these would give nonsense, or an error about something else."""
    if (kind := _UNREAD_FORMATS.get(extension_of(source.name))) and not source.options.format:
        raise DataError(
            f"{source.name}: {kind} is not read. Save it as CSV, JSON Lines or Parquet, with a row for each text; "
            "or pass --format if its name misleads."
        )


def _can_be_answered(source: Source, head: bytes) -> bool:
    """Whether a pipe's first line is a whole record. If it may be a header, say, the pipe is read as a file."""
    options, whole_lines = source.options, head[: head.rfind(b"\n")]
    if options.labelled or compression_in(head) or b"\0" in head or not is_utf8(whole_lines):
        return False
    if options.format:
        return options.format in ("text", "jsonl", "fasttext", "label-first")
    first = whole_lines.partition(b"\n")[0].decode("utf-8-sig").strip("\r")
    if _JSON_OBJECT.match(first):
        return True
    return not (re.match(r"\s*(\[\s*)?(\{|\[\s*$)", first) or could_head_table(first, options))


def _read_while_plain(stream: TextStream) -> Iterator[Records]:
    """A slow pipe was taken for plain text on its first lines. The next may show that these were a table's title."""
    for records in lines.read_plain(stream):
        if records.lines[0] <= _WATCHED_LINES and (found := _text_format(stream)) != "text":
            choices = [Choice({"format": found}), Choice({"format": "text"}, "one text on each line")]
            raise AmbiguityError(f"{stream.source.name}: it began as plain text, but goes on as {found}.", choices)
        yield records


def _text_format(stream: TextStream) -> Format:
    options, extension = stream.source.options, stream.extension
    if extension in (".jsonl", ".ndjson"):
        return "json" if stream.head.lstrip().startswith("[") else "jsonl"
    sample = split_lines(stream.head)[:_SAMPLE_LINES]
    filled = [line.strip() for line in sample if line.strip()] or [""]
    if extension == ".json":
        several = len(filled) > 1 or len(split_lines(stream.widen(len(stream.head) + 1).strip())) > 1
        return "jsonl" if several and json_files.is_json_object(filled[0]) else "json"
    if options.delimiter or options.quoting or options.header is not None:
        return "csv"
    if options.labelled and extension not in (".csv", ".tsv"):
        lines.refuse_mistyped_labels(filled, stream.source.name)
    labelled = sum(lines.LABEL.search(line) is not None for line in filled)
    if filled[0].startswith("__label__") and 2 * labelled >= len(filled) and not re.match(r"\S+,\S", filled[0]):
        return "fasttext"
    if extension == ".csv":
        return "csv"
    if _JSON_OBJECT.match(filled[0]):
        return "jsonl"
    if re.match(r'\s*\[\s*\{\s*"', stream.head):
        return "json"
    if 2 * labelled > len(filled) and (lines.LABEL.search(filled[0]) or not is_table(stream.head, options)):
        return "fasttext"
    if extension == ".conllu" or conll.is_universal(sample):
        return "conllu"
    if extension.startswith((".conll", ".iob", ".bio")) or conll.is_conll(sample, options.labelled):
        return "conll"
    needs_columns = options.labelled and not (stream.source.in_class_folder and stream.source.partition)
    if extension in (".tsv", ".tab", ".psv") or is_table(stream.head, options, one_column=extension != ".txt"):
        return "csv"
    if needs_columns:
        lines.ask_if_labels_come_first(filled, stream.source.name)
    return "csv" if needs_columns else "text"
