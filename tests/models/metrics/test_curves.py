import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from shallows.data.examples import Outcome
from shallows.data.positive import looking_for
from shallows.data.values import as_examples
from shallows.models.metrics import metric_for


@pytest.mark.parametrize(
    ("name", "theirs"), [("average_precision", average_precision_score), ("roc_auc", roc_auc_score)]
)
@pytest.mark.parametrize("positive", ["a", "b"])
@pytest.mark.parametrize("digits", [1, 6])
def test_a_curve_and_its_resamples_match_scikit_learn(name, theirs, positive, digits):
    random = np.random.default_rng(0)
    second = random.random(400).round(digits)  # One digit makes many ties.
    labels = np.where(random.random(400) < second**6, "b", "a")
    truth = looking_for(as_examples(["text"] * 400, labels), positive)
    outcome = Outcome((second > 0.5).astype(int), np.column_stack([1 - second, second]))
    metric, scores = metric_for(truth.targets, name), second if positive == "b" else 1 - second
    assert metric(truth, outcome) == pytest.approx(theirs(labels == positive, scores))
    draws = random.poisson(1, 400)
    resampled = metric.combine(draws @ metric.tally(truth, outcome))
    assert resampled == pytest.approx(theirs(labels == positive, scores, sample_weight=draws))
