"""How right a model's answers are, once it has abstained on the rest."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from shallows.data.examples import Examples, Outcome
from shallows.data.positive import positive_place
from shallows.models.metrics.metric import ratio

_CONFIDENCE_Z = 1.645  # One-sided, 95%.


def precision_bounds(right: Any, answered: Any) -> tuple[Any, Any]:
    """Wilson's lower and upper bounds on the share of answers that is right."""
    share, spread = right / answered, _CONFIDENCE_Z**2 / answered
    centre, reach = share + spread / 2, np.sqrt(spread * share * (1 - share) + spread**2 / 4)
    return (centre - reach) / (1 + spread), (centre + reach) / (1 + spread)


def summarise_answers(truth: Examples, outcome: Outcome, label_count: int) -> dict[str, Any]:
    """A label's recall is the share of all its rows that got it as their answer."""
    assert outcome.abstained is not None
    targets, answers = truth.targets, outcome.values[~outcome.abstained]
    is_right = answers == targets.values[~outcome.abstained]
    counts, right = (np.bincount(answers, weights, label_count) for weights in (None, is_right))
    recalls = ratio(right, targets.counts()[:label_count])
    by_label = [
        {"answers": count, "precision": hits / count if count else None, "recall": recall}
        for count, hits, recall in zip(counts.tolist(), right.tolist(), recalls.tolist(), strict=True)
    ]
    summary = {"coverage": len(answers) / len(truth), "precision": float(is_right.mean()) if len(answers) else None}
    if label_count == 2:
        positive = by_label[positive_place(targets)]
        summary |= {"positive_precision": positive["precision"], "recall_at_precision": positive["recall"]}
    return summary | {"per_answer": dict(zip(map(str, targets.labels), by_label, strict=False))}


def clearly_short(per_answer: Mapping[str, Mapping[str, Any]], target: float) -> list[str]:
    """The labels whose answers miss the target by more than chance, worst first."""
    short = [
        label
        for label, own in per_answer.items()
        if own["answers"] and precision_bounds(own["precision"] * own["answers"], own["answers"])[1] < target
    ]
    return sorted(short, key=lambda label: per_answer[label]["precision"])
