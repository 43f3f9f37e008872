import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.metrics import recall_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer
from support import topics

from shallows import BagOfWords, Classifier, FastText, Regressor, ShallowsError

TEXTS, LABELS = topics(150)


@pytest.mark.parametrize("recipe", [None, "nbsvm", FastText(dim=8)])
def test_clone_and_parameters(recipe):
    original = Classifier(recipe, random_state=3)
    changed = clone(original).set_params(recipe__ngrams=3, n_jobs=1)
    assert (changed.get_params()["recipe__ngrams"], changed.random_state, changed.n_jobs) == (3, 3, 1)
    assert original.get_params()["recipe__ngrams"] == 2 and original.recipe is recipe


def test_grid_search_really_changes_the_recipe():
    texts, labels = ["dog bites man", "man bites dog"] * 12, [0, 1] * 12
    pipeline = make_pipeline(FunctionTransformer(lambda texts: [text.upper() for text in texts]), Classifier("bow"))
    search = GridSearchCV(pipeline, {"classifier__recipe__ngrams": [1, 2]}, cv=3).fit(texts, labels)
    assert search.cv_results_["mean_test_score"].tolist() == [0.5, 1.0]


@pytest.mark.parametrize("labels", [2, 3])
def test_cross_validation_and_calibration(labels):
    texts, answers = topics(150, labels)
    assert cross_val_score(Classifier(), pd.Series(texts), pd.Series(answers), cv=3, scoring="roc_auc_ovr").min() > 0.95
    assert CalibratedClassifierCV(Classifier(), cv=3).fit(texts, answers).score(texts, answers) > 0.95


@pytest.mark.parametrize("labels", [[10, 2], [True, False], ["b", "a"], np.array([1.5, 0.5])])
def test_classes_are_sorted_and_keep_their_type(labels):
    classifier = pickle.loads(pickle.dumps(Classifier().fit(["yes", "no"], labels)))
    assert classifier.classes_.tolist() == sorted(labels) and classifier.classes_.dtype == np.array(labels).dtype
    assert classifier.predict(["yes", "no"]).tolist() == list(labels)
    assert classifier.decision_function(["yes"])[0] > 0


def test_several_labels_are_answered_in_kind():
    lists = [{"food": [], "sport": ["x"], "weather": ["x", "y"]}[label] for label in LABELS]
    assert Classifier().fit(TEXTS, lists).predict(TEXTS[:3]) == [[], ["x"], ["x", "y"]]
    matrix = MultiLabelBinarizer().fit_transform(lists)
    np.testing.assert_array_equal(Classifier().fit(TEXTS, matrix).predict(TEXTS[:3]), matrix[:3])


@pytest.mark.parametrize("container", [list, pd.Series])
def test_lists_of_zeros_and_ones_are_a_matrix(container):
    rows = [[int(label == "food"), int(label != "sport"), 0] for label in LABELS]
    classifier = Classifier().fit(TEXTS, container(rows), dev=(TEXTS, container(rows)))
    assert classifier.predict(TEXTS[:3]).tolist() == rows[:3] and classifier.score(TEXTS, container(rows)) == 1
    assert Classifier().fit(["a", "b", "a b"], [[0], [1], [0, 1]]).predict(["b"]) == [[1]]


def test_the_target_of_a_row_without_weight_changes_nothing():
    def predictions(ignored):
        numbers = [float(label == "food") for label in LABELS] + [ignored]
        return Regressor().fit([*TEXTS, "none"], numbers, sample_weight=[1] * 150 + [0]).predict(TEXTS)

    np.testing.assert_allclose(predictions(-99999), predictions(0), atol=1e-6)


@pytest.mark.parametrize("recipe", [BagOfWords(), FastText(epochs=5)])
def test_weights_rescue_a_rare_class(recipe):
    texts, labels = ["usual"] * 960 + ["doubtful"] * 40, [0] * 990 + [1] * 10

    def recall(recipe, **weights):
        return recall_score(labels, Classifier(recipe).fit(texts, labels, **weights).predict(texts))

    assert recall(recipe) == 0
    assert recall(recipe.replace(class_weight={1: 9})) == recall(recipe, sample_weight=[1] * 990 + [9] * 10) == 1


def test_zero_threads_means_every_core():
    assert Classifier(n_jobs=0).fit(TEXTS, LABELS).score(TEXTS, LABELS) == 1


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Classifier().fit(TEXTS, LABELS[:-1]), "150 inputs but 149"),
        (lambda: Classifier().fit(["a", "b"], ["x", "x"]), "one class"),
        (lambda: Classifier().fit(["a", "b"], ["x", None]), "Label 2"),
        (lambda: Classifier().fit([], []), "no records"),
        (lambda: Classifier().fit(TEXTS, LABELS, sample_weight=[-1] * 150), "negative"),
        (lambda: Classifier().fit(TEXTS, LABELS).predict("one text"), "in a list"),
        (lambda: Classifier().fit(TEXTS, LABELS, dev=TEXTS), "dev must be a pair"),
        (lambda: Classifier().fit(TEXTS, LABELS, dev=([], [])), "dev: Give at least one row"),
        (lambda: Classifier().fit(TEXTS, LABELS, dev=([("a", "b")], ["food"])), "dev: This model reads one text"),
        (lambda: Classifier().fit(TEXTS, LABELS, dev=(["a"], [["food"]])), "dev: Labels must be"),
        (lambda: Classifier().fit(TEXTS, LABELS, dev=(["a"], [0])), "no development row has a training label"),
        (lambda: Classifier(BagOfWords(class_weight={0: 0, 1: 0})).fit(["a", "b"], [0, 1]), "no row any weight"),
        (lambda: Classifier(random_state="x").fit(TEXTS, LABELS), "random_state is 'x'"),
        (lambda: Regressor().fit(["a", "b"], np.eye(2)), "several columns"),
        (lambda: Classifier("nbsmv").fit(TEXTS, LABELS), "Choose from.*nbsvm"),
        (lambda: Classifier().set_params(recipe__pooling="max"), "no setting 'pooling'"),
        (lambda: BagOfWords(c=-1), "c is -1; use a number above 0"),
        (lambda: BagOfWords(chars=(5, 2)), "reversed"),
    ],
)
def test_mistakes_are_named(attempt, message):
    with pytest.raises(ShallowsError, match=message):
        attempt()


def test_an_unfitted_estimator_says_so():
    with pytest.raises(NotFittedError) as caught:
        Classifier().predict(TEXTS)
    assert isinstance(caught.value, ShallowsError)
