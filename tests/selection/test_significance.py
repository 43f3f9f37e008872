import numpy as np
import pytest
from scipy.stats import binom

from shallows.data.examples import Examples, Outcome, Targets
from shallows.models.metrics import metric_for
from shallows.selection.significance import resampled_scores, score_interval
from shallows.text.conversion import as_texts


@pytest.mark.parametrize("rows", [13, 80])
def test_a_few_errors_never_flatter_the_lower_bound(rows):
    truth = Examples(as_texts(["a"] * rows), Targets("single-label", ("a", "b", "c"), np.arange(rows) % 3))
    metric, lows = metric_for(truth.targets, "accuracy"), []
    for errors in range(6):
        outcome = Outcome((truth.targets.values + (np.arange(rows) < errors)) % 3)
        low, _ = score_interval(metric, resampled_scores(metric, truth, [outcome], 0)[0], rows)
        assert binom.sf(rows - errors - 1, rows, low) < 0.0251  # A model at the bound would seldom do this well.
        lows.append(low)
    assert lows == sorted(lows, reverse=True)
