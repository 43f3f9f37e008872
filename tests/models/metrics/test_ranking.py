from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from shallows.base.errors import DataError
from shallows.data.examples import Outcome
from shallows.data.positive import positive_place
from shallows.data.values import as_examples
from shallows.models.metrics import metric_for
from shallows.models.metrics.summary import summarise


def ranked(groups, correct, scores):
    truth = as_examples([("q", "a")] * len(correct), list(correct), "ranking", None, groups).aligned((0, 1))
    scores = np.asarray(scores, float)
    return truth, Outcome((scores > 0.5).astype(np.int64), np.column_stack([1 - scores, scores]))


def mean_over_orders(candidates):
    """AP and RR of (correct, score) pairs, averaged over every order that the scores allow."""
    orders = [sorted(order, key=lambda candidate: -candidate[1]) for order in permutations(candidates)]
    ranks = [np.flatnonzero([correct for correct, _ in order]) + 1 for order in orders]
    return np.mean([(np.mean(np.arange(1, len(hits) + 1) / hits), 1 / hits[0]) for hits in ranks], axis=0)


@given(
    st.lists(
        st.lists(st.tuples(st.integers(0, 1), st.sampled_from([0.1, 0.5, 0.9])), min_size=1, max_size=5), max_size=3
    )
)
def test_ties_get_the_mean_over_all_orders(groups):
    groups = [*groups, [(1, 0.5), (0, 0.5)]]
    rows = [(number, *candidate) for number, group in enumerate(groups) for candidate in group]
    truth, outcome = ranked(*zip(*rows[::2], *rows[1::2], strict=True))  # A group's rows need not be adjacent.
    expected = [mean_over_orders(group) for group in groups if any(correct for correct, _ in group)]
    tallies = [metric_for(truth.targets, name).tally(truth, outcome)[:, 0] for name in ("map", "mrr")]
    np.testing.assert_allclose(np.transpose(tallies), expected)


def test_map_is_the_default_and_matches_scikit_learn_without_ties():
    random = np.random.default_rng(0)
    groups, correct, scores = random.integers(30, size=200), (random.random(200) < 0.2).astype(int), random.random(200)
    answerable = [groups == group for group in np.unique(groups[correct == 1])]
    truth, outcome = ranked(groups, correct, scores)
    expected = np.mean([average_precision_score(correct[rows], scores[rows]) for rows in answerable])
    assert metric_for(truth.targets)(truth, outcome) == pytest.approx(expected)


def test_without_groups_there_is_no_map():
    truth, outcome = ranked(None, [0, 1], [0.2, 0.8])
    assert {"map", "accuracy"} & summarise(truth, outcome, 2).keys() == {"accuracy"}
    with pytest.raises(DataError, match="--group"):
        metric_for(truth.targets)(truth, outcome)


@pytest.mark.parametrize(
    ("labels", "task", "positive"),
    [
        (["correct", "incorrect"], None, "correct"),
        (["duplicate", "not_duplicate"], None, "duplicate"),
        (["not paraphrase", "paraphrase"], None, "paraphrase"),
        (["irrelevant", "relevant"], None, "relevant"),
        (["answer", "other"], None, "answer"),
        (["is_duplicate", "not_duplicate"], None, "is_duplicate"),
        (["chosen", "rejected"], "ranking", "chosen"),
        (["N", "Y", "Y"], "ranking", "Y"),
        (["different", "same", "same"], "ranking", "same"),
        (["ham", "spam", "spam"], None, "spam"),
        (["click", "skip", "skip"], "ranking", "click"),
        ([0, 1, 1], "ranking", 1),
        (["1", "2", "2"], "ranking", "2"),
        (["+1", "-1"], None, "+1"),
    ],
)
def test_the_positive_label(labels, task, positive):
    targets = as_examples([("q", "a")] * len(labels), labels, task).targets
    assert targets.labels[positive_place(targets)] == positive
