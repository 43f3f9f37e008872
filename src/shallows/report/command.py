"""The shell command that repeats a comparison."""

import json
import shlex
from collections.abc import Mapping
from typing import Any

from shallows.base.addresses import without_secrets
from shallows.base.phrases import as_options
from shallows.data.sources import is_name, items_of


def compare_command(data: Any, options: Mapping[str, Any]) -> str:
    """Data that was passed from memory shows as a file to be supplied."""
    paths = [_path(item, "data") for item in items_of(data)]
    words = ["shallows", "compare", *(f"./{path}" if path.startswith("-") and path != "-" else path for path in paths)]
    return shlex.join(words + [word for name, value in options.items() for word in _option(name, value)])


def _option(name: str, value: Any) -> list[str]:
    if value is None:
        return ["--vectors", "none"] if name == "vectors" else []
    if isinstance(value, bool):
        has_opposite = name in ("header", "descriptions_header")
        return as_options({name: value}) if value or has_opposite else []
    if name == "settings" and isinstance(value, Mapping):
        values = [f"{key}={json.dumps(own, default=str)}" for key, own in value.items()]
    elif name == "predictions":
        values = [f"{model}={_path(source, model)}" for model, source in value.items()]
    elif name in ("dev", "test", "unlabelled", "corrections"):
        values = [_path(item, name) for item in items_of(value)]
    elif name == "descriptions":
        values = [_path(value, name)]
    elif name == "teacher" and not is_name(value):
        values = ["TEACHER.safetensors"]
    elif isinstance(value, Mapping):
        values = [f"{key}={'' if own is None else own}" for key, own in value.items()]
    elif isinstance(value, list | tuple):
        values = [",".join(value)] if name == "models" else list(map(str, value))
    else:
        values = [f"{value:.15g}" if isinstance(value, float) else without_secrets(str(value))]
    return as_options({"set" if name == "settings" else name: values})


def _path(source: Any, role: str) -> str:
    return without_secrets(source) if is_name(source) else f"{role.upper()}.parquet"
