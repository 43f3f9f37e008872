"""Several labels in one cell, with some mark between them."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from shallows.base.errors import AmbiguityError, Choice
from shallows.base.phrases import listed
from shallows.base.schema import Schema
from shallows.base.tasks import Label
from shallows.data import names

_USUAL = ";|,"
_BETWEEN_WORDS = " _-"
_HALF_STEP = re.compile(r"-?\d+(,[05])?")  # A rating with a decimal comma.
_MOST_LABELS = 10_000


def split(value: Any, separator: str | None) -> Any:
    """A cell's value as a tuple of names. None stays None."""
    if value is None or isinstance(value, tuple):
        return value
    if not (separator and isinstance(value, str)):
        return () if value == "" else (value,)
    return tuple(part.strip() for part in value.split(separator.strip(" ") or None) if part.strip())


def find_separator(counts: Counter[Any], known: Sequence[Label], schema: Schema, where: str) -> str | None:
    """`Food, Drink` may be the name of one class, so it takes evidence, or a user who expects several labels."""
    labels = [*(label for label, _ in counts.most_common(_MOST_LABELS)), *known]
    whole = {label.strip() for label in labels if isinstance(label, str)}
    is_told = schema.task is not None
    expects_several = is_told or names.folded(schema.label[0]) in names.PLURAL_LABEL
    if not expects_several and all(map(_HALF_STEP.fullmatch, whole)):
        return None
    marks = {mark for label in whole for mark in re.findall(r"[^\w.]|_", label)}
    unknown, doubtful = sorted(whole - set(known)), []
    for separator in (*_USUAL, *sorted(marks - set(_USUAL))):
        uses = Counter(part for label in whole for part in split(label, separator))
        compounds = {label: parts for label in unknown if len(parts := split(label, separator)) > 1}
        if not compounds:
            continue
        are_sets = _are_sets(list(compounds.values()), whole, len(uses))
        parts_recur = any(uses[part] > 1 for parts in compounds.values() for part in parts)
        if separator in _USUAL:
            is_sure, is_possible = are_sets or is_told or (expects_several and parts_recur), parts_recur
        else:
            is_sure = are_sets and expects_several
            is_possible = are_sets or (is_told and parts_recur and separator not in _BETWEEN_WORDS)
        if is_sure:
            return separator
        if is_possible:
            doubtful.append((len(uses), separator, *next(iter(compounds.items()))))
    if not doubtful:
        return None
    _, separator, label, parts = min(doubtful)  # The one that leaves the fewest labels.
    choices = [Choice({"label_separator": separator}, f"several labels: {listed(parts, 4)}")]
    choices.append(Choice({"label_separator": ""} if is_told else {"task": "single-label"}, "one label"))
    raise AmbiguityError(f"{where} holds {label!r:.80}, which could be one label or several.", choices)


def _are_sets(compounds: list[tuple[str, ...]], whole: set[str], parts: int) -> bool:
    """Whether the parts are labels in their own right, or else mix freely, which the levels of a hierarchy do not."""
    if 2 * sum(set(own) <= whole for own in compounds) >= len(compounds):
        return True
    places = defaultdict(set)
    for own in compounds:
        for place, part in enumerate(own):
            places[part].add(place)
    return 2 * parts <= len(whole) and 2 * sum(len(own) > 1 for own in places.values()) >= parts
