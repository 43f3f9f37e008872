"""A model does not quote its training texts."""

import pickle

import numpy as np
import pytest
from support import topics, write_vectors

import shallows
from shallows.models.recipes import presets

SECRET = "qzxjv4111111111111111 hunterkw"
TEXTS, LABELS = topics(90)
TEXTS[0] += f" {SECRET}" * 6  # Often enough to pass any count of tokens, but in one row.


def assert_silent(content):
    assert not [word for word in [*SECRET.split(), "qzxjv", "cheese"] if word.encode() in content]


@pytest.fixture(scope="module")
def vectors(tmp_path_factory):
    return write_vectors(tmp_path_factory.mktemp("vectors") / "words.txt")


@pytest.mark.parametrize("name", sorted(presets().keys() - {"transformer", "finetuned", "ensemble", "blend"}))
def test_no_preset_keeps_a_spelling(name, vectors):
    recipe = presets()[name].recipe
    if name in ("cnn", "lstm"):
        pytest.importorskip("torch")
    quick = {"vectors": vectors, "table": "tuned", "epochs": 2}
    recipe = recipe.replace(**{key: value for key, value in quick.items() if key in recipe.settings()})
    if "text" in recipe.forms:
        fitted = shallows.Classifier(recipe).fit(TEXTS, LABELS)
    elif "pair" in recipe.forms:
        fitted = shallows.Classifier(recipe).fit(list(zip(TEXTS, TEXTS[::-1], strict=True)), LABELS)
    else:
        sentences = [text.split() for text in TEXTS]
        fitted = shallows.Tagger(recipe).fit(sentences, [["AB"[len(word) % 2] for word in s] for s in sentences])
    assert_silent(fitted.model_.to_bytes() + pickle.dumps(fitted))


def test_nor_does_an_ensemble_or_an_embedder(vectors):
    ensemble = shallows.Ensemble(members=[shallows.BagOfWords(), shallows.NBSVM()])
    assert_silent(shallows.Classifier(ensemble).fit(TEXTS, LABELS).model_.to_bytes())
    assert_silent(pickle.dumps(shallows.Embedder(shallows.TTBB(vectors=vectors)).fit(TEXTS)))


def test_an_explanation_spells_entries_from_its_own_text():
    model = shallows.load(shallows.Classifier("bow").fit(TEXTS, LABELS).model_.to_bytes())
    assert {entry for entry, _ in model.explain(SECRET).parts} == {SECRET, *SECRET.split()}


@pytest.mark.parametrize("rows", [12, 600])
def test_a_numeric_feature_is_learnt_without_keeping_anyones_number(rows):
    phones = np.random.default_rng(0).integers(2_000_000_000, 9_000_000_000, rows)
    labels = np.where(phones > np.median(phones), "high", "low")
    records = [{"text": "hello", "phone": int(n), "label": str(own)} for n, own in zip(phones, labels, strict=True)]
    model = shallows.train(records, text="text", feature="phone", label="label", model="bow")
    assert np.mean(model.predict(records) == labels) > 0.9
    saved = model.to_bytes()
    assert not [n for n in phones for form in (n, n.astype(float)) if form.tobytes() in saved or b"%d" % n in saved]
