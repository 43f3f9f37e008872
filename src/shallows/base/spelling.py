"""When two names of a column, or two spellings of a label, are the same."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from shallows.base.tasks import LABEL_PREFIX, Label

_TYPOGRAPHY = str.maketrans("‘’“”‐–—", "''\"\"---", "\u200b\u200e\u200f\ufeff\u00ad")
_POSITIONAL = re.compile(r"column_\d+")
_LONGEST_NUMBER = 28  # Decimal would round a longer one.
_DECIMAL = re.compile(r"[-+]?\d*\.?\d+(e[-+]\d\d)?|[-+]?\d+,0")


def folded(name: str) -> str:
    """A column's name without case, spaces or punctuation, and without the number that a repeat is given."""
    return re.sub(r" \(\d+\)$|[\s_.\ufeff-]", "", name).casefold()


def positional(place: int) -> str:
    """What a column without a name is called."""
    return f"column_{place + 1}"


def is_positional(name: str) -> bool:
    return _POSITIONAL.fullmatch(name) is not None


def tidy(label: object) -> str:
    """A label without what nobody means: width, typography, spare spaces, fastText's prefix or a final . , ; or :"""
    text = unicodedata.normalize("NFKC", str(label)).translate(_TYPOGRAPHY)
    words = " ".join(text.split()).removeprefix(LABEL_PREFIX)
    return words[:-1] if words[-2:-1].isalnum() and words[-1] in ".,;:" else words


def canonical(label: object) -> str:
    """The form that all spellings of a label share: tidy, without case, and a number without spare zeros."""
    text = tidy(label).casefold()
    if len(text) > _LONGEST_NUMBER or not _DECIMAL.fullmatch(text):
        return text
    from decimal import Decimal

    return f"{Decimal(text.replace(',', '.')).normalize():f}"


def plain(label: object) -> str:
    return tidy(label).casefold()


def spelt_as(labels: Iterable[Label]) -> Callable[[Any], Any]:
    """A function that gives the one of `labels` that a spelling means, or else that spelling."""
    exact = {str(label): label for label in labels}
    alike = defaultdict(list)
    for label in exact.values():
        alike[canonical(label)].append(label)

    def meant(spelling: Any) -> Any:
        if str(spelling) in exact:
            return exact[str(spelling)]
        form = canonical(spelling)
        # A fastText label or an exported one has no spaces, where a person's list of them does.
        found = alike.get(form) or alike.get(form.replace(" ", "_")) or alike.get(form.replace("_", " "), [])
        return found[0] if len(found) == 1 else spelling

    return meant
