import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

import shallows
from shallows import Classifier, Overlap, Regressor, core


def rewrites(count, seed=0):
    """Pairs of six words, and how many of them each pair shares."""
    random, pairs = np.random.default_rng(seed), []
    shared = random.integers(7, size=count)
    for kept in shared:
        words = [f"w{number}" for number in random.choice(300, 12, replace=False)]
        pairs.append((" ".join(words[:6]), " ".join(words[6 - kept : 12 - kept])))
    return pairs, shared


@pytest.fixture(scope="module")
def model():
    pairs, shared = rewrites(400)
    return Classifier("overlap").fit(pairs, shared > 3).model_


texts = st.lists(st.integers(0, 60).map("w{}".format), max_size=30).map(" ".join)


def mix(left, right):
    return left * right >> 64 ^ left * right % (1 << 64)


@given(st.lists(st.tuples(texts, texts), min_size=1, max_size=5))
def test_marked_ngrams_agree_with_sets(pairs):
    expected = []
    for pair in pairs:
        first, second = (list(dict.fromkeys(core.tokenise([text])[2].tolist())) for text in pair)
        shared, first_only, second_only = 0x4B33A62ED433D4A3, 0x4D5A2DA51DE1AA47, 0xD6E8FEB86659FD93
        expected.append([mix(key, shared if key in second else first_only) for key in first])
        for own in (mix(key, second_only) for key in second if key not in first):
            expected[-1] += [own, mix(own, first[0] if first else shared)]
    keys, offsets = core.marked_ngrams(*map(list, zip(*pairs, strict=True)), 1)
    assert [part.tolist() for part in np.split(keys, offsets[1:-1])] == expected


def test_the_measures_of_a_small_pair(model):
    # No word here is common in training, so each has a rarity of one.
    first = [2 / 4, 3 / 7, 3 / 10, 4 / 10, 2 / 4, np.log(5), np.log(3), 1]
    second = [2 / 3, 3 / 5, 3 / 6, 4 / 7, 2 / 3, np.log(4), np.log(2), 0]
    both = [2 / np.sqrt(12), np.log(3), np.log(5 / 4), 0]
    np.testing.assert_allclose(model.embed([("a bb cc 12", "A bb dd")])[0], [*first, *second, *both], rtol=1e-6)


def test_it_joins_the_default_on_pairs_and_scores_alike_everywhere():
    pairs, shared = rewrites(400)
    model = Classifier().fit(pairs, shared > 3).model_
    pairs, shared = rewrites(100, seed=1)
    assert np.mean(model.predict(pairs) == (shared > 3)) > 0.97
    loaded = shallows.load(model.to_bytes())
    np.testing.assert_array_equal([loaded.predict_proba([pair])[0] for pair in pairs], model.predict_proba(pairs))


def test_a_pair_of_empty_texts_gets_the_prior(model):
    empty, half = model.predict_proba([("", " "), ("w1", "")])
    np.testing.assert_array_equal(empty, model.decision.prior)
    assert half[0] > 0.5


def test_the_measures_alone_are_logistic_regression():
    pairs, shared = rewrites(300)
    labels = shared + np.random.default_rng(1).normal(0, 2, 300) > 3
    fitted = Classifier(Overlap(ngrams=0, tolerance=1e-5, epochs=200)).fit(pairs, labels)
    measures = fitted.model_.embed(pairs).astype(float)
    scaled = np.column_stack([(measures - measures.mean(0)) / (4 * measures.std(0) + 1e-9), np.ones(300)])
    expected = LogisticRegression(fit_intercept=False, tol=1e-8).fit(scaled, labels).predict_proba(scaled)
    np.testing.assert_allclose(fitted.predict_proba(pairs), expected, atol=0.01)
    assert fitted.model_.scorer.table.shape == (20, 1)


def test_marked_words_learn_which_side_negates():
    texts = [first for first, _ in rewrites(90)[0]]
    pairs = [
        [(f"{t} not", f"{t} too"), (f"{t} too", f"{t} not"), (f"{t} yet", f"{t} now")][n % 3]
        for n, t in enumerate(texts)
    ]
    labels = ["first", "second", "neither"] * 30
    assert Classifier().fit(pairs[:60], labels[:60]).score(pairs[60:], labels[60:]) == 1


def test_regression_answers_in_the_targets_units():
    (pairs, shared), (held, truth) = rewrites(300), rewrites(50, seed=1)
    np.testing.assert_allclose(Regressor().fit(pairs, 100 + 10 * shared).predict(held), 100 + 10 * truth, atol=4)


def test_ranking_through_the_commands(cli):
    pairs, shared = rewrites(400)
    rows = [
        {"text_a": first, "text_b": second, "label": "correct" if kept > 4 else "incorrect", "group": row // 5}
        for row, ((first, second), kept) in enumerate(zip(pairs, shared, strict=True))
    ]
    Path("data.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert cli("compare", "data.jsonl", "--models", "overlap,majority", "--trials", 2, "--out-dir", "out").code == 0
    results = json.loads(Path("out/results.json").read_text())
    scores = {row["name"]: row["test"] for row in results["models"]}
    assert results["metric"] == "map" and scores["overlap"] > 0.97 and scores["majority"] < 0.7
    summary = json.loads(cli("evaluate", "out/model.safetensors", "data.jsonl", "--json").out)
    assert summary["mrr"] > 0.97 and summary["positive_label"] == "correct"

    written, said = pd.read_csv("out/predictions.csv").groupby("group"), " ".join(results["verdict"])
    answerable = [rows for _, rows in written if (rows.label == "correct").any()]
    precisions = [average_precision_score(rows.label == "correct", rows.overlap) for rows in answerable]
    assert np.mean(precisions) == pytest.approx(scores["overlap"])
    assert f"the {len(answerable)} test queries" in said and "So small a test" in said


@pytest.mark.parametrize(("yes", "no", "guessed"), [("click", "skip", True), ("1", "0", False)])
def test_the_commands_name_the_positive_label(cli, yes, no, guessed):
    rows = [f"{a},{b},{no if row % 3 else yes},{row // 3}\n" for row, (a, b) in enumerate(rewrites(90)[0])]
    Path("data.csv").write_text("text_a,text_b,label,group\n" + "".join(rows))
    compared = cli("compare", "data.csv", "--models", "overlap", "--trials", 1, "--out-dir", ".")
    assert ("Warning: The positive label is" in compared.err) == guessed
    assert f"positive label is {yes!r}" in compared.err
    assert f"A right answer has the label {yes!r}" in Path("board.md").read_text()
    assert "--score" in cli("predict", "model.safetensors", "data.csv").err
