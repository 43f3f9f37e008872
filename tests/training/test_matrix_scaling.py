import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from shallows import Classifier, Fused
from shallows.data.values import as_targets
from shallows.training.bags import fused
from shallows.training.calibration import fit_matrix_scaling


def test_it_reaches_the_least_penalised_loss():
    random = np.random.default_rng(0)
    scores, weights = random.normal(size=(900, 4)).astype(np.float32), np.tile([0.5, 1.5], 450)
    labels = (scores @ random.normal(size=(4, 4)) + [1, 0, 0, 0] + random.gumbel(size=scores.shape)).argmax(axis=1)
    features = np.column_stack([scores - scores.mean(axis=1, keepdims=True), np.full(900, 2)])

    def loss(change):
        chosen = log_softmax(scores + features @ change.reshape(5, 4), axis=1)[np.arange(900), labels]
        return -chosen @ weights + 16 * change @ change

    expected = softmax(scores + features @ minimize(loss, np.zeros(20)).x.reshape(5, 4), axis=1)
    matrix, shift = fit_matrix_scaling(scores, as_targets(labels), weights)
    np.testing.assert_allclose(softmax(scores @ matrix + shift, axis=1), expected, atol=0.01)


def test_few_rows_or_two_labels_get_none():
    assert fit_matrix_scaling(np.zeros((60, 3), np.float32), as_targets(np.arange(60) % 3), np.ones(60)) is None
    assert fit_matrix_scaling(np.zeros((600, 1), np.float32), as_targets(np.arange(600) % 2), np.ones(600)) is None


def test_soft_labels_get_none():
    scores = np.random.default_rng(0).normal(size=(600, 3)).astype(np.float32)
    assert fit_matrix_scaling(scores, as_targets(scores.argmax(axis=1)), np.ones(600)) is not None
    assert fit_matrix_scaling(scores, as_targets(softmax(scores, axis=1)), np.ones(600)) is None


def test_fused_learns_ratings_better_with_it(monkeypatch):
    random = np.random.default_rng(0)
    tones, words = random.normal(size=600), random.integers(0, 600, (8000, 12))
    texts, totals = [" ".join(f"w{word}" for word in text) for text in words], tones[words].sum(axis=1)
    ratings = np.digitize(totals, np.quantile(totals, [0.2, 0.4, 0.6, 0.8]))

    def accuracy():
        model = Classifier(Fused(vectors=None, ngrams=1, subwords=None)).fit(texts[:5000], ratings[:5000])
        return model.score(texts[5000:], ratings[5000:])

    scaled = accuracy()
    monkeypatch.setattr(fused, "fit_matrix_scaling", lambda *_: None)
    assert scaled > accuracy() + 0.05
