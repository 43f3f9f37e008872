"""Which words and n-grams moved a score."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from shallows.base.errors import SettingError
from shallows.base.tasks import Label
from shallows.models.decision import Decision
from shallows.models.scorer import Float32, Scorer
from shallows.text.conversion import as_inputs
from shallows.text.inputs import Inputs, Pairs

_MOST_OMISSIONS = 2000
_UNSPACED = "[\u3040-\u30ff\u3400-\u9fff]"
_BETWEEN_IDEOGRAPHS = re.compile(f"(?<={_UNSPACED}) (?={_UNSPACED})")


@dataclass(frozen=True)
class Explanation:
    """Why `label` has its `score`: log odds against the mean of the other labels, or the number predicted.

    `parts` pairs each entry with its effect, largest first. With the method "exact", `base` and the parts
    sum to the score; `base` includes any cut that keeps a number in range. With "omission", a part is how far the
    score falls when that word is left out, and `base` is what the parts leave unexplained.
    """

    label: Label | None
    score: float
    base: float
    parts: tuple[tuple[str, float], ...]
    method: Literal["exact", "omission"]


def explain(
    scorer: Scorer, decision: Decision, exclusive: bool, item: Any, label: Label | None, rival: Label | None = None
) -> Explanation:
    """With a `rival`, the score is the log odds of `label` against that one label."""
    if scorer.form == "tokens":
        raise SettingError("A tagger cannot be explained: its answer is a sequence. Use predict_proba.")
    block = as_inputs([item], scorer.form)
    scores = scorer.score_block(block)
    place = 0
    if decision.labels or label is not None:
        place = int(decision.probabilities(scores)[0].argmax()) if label is None else decision.place(label)
    direction = label_direction(place, scorer.outputs, exclusive)
    if rival is not None and scorer.outputs > 1:
        direction = np.zeros_like(direction)
        direction[[place, decision.place(rival)]] = 1, -1
    score = float(decision.values(scores)[0] @ direction)
    exact = scorer.contributions(block, direction) if scores.known[0] else ({}, score)
    effects = exact[0] if exact else _omissions(scorer, block, direction, float(scores.values[0] @ direction))
    clipped = score - float(scores.values[0] @ direction) if scores.known[0] and not decision.labels else 0.0
    merged: dict[str, float] = defaultdict(float)
    for entry, effect in effects.items():  # A word, and its characters as an n-gram, read alike.
        merged[readable(entry)] += effect
    return Explanation(
        decision.labels[place] if decision.labels else None,
        score,
        exact[1] + clipped if exact else score - sum(effects.values()),
        tuple(sorted(merged.items(), key=lambda part: -abs(part[1]))),
        "exact" if exact else "omission",
    )


def readable(entry: str) -> str:
    """An entry as it was typed, without the spaces that the tokeniser puts around words and ideographs."""
    return unicodedata.normalize("NFC", _BETWEEN_IDEOGRAPHS.sub("", entry.strip() or entry))


def label_direction(place: int, outputs: int, exclusive: bool) -> Float32:
    """The combination of scores that speaks for one label."""
    if exclusive and outputs == 1:
        return np.array([1 if place else -1], np.float32)
    direction = np.full(outputs, -1 / (outputs - 1) if exclusive else 0, np.float32)
    direction[place] = 1
    return direction


def _omissions(scorer: Scorer, block: Inputs, direction: Float32, score: float) -> dict[str, float]:
    """Leave out each of the first distinct words in turn, wherever it occurs."""
    sides = [block.first, block.second] if isinstance(block, Pairs) else [block.joined()]
    sentences = [side.normalised().array[0].as_py().split() for side in sides]
    words = list(dict.fromkeys(word for sentence in sentences for word in sentence))
    words = words[: max(min(_MOST_OMISSIONS, 20_000_000 // (sum(map(len, sentences)) + 1)), 1)]
    if not words:
        return {}
    rows = [[" ".join(kept for kept in sentence if kept != word) for sentence in sentences] for word in words]
    without = scorer.score(rows).values @ direction
    return dict(zip(words, (score - without).tolist(), strict=True))
