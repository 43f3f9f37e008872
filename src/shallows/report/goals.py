"""What a model's goals mean for each label, in words."""

from collections.abc import Iterator, Mapping
from typing import Any

from shallows.base import wording
from shallows.selection.goals import Goal

_MOST_NAMED = 3


def answers_in_words(summary: Mapping[str, Any]) -> Iterator[str]:
    """`summary` has what `against_goals` gives."""
    per_answer = summary["per_answer"]
    if summary.get("positive_precision") is not None:
        label = str(summary["positive_label"])
        yield (
            f"Of its {per_answer[label]['answers']:,} answers of {label!r}, {summary['positive_precision']:.1%} are "
            f"right, and they find {summary['recall_at_precision']:.1%} of the rows with that label."
        )
    short: dict[Goal, list[str]] = {}
    for label in summary["short_of_target"]:
        goal, own = Goal(**summary["goals"][label]), per_answer[label]
        tries = own["answers" if goal.measure == "precision" else "rows"]
        short.setdefault(goal, []).append(f"{label!r} ({round(own[goal.measure] * tries):,} right of {tries:,})")
    for goal, named in short.items():
        yield f"It clearly falls short of {goal} for {wording.first_few(named, _MOST_NAMED)}."
