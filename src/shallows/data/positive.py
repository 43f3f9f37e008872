"""Which of two labels is the one looked for. Sorting alone would put "correct" before "incorrect"."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shallows.base.errors import SettingError
from shallows.base.phrases import counted, listed
from shallows.base.progress import log
from shallows.base.tasks import LABEL_PREFIX, Label
from shallows.data.examples import Examples, Targets

_YES = r"1|t|true|y|yes|correct|right|good|relevant|pos|positive|match|same|similar|accept(ed)?|chosen|spam|fraud|toxic"
_NO = r"0|f|false|n|no|wrong|bad|neg|negative|none|other|different|reject(ed)?|no[nt]?[-_ ].+"
_NEGATION = r"(?:no|not|non|in|im|ir|un|dis|mis)[-_ ]?"


def positive_place(targets: Targets) -> int:
    """That of the label which was settled on, or else of the usual one."""
    if targets.positive is None:
        return usual_place(targets.labels, targets.counts())
    return targets.labels.index(targets.positive)


def usual_place(labels: Sequence[Label], counts: np.ndarray) -> int:
    """By the labels' names where they tell. Otherwise the rarer, or of two equals the second."""
    lead = _lead_of_second(labels)
    return int(lead > 0 if lead else counts[1] <= counts[0])


def named_positive(labels: Sequence[Label], name: Label) -> Label:
    """The label that --positive means, which may be given as text."""
    if len(labels) != 2:
        raise SettingError(f"--positive chooses between two labels, but this task has {counted(len(labels), 'label')}.")
    for label in labels:
        if label == name or str(name) in (str(label), str(label).removeprefix(LABEL_PREFIX)):
            return label
    raise SettingError(f"--positive is {name!r}, which is no label here. Give one of {listed(labels)}.")


def settle_positive(train: Examples, given: Label | None, inherited: Label | None = None) -> Examples:
    """Choose once, on the training rows, so that no split or later file can turn the choice around."""
    targets, labels = train.targets, train.targets.labels
    if given is not None and not targets.exclusive:
        raise SettingError(f"--positive needs one label for each row, but this task is {targets.task}.")
    if given is not None:
        return looking_for(train, named_positive(labels, given))
    if not targets.exclusive or len(labels) != 2:
        return train
    if inherited in labels:
        positive, reason = labels[labels.index(inherited)], "as in the --like model"
    elif _lead_of_second(labels):
        positive, reason = labels[positive_place(targets)], "by its name"
    else:
        positive, reason = labels[positive_place(targets)], "the rarer" if np.ptp(targets.counts()) else "the second"
    # In a ranking, a wrong guess would turn every figure upside down.
    tell = log.warning if targets.task == "ranking" and reason in ("the rarer", "the second") else log.info
    tell(f"The positive label is {positive!r}, {reason}. --positive chooses the other.")
    return looking_for(train, positive)


def looking_for(examples: Examples, positive: Label | None) -> Examples:
    return replace(examples, targets=replace(examples.targets, positive=positive))


def _lead_of_second(labels: Sequence[Label]) -> int:
    """Zero where the names do not tell. Of two numbers the larger leads, even as the strings of a text file."""
    first, second = (str(label).removeprefix(LABEL_PREFIX) for label in labels[:2])
    try:
        return 1 if float(second) >= float(first) else -1
    except ValueError:
        return _affirms(second, first) - _affirms(first, second)


def _affirms(label: Label, other: Label) -> int:
    name, rival = str(label).lower(), str(other).lower()
    signs = (_YES, name), (_NO, rival), (_NEGATION + re.escape(name), rival)
    return sum(bool(re.fullmatch(pattern, text)) for pattern, text in signs)
