"""The dual solver against scikit-learn's optimum. Its bias is a constant feature, so the references add one."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC
from support import topics

from shallows import NBSVM, BagOfWords
from shallows.data.values import as_examples
from shallows.training import fit_model
from shallows.training.run import Run

CONVERGED = {"epochs": 3000, "tolerance": 1e-5}
WORDS = {"ngram_range": (1, 2), "token_pattern": r"\w+"}


def scores_of(recipe, texts, answers, task=None, weights=None):
    examples = as_examples(texts, answers, task, weights)
    return fit_model(recipe.replace(**CONVERGED), examples, Run()).scorer.score(examples.inputs).values


def with_constant(features):
    return np.column_stack([features, np.ones(len(features))])


def assert_proportional(ours, reference):
    """Ours are calibrated, by one positive factor."""
    reference = reference.reshape(ours.shape)
    factor = (ours * reference).sum() / (reference * reference).sum()
    assert factor > 0
    np.testing.assert_allclose(ours / factor, reference, atol=5e-3)


@pytest.mark.parametrize("labels", [2, 3])
@pytest.mark.parametrize("loss", ["log", "hinge", "squared-hinge"])
def test_weighted_tfidf_reaches_the_optimum(loss, labels):
    texts, answers = topics(150, labels, noise=0.3)
    weights = np.random.default_rng(0).integers(0, 4, len(texts))
    features = with_constant(TfidfVectorizer(sublinear_tf=True, **WORDS).fit_transform(texts).toarray())
    shared = {"C": 2.0, "fit_intercept": False, "tol": 1e-9, "max_iter": 100_000}
    peer = LogisticRegression(**shared) if loss == "log" else LinearSVC(loss=loss.replace("-", "_"), **shared)
    peer.fit(np.repeat(features, weights, axis=0), np.repeat(answers, weights))
    assert_proportional(
        scores_of(BagOfWords(loss=loss, c=2), texts, answers, None, weights), peer.decision_function(features)
    )


@pytest.mark.parametrize("weighting", ["counts", "presence", "rarity"])
def test_other_weightings_with_balanced_classes(weighting):
    texts, answers = topics(150, 3, noise=0.2)
    answers = np.array(answers) == "food"
    features = CountVectorizer(binary=weighting == "presence", **WORDS).fit_transform(texts).toarray()
    if weighting == "rarity":
        divisors = features.sum(1, keepdims=True) / np.sqrt((features > 0).sum(1, keepdims=True))
        features = features * np.log(151 / (features > 0).sum(0)) ** 1.5 / divisors
    peer = LinearSVC(C=0.1, fit_intercept=False, class_weight="balanced", tol=1e-9).fit(
        with_constant(features), answers
    )
    recipe = BagOfWords(weighting=weighting, normalise=weighting == "rarity", c=0.1, class_weight="balanced")
    assert_proportional(scores_of(recipe, texts, answers), peer.decision_function(with_constant(features)))


@pytest.mark.parametrize("labels", [2, 3])
def test_three_epochs_come_close_to_the_optimum(labels):
    """A bias that took its whole share of each step would still be swinging."""
    texts, answers = topics(600, labels, noise=0.3)
    examples = as_examples(texts, answers)
    early = fit_model(BagOfWords(epochs=3), examples, Run()).scorer.score(examples.inputs).values
    assert np.corrcoef(early.ravel(), scores_of(BagOfWords(), texts, answers).ravel())[0, 1] > 0.995


def test_regression_is_ridge():
    texts, answers = topics(120)
    numbers = 100 + 10 * np.unique(answers, return_inverse=True)[1]
    features = with_constant(TfidfVectorizer(sublinear_tf=True, **WORDS).fit_transform(texts).toarray())
    expected = Ridge(alpha=0.5, fit_intercept=False).fit(features, numbers - 110).predict(features) + 110
    np.testing.assert_allclose(scores_of(BagOfWords(c=2), texts, numbers, "regression")[:, 0], expected, atol=5e-3)


@pytest.mark.parametrize("labels", [2, 3])
def test_nbsvm_follows_wang_and_manning(labels):
    texts, answers = topics(150, labels, noise=0.3)
    present, columns = CountVectorizer(binary=True, **WORDS).fit_transform(texts).toarray(), []
    for label in sorted(set(answers))[labels == 2 :]:
        inside = np.array(answers) == label
        p, q = 1 + present[inside].sum(0), 1 + present[~inside].sum(0)
        features = with_constant(present * np.log((p / p.sum()) / (q / q.sum())))
        weights = LinearSVC(C=1, fit_intercept=False, tol=1e-9, max_iter=100_000).fit(features, inside).coef_[0]
        columns.append(features @ (0.25 * weights + np.append(np.full(len(p), 0.75 * abs(weights[:-1]).mean()), 0)))
    assert_proportional(scores_of(NBSVM(), texts, answers), np.column_stack(columns))
