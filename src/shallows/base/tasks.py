"""What is predicted, and from what."""

from dataclasses import dataclass
from typing import Literal, get_args

# Ranking is single-label training on pairs, judged within each group.
Task = Literal["single-label", "multi-label", "regression", "ranking", "tagging"]
TASKS: tuple[Task, ...] = get_args(Task)

# How an input is read: as one text, field by field, as two texts to compare, or as a list of tokens.
Form = Literal["text", "fields", "pair", "tokens"]

# What a head reads of the vectors u and v of a pair, beside u · v: u, v and u − v; u, v and |u − v|; or |u − v| alone.
Pairing = Literal["signed", "absolute", "symmetric"]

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
