"""Thresholds on probabilities, chosen on held-out rows."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from shallows.base.progress import log
from shallows.data.examples import Examples
from shallows.models.decision import Decision, ManyLabels, OneLabel
from shallows.models.metrics.answers import precision_bounds
from shallows.models.metrics.metric import Metric
from shallows.models.scorer import Scores

_FEWEST_POSITIVES = 5  # Below this, a label's own threshold is noise, and it takes the global one.
NEVER = 2.0


def tune_thresholds(decision: Decision, scores: Scores, held: Examples, metric: Metric) -> Decision:
    """For multi-label: one threshold for micro F1, or one for each label for macro F1."""
    if not isinstance(decision, ManyLabels) or metric.name not in ("micro_f1", "macro_f1"):
        return decision
    probabilities, truth = decision.probabilities(scores), held.targets.values[:, : len(decision.labels)]
    thresholds = np.full(len(decision.labels), _best_f1_threshold(probabilities.ravel(), truth.ravel()))
    if metric.name == "macro_f1":
        for label in np.flatnonzero(truth.sum(axis=0) >= _FEWEST_POSITIVES):
            thresholds[label] = _best_f1_threshold(probabilities[:, label], truth[:, label])
    return replace(decision, thresholds=thresholds)


def abstaining(decision: OneLabel, scores: Scores, held: Examples, precision: float) -> OneLabel:
    """With two labels each has its own threshold, or the common one's answers would hide the rare one's errors."""
    confidence, answers = decision.probabilities(scores).max(axis=1), decision.choose(scores)
    right = answers == held.targets.values

    def threshold(rows: np.ndarray) -> float:
        """The lowest at which the lower bound on the answers' precision reaches the target."""
        cuts, answered, correct = _sweep(confidence[rows], right[rows])
        reached = np.flatnonzero(precision_bounds(correct, answered)[0] >= precision)
        return max(float(cuts[reached[-1]]), 1 / len(decision.labels)) if len(reached) else NEVER

    if len(decision.labels) != 2:
        return replace(decision, abstain_below=threshold(scores.answerable))
    each = tuple(threshold(scores.answerable & (answers == label)) for label in range(2))
    return replace(decision, abstain_below=NEVER if min(each) == NEVER else each)


def refused_shares(decision: Decision, scores: Scores) -> dict[str, float]:
    """A model keeps those of its held-out rows, as what to expect while its inputs stay the same."""
    return {name: float(flags.mean()) for name, flags in decision.refusals(scores)._asdict().items()}


def thresholds_by_label(decision: Decision) -> dict[str, float | None]:
    """The least probability at which it gives each label; None for never. Empty if it does not abstain."""
    if not isinstance(decision, OneLabel) or decision.abstain_below is None:
        return {}
    each = np.broadcast_to(decision.abstain_below, len(decision.labels)).tolist()
    return {str(label): None if least == NEVER else least for label, least in zip(decision.labels, each, strict=True)}


def threshold_in_words(by_label: Mapping[str, float | None]) -> str:
    reached = {label: f"{least:.4g}" for label, least in by_label.items() if least is not None}
    if not reached:
        return "It never answers."
    if len(by_label) > 2:
        return f"It answers from a probability of {next(iter(reached.values()))}."
    parts = [f"{label!r} from a probability of {least}" for label, least in reached.items()]
    parts += [f"never {label!r}" for label in by_label if label not in reached]
    return f"It answers {', and '.join(parts)}."


def warn_if_silent(decision: Decision, precision: float | None) -> None:
    by_label = thresholds_by_label(decision)
    if silent := [label for label, least in by_label.items() if least is None]:
        effect = "always abstains" if len(silent) == len(by_label) else f"abstains instead of answering {silent[0]!r}"
        log.warning(
            f"No threshold shows a precision of {precision} on the held-out rows, so the model {effect}. "
            "Lower --precision, or add data."
        )


def _best_f1_threshold(probabilities: np.ndarray, truth: np.ndarray) -> float:
    if not truth.any():
        return 0.5
    cuts, answered, right = _sweep(probabilities, truth)
    return float(cuts[(right / (answered + truth.sum())).argmax()])


def _sweep(confidence: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Thresholds from high to low, each midway between two values; how many pass each; how many are right."""
    order = np.argsort(-confidence)
    ordered = confidence[order]
    below = np.append(ordered[1:], -np.finfo(float).tiny)[: len(ordered)]
    ends = np.flatnonzero(ordered > below)
    return (ordered[ends] + below[ends]) / 2, ends + 1, np.cumsum(right[order])[ends]
