"""How right a model's answers are, once it has abstained on the rest."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from shallows.base.tasks import Label
from shallows.data.examples import Examples, Outcome
from shallows.data.positive import positive_place

_CHANCE = 0.05
_CONFIDENCE_Z = 1.645  # Leaves that chance on one side.


class AnswerCounts(NamedTuple):
    """For each label: how often it was given, how often rightly, and how many rows have it."""

    answers: np.ndarray
    right: np.ndarray
    rows: np.ndarray


def share_bounds(right: Any, tries: Any) -> tuple[Any, Any]:
    """Wilson's lower and upper bounds on the share of tries that is right."""
    share, spread = right / tries, _CONFIDENCE_Z**2 / tries
    centre, reach = share + spread / 2, np.sqrt(spread * share * (1 - share) + spread**2 / 4)
    return (centre - reach) / (1 + spread), (centre + reach) / (1 + spread)


def tries_to_show(share: Any, target: float) -> Any:
    """At how many tries the lower bound on `share` reaches a lesser `target`."""
    return _CONFIDENCE_Z**2 * target * (1 - target) / (share - target) ** 2


def count_answers(truth: Examples, outcome: Outcome, label_count: int) -> AnswerCounts:
    values, rows = truth.targets.values, truth.targets.counts()[:label_count].astype(np.int64)
    if values.ndim == 2:
        given = outcome.values[:, :label_count]
        return AnswerCounts(given.sum(axis=0), (given & values[:, :label_count]).sum(axis=0), rows)
    answered = slice(None) if outcome.abstained is None else ~outcome.abstained
    answers = outcome.values[answered].astype(np.int64)
    right = answers[answers == values[answered]]
    return AnswerCounts(np.bincount(answers, minlength=label_count), np.bincount(right, minlength=label_count), rows)


def per_answer(labels: Sequence[Label], counts: AnswerCounts) -> dict[str, dict[str, Any]]:
    """A label's recall is the share of all its rows that got it as their answer."""
    columns = (column.tolist() for column in counts)
    return {
        str(label): {
            "answers": answers,
            "precision": right / answers if answers else None,
            "recall": right / rows if rows else 0.0,
            "rows": rows,
        }
        for label, answers, right, rows in zip(labels, *columns, strict=False)
    }


def summarise_answers(truth: Examples, outcome: Outcome, label_count: int) -> dict[str, Any]:
    counts = count_answers(truth, outcome, label_count)
    by_label, answers = per_answer(truth.targets.labels, counts), int(counts.answers.sum())
    summary = {"coverage": answers / len(truth), "precision": int(counts.right.sum()) / answers if answers else None}
    if label_count == 2:
        positive = list(by_label.values())[positive_place(truth.targets)]
        summary |= {"positive_precision": positive["precision"], "recall_at_precision": positive["recall"]}
    return summary | {"per_answer": by_label}


def clearly_misses(figures: Mapping[str, Any], measure: str, target: float) -> bool:
    """Whether a label's precision or recall, as in `per_answer`, misses the target by more than chance."""
    from scipy.special import bdtr

    tries = figures["answers" if measure == "precision" else "rows"]
    # The exact tail, since Wilson's bound is too sure of a handful of tries.
    return bool(tries and bdtr(round(figures[measure] * tries), tries, target) < _CHANCE)
