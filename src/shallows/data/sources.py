"""What the user named as data (files, patterns, folders, URIs, standard input or frames) to a list of sources."""

import io
import os
import posixpath
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any
from urllib.parse import unquote

from shallows.base.addresses import without_secrets
from shallows.base.compression import COMPRESSED_EXTENSIONS, reporting_damage
from shallows.base.errors import DataError
from shallows.base.phrases import counted, listed
from shallows.data import names
from shallows.data.places import Place
from shallows.data.records import ReadOptions, Source

STANDARD_INPUT = "standard input"
_TABLE_EXTENSIONS = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet", ".pq", ".xlsx", *COMPRESSED_EXTENSIONS)
_HIDDEN = re.compile(r"/(\.|__MACOSX/|Thumbs\.db$|desktop\.ini$)", re.IGNORECASE)
_BESIDE_SHARDS = re.compile(r"/(_|(README|LICEN[CS]E)(\.md|\.txt)?$|dataset_infos?\.json$)")
# Hugging Face's names for splits, which count between marks or digits anywhere in a path.
_SPLIT = re.compile(
    r"(?i)(?<![^-._ /\d])"
    r"(?:(?P<training>train(ing)?)|(?P<validation>val(id(ation)?)?|dev)|(?P<test>test(ing)?|eval(uation)?))"
    r"(?![^-._ /\d])"
)


def items_of(data: Any) -> list[Any]:
    """Each name or frame in `data`. A list of dicts is one frame."""
    several = isinstance(data, list | tuple) and data and not isinstance(data[0], dict)
    return list(data) if several else [data]


def is_name(item: Any) -> bool:
    return isinstance(item, str | os.PathLike)


def source_name(data: Any) -> str:
    first, *others = items_of(data)
    if others:
        return f"{source_name(first)} and {counted(len(others), 'other')}"
    if is_name(first):
        return STANDARD_INPUT if first == "-" else without_secrets(first)
    return "the stream" if isinstance(first, io.IOBase) else "the data frame"


def find_sources(data: Any, options: ReadOptions, out_dir: Place | None = None) -> list[Source]:
    """In order, and each once. With an `out_dir`, every file is a shard, and a rerun skips its own outputs."""
    groups = [_sources_in(item, options, out_dir) for item in items_of(data)]
    refuse_mixed_splits(source_name(data), _telling_parts(groups), options)
    found: dict[Any, Source] = {}
    for source in chain.from_iterable(groups):
        found.setdefault(source.place.identity if source.place else id(source.content), source)
    return _with_partitions(list(found.values()))


def _sources_in(item: Any, options: ReadOptions, out_dir: Place | None) -> list[Source]:
    name = source_name(item)
    if not is_name(item) or item == "-":
        return [Source(name, options, content=sys.stdin.buffer if is_name(item) else item)]
    place = Place.parse(item)
    with reporting_damage(name, None):
        is_folder = place.is_folder()
        files = visible_files(place) if is_folder else [place] if place.exists() else place.matches()
    if out_dir:
        files = [file for file in files if not file.lies_in(out_dir)] or files
    if is_folder and not out_dir and _holds_documents(place, files, options):
        if not options.format:
            # Here a document's own name says nothing, and `dev` may be a class.
            subfolders = {posixpath.dirname(_below(place, file)) for file in files}
            refuse_mixed_splits(name, sorted(filter(_SPLIT.search, subfolders)), options)
        return [Source(name, replace(options, format="folder"), place)]
    if is_folder:
        files = [file for file in files if not _BESIDE_SHARDS.search(_below(place, file))]
    if not files:
        problem = "the folder holds no data files" if is_folder else "there is no such file"
        raise DataError(f"{name:.300}: {problem}. Check the path.")
    return [Source(file.name, options, file, in_class_folder=is_folder) for file in files]


def visible_files(folder: Place) -> list[Place]:
    return [file for file in folder.files() if not _HIDDEN.search(_below(folder, file))]


def _below(folder: Place, file: Place) -> str:
    return file.path[len(folder.path) :]


def _holds_documents(folder: Place, files: list[Place], options: ReadOptions) -> bool:
    """Subfolders of files that are not tables hold one text in each file. Any other folder holds shards."""
    if options.format:
        return options.format == "folder"
    paths = [_below(folder, file) for file in files]
    nested = [path for path in paths if path.count("/") > 1 and not _BESIDE_SHARDS.search(path)]
    tables = [path for path in nested if path.lower().endswith(_TABLE_EXTENSIONS)]
    if 0 < len(tables) < len(nested) and options.labelled:
        raise DataError(
            f"{folder.name}: it holds tables or archives, such as {tables[0][1:]}, among other files. "
            "Name the tables with a pattern, or pass --format folder if each file is one text."
        )
    return len(tables) == 0 < len(nested)


def _telling_parts(groups: list[list[Source]]) -> Iterator[str]:
    """Of each path, what the others do not share. Folders far above what was named, such as `~/dev`, do not count."""
    paths = [[f"/{source.place.path.lstrip('/')}" for source in group if source.place] for group in groups]
    shared = posixpath.commonpath([path for own in paths for path in own] or ["/"])
    for own in filter(None, paths):
        far_above = posixpath.dirname(posixpath.dirname(posixpath.commonpath(own)))
        yield from (path[max(len(shared), len(far_above)) :] for path in own)


def refuse_mixed_splits(source: str, parts: Iterable[str], options: ReadOptions) -> None:
    """Reading these files or sheets together would train on held-out rows. One that names no split is for training."""
    if not options.labelled or options.merge_splits:
        return
    examples = {_splits_named_in(part): part.strip("/") for part in parts}
    if len(examples) > 1:
        raise DataError(
            f"{source}: these are different splits, such as {listed(examples.values())}. Name the training files "
            "alone, and pass the others as --dev or --test; or pass --merge-splits to read them all as one table."
        )


def _splits_named_in(path: str) -> frozenset[str | None]:
    """All of them, since `dev_tickets_train` and `dev_tickets_test` begin alike."""
    return frozenset([found.lastgroup for found in _SPLIT.finditer(path)] or ["training"])


def _with_partitions(sources: list[Source]) -> list[Source]:
    """Files in sibling folders gain a column: the one that `key=value` names, or else the subfolder's name."""
    folders = [posixpath.dirname(f"/{source.place.path.lstrip('/')}") for source in sources if source.place]
    if len(folders) < len(sources):
        return sources
    depth = len(posixpath.commonpath(folders).rstrip("/").split("/"))
    below = [folder.split("/")[depth:] for folder in folders]
    if not all(below):
        return sources
    return [replace(source, partition=_partition(parts)) for source, parts in zip(sources, below, strict=True)]


def _partition(folders: list[str]) -> dict[str, str]:
    keyed = dict(unquote(folder).split("=", 1) for folder in folders if "=" in folder)
    return keyed or {names.SUBFOLDER: spelt(folders[0])}


def spelt(name: str) -> str:
    """A file's name as UTF-8, whatever the locale took it for."""
    return os.fsencode(name).decode(errors="backslashreplace")
