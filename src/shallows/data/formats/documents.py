"""A folder of documents, with one subfolder for each class."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from shallows.base.compression import COMPRESSIONS
from shallows.base.errors import DataError
from shallows.base.phrases import listed
from shallows.base.progress import log
from shallows.data.cells import column_of, table_of
from shallows.data.records import Records, Source, in_batches
from shallows.data.streams import HEAD_BYTES, detect_encoding, reporting_damage
from shallows.text.conversion import require_short

_NOT_DOCUMENTS = {".csv", ".tsv", ".jsonl", ".parquet", ".xlsx", *COMPRESSIONS}
_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx"}


def read_folder(folder: Path, source: Source) -> Iterator[Records]:
    """Gives `text`, `label` and `file`. A folder without subfolders has no labels."""
    classes = [entry for entry in _entries(folder) if entry.is_dir()]
    if {"train", "test"} <= {entry.name.lower() for entry in classes}:
        raise DataError(f"{folder}: its subfolders are splits, not classes. Name its train folder, and pass --test.")
    files = [file for entry in classes or [folder] for file in _files(entry)]
    if table := next((file for file in files if file.suffix.lower() in _NOT_DOCUMENTS), None):
        raise DataError(f"{folder}: it holds tables or archives, not one text in each file. Name one, such as {table}.")
    guessed: Counter[str] = Counter()
    documents = ((number, (_text_of(file, source, guessed), file)) for number, file in enumerate(files, 1))
    for batch, numbers in in_batches(documents, lambda document: len(document[0])):
        places = [file.relative_to(folder) for _, file in batch]
        columns = {"text": [text for text, _ in batch], "label": [_spelt(place.parts[0]) for place in places]}
        columns["file"] = [_spelt(place.as_posix()) for place in places]
        yield Records(table_of({n: column_of(v) for n, v in columns.items() if classes or n != "label"}), numbers)
    if guessed:
        found = f"{guessed.total():,} files are not UTF-8, so were read as {listed(guessed)}"
        log.warning(f"{folder}: {found}. If that is wrong, pass --encoding.")


def _entries(folder: Path) -> list[Path]:
    with reporting_damage(str(folder), None):
        return sorted(e for e in folder.iterdir() if e.name[0] != "." and e.name.lower() not in _SYSTEM_FILES)


def _files(folder: Path) -> Iterator[Path]:
    for entry in _entries(folder):
        if entry.is_file():
            yield entry
        elif entry.is_dir() and not entry.is_symlink():  # A link could lead in a circle.
            yield from _files(entry)


def _text_of(file: Path, source: Source, guessed: Counter[str]) -> str:
    with reporting_damage(str(file), None):
        require_short(file.stat().st_size, str(file))
        content = file.read_bytes()
    encoding = source.options.encoding or detect_encoding(content[:HEAD_BYTES], str(file))
    if not source.options.encoding and not encoding.lower().startswith("utf"):
        guessed[encoding] += 1
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        raise DataError(f"{file}: the text is not valid {encoding}. Name its encoding with --encoding.") from error


def _spelt(name: str) -> str:
    """A file's name as UTF-8, whatever the locale took it for."""
    return os.fsencode(name).decode(errors="backslashreplace")
