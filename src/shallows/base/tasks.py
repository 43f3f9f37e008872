"""What is predicted, and from what."""

from dataclasses import dataclass
from typing import Literal, get_args

from shallows.base.parts import Part

# Ranking is single-label training on pairs, judged within each group.
Task = Literal["single-label", "multi-label", "regression", "ranking", "tagging"]
TASKS: tuple[Task, ...] = get_args(Task)

# How an input is read: as one text, field by field, as two texts to compare, or as a list of tokens.
Form = Literal["text", "fields", "pair", "tokens"]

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
    """Where a table keeps each role. Several `label` columns are one 0/1 column for each label.

    Several `text` columns are read as one text. Exactly two are also a pair, unless they are `one_document`.
    `classes` are what the label column's numbers stand for. `exact_labels` keeps `Spam` apart from `spam`.
    """

    text: tuple[str, ...] = ()
    label: tuple[str, ...] = ()
    group: str | None = None
    weight: str | None = None
    label_separator: str | None = None
    features: tuple[str, ...] = ()
    one_document: bool = False
    classes: tuple[Label, ...] = ()
    exact_labels: bool = False
    time: str | None = None

    @property
    def fields(self) -> tuple[str, ...]:
        """All that a model reads."""
        return self.text + self.features

    @property
    def paired(self) -> bool:
        return len(self.text) == 2 and not self.one_document
