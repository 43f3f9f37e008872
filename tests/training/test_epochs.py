import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn.linear_model import LogisticRegression
from support import topics

from shallows import Classifier, FastText, Regressor, ShallowsError
from shallows.data.values import as_examples, as_targets
from shallows.models.scorers.constant import Constant
from shallows.training.calibration import fit_mixture
from shallows.training.run import Run, train_epochs


def test_early_stopping_restores_the_best_snapshot():
    examples, history = as_examples(["a", "b", "c", "d"], [0, 1, 1, 1]), []
    log_odds = [-1, 0.5, 1.1, 3, 5, 1.0986]  # The last is perfect, but patience runs out before it.
    fitted = train_epochs(
        examples,
        Run(dev=examples, metric="log_loss"),
        lambda epoch: history.append(log_odds[epoch]) or 0.0,
        lambda: Constant(np.array(history[-1:], np.float32)),
        epochs=6,
        patience=2,
    )
    assert (fitted.epochs, len(history), fitted.scorer.scores[0]) == (3, 5, np.float32(1.1))


@pytest.mark.parametrize("loss", ["log", "hinge", "squared-hinge"])
def test_a_wild_learning_rate_recovers_or_is_named(loss):
    texts, labels = topics(300, noise=1.0)
    try:
        model = Classifier(FastText(learning_rate=50, loss=loss)).fit(texts * 2, labels + labels[::-1]).model_
    except ShallowsError as error:
        assert "learning_rate=50" in str(error)
    else:
        assert np.isfinite(model.predict_proba(texts)).all() and model.to_bytes()


@pytest.mark.parametrize("learning_rate", [0.5, 5])
def test_a_regression_does_not_diverge_on_texts_of_very_different_lengths(learning_rate):
    random = np.random.default_rng(0)
    words = [random.zipf(1.2, 2 if row % 20 == 0 else 60) for row in range(2000)]
    texts, ratings = [" ".join(f"w{word}" for word in row) for row in words], random.integers(1, 6, 2000) * 1.0
    model = Regressor(FastText(learning_rate=learning_rate, epochs=30)).fit(texts, ratings)
    assert model.score(texts, ratings) > 0.5


@pytest.mark.parametrize("name", ["amazon_full", "yelp_full"])
def test_nor_on_real_ratings(shared, name):
    table = pq.read_table(shared / "data" / name / "train.parquet")
    scale = ["very negative", "negative", "neutral", "positive", "very positive"]
    stars = [scale.index(label) + 1.0 for label in table["label"].to_pylist()]
    assert Regressor("fasttext").fit(table["text"], stars).score(table["text"], stars) > 0.7


def test_initialisation_ignores_the_thread_count():
    recipe = FastText(learning_rate=0, fold_head=False, hogwild=True, epochs=1)
    tables = [Classifier(recipe, n_jobs=jobs).fit(*topics(90)).model_.scorer.table for jobs in (1, 2, 12)]
    assert all(np.array_equal(tables[0], table) for table in tables) and np.abs(tables[0]).sum(axis=1).all()


def test_hogwild_learns():
    assert Classifier(FastText(hogwild=True), n_jobs=2).fit(*topics(300)).score(*topics(90, seed=1)) > 0.95


def test_a_mixture_matches_logistic_regression_and_refuses_negative_weights():
    random = np.random.default_rng(0)
    good, weak, perverse = random.normal(size=(3, 20_000, 1)).astype(np.float32)
    labels = random.random(20_000) < 1 / (1 + np.exp(-(2 * good + 0.5 * weak - perverse + 1)[:, 0]))
    mixture = fit_mixture([good, weak, perverse], as_targets(labels), np.ones(20_000))
    peer = LogisticRegression(C=1e6).fit(np.hstack([good, weak]), labels)
    np.testing.assert_allclose([*mixture.weights, *mixture.shift], [*peer.coef_[0], 0, *peer.intercept_], atol=0.01)


def test_a_mixture_recovers_a_softmax():
    random = np.random.default_rng(0)
    scores, shift = random.normal(size=(20_000, 4)).astype(np.float32), np.array([0.6, -0.6, 0, 0])
    mixture = fit_mixture(
        [scores], as_targets((3 * scores + shift + random.gumbel(size=scores.shape)).argmax(1)), np.ones(20_000)
    )
    np.testing.assert_allclose([*mixture.weights, *mixture.shift - mixture.shift.mean()], [3, *shift], atol=0.08)
