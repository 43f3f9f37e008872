import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import TOPICS, topics

import shallows
from shallows.base.errors import MissingExtraError, SettingError, TrainingError
from shallows.data.values import as_examples
from shallows.models.recipes import recipe_from_json
from shallows.models.recipes.embeddings import SWEM
from shallows.models.recipes.neural import CNN, LSTM
from shallows.training import fit_model
from shallows.training.run import Run

torch = pytest.importorskip("torch")

SMALL = {"vectors": None, "dim": 12, "hidden": 24, "epochs": 8, "learning_rate": 0.02, "dropout": 0, "token_dropout": 0}
both = pytest.mark.parametrize(
    "recipe", [CNN(filters=12, window=3, **SMALL), LSTM(units=12, **SMALL)], ids=["cnn", "lstm"]
)


def fitted(recipe, inputs, answers, task=None, groups=None, **run):
    return fit_model(recipe, as_examples(inputs, answers, task, None, groups), Run(**run))


def reloaded(model):
    return shallows.load(model.to_bytes())


def pairs(rows, seed):
    (first, names), (second, others) = topics(rows, 2, seed), topics(rows, 2, seed + 1)
    order = np.random.default_rng(seed).permutation(rows)
    return [(first[row], second[order[row]]) for row in range(rows)], np.array(names) == np.array(others)[order]


@both
def test_it_learns_word_order_and_survives_its_file(recipe):
    texts = [f"{lead} {pair}" for lead in TOPICS["food"] * 8 for pair in ("dog bites man", "man bites dog")]
    model = fitted(recipe, texts, ["usual", "news"] * 64)
    assert reloaded(model).predict(["soup man bites dog", "rice dog bites man"]) == ["news", "usual"]
    assert pickle.loads(pickle.dumps(model)).to_bytes() == model.to_bytes()
    assert recipe_from_json(reloaded(model).settings).to_json() == model.settings
    beside_longer = model.predict_proba([texts[0], "man " * 50])[0]
    np.testing.assert_allclose(beside_longer, model.predict_proba(texts[0]), atol=1e-5)
    np.testing.assert_allclose(model.predict_proba(["", "zzz"]), 0.5)
    assert model.predict([]) == [] and model.embed(texts[:2]).shape == (2, 12)


@both
def test_multi_label_and_regression(recipe):
    (texts, names), (new, truth) = topics(180), topics(30, seed=1)
    sets = {"food": ["a", "b"], "sport": ["b"], "weather": []}
    assert fitted(recipe, texts, [sets[name] for name in names]).predict(new) == [sets[name] for name in truth]
    values = {"food": 100.0, "sport": 200.0, "weather": 300.0}
    model = fitted(recipe, texts, [values[name] for name in names], "regression")
    assert np.abs(model.predict(new) - np.array([values[name] for name in truth])).mean() < 20


@both
@pytest.mark.parametrize(("pairing", "task"), [("signed", "ranking"), ("symmetric", "single-label")])
def test_pairs(recipe, pairing, task):
    (inputs, same), (new, truth) = pairs(240, 0), pairs(60, 5)
    recipe = recipe.replace(pairing=pairing, learning_rate=0.005, batch_size=8)  # At 0.02, units can die.
    model = reloaded(fitted(recipe, inputs, same, task, np.arange(240) // 4))
    assert np.mean(model.predict(new) == truth) > 0.85
    swapped = np.allclose(model.predict_proba(new), model.predict_proba([pair[::-1] for pair in new]), atol=1e-6)
    assert swapped == (pairing == "symmetric")


@both
def test_a_tagger_reads_both_neighbours_and_capitals(recipe):
    sentences = [["we", "saw", "Rose", "Hill"], ["we", "saw", "rose", "hill"], ["bank", "loan"], ["bank", "river"], []]
    tags = [["O", "O", "B-P", "I-P"], ["O", "O", "O", "O"], ["B-F", "O"], ["B-L", "O"], []]
    model = reloaded(fitted(recipe.replace(epochs=12), sentences * 25, tags * 25, "tagging"))
    assert model.predict(sentences) == tags and model.predict([[]]) == [[]]
    assert model.predict_proba([["never", "", "seen"]])[0].shape == (3, 5)


@pytest.mark.parametrize("table", ["fixed", "tuned", "projected"])
def test_only_a_fixed_table_keeps_its_vectors(word_vectors, table):
    recipe, (texts, names) = CNN(vectors=word_vectors, table=table, filters=8, dim=16, epochs=1), topics(60)
    start, end = (fitted(recipe.replace(learning_rate=rate), texts, names).scorer.encoder for rate in (0, 0.01))
    assert np.array_equal(start.vectors(), end.vectors()) == (table == "fixed")
    assert not np.array_equal(start.pooling.filters, end.pooling.filters)


def test_cut_texts_are_counted(caplog):
    caplog.set_level("INFO", "shallows")
    for limit in (4, 9):
        fitted(CNN(max_tokens=limit, **SMALL), ["a b c d e", "a b", "c"], [0, 1, 1])
    assert [message[:31] for message in caplog.messages if "reach" in message] == ["1 of 3 texts reach max_tokens=4"]


def test_parameter_counts_follow_the_formulas():
    dim, width, window = 300, 20, 5
    shared = {"vectors": None, "dim": dim, "epochs": 1}
    texts, labels = ["a b", "c"] * 10, list(range(10)) * 2
    cnn = fitted(CNN(filters=width, window=window, **shared), texts, labels).scorer
    lstm = fitted(LSTM(units=width, **shared), texts, labels).scorer
    swem = fitted(SWEM(pooling="concat", hidden=100, **shared), texts, labels).scorer
    snli = fitted(SWEM(pooling="max", hidden=100, **shared), [("a", "b")] * 3, [0, 1, 2]).scorer
    table, head = 3 * dim, width * 100 + 100 + 100 * 10 + 10
    assert cnn.parameters == table + window * dim * width + width + head
    assert lstm.parameters == table + 4 * width * (dim + width) + 4 * width + head
    # The 61K and 120K of Shen et al., on Yahoo and SNLI.
    assert swem.parameters - table == 61_110 and snli.parameters - 2 * dim == 120_403


def test_the_lstm_of_ehrenberg_and_iter():
    settings = {"hidden": 0, "dropout": 0, "token_dropout": 0, "loss": "hinge", "l2": 0.001, "max_tokens": 120}
    texts, names = topics(120, 2)
    model = fitted(LSTM(units=12, **SMALL | settings), texts, names)
    assert model.scorer.head.parameters == 13 and model.predict(texts) == names


@both
def test_side_by_side_trainings_repeat_and_leave_the_global_state(recipe):
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    recipe = recipe.replace(epochs=2, dropout=0.2, token_dropout=0.2)
    with ThreadPoolExecutor(3) as pool:
        files = list(pool.map(lambda seed: fitted(recipe, *topics(60), seed=seed).to_bytes(), [0, 1, 0]))
    assert files[0] == files[2] != files[1]
    assert torch.equal(state, torch.get_rng_state()) and torch.get_num_threads() == threads


def test_bad_settings_get_a_clear_error():
    with pytest.raises(SettingError, match="no setting 'ngrams'"):
        CNN().assign(["ngrams=2"])
    for device in ("abacus", "cuda:99", "meta"):
        with pytest.raises(SettingError, match=f"--device {device}"):
            fitted(CNN(**SMALL), *topics(9), device=device)
    with pytest.raises(TrainingError, match="learning rate"):
        fitted(CNN(**SMALL).replace(learning_rate=1e30), *topics(90))


def test_they_join_a_comparison_by_name(cli, tmp_path, word_vectors):
    (tmp_path / "few.csv").write_text("text,label\n" + "".join(f"{t},{n}\n" for t, n in zip(*topics(45), strict=True)))
    options = "--models", "cnn,lstm", "--trials", 1, "--folds", 2, "--vectors", word_vectors, "--device", "cpu"
    assert cli("compare", "few.csv", *options, "--out-dir", "out").code == 0
    rows = json.loads((tmp_path / "out/results.json").read_text())["models"]
    assert {"cnn", "lstm"} <= {row["name"] for row in rows}


def test_without_the_extra_the_install_command_is_printed(cli, topics_csv, monkeypatch):
    saved = fitted(CNN(**SMALL).replace(epochs=1), *topics(9)).to_bytes()
    monkeypatch.setitem(sys.modules, "torch", None)
    for command in (["train", "--model", "lstm", "--out", "m"], ["compare", "--models", "bow,transformer"]):
        result = cli(*command, topics_csv)
        assert result.code == 2 and "pip install 'shallows[torch]'" in result.err
    with pytest.raises(MissingExtraError):
        shallows.load(saved).predict("soup")


def test_loading_a_model_does_not_import_pytorch():
    script = "import sys, shallows.loading as f, shallows.models.recipes as r; "
    script += "f.register_kinds(); r.presets(); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "shallows.models.scorers.transformer" in modules and not {"torch", "transformers"} & set(modules)
