import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import shallows
from shallows.base.errors import DataError
from shallows.base.schema import Schema
from shallows.data.loading import Reading, load_examples

TEXTS = ["red apple", "blue sky", "green grass"]
LABELS = ("a", "b", "c")
SHARES = np.array([[0.7, 0.2, 0.1], [0.1, 0.6, 0.3], [0.0, 0.25, 0.75]])
OBJECTS = [{label: share for label, share in zip(LABELS, row, strict=True) if share} for row in SHARES.tolist()]


def read(data, *label, task=None):
    return load_examples(data, Reading(Schema(label=label), task)).targets


def test_every_shape_of_file_gives_the_same_probabilities(tmp_path):
    records = [{"text": text, "label": label} for text, label in zip(TEXTS, OBJECTS, strict=True)]
    (tmp_path / "a.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    pd.DataFrame(records).to_csv(tmp_path / "a.csv", index=False)
    pd.DataFrame(SHARES, columns=LABELS).assign(text=TEXTS).to_csv(tmp_path / "b.csv", index=False)
    maps = pa.table({"text": TEXTS, "label": pa.array(OBJECTS, pa.map_(pa.string(), pa.float64()))})
    found = [read(data) for data in (tmp_path / "a.jsonl", tmp_path / "a.csv", pa.Table.from_pylist(records), maps)]
    for targets in (*found, read(tmp_path / "b.csv", *LABELS)):
        assert (targets.task, targets.labels, targets.values.tolist()) == ("single-label", LABELS, [0, 1, 2])
        np.testing.assert_allclose(targets.soft, SHARES, atol=1e-6)


def test_plain_labels_mix_with_objects_and_empty_ones_are_no_label():
    targets = read(pa.table({"text": [*TEXTS, "more"], "label": ["b", '{"a": 0.6, "b": 0.2}', "{}", None]}))
    np.testing.assert_allclose(targets.soft, [[0, 1], [0.75, 0.25]], atol=1e-6)


def test_probabilities_that_do_not_add_up_are_of_several_labels():
    targets = read(pa.table({"text": TEXTS, "a": [0.9, 0.1, 0.2], "b": [0.8, 0.0, 0.7]}), "a", "b")
    assert targets.task == "multi-label" and targets.values.tolist() == [[True, True], [False, False], [False, True]]


@pytest.mark.parametrize("form", ["object", "list", "parallel lists", "columns"])
def test_the_top_two_of_ten_classes_are_a_choice_of_one(form):
    tops = [{f"c{row % 10}": 0.3, f"c{(row + 3) % 10}": 0.15} for row in range(40)]
    cells = {
        "object": lambda top: {"label": top},
        "list": lambda top: {"label": [{"label": name, "score": score} for name, score in top.items()]},
        "parallel lists": lambda top: {"labels": list(top), "scores": list(top.values())},
        "columns": lambda top: top,
    }[form]
    columns = [f"c{number}" for number in range(10)] * (form == "columns")
    targets = read([{"text": "some words here", **cells(top)} for top in tops], *columns)
    assert (targets.task, targets.values.tolist()) == ("single-label", [row % 10 for row in range(40)])


def test_low_scores_for_every_label_are_not_a_choice_of_one():
    rows = [{"rude": 0.02, "spam": 0.01}, {"rude": 0.9, "spam": 0.05}, {"rude": 0.01, "spam": 0.1}]
    assert read({"text": TEXTS, "label": rows}).values.tolist() == [[False, False], [True, False], [False, False]]


def test_votes_need_the_task_and_words_are_refused():
    votes = pa.table({"text": TEXTS, "a": [3, 0, 1], "b": [1, 2, 1]})
    with pytest.raises(DataError, match="holds 3, which is no probability"):
        read(votes, "a", "b")
    np.testing.assert_allclose(read(votes, "a", "b", task="single-label").soft[:, 0], [0.75, 0, 0.5])
    with pytest.raises(DataError, match="'reason' the value 'x', which is not a probability"):
        read(pa.table({"text": TEXTS, "label": [{"reason": "x", "score": 0.9}] * 3}))


@pytest.mark.parametrize("labels", [2, 3])
@pytest.mark.parametrize("recipe", [shallows.BagOfWords(loss="log"), shallows.FastText(epochs=60)], ids=repr)
def test_a_model_learns_the_probabilities_and_not_only_the_likeliest_label(recipe, labels):
    shares = SHARES[:, :labels] / SHARES[:, :labels].sum(axis=1, keepdims=True)
    frame = pd.DataFrame(np.tile(shares, (60, 1)), columns=LABELS[:labels])
    for y in (frame[frame.columns[::-1]], frame.to_dict("records")):
        classifier = shallows.Classifier(recipe).fit(TEXTS * 60, y)
        np.testing.assert_allclose(classifier.predict_proba(TEXTS), shares, atol=0.08)
        assert classifier.classes_.tolist() == list(LABELS[:labels]) and classifier.score(TEXTS * 60, y) == 1
