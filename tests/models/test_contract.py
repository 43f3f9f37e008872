"""What holds for every preset that reads one text."""

import pickle

import numpy as np
import pytest
from support import topics, write_vectors

import shallows
from shallows.models.recipes import presets, recipe_from_json

TEXTS, LABELS = topics(300)
NEW_TEXTS, NEW_LABELS = topics(90, seed=1)
ODD = ["", "   ", "qqq", "rain\ngoal", "é 中 😀", "</s>", "\ud800 soup", "snow " * 5000]
DEEP = "cnn", "lstm", "transformer", "finetuned"
OWN_KERNELS = [
    name
    for name, preset in presets().items()
    if preset.recipe.supports("single-label", "text") and name not in ("majority", *DEEP)
]


@pytest.fixture(scope="module", params=OWN_KERNELS)
def recipe(request, tmp_path_factory):
    recipe = presets()[request.param].recipe
    if request.param in ("ensemble", "blend"):
        return recipe.replace(members=(shallows.BagOfWords(), shallows.NBSVM(), shallows.FastText(subwords=(3, 4))))
    if recipe.settings().get("vectors"):
        return recipe.replace(vectors=write_vectors(tmp_path_factory.mktemp("vectors") / "vectors.txt"))
    return recipe


@pytest.fixture(scope="module")
def model(recipe):
    return shallows.Classifier(recipe, n_jobs=1).fit(TEXTS, LABELS).model_


def test_it_learns(model):
    assert model.labels == ["food", "sport", "weather"]
    assert np.mean(np.array(model.predict(NEW_TEXTS)) == NEW_LABELS) > 0.9


def test_a_text_scores_the_same_alone_and_in_any_batch(model):
    texts = [*ODD, *NEW_TEXTS[:10]]
    together = model.predict_proba(texts * 30, threads=2)[-len(texts) :]
    np.testing.assert_array_equal([model.predict_proba(text) for text in texts], together)
    np.testing.assert_allclose(together.sum(axis=1), 1)
    assert (
        [model.predict(text) for text in texts] == model.predict(texts) == [model.labels[i] for i in together.argmax(1)]
    )
    assert model.predict([]) == [] and model.predict_proba([]).shape == (0, 3)


def test_a_text_with_nothing_known_gets_the_prior(model):
    np.testing.assert_allclose(model.predict_proba(["", " \n", "жжж"]), 1 / 3)


def test_saving_and_pickling_change_nothing(model, tmp_path):
    model.save(tmp_path / "model")
    for copy in (shallows.load(tmp_path / "model"), pickle.loads(pickle.dumps(shallows.load(tmp_path / "model")))):
        np.testing.assert_array_equal(copy.predict_proba(NEW_TEXTS), model.predict_proba(NEW_TEXTS))


def test_the_seed_alone_decides_the_bytes(recipe, model):
    assert shallows.Classifier(recipe, n_jobs=4).fit(TEXTS, LABELS).model_.to_bytes() == model.to_bytes()
    assert shallows.Classifier(recipe, random_state=1).fit(TEXTS, LABELS).model_.to_bytes() != model.to_bytes()


def test_its_stored_settings_are_a_recipe(model):
    assert recipe_from_json(model.settings).to_json() == model.settings


def holding_the_component(recipe):
    """On texts this clean, a component that is recomputed comes to follow the label, and removes it."""
    return recipe.replace(update="gradient") if recipe.settings().get("update") in ("lazy", "exact") else recipe


def test_labels_that_occur_together_do_not_compete(recipe):
    recipe = holding_the_component(recipe)
    answers = [[label, f"also {label}"] for label in LABELS]
    model = shallows.Classifier(recipe).fit(TEXTS, answers).model_
    assert model.predict("rain storm snow") == ["also weather", "weather"]
    assert model.predict_proba("rain storm snow")[[2, 5]].min() > 0.8


def test_regression(recipe):
    recipe = holding_the_component(recipe)
    if not recipe.supports("regression", "text"):
        recipe = shallows.Ensemble(members=(shallows.BagOfWords(), shallows.FastText()))
    numbers, new_numbers = ([1000 + 50 * len(label) for label in labels] for labels in (LABELS, NEW_LABELS))
    assert shallows.Regressor(recipe).fit(TEXTS, numbers).score(NEW_TEXTS, new_numbers) > 0.6
