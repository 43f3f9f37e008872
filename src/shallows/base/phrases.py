"""Counts, lists, options and sizes, as people write them."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from shallows.base.errors import SettingError
from shallows.base.wording import first_few

_SIZE = re.compile(r"(\d{1,15}(?:\.\d+)?) ?(?:([kmg])(i?))?b?", re.IGNORECASE)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Iterable[object], most: int = 12) -> str:
    return first_few([f"{name!r:.60}" for name in names], most)


def as_options(keywords: Mapping[str, Any]) -> list[str]:
    """The command line's words for some of a function's keywords."""
    words = []
    for name, value in keywords.items():
        option = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{option}" if value else f"--no-{option}")
            continue
        if isinstance(value, Mapping):
            value = [f"{key}={item}" for key, item in value.items()]
        for item in value if isinstance(value, list | tuple) else [value]:
            words += [f"--{option}", str(item)]
    return words


def parse_size(text: str, option: str) -> int:
    """Bytes, where 1 MB is 1,000,000 and 1 MiB is 1,048,576."""
    if match := _SIZE.fullmatch(text.strip()):
        power = " kmg".index((match[2] or " ").lower())
        if size := round(float(match[1]) * (1024 if match[3] else 1000) ** power):
            return int(size)
    raise SettingError(f"{option} is {text!r}. Give a size such as 500kB or 2MB.")
