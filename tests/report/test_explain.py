import json
from dataclasses import replace

import numpy as np
import pytest
from support import TOPICS, topics

import shallows
from shallows.models.explanation import explain, readable
from shallows.models.scorers.bag import Bag
from shallows.models.scorers.blend import Blend, blend

TEXT = "Rain, rain and a storm; the unheard-of TEAM saw fog"


def fitted(recipe, labels=3):
    return shallows.Classifier(recipe, n_jobs=1).fit(*topics(150, labels, noise=0.1)).model_


def assert_sums_to_the_score(model, text=TEXT):
    """The score is read back from the probabilities, which the explanation never sees."""
    logs = np.log(model.predict_proba(text))
    for place, label in enumerate(model.labels):
        why = model.explain(text, label=label)
        assert why.method == "exact"
        assert why.score == pytest.approx(logs[place] - np.delete(logs, place).mean(), abs=1e-4)
        assert why.base + sum(effect for _, effect in why.parts) == pytest.approx(why.score, abs=1e-4)


@pytest.mark.parametrize("labels", [2, 3])
@pytest.mark.parametrize(
    "recipe", ["bow", "nbsvm", "chars", "fasttext", shallows.FastText(subwords=(2, 3), fold_head=False)]
)
def test_a_linear_models_parts_sum_to_its_score(recipe, labels):
    assert_sums_to_the_score(fitted(recipe, labels))


@pytest.mark.parametrize(("recipes", "kind"), [(("bow", "nbsvm", "fasttext"), Bag), (("bow", "nbsvm", "chars"), Blend)])
def test_a_blends_parts_sum_to_its_score(recipes, kind):
    models = list(map(fitted, recipes))
    scorer = blend([model.scorer for model in models], (0.7, 1.9, 0.2), np.float32([0.3, -0.1, 0.5]))
    assert isinstance(scorer, kind)
    assert_sums_to_the_score(replace(models[0], scorer=scorer))


@pytest.mark.parametrize("labels", [["a", "a", "a", "b"], ["a", "a", "b", "c"]])
def test_an_unknown_text_is_explained_by_the_training_shares(labels):
    model = shallows.Classifier().fit(["one", "two", "three", "four"], labels).model_
    assert_sums_to_the_score(model, "unheard")
    assert model.explain("unheard").parts == ()


def test_a_regressions_parts_sum_to_its_prediction():
    texts, labels = topics(150)
    model = shallows.Regressor("bow").fit(texts, [10.0 * list(TOPICS).index(label) for label in labels]).model_
    why = model.explain(TEXT)
    assert why.base + sum(effect for _, effect in why.parts) == pytest.approx(model.predict(TEXT), abs=1e-3)


def test_the_score_against_a_rival_is_their_log_odds():
    model = fitted("bow")
    food, sport, _ = np.log(model.predict_proba(TEXT))
    why = explain(model.scorer, model.decision, True, TEXT, "sport", "food")
    assert why.base + sum(effect for _, effect in why.parts) == pytest.approx(sport - food, abs=1e-4)


def test_omission_is_the_fall_in_the_score_without_a_word():
    model = fitted(shallows.SWEM(pooling="max", vectors=None))
    why = model.explain("the rain we saw", label="weather")
    assert why.method == "omission"
    without = model.explain("the we saw", label="weather").score
    assert dict(why.parts)["rain"] == pytest.approx(why.score - without, abs=1e-4)
    assert model.explain("").parts == ()


def test_entries_read_as_typed():
    assert [readable(entry) for entry in ("好 吃", " log ", "not good", "e\u0301")] == ["好吃", "log", "not good", "é"]


def test_the_command_explains_arguments_and_standard_input(cli):
    model = fitted("bow")
    model.save("model")
    shown = cli("explain", "model", "[red]the storm", "--top", 1).out
    assert shown.startswith("[red]the storm\nweather: probability")
    assert [line.split()[0] for line in shown.splitlines() if line.startswith("  ")][0::2] == ["storm", "(base)"]
    lines = cli("explain", "model", "--json", "--label", "food", stdin=b"soup\n\ngoal\n").out.splitlines()
    records = list(map(json.loads, lines))
    assert [(r["text"], r["label"]) for r in records] == [("soup", "food"), ("", "food"), ("goal", "food")]
    assert records[0]["probability"] == pytest.approx(model.predict_proba("soup")[0])
    assert cli("explain", "model").code == cli("explain", "model", "x", "--label", "none").code == 2
