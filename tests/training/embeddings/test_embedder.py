"""Text vectors, from Python and from the command line."""

import json
import pickle
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from support import topics

import shallows
from shallows import SWEM, TTBB, Embedder, Ensemble, FastText
from shallows.api import embed as embedding
from shallows.base.errors import DataError, SettingError

TEXTS, LABELS = topics(90)


def test_sif_is_the_formula_with_the_component_of_the_training_texts(glove, word_vectors):
    counts = Counter(word for text in TEXTS for word in text.split())

    def weighted_mean(text):
        return np.mean([word_vectors[w] * 0.01 / (0.01 + counts[w] / counts.total()) for w in text.split()], axis=0)

    component = np.linalg.svd([weighted_mean(text) for text in TEXTS])[2][0]
    new = np.array([weighted_mean(text) for text in ("the risotto the", "rain")])
    found = Embedder(TTBB(vectors=glove, smoothing=0.01)).fit(TEXTS).transform(["The risotto, the qqq", "rain"])
    np.testing.assert_allclose(found, new - np.outer(new @ component, component), atol=1e-5)


@pytest.mark.parametrize("name", ["ttbb", "linear-embedding", "swem-max", "swem-concat", "swem-hier"])
def test_a_vector_never_depends_on_its_batch(name, glove):
    embedder = pickle.loads(pickle.dumps(Embedder(name).set_params(recipe__vectors=glove).fit(TEXTS)))
    texts = ["", "rain", *TEXTS[:5]]
    together = embedder.transform(texts * 3000)
    np.testing.assert_array_equal(together[-7:], [embedder.transform([text])[0] for text in texts])
    assert not together[0].any() and together[1].any()
    assert embedder.transform([]).shape == (0, len(embedder.get_feature_names_out()))


def test_similarity_is_the_cosine_or_zero(glove, word_vectors):
    embedder = Embedder(SWEM(pooling="aver", vectors=glove)).fit([("rain", "goal")])
    u, v = word_vectors["rain"], word_vectors["risotto"]
    expected = [u @ v / np.linalg.norm(u) / np.linalg.norm(v), 1, 0]
    found = embedder.similarity([("rain", "risotto"), ("goal", "Goal!"), ("rain", "qqq")])
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize(
    "recipe", [SWEM(pooling="aver", vectors=None, dim=7, hidden=0, fold_head=True), FastText(dim=7)]
)
def test_labels_teach_vectors(recipe):
    embedder = Embedder(recipe).fit(TEXTS, LABELS)
    assert embedder.transform(TEXTS).shape == (90, 7)
    near, far = embedder.similarity([("rain storm", "snow fog"), ("rain storm", "soup rice")])
    assert near > far + 0.5


def test_scored_pairs_give_vectors_for_single_texts(glove):
    embedder = Embedder(SWEM(vectors=glove, epochs=1)).fit(list(zip(TEXTS, TEXTS, strict=True)), np.arange(90) / 7)
    assert embedder.model_.task == "regression" and embedder.transform(["rain"]).shape == (1, 24)


@pytest.mark.parametrize(
    ("answers", "task"),
    [
        ([1, 2.5, 4] * 10, "regression"),
        (pd.DataFrame({"score": [1, 2.5, 4] * 10}), "regression"),
        (iter([1, 2, 4] * 10), "single-label"),
        ([["a"], [], ["a", "b"]] * 10, "multi-label"),
        (np.eye(3)[[0, 1, 2] * 10], "multi-label"),
    ],
)
def test_the_whole_of_the_answers_decides_the_task(answers, task, glove):
    assert Embedder(TTBB(vectors=glove, epochs=1)).fit(TEXTS[:30], answers).model_.task == task


def test_an_ensemble_gives_its_members_vectors(glove):
    recipe = Ensemble(members=(SWEM(vectors=glove, epochs=1),))
    assert Embedder(recipe).fit(TEXTS, LABELS).transform(["rain"]).shape == (1, 24)


def test_it_can_answer_with_a_frame(glove):
    frame = Embedder(TTBB(vectors=glove)).set_output(transform="pandas").fit_transform(TEXTS)
    assert frame.shape == (90, 12) and frame.columns[11] == "embedder11"


def test_it_works_in_a_pipeline_under_a_search(glove):
    pipeline = make_pipeline(Embedder(SWEM(vectors=glove, epochs=1)), LogisticRegression())
    search = GridSearchCV(pipeline, {"embedder__recipe__pooling": ["aver", "max"]}, cv=2).fit(TEXTS, LABELS)
    assert search.best_score_ > 0.9


def test_what_cannot_be_done_is_refused(glove):
    with pytest.raises(NotFittedError):
        Embedder().transform(TEXTS)
    with pytest.raises(DataError, match="no texts"):
        Embedder(TTBB(vectors=glove)).fit([])
    for recipe in ("bow", "ttbb-tuned", SWEM(vectors=None)):
        with pytest.raises(SettingError, match="from labels"):
            Embedder(recipe).fit(TEXTS)


def test_the_command_writes_the_same_vectors_in_every_format(cli, topics_csv, glove, monkeypatch):
    monkeypatch.setattr(embedding, "_MOST_RECORDS", 128)
    texts = topics(300)[0]
    expected = Embedder(TTBB(vectors=glove)).fit(texts).transform(texts)
    command = "embed", "ttbb", topics_csv, "--vectors", glove
    records = [json.loads(line) for line in cli(*command).out.splitlines()]
    assert list(records[0]) == ["text", "label", "embedding"]
    np.testing.assert_array_equal(np.float32([record["embedding"] for record in records]), expected)
    assert cli(*command, "--out", "v.npy").code == cli(*command, "--out", "v.parquet", "--as", "v").code == 0
    np.testing.assert_array_equal(np.load("v.npy"), expected)
    np.testing.assert_array_equal(pq.read_table("v.parquet")["v"].to_pylist(), expected)
    piped = cli("embed", "ttbb", "--vectors", glove, "--fit", topics_csv, stdin=f"{texts[7]}\n".encode())
    np.testing.assert_array_equal(np.float32(json.loads(piped.out)["embedding"]), expected[7])


def test_the_command_gives_a_saved_models_vectors_and_cosines(cli, topics_csv, glove):
    assert (
        cli("train", topics_csv, "--model", "swem-max", "--vectors", glove, "--set", "epochs=1", "--out", "m").code == 0
    )
    assert cli("embed", "m", topics_csv, "--out", "v.npy").code == 0
    np.testing.assert_array_equal(np.load("v.npy"), shallows.load("m").embed(topics(300)[0]))
    Path("pairs.csv").write_text("text_a,text_b\nrain,rain\nrain,qqq\n")
    assert [json.loads(line)["similarity"] for line in cli("embed", "m", "pairs.csv").out.splitlines()] == [1, 0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ttbb", "in.csv", "--out", "in.csv"], "an input"),
        (["ttbb", "in.csv", "--out", "v.txt"], "names no format"),
        (["ttbb", "in.csv", "--as", "text", "--out", "v.csv"], "already a column"),
        (["ttbb-tuned", "in.csv"], "from labels"),
        (["model.safetensors", "in.csv"], "apply to a preset"),
    ],
)
def test_the_command_refuses_and_writes_nothing(cli, glove, arguments, message):
    Path("in.csv").write_text("text\nrain\n")
    result = cli("embed", *arguments, "--vectors", glove)
    assert result.code == 2 and message in result.err
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"in.csv": "text\nrain\n"}
