"""Metrics of tagging. A sentence is the unit, and spans are read as conlleval and seqeval read them."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from shallows.base.ragged import Indices
from shallows.base.tasks import Label, Task
from shallows.data.examples import Examples, Outcome
from shallows.models.metrics.labels import correct, label_tally, macro_f1, micro_f1
from shallows.models.metrics.metric import Metric, mean, with_count

_TAGGING: frozenset[Task] = frozenset({"tagging"})
_SPAN_TAG = re.compile(r"([BIESLU])(?:-(.+))?", re.DOTALL)


def marks_spans(labels: Sequence[Label]) -> bool:
    """Whether the tags follow IOB, IOE, BIOES or BILOU. Bare letters that include no B or I are plain tags."""
    inside = [str(label) for label in labels if label != "O"]
    return all(map(_SPAN_TAG.fullmatch, inside)) and any(len(tag) > 1 or tag in "BI" for tag in inside)


def _parsed(labels: Sequence[Label]) -> list[tuple[str, str]]:
    matches = [_SPAN_TAG.fullmatch(str(label)) for label in labels]
    return [(match[1], match[2] or "_") if match else ("O", "") for match in matches]


def span_types(labels: Sequence[Label]) -> list[str]:
    return sorted({kind for _, kind in _parsed(labels) if kind})


def _spans(labels: Sequence[Label], tags: Indices, offsets: Indices) -> tuple[Indices, Indices, Indices]:
    """Each span's first token, last token and type."""
    parsed, numbers = _parsed(labels), {kind: number for number, kind in enumerate(span_types(labels))}
    kinds = np.array([numbers.get(kind, -1) for _, kind in parsed], np.int64)[tags]
    opens, closes = (np.array([role in roles for role, _ in parsed])[tags] for roles in ("BSU", "ESLU"))
    edges = np.ones(len(tags) + 1, np.bool_)
    edges[1:-1] = opens[1:] | closes[:-1] | (kinds[1:] != kinds[:-1])
    edges[offsets] = True
    firsts = np.flatnonzero(edges[:-1] & (kinds >= 0))
    return firsts, np.flatnonzero(edges[1:] & (kinds >= 0)), kinds[firsts]


def span_tally(truth: Examples, outcome: Outcome) -> np.ndarray:
    """For each sentence: its right, its predicted and its true spans, counted by type, side by side."""
    labels, offsets = truth.targets.labels, truth.targets.offsets
    assert offsets is not None
    predicted, true = (_spans(labels, tags, offsets) for tags in (outcome.values, truth.targets.values))
    _, ours, theirs = np.intersect1d(predicted[0], true[0], assume_unique=True, return_indices=True)
    right = ours[(predicted[1][ours] == true[1][theirs]) & (predicted[2][ours] == true[2][theirs])]
    tally = np.zeros((len(truth), 3, len(span_types(labels))))
    for column, (firsts, _, kinds) in enumerate(([part[right] for part in predicted], predicted, true)):
        np.add.at(tally, (np.searchsorted(offsets, firsts, "right") - 1, column, kinds), 1)
    return tally.reshape(len(truth), 3 * tally.shape[2])


def _by_sentence(truth: Examples, tally: Any) -> Any:
    from scipy import sparse

    tokens = tally.shape[0]
    return sparse.csr_array((np.ones(tokens), np.arange(tokens), truth.targets.offsets), (len(truth), tokens)) @ tally


METRICS = (
    Metric("span_f1", _TAGGING, span_tally, micro_f1, suits=marks_spans),
    Metric("accuracy", _TAGGING, lambda truth, outcome: _by_sentence(truth, with_count(correct(truth, outcome))), mean),
    Metric("macro_f1", _TAGGING, lambda truth, outcome: _by_sentence(truth, label_tally(truth, outcome)), macro_f1),
)
