import numpy as np
import pytest
from scipy.stats import binom

from shallows.data.examples import Examples, Outcome, Targets
from shallows.models.metrics import metric_for
from shallows.selection.significance import estimates
from shallows.text.conversion import as_texts


@pytest.mark.parametrize("rows", [13, 80])
def test_a_few_errors_never_flatter_the_lower_bound(rows):
    truth = Examples(as_texts(["a"] * rows), Targets("single-label", ("a", "b", "c"), np.arange(rows) % 3))
    metric, lows = metric_for(truth.targets, "accuracy"), []
    for errors in range(6):
        outcome = Outcome((truth.targets.values + (np.arange(rows) < errors)) % 3)
        low, _ = estimates(metric, truth, [outcome], 0)[0].interval
        assert binom.sf(rows - errors - 1, rows, low) < 0.0251  # A model at the bound would seldom do this well.
        lows.append(low)
    assert lows == sorted(lows, reverse=True)


def grouped_interval(is_wrong, groups):
    targets = Targets("single-label", ("a", "b"), np.zeros(len(groups), np.int64))
    truth = Examples(as_texts(["a"] * len(groups)), targets, groups=groups)
    return estimates(metric_for(targets, "accuracy"), truth, [Outcome(is_wrong.astype(np.int64))], 0)[0].interval


def test_many_errors_in_a_few_large_groups_are_not_taken_for_a_few():
    is_wrong = np.random.default_rng(0).random(2000) < 0.1
    low, high = grouped_interval(is_wrong, np.arange(2000) // 100)
    assert 0.87 < low < 0.9 < high < 0.93


@pytest.mark.parametrize("wrong_groups", [0, 1, 2, 4])
def test_a_group_that_errs_as_one_counts_as_one_error(wrong_groups):
    groups = np.arange(2000) // 50
    low, _ = grouped_interval(groups < wrong_groups, groups)
    assert binom.sf(40 - wrong_groups - 1, 40, low) < 0.03


@pytest.mark.parametrize("count", [2, 4, 16])
def test_a_few_groups_that_differ_are_not_taken_for_many_rows(count):
    groups = np.arange(count * 200) // 200
    low, high = grouped_interval(groups % 2 == 0, groups)
    assert low < 0.35 and high > 0.65


@pytest.mark.parametrize("count", [2, 4, 16])
def test_a_few_groups_that_agree_are_no_surer_than_their_rows(count):
    rows = np.arange(count * 200)
    is_wrong = rows % 4 == 0
    assert grouped_interval(is_wrong, rows // 200) == grouped_interval(is_wrong, rows)
