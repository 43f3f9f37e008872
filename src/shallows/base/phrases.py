"""Counts, lists and sizes, as people write them."""

import re
from collections.abc import Iterable

from shallows.base.errors import SettingError

_SIZE = re.compile(r"(\d{1,15}(?:\.\d+)?) ?(?:([kmg])(i?))?b?", re.IGNORECASE)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Iterable[object], most: int = 12) -> str:
    shown = [f"{name!r:.60}" for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def parse_size(text: str, option: str) -> int:
    """Bytes, where 1 MB is 1,000,000 and 1 MiB is 1,048,576."""
    if match := _SIZE.fullmatch(text.strip()):
        power = " kmg".index((match[2] or " ").lower())
        if size := round(float(match[1]) * (1024 if match[3] else 1000) ** power):
            return int(size)
    raise SettingError(f"{option} is {text!r}. Give a size such as 500kB or 2MB.")
