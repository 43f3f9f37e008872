"""Opening a model, whichever format holds it."""

import importlib
import mmap
import os
import pkgutil
from functools import cache
from pathlib import Path

import shallows.model.bag  # Most files need no other kind, and importing them all would outlast a short job.
from shallows.errors import ModelFileError
from shallows.model.model import Model
from shallows.storage.atomic import StrPath
from shallows.storage.container import Buffer, deserialise, is_container, kinds_named
from shallows.storage.fasttext_file import is_fasttext, parse_fasttext
from shallows.storage.parts import Part


def load(source: StrPath | bytes) -> Model:
    """Open a model from a path or from bytes. The content decides the format; a file is memory-mapped."""
    if isinstance(source, bytes | bytearray | memoryview):
        return _parse(bytes(source), "the bytes given")
    return _parse(map_file(source), os.fspath(source))


def map_file(path: StrPath) -> Buffer:
    try:
        with Path(path).open("rb") as file:
            if os.fstat(file.fileno()).st_size == 0:  # Empty, or a pipe: neither can be mapped.
                return file.read()
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except OSError as error:
        raise ModelFileError(f"{path}: cannot open the model ({error.strerror}). Check the path.") from error


def _parse(data: Buffer, source: str) -> Model:
    if is_fasttext(data):
        from shallows.formats.fasttext import as_model

        return as_model(parse_fasttext(data, source), source)
    if is_container(data):
        if not set() < kinds_named(data) <= Part.kinds.keys():
            register_kinds()
        if isinstance(model := deserialise(data, source), Model):
            return model
    raise ModelFileError(
        f"{source}: not a model file. Give one that `shallows train` or `compare` wrote, or fastText's .bin or .ftz."
    )


@cache
def register_kinds() -> None:
    """Every kind that a file may name is defined or imported by a module of `shallows.model`."""
    for module in pkgutil.walk_packages(shallows.model.__path__, "shallows.model."):
        importlib.import_module(module.name)
