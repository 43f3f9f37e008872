"""From a command's arguments to what its model will say about them: the data's names and digests, and the options."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from shallows.api.options import without_defaults
from shallows.base.addresses import without_secrets
from shallows.base.files import reporting_failure
from shallows.base.threads import parallel_map, thread_count
from shallows.data.descriptions import Descriptions
from shallows.data.examples import Examples
from shallows.data.records import ReadOptions, Source
from shallows.data.sources import is_name, items_of, spelt
from shallows.selection.corrections import Corrections
from shallows.text.conversion import as_texts
from shallows.text.inputs import Inputs

# The options that shape a model, but that neither its settings nor its columns hold.
REPEATED = ("seed", "unlabelled", "descriptions", "teacher", "instructions", "max_asks", "corrections")
_ALWAYS_DATA = ("unlabelled", "corrections", "descriptions")
_WORD = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")  # Such as a model's name on the Hub.
_MOST_FILES = 100


def origin_of(options: Mapping[str, Any], others: list[dict[str, Any]], **tables: Examples | None) -> dict[str, Any]:
    """`tables` go by their roles. `needs` has the options of which only a name is kept, for `--like` to ask for."""
    given = without_defaults({name: options[name] for name in REPEATED if options.get(name) is not None})
    needs = tuple(name for name, value in given.items() if name in _ALWAYS_DATA or not is_portable(value))
    kept = {name: _name_of(value) if name in needs else value for name, value in given.items()}
    labelled = labelled_data(thread_count(options.get("threads")), **tables)
    # A file's records may lack a label, as in a to_label.csv that is half filled in.
    rows = len(tables.get("train") or ())
    return {"options": kept, "needs": needs, "data": (*labelled, *others), "labelled_rows": rows}


def is_portable(value: Any) -> bool:
    """Whether it means the same on any machine: a number or a word, and not a path, an address or an object."""
    if isinstance(value, str):
        return bool(_WORD.fullmatch(value)) and not Path(value).exists()
    return isinstance(value, int | float)


def _name_of(value: Any) -> str:
    first, *others = items_of(value)
    if is_name(first):
        name = spelt(Path(os.path.abspath(without_secrets(first))).name)  # noqa: PTH100
    else:
        name = getattr(first, "__name__", type(first).__name__)
    return name + (f" and {len(others):,} more" if others else "")


def labelled_data(threads: int, **tables: Examples | None) -> list[dict[str, Any]]:
    """Each keyword is a role, such as "train"."""
    return [
        entry
        for role, rows in tables.items()
        if rows is not None and rows.provenance is not None
        for entry in data_entries(role, rows.provenance.sources, rows.inputs, threads, rows.targets.values)
    ]


def label_files(corrections: Corrections, descriptions: Descriptions | None) -> Iterator[dict[str, Any]]:
    """The entries of the corrections and the descriptions, each of which counts as a row."""
    if corrections:
        counts = [(source, len(rows)) for source, rows in corrections.items()]
        rows = [repr((row.text, row.given, row.label)) for row in chain.from_iterable(corrections.values())]
        yield from data_entries("corrections", counts, as_texts(rows), threads=1)
    if descriptions:
        rows = list(map(repr, descriptions.meanings.items()))
        source = Source(descriptions.source, ReadOptions(), descriptions.place)
        yield from data_entries("descriptions", [(source, len(rows))], as_texts(rows), threads=1)


def data_entries(
    role: str, sources: list[tuple[Source, int]], inputs: Inputs, threads: int, answers: np.ndarray | None = None
) -> Iterator[dict[str, Any]]:
    """One for each file, with its records and its digest. Data that is not a few files has one, of its rows as read."""
    paths = [Path(source.place.path) for source, _ in sources if source.place and source.place.is_local]
    if len(paths) == len(sources) <= _MOST_FILES and all(path.is_file() for path in paths):
        for path, (_, rows), digest in zip(paths, sources, parallel_map(_file_digest, paths, threads), strict=True):
            yield {"role": role, "name": spelt(path.name), "rows": rows, "sha256": digest}
        return
    names = [source.place.basename if source.place else source.name for source, _ in sources]
    name = spelt(names[0]) + (f" and {len(names) - 1:,} more" if len(names) > 1 else "")
    yield {"role": role, "name": name, "rows": sum(rows for _, rows in sources), "sha256": _digest(inputs, answers)}


def _file_digest(path: Path) -> str:
    with reporting_failure(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest(inputs: Inputs, answers: np.ndarray | None) -> str:
    digest = hashlib.sha256(b"" if answers is None else np.ascontiguousarray(answers).data)
    for block in inputs.blocks():
        texts = block.joined()
        digest.update(texts.data[texts.offsets[0] : texts.offsets[-1]].data)
        digest.update(np.diff(texts.offsets).data)
    return digest.hexdigest()
