import json
from dataclasses import replace

import numpy as np
import pytest
from support import TOPICS, topics, write_vectors

from shallows.data.values import as_examples
from shallows.models.recipes.embeddings import SWEM
from shallows.studies import run_study, save_study, study_named
from shallows.studies.common_component import explained_share
from shallows.studies.cost import of_length
from shallows.studies.dimensions import sparsity
from shallows.studies.word_order import shuffled
from shallows.training import fit_model
from shallows.training.run import Run

KEYWORDS = [word for words in TOPICS.values() for word in words]


@pytest.fixture(scope="module")
def vectors(tmp_path_factory):
    return str(write_vectors(tmp_path_factory.mktemp("vectors") / "vectors.txt", 24))


def study(name, folder, train=None, test=None, **options):
    """Runs it, and checks that the two files say what it returned."""
    train, test = train or topics(240, noise=0.1), test or topics(90, seed=1)
    results = run_study(name, as_examples(*train), as_examples(*test), Run(threads=2), **options)
    save_study(results, folder)
    page = (folder / "report.html").read_text()
    assert json.loads((folder / "results.json").read_text()) == results
    assert "<svg" in page and results["conclusion"][0] in page
    return results, page


def words_of(texts):
    return [text.split() for text in texts.normalised().array.to_pylist()]


def test_shuffling_keeps_each_texts_own_words():
    texts = ["One two, three four five six!", "", "中文字符", "Éa b c d e f g"] * 4000
    inputs = as_examples([(text, text) for text in texts], [0, 1] * 8000).inputs
    mixed = shuffled(inputs, np.random.default_rng(0))
    before, first, second = words_of(inputs.first), words_of(mixed.first), words_of(mixed.second)
    assert list(map(sorted, first)) == list(map(sorted, second)) == list(map(sorted, before))
    assert first != before and first != second and first[0] != first[4]


@pytest.mark.parametrize("pooling", ["aver", "max", "concat", "hier"])
def test_only_hier_pooling_is_affected_by_shuffling(vectors, pooling):
    examples, new = as_examples(*topics(120, noise=0.3)), topics(30, seed=1)[0]
    recipe = SWEM(pooling=pooling, window=3, vectors=vectors, table="tuned", epochs=3)
    mixed = replace(examples, inputs=shuffled(examples.inputs, np.random.default_rng(0)))
    original, other = (fit_model(recipe, own, Run()).predict_proba(new) for own in (examples, mixed))
    assert np.allclose(original, other, atol=1e-3) == (pooling != "hier")


def test_word_order_is_found_where_it_decides_the_label(tmp_path):
    def bites(names):
        return [f"<b>{name} {end}" for name in names for end in ("dog bites man", "man bites dog")], [0, 1] * len(names)

    data = bites(KEYWORDS * 4), bites(KEYWORDS)
    results, page = study("word-order", tmp_path, *data, vectors=None, models=["bow"])
    (bow,) = results["models"]
    assert bow["original"] == 1 and bow["interval"][0] <= bow["difference"] <= bow["interval"][1] < 0
    assert bow["lost"] == len(bow["flips"]) > 0 and all(flip["label"] != flip["shuffled"] for flip in bow["flips"])
    assert "hurts bow" in results["conclusion"][0] and "<b>" not in page and "&lt;b&gt;" in page
    assert "fills bow with n-grams that mean nothing" in results["conclusion"][-1]


def test_word_order_is_not_found_with_swem_aver(tmp_path, vectors):
    results, _ = study(
        "word-order", tmp_path, test=topics(90, 3, 1, 0.3), vectors=vectors, models=["swem-aver"], repeats=1
    )
    assert results["models"][0]["interval"] == [0, 0] and "no clear gain" in results["conclusion"][0]


def test_sparsity_spans_even_to_one_hot_whatever_the_scale():
    np.testing.assert_allclose(sparsity(np.array([[2, -2, 2, 2], [0, 0, -1e-3, 0]])), [0, 1], atol=1e-9)
    assert sparsity(np.random.default_rng(0).normal(size=(200, 100))).mean() == pytest.approx(0.22, abs=0.01)


def test_dimensions_are_led_by_telling_words(tmp_path, vectors):
    results, _ = study("dimensions", tmp_path, topics(240), vectors=vectors, dim=12)
    assert [table["name"] for table in results["tables"]] == ["swem-max", "swem-aver", "pretrained"]
    assert np.mean([dimension["words"][0] in KEYWORDS for dimension in results["dimensions"]]) > 0.9
    assert all(d["values"] == sorted(d["values"], reverse=True) for d in results["dimensions"])
    assert all(0.98 < sum(table["histogram"]) < 1.001 for table in results["tables"])
    for centred, plain, verdict in (
        (0.9, 0.9, "learns sparser"),
        (0.9, 0.0, "about the median, but not about zero"),
        (0.0, 0.9, "about zero, but not about the median"),
        (0.0, 0.0, "does not learn"),
    ):
        results["tables"][0] |= {"sparsity": centred, "sparsity_about_zero": plain}
        assert verdict in study_named("dimensions").present(results).conclusion[0]


def test_the_common_component_is_followed_from_one_start(tmp_path, vectors):
    results, _ = study("common-component", tmp_path, vectors=vectors, epochs=4, batch_size=16)
    histories = [update["epochs"] for update in results["updates"]]
    assert histories[0][0] == histories[1][0] == histories[2][0]
    assert len({history[-1]["loss"] for history in histories}) == 3
    for history in histories:
        cosines = [near["cosine"] for near in history[-1]["neighbours"]]
        assert [epoch["epoch"] for epoch in history] == [0, 1, 2, 3, 4] and history[-1]["loss"] < history[1]["loss"]
        assert history[0]["smoothing"] == pytest.approx(1e-3) != history[-1]["smoothing"]
        assert len(cosines) == 10 and cosines == sorted(cosines, reverse=True) and cosines[0] <= 1
    assert explained_share(np.array([0.0, 2, 2, 4]), np.array([0, 0, 2, 2])) == pytest.approx(0.5)


def test_cost_counts_parameters_and_times_each_length(tmp_path, vectors):
    pytest.importorskip("torch")
    results, _ = study("cost", tmp_path, topics(40), vectors=vectors, lengths=(2, 8))
    counts = {model["name"]: model["parameters"]["encoder"] for model in results["models"]}
    assert counts == {"swem-concat": 0, "cnn": 5 * 24 * 128 + 128, "lstm": 4 * 128 * (24 + 128) + 4 * 128}
    assert all([point["tokens"] for point in model["lengths"]] == [2, 8] for model in results["models"])
    assert words_of(of_length(as_examples(["A b", "c"], [0, 1]).inputs, 2, 4)) == [list("abca"), list("bcab")]


def test_weights_move_only_within_the_subspace():
    from shallows.training.neural.subspace import Subspace, sparse_projection

    projection = sparse_projection(400, 3, np.random.default_rng(0)).toarray()
    np.testing.assert_allclose(np.linalg.norm(projection, axis=0), 1, rtol=1e-6)
    assert np.count_nonzero(projection) == 3 * 20
    for dimension in (0, 3):
        weights, random = [np.ones((10, 30), np.float32), np.ones(100, np.float32)], np.random.default_rng(1)
        subspace = Subspace(weights, dimension, 0.01, np.random.default_rng(0))
        for _ in range(5):
            subspace.step([random.normal(size=array.shape).astype(np.float32) for array in weights])
        moved = np.concatenate([array.ravel() for array in weights]) - 1
        np.testing.assert_allclose(projection @ np.linalg.lstsq(projection, moved, rcond=None)[0], moved, atol=1e-6)
        assert moved.any() == bool(dimension)


def test_subspace_scores_grow_with_the_dimension(tmp_path, vectors):
    pytest.importorskip("torch")
    sizes = {"filters": 24, "hidden": 32, "dim": 24, "learning_rate": 0.01, "epochs": 12}
    results, _ = study("subspace", tmp_path, topics(192), vectors=vectors, trained=(0,), frozen=(0, 400), **sizes)
    for curve in results["curves"]:
        assert curve["direct"]["test"] > 0.9 and curve["threshold"] == 0.9 * curve["direct"]["test"]
        assert curve["intrinsic_dimension"] == (0 if curve["vectors"] == "trained" else 400)
    assert len(results["curves"]) == 4 and "at most 400" in results["conclusion"][0]
    swem = next(curve for curve in results["curves"] if (curve["name"], curve["vectors"]) == ("swem-max", "frozen"))
    for miss, verdict in ((0.01, "cannot tell"), (0.3, "cnn has the lower")):
        swem["intrinsic_dimension"], swem["points"][-1]["test"] = None, swem["threshold"] - miss
        assert verdict in study_named("subspace").present(results).conclusion[0]


@pytest.mark.parametrize("name", ["word-order", "dimensions", "common-component"])
def test_pairs_with_scores(name, tmp_path):
    texts, names = topics(40)
    data = list(zip(texts, texts[::-1], strict=True)), [len(name) + 0.5 for name in names], "regression"
    assert study(name, tmp_path, data, data, vectors=None)[0]["metric"] == "pearson"


def test_the_command_writes_both_files_and_prints_the_conclusion(cli, topics_csv, tmp_path):
    result = cli("study", "word-order", topics_csv, "--models", "bow", "--rows", 100, "--out-dir", "out")
    results = json.loads((tmp_path / "out/results.json").read_text())
    assert result.code == 0 and result.out.splitlines() == results["conclusion"]
    assert (results["train_rows"], results["available_rows"] + results["test_rows"]) == (100, 300)
    assert "a sample of" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["order"], "word-order, subspace"),
        (["dimensions", "--models", "bow"], "--models"),
        (["cost", "--models", "bow"], "bow has none"),
        (["word-order", "--models", "nothing"], "no preset"),
        (["word-order", "--rows", "0"], "--rows"),
        (["subspace", "--task", "multi-label"], "single-label"),
    ],
)
def test_a_bad_request_writes_nothing(cli, topics_csv, tmp_path, arguments, message):
    result = cli("study", *arguments, topics_csv, "--out-dir", "out")
    assert result.code == 2 and message in result.err and not (tmp_path / "out").exists()


def test_studies_and_comparisons_keep_out_of_each_others_folders(cli, topics_csv):
    studying = "study", "word-order", topics_csv, "--models", "bow", "--out-dir"
    comparing = "compare", topics_csv, "--models", "bow", "--trials", 1, "--out-dir"
    assert [cli(*studying, "study").code, cli(*comparing, "board").code, cli(*studying, "study").code] == [0, 0, 0]
    assert "results of a comparison" in cli(*studying, "board").err
    assert "results of a study" in cli(*comparing, "study").err
