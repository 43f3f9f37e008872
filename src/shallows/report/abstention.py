"""What a precision target means for each label, in words."""

from collections.abc import Iterator, Mapping
from typing import Any

from shallows.models.metrics.answers import clearly_short
from shallows.selection.thresholds import threshold_in_words

_MOST_NAMED = 8


def answers_in_words(summary: dict[str, Any], thresholds: Mapping[str, float | None], target: float) -> Iterator[str]:
    per_answer = summary["per_answer"]
    yield threshold_in_words(thresholds)
    if summary.get("positive_precision") is not None:
        label = str(summary["positive_label"])
        yield (
            f"Of its {per_answer[label]['answers']:,} answers of {label!r}, {summary['positive_precision']:.1%} are "
            f"right, and they find {summary['recall_at_precision']:.1%} of the rows with that label."
        )
    if short := clearly_short(per_answer, target):
        named = [
            f"{label!r} ({per_answer[label]['precision']:.0%} of {per_answer[label]['answers']:,})" for label in short
        ]
        more = f" and {len(short) - _MOST_NAMED:,} more" if len(short) > _MOST_NAMED else ""
        yield f"The answers clearly fall short of {100 * target:g}% for {', '.join(named[:_MOST_NAMED])}{more}."
