"""The shell command that repeats a comparison."""

import os
import shlex
from collections.abc import Mapping
from typing import Any


def compare_command(arguments: Mapping[str, Any], defaults: Mapping[str, Any]) -> str:
    """Data that was passed from memory shows as a file to be supplied."""
    data = _path(arguments["data"], "data")
    words = ["shallows", "compare", f"./{data}" if data.startswith("-") else data]
    for name, value in arguments.items():
        if name != "data" and not (isinstance(value, str | int | None) and value == defaults.get(name)):
            words += _option(name, value)
    return shlex.join(words)


def _option(name: str, value: Any) -> list[str]:
    if value is None:
        return ["--vectors", "none"] if name == "vectors" else []
    if name == "header":
        return ["--header" if value else "--no-header"]
    if name == "predictions":
        values = [f"{model}={_path(source, model)}" for model, source in value.items()]
    elif name in ("dev", "test"):
        values = [_path(value, name)]
    elif isinstance(value, list | tuple):
        values = [",".join(value)] if name == "models" else list(value)
    else:
        values = [f"{value:.15g}" if isinstance(value, float) else str(value)]
    return [word for item in values for word in (f"--{name.replace('_', '-')}", item)]


def _path(source: Any, role: str) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else f"{role.upper()}.parquet"
