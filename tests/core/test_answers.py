"""What the core does in one call, against the same steps in Python and NumPy."""

import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.special import softmax
from support import FILLER, topics

import shallows
from shallows import core
from shallows.base.errors import DataError
from shallows.models.model import scores_of
from shallows.models.scope import familiarity, known_shares
from shallows.models.scorers.bag import Bag, Weighting
from shallows.models.scorers.pooled import head_inputs
from shallows.text.conversion import as_inputs, as_texts
from shallows.text.corpus import learn_corpus
from shallows.text.features import Features

MODELS = Path(__file__).parents[1] / "compatibility" / "models"
RANDOM = np.random.default_rng(0)
WORDS = [*" ".join(topics(30)[0]).split(), *FILLER, "zebra", "rainy", "Café", "中文"]
TEXTS = ["", "?", *(" ".join(RANDOM.choice(WORDS, RANDOM.integers(1, 9))) for _ in range(600))]


def saved(name):
    return shallows.load(MODELS / f"{name}.safetensors")


def assert_answers_as_python_would(model):
    expected = model.decision.answers(scores_of(model, TEXTS))
    assert model._predictor is not None
    assert model.predict(TEXTS) == [model.predict(text) for text in TEXTS] == expected
    return expected


@pytest.mark.parametrize(
    "name", ["fused", "cascade", "nbsvm-binary", "bow-multi-label", "chars-regression", "imported-ns", "imported-ova"]
)
def test_the_core_decides_as_python_would(name):
    assert len(set(map(str, assert_answers_as_python_would(saved(name))))) > 1


@pytest.mark.parametrize("name", ["bow-scoped", "scoped-three-labels", "bow-multi-label"])
@pytest.mark.parametrize("seed", range(6))
def test_a_threshold_at_a_texts_own_probability_falls_alike(name, seed):
    model, random = saved(name), np.random.default_rng(seed)
    probabilities = model.predict_proba(TEXTS)
    model = replace(model, decision=model.decision.with_thresholds(np.array(list(map(random.choice, probabilities.T)))))
    if model.scope:
        shares = known_shares(model.scope.entries, as_texts(TEXTS))
        least = float(random.choice(familiarity(shares, model.scorer.score(TEXTS).values)))
        model = replace(model, scope=replace(model.scope, least=least))
    assert len(set(map(str, assert_answers_as_python_would(model)))) > 1


@pytest.mark.parametrize("labels", [2, 3, 8, 77])
def test_softmax_and_familiarity_match_their_formulas(labels):
    scores, shares = RANDOM.normal(0, 8, (50, labels)).astype(np.float32), RANDOM.random(50, np.float32)
    core.softmax(scores, probabilities := np.empty(scores.shape))
    np.testing.assert_allclose(probabilities, softmax(scores.astype(float), axis=1), rtol=1e-5)
    leads = (scores.max(axis=1) - scores.mean(axis=1)) ** (1 - 2 / labels)
    np.testing.assert_allclose(familiarity(shares, scores), shares**2 * leads, rtol=1e-5)


@pytest.mark.parametrize("outputs", [1, 3, 4, 6, 77, 100])
@pytest.mark.parametrize("subwords", [None, (3, 4), (3, 5), (2, 5), (1, 5)])
def test_the_default_table_matches_its_formula(outputs, subwords):
    words = learn_corpus(as_texts(topics(30)[0]), Features(2), distinct=True).vocabulary
    parts = learn_corpus(as_texts(["zebras rain café"]), Features(0, subwords=(1, 5)), distinct=True).vocabulary
    vocabulary = words.union(parts, words.features)
    table = RANDOM.normal(size=(len(vocabulary), outputs)).astype(np.float32)
    bag = Bag(vocabulary, table, (Weighting("count", "variety"),), table[0].copy(), subwords=subwords)
    texts = [*TEXTS, *[""] * 600, *TEXTS[:9]]  # More texts in a stretch than a byte can number.
    rows, expected = bag._encode(as_texts(texts)), []
    for text in range(len(texts)):
        ids, weights, _ = rows.take(np.array([text]))
        variety = np.sqrt(weights.sum() * len(set(ids)) / len(ids)) / weights.sum() if len(ids) else 0
        expected.append(variety * weights @ table[ids] + bag.bias)
    scores = bag.score(texts).values
    np.testing.assert_allclose(scores, expected, atol=1e-4)
    np.testing.assert_array_equal([bag.score([text]).values[0] for text in texts[:50]], scores[:50])


@pytest.mark.parametrize("outputs", [1, 5])
def test_the_table_for_long_texts_counts_each_entry_once(outputs):
    vocabulary = learn_corpus(as_texts(topics(30)[0]), Features(2), distinct=True).vocabulary
    table = RANDOM.normal(size=(len(vocabulary), outputs)).astype(np.float32)
    bag = Bag(vocabulary, table, (Weighting("presence", "root"),), table[0].copy())
    texts = [f"{text} {text} {other}" for text, other in zip(TEXTS, ["", *TEXTS], strict=False)]
    rows = [list(set(vocabulary.encode(as_texts([text])).ids)) for text in texts]
    expected = [table[own].sum(axis=0) / np.sqrt(len(own) or 1) + bag.bias for own in rows]
    np.testing.assert_allclose(bag.score(texts).values, expected, atol=1e-4)
    assert bag.score(texts).known.tolist() == list(map(bool, rows))


@pytest.mark.parametrize(("name", "most_tokens"), [("swem-concat", 3), ("swem-hier-pairs", None), ("ttbb", None)])
def test_pooled_models_match_the_steps_that_training_takes(name, most_tokens):
    scorer = saved(name).scorer
    scorer = replace(scorer, encoder=replace(scorer.encoder, max_tokens=most_tokens))
    inputs = as_inputs(list(zip(TEXTS, TEXTS[::-1], strict=True)) if scorer.pairing else TEXTS)
    features, known = head_inputs(scorer.encoder, scorer.pairing, inputs)
    assert scorer.compiled is not None
    np.testing.assert_allclose(scorer.score(inputs).values, scorer.head.apply(features), atol=1e-5)
    np.testing.assert_array_equal(scorer.score(inputs).known, known)


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(["{!r}", " {:.25e} ", "{:+.17G}"]))
@example(2.0**-24, "{!r}")
def test_a_number_is_read_as_python_reads_it_and_spelled_as_arrow_spells_it(value, layout):
    cells = [layout.format(value)]
    numbers = core.read_numbers(cells)
    assert numbers.tolist() == [value]
    spelled = pa.array([value]).cast(pa.string()).to_pylist()
    assert core.tag_keys(cells, numbers)[0].tolist() == core.tag_keys(spelled, np.empty(0))[0].tolist()


def test_what_is_not_plainly_a_number_is_none():
    assert np.isnan(core.read_numbers(["", ".", "1e", "--1", "1,5", "0x10", "nan", "inf", "1_0", "١٢", "1 2"])).all()


def test_the_shortcut_for_one_string_leaves_every_other_call_to_the_method():
    model = saved("fused")
    assert model.predict("rain") == model.predict("rain") == model.predict(texts="rain", threads=1) == "weather"
    assert pickle.loads(pickle.dumps(model.predict))(["rain"]) == ["weather"]
    with pytest.raises(TypeError):
        model.predict("rain", 2)
    with pytest.raises(DataError, match="past the limit"):
        model.predict("x" * (core.LONGEST_TEXT + 1))


def test_no_text_is_scored_by_what_an_earlier_one_left_in_the_stamps():
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in random.integers(0, 3000, 20)) for _ in range(600)]
    recipes = [shallows.Fused(vectors=None, counting=counting) for counting in ("count", "presence")]
    scorers = [shallows.Classifier(recipe).fit(texts, np.arange(600) % 2).model_.scorer for recipe in recipes]
    expected = [scorer.score(texts[:1]).values for scorer in scorers]
    # One of these gaps brings each text back on the stamp that it had before.
    for gap in range(250, 260):
        for scorer, other, own in zip(scorers, scorers[::-1], expected, strict=True):
            for _ in range(2):
                np.testing.assert_array_equal(scorer.score(texts[:1]).values, own)
                other.score(texts[1:gap])
