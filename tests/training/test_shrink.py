import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import safetensors.numpy
from support import topics

import shallows
from shallows.base.errors import SettingError
from shallows.base.phrases import parse_size
from shallows.models.scorers.blend import blend
from shallows.models.scorers.shrunk import Shrunk
from shallows.training.shrinking import shrink_model
from shallows.training.shrinking.codes import LOST_VARIANCE, encode

WORDS, TELLING = 3000, 150


def corpus(rows, seed):
    """Zipf-distributed filler, and three words that tell the label."""
    random = np.random.default_rng(seed)
    labels = random.integers(3, size=rows)
    filler = TELLING + random.zipf(1.1, (rows, 12)) % (WORDS - TELLING)
    telling = 3 * random.integers(TELLING // 3, size=(rows, 3)) + labels[:, None]
    texts = [" ".join(f"w{word}" for word in random.permutation(row)) for row in np.hstack([filler, telling])]
    return texts, labels


TRAIN, (TEXTS, LABELS) = corpus(2000, 0), corpus(400, 1)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    table = np.random.default_rng(0).normal(0, 0.3, (WORDS, 24))
    table[np.arange(TELLING), np.arange(TELLING) % 3] += 3
    path = tmp_path_factory.mktemp("vectors") / "words.txt"
    path.write_text("".join(f"w{word} {' '.join(map(str, row))}\n" for word, row in enumerate(table)))
    recipes = {
        "bow": "bow",
        "nbsvm": "nbsvm",
        "fasttext": shallows.FastText(epochs=8, dim=8, fold_head=False),
        "swem": shallows.SWEM(vectors=str(path), epochs=8, hidden=16),
        "ttbb": shallows.TTBB(vectors=str(path), epochs=8),
    }
    fitted = {name: shallows.Classifier(recipe).fit(*TRAIN).model_ for name, recipe in recipes.items()}
    scorer = blend([model.scorer for model in fitted.values()], [0.2] * 5, np.zeros(3, np.float32))
    return fitted | {"ensemble": replace(fitted["bow"], scorer=scorer)}


@pytest.mark.parametrize("piece", LOST_VARIANCE)
def test_codes_lose_about_the_variance_that_planning_assumes(piece):
    random = np.random.default_rng(0)
    spreads = random.uniform(0.1, 10, 47).astype(np.float32)
    matrix = random.normal(size=(600, 47)).astype(np.float32) * spreads
    coded = encode(matrix, piece)
    assert coded.codes.shape == (600, -(-47 // piece))
    assert 0.5 < np.square((coded.decoded() - matrix) / spreads).mean() / LOST_VARIANCE[piece] < 2


@pytest.mark.parametrize("piece", [1, 4])
def test_a_constant_matrix_survives(piece):
    for value in (0, -3):
        matrix = np.full((40, 8), value, np.float32)
        np.testing.assert_allclose(encode(matrix, piece).decoded(), matrix, atol=1e-6)


@pytest.mark.parametrize("name", ["bow", "nbsvm", "fasttext", "swem", "ttbb", "ensemble"])
def test_a_quarter_of_the_size_keeps_the_answers(models, name):
    model = models[name]
    size = len(model.to_bytes()) // 4
    content = shrink_model(model, size).to_bytes()
    small = shallows.load(content)
    assert 0.9 * size < len(content) <= size
    assert np.mean(np.equal(small.predict(TEXTS), model.predict(TEXTS))) > 0.98
    assert np.abs(small.predict_proba(TEXTS) - model.predict_proba(TEXTS)).mean() < 0.05
    assert small.to_bytes() == content == shrink_model(model, size).to_bytes()


def test_a_shrunk_model_does_all_that_its_original_did(models):
    small = pickle.loads(pickle.dumps(shrink_model(models["bow"], 30_000)))
    np.testing.assert_array_equal(small.predict_proba(TEXTS[0]), small.predict_proba(TEXTS)[0])
    assert small.explain("w3 w151").parts[0][0] == "w3" and small.embed(TEXTS).shape == (400, 3)
    assert len(shrink_model(small, 15_000).to_bytes()) <= 15_000


def test_the_least_size_that_an_error_names_can_be_reached(models):
    with pytest.raises(SettingError, match="cannot shrink below") as refusal:
        shrink_model(models["ensemble"], 100)
    least = int(str(refusal.value).split("below ")[1].split()[0].replace(",", ""))
    for size in (least, least + 3000):
        assert len(shrink_model(models["ensemble"], size).to_bytes()) <= size


def test_a_tagger_shrinks():
    sentences = [text.split() for text in TRAIN[0][:600]]
    tags = [["X" if int(word[1:]) < TELLING else "O" for word in sentence] for sentence in sentences]
    model = shallows.Tagger(shallows.CRF(vectors=None)).fit(sentences, tags).model_
    small = shallows.load(shrink_model(model, size := len(model.to_bytes()) // 3).to_bytes())
    assert len(small.to_bytes()) <= size
    assert np.mean(np.equal(small.predict(TEXTS), model.predict(TEXTS))) > 0.98


@pytest.mark.parametrize("name", ["SWEM", "CNN", "LSTM"])
def test_a_pair_model_shrinks_and_still_gives_similarities(cli, name):
    if name != "SWEM":
        pytest.importorskip("torch")
    sizes = {"SWEM": {"pooling": "aver"}, "CNN": {"filters": 32, "window": 2}, "LSTM": {"units": 24}}[name]
    recipe = getattr(shallows, name)(vectors=None, dim=32, hidden=32, epochs=6, quantise=False, **sizes)
    texts, labels = topics(150)
    pairs = list(zip(texts, TEXTS, strict=False))
    (model := shallows.Classifier(recipe).fit(pairs, labels).model_).save("model")
    assert cli("shrink", "model", "--size", len(model.to_bytes()) // 2, "--out", "small").code == 0
    assert np.mean(np.equal(shallows.load("small").predict(pairs), model.predict(pairs))) > 0.95
    Path("pairs.csv").write_text("text_a,text_b\n" + "".join(map("{},{}\n".format, texts[:20], texts[20:40])))
    for file in "model", "small":
        assert cli("embed", file, "pairs.csv", "--out", f"{file}.npy").code == 0
    np.testing.assert_allclose(np.load("small.npy"), np.load("model.npy"), atol=0.1)


def test_a_small_table_does_not_pay_for_codebooks_with_its_rows():
    texts, labels = topics(150)
    model = shallows.Classifier(shallows.SWEM(vectors=None, dim=300, epochs=4)).fit(texts, labels).model_
    whole = len(shrink_model(model, len(model.to_bytes()) - 1).to_bytes())
    small = shrink_model(model, whole - 1500)
    assert whole - 4000 < len(small.to_bytes()) <= whole - 1500
    assert np.mean(np.equal(small.predict(texts), model.predict(texts))) > 0.9


def test_inconsistent_codes_are_refused(models):
    shrunk = shrink_model(models["bow"], 30_000).scorer
    name, table = next(iter(shrunk.coded.items()))
    with pytest.raises(ValueError, match="expected"):
        replace(table, codebook=table.codebook[:100])
    with pytest.raises(ValueError, match="expected"):
        Shrunk(shrunk.layout, shrunk.plain, shrunk.coded | {name: replace(table, codes=table.codes[:5])})


@pytest.fixture
def files(cli, models, tmp_path):
    models["ensemble"].save("model.safetensors")
    (tmp_path / "test.csv").write_text("text,label\n" + "".join(map("{},{}\n".format, TEXTS, LABELS)))
    return tmp_path


def test_the_command_reports_what_the_saved_models_score(cli, files):
    report = json.loads(cli("shrink", "model.safetensors", "--size", "20kB", "--data", "test.csv", "--json").out)
    assert report["bytes"] == (files / "model.small.safetensors").stat().st_size <= 20_000
    old, new = (shallows.load(path).predict(TEXTS) for path in ("model.safetensors", report["out"]))
    assert report["agreement"] == np.equal(old, new).mean()
    assert (report["before"], report["after"]) == (np.equal(old, LABELS).mean(), np.equal(new, LABELS).mean())
    assert "points" in cli("shrink", "model.safetensors", "--size", "20kB", "--data", "test.csv").out


def misleading(rows, seed):
    """One more telling word, which misleads a model that has lost the other three."""
    texts, labels = corpus(rows, seed)
    return [f"{text} w{row % TELLING}" for row, text in enumerate(texts)], labels.astype(str)


def precision(model, texts, labels):
    answers = zip(model.predict(texts), labels, strict=True)
    return np.mean([answer == label for answer, label in answers if answer is not None])


def test_a_promise_of_precision_survives_or_shrinking_is_refused(cli, tmp_path):
    for name, rows, seed in ("train", 3000, 0), ("held", 3000, 1):
        (tmp_path / f"{name}.csv").write_text("text,label\n" + "".join(map("{},{}\n".format, *misleading(rows, seed))))
    assert cli("train", "train.csv", "--precision", 0.97, "--out", "model").code == 0
    size = 6000 + shallows.load("model").scope.entries.bits.nbytes
    shrink, (texts, labels) = ("shrink", "model", "--out", "small", "--size"), misleading(4000, 2)
    for flags, advice in ([size], "--data"), ([6000, "--data", "held.csv"], "cannot shrink below"):
        refused = cli(*shrink, *flags)
        assert refused.code == 2 and advice in refused.err and not Path("small").exists()
    assert cli(*shrink, size, "--data", "held.csv").code == 0 and Path("small").stat().st_size <= size
    small = shallows.load("small")
    stale = replace(small, decision=shallows.load("model").decision)
    assert precision(small, texts, labels) >= 0.97 > precision(stale, texts, labels)
    strange = [f"w{word} w{word + 3} in a tongue that it was never taught to read at all" for word in range(TELLING)]
    assert set(small.predict(strange)) == {None} < set(replace(small, scope=None).predict(strange))


def test_shrinking_is_refused_where_no_threshold_keeps_the_promise(cli, files):
    assert cli("train", "test.csv", "--precision", 0.8, "--out", "model").code == 0
    Path("wrong.csv").write_text("text,label\n" + "".join(map("{},{}\n".format, TRAIN[0], TRAIN[1][::-1])))
    refused = cli("shrink", "model", "--size", "14kB", "--data", "wrong.csv", "--out", "small")
    assert refused.code == 2 and "no threshold shows" in refused.err and not Path("small").exists()


def test_banking77_keeps_its_precision_or_is_refused(shared, tmp_path):
    data, model, small = shared / "data/banking77", tmp_path / "model", tmp_path / "small"
    shallows.train(data / "train.parquet", precision=0.95, out=model)
    test = pq.read_table(data / "test.parquet")
    held, fresh = (test.take(np.arange(first, len(test), 2)) for first in (0, 1))
    with pytest.raises(SettingError, match="Raise --size"):  # Its scope alone takes 23 kB.
        shallows.shrink(model, size="31kB", data=held, out=small)
    assert shallows.shrink(model, size="60kB", data=held, out=small)["bytes"] <= 60_000
    assert precision(shallows.load(small), fresh["text"], fresh["label"].to_pylist()) >= 0.95


def test_only_a_model_is_replaced_by_one(cli, files):
    safetensors.numpy.save_file({"weights": np.zeros(3)}, "other.safetensors")
    Path("notes.txt").write_text("mine")
    for command in ("train", "test.csv"), ("shrink", "model.safetensors", "--size", "8MB"):
        for name in "notes.txt", "other.safetensors":
            before, refused = Path(name).read_bytes(), cli(*command, "--out", name)
            assert (refused.code, Path(name).read_bytes()) == (2, before) and "not a model" in refused.err
        assert cli(*command, "--out", "model.safetensors").code == 0


def test_data_that_do_not_suit_are_reported(cli, files):
    shrink, rows = ("shrink", "model.safetensors", "--size", "20kB", "--data"), (files / "test.csv").read_bytes()
    assert cli(*shrink, "test.csv", "--out", "test.csv").code == 2 and (files / "test.csv").read_bytes() == rows
    (files / "pairs.csv").write_text("text_a,text_b,label\nw1 w2,w3 w4,0\nw5 w6,w7 w8,1\n")
    assert "no column 'text'" in cli(*shrink, "pairs.csv").err
    (files / "other.csv").write_text("text,label\nw1 w2,spam\nw5 w6,ham\n")
    assert "lacks the labels ham, spam" in cli(*shrink, "other.csv").err


def test_a_regression_is_reported_as_correlations(cli, files):
    shallows.Regressor("bow").fit(*TRAIN).model_.save("model.safetensors")
    printed = cli("shrink", "model.safetensors", "--size", "20kB", "--data", "test.csv").out
    assert "pearson: 0.9" in printed and "points" not in printed


def test_a_model_that_fits_is_left_as_it_is(cli, files):
    assert "already fits" in cli("shrink", "model.safetensors", "--size", "8MB", "--out", "same").err
    assert (files / "same").read_bytes() == (files / "model.safetensors").read_bytes()


@pytest.mark.parametrize("size", ["tiny", "0", "-1MB", "100"])
def test_a_bad_size_writes_nothing(cli, files, size):
    result = cli("shrink", "model.safetensors", "--size", size, "--out", "small")
    assert result.code == 2 and result.err.startswith("Error") and not (files / "small").exists()


def test_fasttexts_models_are_sent_to_quantize(cli, shared):
    result = cli("shrink", shared / "data/models/lid.176.ftz", "--size", "100kB", "--out", "small")
    assert result.code == 2 and "fasttext quantize" in result.err


def test_sizes_are_decimal_unless_marked():
    assert [parse_size(size, "") for size in ("2MB", "1.5 kb", "2M", "1MiB", "70")] == [2e6, 1500, 2e6, 1 << 20, 70]
