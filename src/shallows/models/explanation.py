"""Which words and n-grams moved a score."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from shallows.base.errors import SettingError
from shallows.base.tasks import Label
from shallows.models.decision import REASONS, Decision, Reason
from shallows.models.scope import Scope
from shallows.models.scorer import Float32, Scorer, Scores
from shallows.text.conversion import as_inputs, as_texts
from shallows.text.inputs import Fields, Inputs, Texts

_MOST_OMISSIONS = 2000
_MOST_WORDS_READ = 20_000_000  # Each omission reads the whole record again.
_UNSPACED = "[\u3040-\u30ff\u3400-\u9fff]"
_BETWEEN_IDEOGRAPHS = re.compile(f"(?<={_UNSPACED}) (?={_UNSPACED})")


@dataclass(frozen=True)
class Explanation:
    """Why a model scored one text as it did. `Model.explain` makes one.

    Attributes
    ----------
    label : label or None
        The label that is explained, or None in a regression. Where the model abstains, it is by default its guess.
    score : float
        The label's log odds against the mean of the other labels, or the number predicted.
    base : float
        The part of the score that no word accounts for, so that it and the parts sum to the score.
    parts : tuple of (str, float)
        Each word or n-gram and its effect on the score, largest first. Where a record has several fields, each part
        names its own, as in "subject: refund".
    method : str
        With "exact", each part is a term of the score. With "omission", it is how far the score falls when that word
        is left out.
    abstention : str or None
        Why the model gives no answer, if it gives none: "doubtful" or "unfamiliar".
    """

    label: Label | None
    score: float
    base: float
    parts: tuple[tuple[str, float], ...]
    method: Literal["exact", "omission"]
    abstention: Reason | None = None


def explain(
    scorer: Scorer,
    decision: Decision,
    exclusive: bool,
    item: Any,
    label: Label | None,
    against: Label | None = None,
    scope: Scope | None = None,
) -> Explanation:
    """`item` is one input, or `Inputs` of one. Given a label `against`, the score is the log odds against it."""
    if scorer.form == "tokens":
        raise SettingError("A tagger cannot be explained: its answer is a sequence. Use predict_proba.")
    record = as_inputs(item if isinstance(item, Inputs) else [item], scorer.form)
    block = record.read_as(scorer.form)
    scores = scorer.score_block(block)
    place = 0
    if label is not None:
        place = decision.place(label)
    elif decision.labels:
        place = int(decision.choose(scores)[0] if exclusive else decision.probabilities(scores)[0].argmax())
    direction = label_direction(place, scorer.outputs, exclusive)
    if against is not None and scorer.outputs > 1:
        direction = np.zeros_like(direction)
        direction[[place, decision.place(against)]] = 1, -1
    score = float(decision.values(scores)[0] @ direction)
    raw_score = float(scores.values[0] @ direction)
    exact = scorer.contributions(block, direction) if scores.known[0] else ({}, score)
    if exact:
        effects, base = exact
        if scores.known[0] and not decision.labels:
            base += score - raw_score  # A number is cut to the range of the training rows.
    else:
        effects = _omissions(scorer, record, direction, raw_score)
        base = score - sum(effects.values())
    merged: dict[str, float] = defaultdict(float)
    for entry, effect in _named(effects, record):  # A word, and its characters as an n-gram, read alike.
        merged[entry] += effect
    return Explanation(
        decision.labels[place] if decision.labels else None,
        score,
        base,
        tuple(sorted(merged.items(), key=lambda part: -abs(part[1]))),
        "exact" if exact else "omission",
        _reason(decision, scores._replace(unfamiliar=scope.unfamiliar(block, scores.values) if scope else None)),
    )


def _reason(decision: Decision, scores: Scores) -> Reason | None:
    if not decision.may_abstain:
        return None
    refusals = decision.refusals(scores)
    return REASONS[refusals.reasons[0]] if refusals.abstained[0] else None


def in_field(place: int, entry: str) -> str:
    """How a scorer's `contributions` say which field an entry is in. No entry of a text holds a tab."""
    return f"{place}\t{entry}"


def _named(effects: dict[str, float], record: Inputs) -> Iterator[tuple[str, float]]:
    """An entry of the joined text is shared among the fields that hold it. One that spans two names none."""
    names = record.names if isinstance(record, Fields) else ()
    texts = [f" {side.normalised().array[0].as_py()}" for side in record.sides] if names else []
    for key, effect in effects.items():
        place, placed, entry = key.partition("\t") if "\t" in key else ("", "", key)
        counts = {int(place): 1} if placed and names else _occurrences(entry, texts)
        for field, count in counts.items():
            yield f"{names[field]}: {readable(entry)}", effect * count / sum(counts.values())
        if not counts:
            yield readable(entry), effect


def _occurrences(entry: str, texts: list[str]) -> dict[int, int]:
    """As whole words, or failing that as characters."""
    for wanted in (f" {entry} ", entry):
        if counts := {place: text.count(wanted) for place, text in enumerate(texts) if wanted in text}:
            return counts
    return {}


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


def _omissions(scorer: Scorer, record: Inputs, direction: Float32, score: float) -> dict[str, float]:
    """Leave out each feature in turn, and each of a field's first distinct words, wherever it occurs there."""
    features = record.features if isinstance(record, Fields) else ()
    cells = [side.normalised().array[0].as_py().split() for side in record.sides]
    cells += [list(filter(None, feature.array.to_pylist())) for feature in features]
    affordable = _MOST_WORDS_READ // (sum(map(len, cells)) + 1)
    most = max(min(_MOST_OMISSIONS, affordable) // len(record.sides), 1)
    omitted = [(place, word) for place, cell in enumerate(cells) for word in list(dict.fromkeys(cell))[:most]]
    if not omitted:
        return {}

    def column(own: int) -> Texts:
        whole = " ".join(cells[own])
        return as_texts([" ".join(w for w in cells[own] if w != word) if at == own else whole for at, word in omitted])

    columns, count = list(map(column, range(len(cells)))), len(record.sides)
    rows = type(record)(*columns[:count], features=columns[count:]) if isinstance(record, Fields) else columns[0]
    falls = score - scorer.score(rows).values @ direction
    return {in_field(*omission): fall for omission, fall in zip(omitted, falls.tolist(), strict=True)}
