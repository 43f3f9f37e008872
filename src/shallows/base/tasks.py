"""What is predicted, and from what."""

from dataclasses import dataclass
from typing import Literal, get_args

from shallows.base.parts import Part

# Ranking is single-label training on pairs, judged within each group.
Task = Literal["single-label", "multi-label", "regression", "ranking", "tagging"]
TASKS: tuple[Task, ...] = get_args(Task)

# What one input is: a text, two texts, or a sentence already split into tokens.
Form = Literal["text", "pair", "tokens"]

Label = str | int | float | bool
LABEL_PREFIX = "__label__"  # As fastText's files mark a label.


@dataclass(frozen=True)
class Profile:
    """The few facts about training data from which settings left open are chosen."""

    task: Task
    form: Form
    rows: int
    outputs: int
    mean_tokens: float


@dataclass(frozen=True)
class Columns(Part, kind="columns"):
    """Where a table keeps each role. Several `label` columns are one 0/1 column for each label."""

    text: tuple[str, ...] = ()
    label: tuple[str, ...] = ()
    group: str | None = None
    weight: str | None = None
    label_separator: str | None = None
