"""The shell command that repeats a comparison."""

import json
import shlex
from collections.abc import Mapping
from typing import Any

from shallows.base.addresses import without_secrets
from shallows.data.sources import is_name, items_of


def compare_command(data: Any, options: Mapping[str, Any]) -> str:
    """Data that was passed from memory shows as a file to be supplied."""
    paths = [_path(item, "data") for item in items_of(data)]
    words = ["shallows", "compare", *(f"./{path}" if path.startswith("-") and path != "-" else path for path in paths)]
    return shlex.join(words + [word for name, value in options.items() for word in _option(name, value)])


def _option(name: str, value: Any) -> list[str]:
    if value is None:
        return ["--vectors", "none"] if name == "vectors" else []
    if name == "header":
        return ["--header" if value else "--no-header"]
    if isinstance(value, bool):
        return [f"--{name.replace('_', '-')}"] if value else []
    if name == "settings" and isinstance(value, Mapping):
        values = [f"{key}={json.dumps(own, default=str)}" for key, own in value.items()]
    elif name == "predictions":
        values = [f"{model}={_path(source, model)}" for model, source in value.items()]
    elif name == "precision" and isinstance(value, Mapping):
        values = [f"{label}={share}" for label, share in value.items()]
    elif name in ("dev", "test", "unlabelled", "corrections"):
        values = [_path(item, name) for item in items_of(value)]
    elif name == "descriptions":
        values = [_path(value, name)]
    elif name == "teacher" and not is_name(value):
        values = ["TEACHER.safetensors"]
    elif isinstance(value, list | tuple):
        values = [",".join(value)] if name == "models" else list(map(str, value))
    else:
        values = [f"{value:.15g}" if isinstance(value, float) else without_secrets(str(value))]
    flag = "--set" if name == "settings" else f"--{name.replace('_', '-')}"
    return [word for item in values for word in (flag, item)]


def _path(source: Any, role: str) -> str:
    return without_secrets(source) if is_name(source) else f"{role.upper()}.parquet"
