"""Which of two labels is the one looked for. Sorting alone would put "correct" before "incorrect"."""

import re

from shallows.examples import Targets
from shallows.tasks import Label

_YES = r"\+?1(\.0)?|t|true|y|yes|correct|right|good|relevant|pos|positive|match|same|similar|accept(ed)?|chosen"
_NO = r"(0|-1)(\.0)?|f|false|n|no|wrong|bad|neg|negative|none|other|different|reject(ed)?|no[nt]?[-_ ].+"
_NEGATION = r"(?:no|not|non|in|im|ir|un|dis|mis)[-_ ]?"


def positive_place(targets: Targets) -> int:
    """By the labels' names where they tell. Otherwise the second, or in a ranking of named labels the rarer."""
    first, second = targets.labels[:2]
    if not isinstance(first, str):
        return 1
    if (lead := _affirms(second, first) - _affirms(first, second)) or targets.task != "ranking":
        return int(lead >= 0)
    return int(targets.counts()[1] <= targets.counts()[0])


def _affirms(label: Label, other: Label) -> int:
    name, rival = str(label).lower(), str(other).lower()
    signs = (_YES, name), (_NO, rival), (_NEGATION + re.escape(name), rival)
    return sum(bool(re.fullmatch(pattern, text)) for pattern, text in signs)
