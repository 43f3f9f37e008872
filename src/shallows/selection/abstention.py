"""Which texts a model with a precision target finds unfamiliar, learnt with no example of those."""

from collections.abc import Sequence

import numpy as np

from shallows.base.ragged import Indices, offsets_of
from shallows.data.examples import Examples
from shallows.models.key_filter import KeyFilter
from shallows.models.scope import Scope, entries_of, familiarity, known_shares
from shallows.models.scorer import Float32, Scores
from shallows.selection.splits import Fold

_MOST_TOKENS = 500_000  # Their words and pairs take about 300 kB.
_BITS_PER_ENTRY = 8
_REFUSED_SHARE = 0.05  # Of held-out rows. Most of those would have been too doubtful to answer anyway.
_MOST_OF_THE_MEDIAN = 0.6  # Where the rows are all much alike, the least familiar of them are still not strange.


def fit_scope(entries: KeyFilter, shares: Float32, scores: Scores, held: Examples, labels: int) -> tuple[Scope, Scores]:
    """A scope that refuses the least familiar of the held-out rows, and their scores with those marked.

    `scores` and `shares` (of known entries) come from training that never saw these rows.
    """
    familiar = familiarity(shares, scores.values)
    low, median = np.quantile(familiar[held.targets.values < labels], [_REFUSED_SHARE, 0.5])
    scope = Scope(entries, float(min(low, _MOST_OF_THE_MEDIAN * median)))
    return scope, scores._replace(unfamiliar=familiar < scope.least)


def learn_entries(train: Examples) -> KeyFilter:
    """The words and word pairs of the rows, or of a sample in which rare labels lose the fewest."""
    most_rows = int(_MOST_TOKENS / max(train.profile.mean_tokens, 1)) + 1
    inputs = train.inputs if len(train) <= most_rows else train.inputs.take(_even_sample(train, most_rows))
    keys = np.concatenate([entries_of(block).keys for block in inputs.blocks()])
    return KeyFilter.of(np.unique(keys), _BITS_PER_ENTRY)


def held_out_shares(folds: Sequence[Fold]) -> Float32:
    """For each fold's held-out rows, the share of their entries that its training rows have."""
    return np.concatenate([known_shares_of(learn_entries(fold.train), fold.held) for fold in folds])


def known_shares_of(entries: KeyFilter, held: Examples) -> Float32:
    return np.concatenate([known_shares(entries, block) for block in held.inputs.blocks()])


def _even_sample(examples: Examples, rows: int) -> Indices:
    """Each label gives a row in its turn, until it has no more."""
    labels = examples.targets.values
    by_label = np.lexsort((np.random.default_rng(0).random(len(labels)), labels))
    turns = np.arange(len(labels)) - offsets_of(examples.targets.counts())[labels[by_label]]
    return np.sort(by_label[np.argsort(turns, kind="stable")[:rows]])
