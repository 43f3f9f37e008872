"""Which of two labels is the one looked for. Sorting alone would put "correct" before "incorrect"."""

import re

from shallows.base.progress import log
from shallows.base.tasks import Label
from shallows.data.examples import Targets

_YES = r"1|t|true|y|yes|correct|right|good|relevant|pos|positive|match|same|similar|accept(ed)?|chosen"
_NO = r"0|f|false|n|no|wrong|bad|neg|negative|none|other|different|reject(ed)?|no[nt]?[-_ ].+"
_NEGATION = r"(?:no|not|non|in|im|ir|un|dis|mis)[-_ ]?"


def positive_place(targets: Targets) -> int:
    """By the labels' names where they tell. Otherwise the second, or in a ranking of named labels the rarer."""
    if (lead := _lead_of_second(targets)) or targets.task != "ranking":
        return int(lead >= 0)
    return int(targets.counts()[1] <= targets.counts()[0])


def warn_of_guess(targets: Targets, source: str) -> None:
    if targets.task == "ranking" and len(targets.labels) == 2 and not _lead_of_second(targets):
        log.warning(
            f"{source}: the labels do not say which marks a correct candidate, so MAP and MRR take the rarer, "
            f"{targets.labels[positive_place(targets)]!r}. To choose, use 1 and 0."
        )


def _lead_of_second(targets: Targets) -> int:
    """Zero where the names do not tell. Of two numbers the larger leads, even as the strings of a text file."""
    first, second = targets.labels[:2]
    try:
        return 1 if float(second) >= float(first) else -1
    except ValueError:
        return _affirms(second, first) - _affirms(first, second)


def _affirms(label: Label, other: Label) -> int:
    name, rival = str(label).lower(), str(other).lower()
    signs = (_YES, name), (_NO, rival), (_NEGATION + re.escape(name), rival)
    return sum(bool(re.fullmatch(pattern, text)) for pattern, text in signs)
