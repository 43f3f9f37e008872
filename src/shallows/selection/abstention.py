"""What a model with a precision target refuses. Its scope is learnt with no example of what lies outside it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shallows.base.ragged import Indices, offsets_of
from shallows.data.examples import Examples
from shallows.models.decision import Decision, OneLabel
from shallows.models.key_filter import KeyFilter
from shallows.models.model import Model
from shallows.models.scope import Scope, entries_of, familiarity, known_shares
from shallows.models.scorer import Float32, Scores
from shallows.selection.splits import Fold
from shallows.selection.thresholds import abstaining, refused_shares

_MOST_TOKENS = 500_000  # Their words and pairs take about 300 kB.
_BITS_PER_ENTRY = 8
_REFUSED_SHARE = 0.05  # Of held-out rows. Most of those would have been too doubtful to answer anyway.
_MOST_OF_THE_MEDIAN = 0.6  # Where the rows are all much alike, the least familiar of them are still not strange.


class Abstention(NamedTuple):
    decision: OneLabel
    scope: Scope
    tuning: dict[str, float]


def fit_abstention(
    decision: Decision, scores: Scores, held: Examples, entries: KeyFilter, shares: Float32, precision: float
) -> Abstention:
    """Refuse the least familiar texts, and of the rest those too doubtful for the target.

    `scores` and `shares` (of known entries) are the held-out rows', from training that never saw them.
    """
    assert isinstance(decision, OneLabel)
    familiar = familiarity(shares, scores.values)
    in_scope = familiar[held.targets.values < len(decision.labels)]
    low, median = np.quantile(in_scope, [_REFUSED_SHARE, 0.5])
    scope = Scope(entries, float(min(low, _MOST_OF_THE_MEDIAN * median)))
    scores = scores._replace(unfamiliar=familiar < scope.least)
    decision = abstaining(decision, scores, held, precision)
    return Abstention(decision, scope, {"precision": float(precision), **refused_shares(decision, scores)})


def refit_abstention(model: Model, held: Examples, threads: int) -> Model:
    """For a model whose scores have changed. One from before there were scopes gets only its threshold."""
    scores, precision = model.scorer.score(held.inputs, threads), model.tuning["precision"]
    if model.scope is None:
        assert isinstance(model.decision, OneLabel)
        return replace(model, decision=abstaining(model.decision, scores, held, precision))
    entries = model.scope.entries
    rule = fit_abstention(model.decision, scores, held, entries, _shares(entries, held), precision)
    return replace(model, decision=rule.decision, scope=rule.scope, tuning=model.tuning | rule.tuning)


def learn_entries(train: Examples) -> KeyFilter:
    """The words and word pairs of the rows, or of a sample in which rare labels lose the fewest."""
    most_rows = int(_MOST_TOKENS / max(train.profile.mean_tokens, 1)) + 1
    inputs = train.inputs if len(train) <= most_rows else train.inputs.take(_even_sample(train, most_rows))
    keys = np.concatenate([entries_of(block).keys for block in inputs.blocks()])
    return KeyFilter.of(np.unique(keys), _BITS_PER_ENTRY)


def held_out_shares(folds: Sequence[Fold]) -> Float32:
    """For each fold's held-out rows, the share of their entries that its training rows have."""
    return np.concatenate([_shares(learn_entries(fold.train), fold.held) for fold in folds])


def _shares(entries: KeyFilter, held: Examples) -> Float32:
    return np.concatenate([known_shares(entries, block) for block in held.inputs.blocks()])


def _even_sample(examples: Examples, rows: int) -> Indices:
    """Each label gives a row in its turn, until it has no more."""
    labels = examples.targets.values
    by_label = np.lexsort((np.random.default_rng(0).random(len(labels)), labels))
    turns = np.arange(len(labels)) - offsets_of(examples.targets.counts())[labels[by_label]]
    return np.sort(by_label[np.argsort(turns, kind="stable")[:rows]])
