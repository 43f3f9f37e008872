"""Thresholds, and the goals that they missed, in words."""

import math
from collections.abc import Mapping
from typing import Any

from shallows.base import wording
from shallows.base.phrases import counted, listed
from shallows.base.progress import log
from shallows.selection.goals import Goal, Goals

_MOST_NAMED = 3


def threshold_in_words(by_label: Mapping[str, float | None]) -> str:
    reached = {label: least for label, least in by_label.items() if least is not None}
    if not reached:
        return "It never answers."
    if len(by_label) <= 2:
        parts = [f"{label!r} from a probability of {least:.4g}" for label, least in reached.items()]
        parts += [f"never {label!r}" for label in by_label if label not in reached]
        return f"It answers {', and '.join(parts)}."
    if len(set(by_label.values())) == 1:
        return f"It answers where its likeliest label has a probability of {min(reached.values()):.4g} or more."
    some = "all" if len(reached) == len(by_label) else f"{len(reached):,} of"
    return f"It gives {some} its {len(by_label):,} labels, at thresholds that `shallows thresholds` lists."


def unmet_in_words(tuning: Mapping[str, Any]) -> list[str]:
    """A sentence for each goal that the held-out rows could not show, naming first the labels that came closest."""
    goals = Goals.saved_in(tuning)
    short: dict[Goal | None, list[str]] = {}
    for item in sorted(tuning.get("unmet", ()), key=lambda item: item["more_rows"] or math.inf):
        labels, more = item["labels"], item["more_rows"]
        who = listed(labels) if len(labels) == 1 else f"all {len(labels):,} that share that goal"
        need = "out of this model's reach" if more is None else f"it would take about {counted(more, 'more row')}"
        short.setdefault(goals.of(labels[0]), []).append(f"{who} ({need})")
    sentences = []
    for goal, named in short.items():
        assert goal is not None
        effect = "are never given" if goal.measure == "precision" else "get the most recall that they can"
        some = wording.first_few(named, _MOST_NAMED)
        sentences.append(f"Labels that cannot be shown to reach {goal} {effect}: {some}.")
    return sentences


def warn_of_unmet(tuning: Mapping[str, Any]) -> None:
    for sentence in unmet_in_words(tuning):
        log.warning(sentence)
