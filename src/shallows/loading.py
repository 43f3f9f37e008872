"""Opening a model, whichever format holds it."""

import importlib
import os
import pkgutil
from functools import cache

from shallows import models
from shallows.base.errors import ModelFileError
from shallows.base.files import StrPath
from shallows.base.parts import Part
from shallows.fasttext.file_format import is_fasttext, parse_fasttext
from shallows.models.container import Buffer, deserialise, is_container, kinds_named, map_file
from shallows.models.model import Model


def load(source: StrPath | bytes) -> Model:
    """Open a model from a path or from bytes. The content decides the format; a file is memory-mapped."""
    if isinstance(source, bytes | bytearray | memoryview):
        return _parse(bytes(source), "the bytes given")
    return _parse(map_file(source), os.fspath(source))


def _parse(data: Buffer, source: str) -> Model:
    if is_fasttext(data):
        from shallows.fasttext.scorer import as_model

        return as_model(parse_fasttext(data, source), source)
    if is_container(data):
        # Most files need no kind but a bag's, and importing them all would outlast a short job.
        importlib.import_module("shallows.models.scorers.bag")
        named = kinds_named(data)
        if not named or named - Part.kinds.keys():
            register_kinds()
        if isinstance(model := deserialise(data, source), Model):
            return model
    raise ModelFileError(
        f"{source}: not a model file. Give one that `shallows train` or `compare` wrote, or fastText's .bin or .ftz."
    )


@cache
def register_kinds() -> None:
    """Every kind that a file may name is defined or imported by a module of `models`, or by fastText's scorer."""
    for module in pkgutil.walk_packages(models.__path__, f"{models.__name__}."):
        importlib.import_module(module.name)
    importlib.import_module("shallows.fasttext.scorer")
