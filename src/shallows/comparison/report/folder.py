"""Comparisons and studies give their files the same names, so each keeps out of the other's folder."""

import json
from contextlib import suppress
from pathlib import Path

from shallows.base.errors import OutputError
from shallows.base.files import StrPath


def require_same_kind(folder: StrPath, *, study: bool) -> None:
    other, key = ("a comparison", "best") if study else ("a study", "study")
    held = False
    with suppress(OSError, ValueError, TypeError):
        held = key in json.loads((Path(folder) / "results.json").read_bytes())
    if held:
        raise OutputError(
            f"{folder} holds the results of {other}, which these would replace. Choose another --out-dir."
        )
