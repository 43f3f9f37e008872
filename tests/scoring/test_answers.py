import numpy as np
import pytest

from shallows.base.errors import SettingError
from shallows.models.decision import ManyLabels, Number, OneLabel
from shallows.models.model import Model
from shallows.models.scorer import Scorer, Scores
from shallows.scoring.answers import Answerer, Question

PROBABILITIES = np.array([[0.2, 0.7, 0.1], [0.4, 0.25, 0.35], [0.5, 0.3, 0.2]])
KNOWN = np.array([True, True, False])
PRIOR = np.full(3, 1 / 3)


def ask(decision, task, values, **question):
    scorer = type("Given", (Scorer,), {"outputs": values.shape[1], "score_block": None})()
    columns = Answerer(Model(scorer, decision, task), Question(**question))(Scores(values.astype("f4"), KNOWN))
    for column in columns.values():
        column.validate(full=True)
    return {name: rounded(column.to_pylist()) for name, column in columns.items()}


def rounded(value):
    return list(map(rounded, value)) if isinstance(value, list) else round(value, 4) if type(value) is float else value


def one(labels=("a", "b", "c"), abstain_below=None, **question):
    return ask(OneLabel(labels, PRIOR, abstain_below), "single-label", np.log(PROBABILITIES), **question)


def many(**question):
    decision = ManyLabels(("a", "b", "c"), PRIOR, np.array([0.15, 0.5, 0.5]))
    return ask(decision, "multi-label", np.log(PROBABILITIES / (1 - PROBABILITIES)), **question)


def test_one_label():
    assert one() == {"prediction": ["b", "a", None], "probability": [0.7, 0.4, None]}
    assert one((3, 5, 8))["prediction"] == [5, 3, None]
    assert list(one(name="topic")) == ["topic", "topic_probability"]


@pytest.mark.parametrize("labels", [2, 3, 8, 77])
def test_a_label_has_the_same_probability_alone_and_among_all(labels):
    random = np.random.default_rng(labels)
    scores = Scores(random.normal(0, 8, (200, labels)).round().astype("f4"), random.random(200) > 0.1)
    decision = OneLabel(tuple(range(labels)), random.dirichlet(np.ones(labels)))
    choices, probabilities = decision.choices(scores), decision.probabilities(scores)
    np.testing.assert_array_equal(choices.labels, probabilities.argmax(axis=1))
    np.testing.assert_array_equal(choices.probabilities, probabilities.max(axis=1))


def test_a_threshold_replaces_the_rule_for_abstaining():
    assert one(threshold=0.5) == {"prediction": ["b", None, None], "probability": [0.7, None, None]}
    assert one(abstain_below=0.5) == one(threshold=0.5) | {
        "abstention": [None, "doubtful", "unfamiliar"],
        "guess": [None, "a", None],
        "guess_probability": [None, 0.4, None],
    }
    assert one(abstain_below=0.5, threshold=0) == one()


def test_top_k_is_ordered_and_ragged_under_a_threshold():
    assert one(top_k=2) == {
        "prediction": [["b", "a"], ["a", "c"], None],
        "probability": [[0.7, 0.2], [0.4, 0.35], None],
    }
    assert one(top_k=9)["prediction"][0] == ["b", "a", "c"]
    assert one(top_k=3, threshold=0.45)["prediction"] == [["b"], [], None]


def test_score_is_the_named_label_and_not_the_winner():
    assert one(score="c", abstain_below=0.9) == {"probability": [0.1, 0.35, None]}
    assert one(("__label__a", "__label__b", "__label__c"), score="c", name="quality") == {"quality": [0.1, 0.35, None]}
    assert one((3, 5, 8), score="8") == one(score="c")


def test_many_labels():
    assert many() == {"prediction": [["a", "b"], ["a"], None], "probability": [[0.2, 0.7], [0.4], None]}
    assert many(threshold=0.6)["prediction"] == [["b"], [], None]
    assert many(top_k=1)["prediction"] == [["b"], ["a"], None]


def test_a_number_has_no_probability():
    values = np.array([[1.5], [-2], [0]])
    assert ask(Number(9.0), "regression", values) == {"prediction": [1.5, -2, None]}
    with pytest.raises(SettingError, match="regression"):
        ask(Number(9.0), "regression", values, top_k=2)


@pytest.mark.parametrize(
    "question", [{"top_k": 0}, {"threshold": 2}, {"threshold": np.nan}, {"score": "d"}, {"score": "a", "top_k": 2}]
)
def test_a_senseless_question_is_refused(question):
    with pytest.raises(SettingError):
        one(**question)
