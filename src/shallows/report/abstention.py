"""What a model's goals mean for each label, in words."""

from collections.abc import Iterator, Mapping
from typing import Any

from shallows.selection.goals import Goal
from shallows.selection.thresholds import threshold_in_words

_MOST_NAMED = 8


def answers_in_words(summary: Mapping[str, Any]) -> Iterator[str]:
    """`summary` has what `against_goals` gives."""
    per_answer = summary["per_answer"]
    yield threshold_in_words(summary["thresholds"])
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
        short.setdefault(goal, []).append(f"{label!r} ({own[goal.measure]:.0%} of {tries:,})")
    for goal, named in short.items():
        more = f" and {len(named) - _MOST_NAMED:,} more" if len(named) > _MOST_NAMED else ""
        yield f"The answers clearly fall short of {goal} for {', '.join(named[:_MOST_NAMED])}{more}."
