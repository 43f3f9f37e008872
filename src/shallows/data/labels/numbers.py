"""Labels that are numbers: measurements to regress on, or only the codes of classes."""

import re
from collections import Counter
from typing import Any

from shallows.base.errors import AmbiguityError, Choice, DataError
from shallows.base.phrases import listed
from shallows.base.spelling import canonical
from shallows.data import names
from shallows.data.labels.cells import NUMBER, Cells

_CODE = re.compile(r"\d+(\.\d\d?)?")  # Such as a chapter's 2.10.
_MISSING = {"na", "n/a", "nan", "null", "none"}


def are_measurements(counts: Counter[Any], name: str, where: str) -> bool:
    """Numbers are classes, unless their column is called a score or they are many and not whole."""
    values = list(_written(counts).values())
    if not values or not all(map(NUMBER.fullmatch, values)):
        return False
    if names.folded(name) in names.SCORE:
        return True
    fractions = sum("," not in value and not float(value).is_integer() for value in values)
    if not 2 * fractions > len(values) > min(20, max(3, counts.total() / 2)):
        return False
    recur = 2 * len(values) <= counts.total()
    if all(map(_CODE.fullmatch, values)) and (recur or len(set(map(canonical, values))) < len(values)):
        choices = [Choice({"task": "regression"}, "numbers"), Choice({"task": "single-label"}, "codes of classes")]
        raise AmbiguityError(f"{where} holds {listed(values, 4)}, which could be numbers or codes.", choices)
    return True


def as_numbers(cells: Cells, where: str) -> Cells:
    written = _written(cells.counts())
    commas = [text for text in written.values() if "," in text]
    unclear = commas if all(re.search(r"[1-9]\d*,\d{3}$", text) for text in commas) else []
    if wrong := [text for text in written.values() if not NUMBER.fullmatch(text)] or unclear:
        raise DataError(f"{where} holds {wrong[0]!r:.40}. Write plain numbers, such as 1234.5.")
    return cells.changed({label: float(text.replace(",", ".")) for label, text in written.items()}.get)


def _written(counts: Counter[Any]) -> dict[Any, str]:
    return {label: text for label in counts if (text := str(label).strip()).lower() not in _MISSING}
