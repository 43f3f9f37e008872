"""Every task reaches a file, by both of the ways that records are read."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import TOPICS, topics

import shallows

TEXTS, LABELS = topics(90)
TOKENS = [text.split() for text in TEXTS]
TABLES = {
    "pair": {"text_a": TEXTS, "text_b": TEXTS[::-1], "label": LABELS},
    "regression": {"text": TEXTS, "score": [len(text) / 7 for text in TEXTS]},
    "multi-label": {"text": TEXTS, "labels": [[label, "any"] for label in LABELS]},
    "tagging": {"tokens": TOKENS, "tags": [["F" if word in TOPICS["food"] else "O" for word in row] for row in TOKENS]},
}


def answers(cli, model, columns):
    table = pa.table(columns)
    pq.write_table(table, "in.parquet")
    Path("in.jsonl").write_text("".join(json.dumps(record) + "\n" for record in table.to_pylist()))
    results = (cli("predict", model, name) for name in ("in.parquet", "in.jsonl"))
    first, second = ([json.loads(line) for line in result.out.splitlines()] for result in results)
    assert first == second
    return first


@pytest.mark.parametrize("task", TABLES)
def test_the_answers_are_the_models(cli, task):
    pq.write_table(pa.table(TABLES[task]), "train.parquet")
    assert cli("train", "train.parquet", "--task", task, "--out", "model.safetensors").code == 0
    *texts, _ = TABLES[task].values()
    expected = shallows.load("model.safetensors").predict(
        list(zip(*texts, strict=True)) if task == "pair" else texts[0]
    )
    assert [record["prediction"] for record in answers(cli, "model.safetensors", TABLES[task])] == expected


@pytest.mark.parametrize("text", ["", " \t", "zzzz"])
def test_no_door_gives_labels_to_a_text_in_which_a_multi_label_model_knows_nothing(cli, text):
    pytest.importorskip("onnxruntime")
    pytest.importorskip("pydantic")
    from shallows.onnx.checking import Exported
    from shallows.scoring.serve.service import Service

    classifier = shallows.Classifier(shallows.BagOfWords()).fit(TEXTS, TABLES["multi-label"]["labels"])
    model = classifier.model_
    assert (model.decision.prior >= model.decision.thresholds).any()  # Every row has the label "any".
    model.save("model.safetensors")
    shallows.export(model, out="model.onnx")
    lists = [
        model.predict(text),
        model.predict([text, TEXTS[0]])[0],
        list(classifier.predict([text])[0]),
        Exported(Path("model.onnx").read_bytes()).named_outputs(text)["prediction"].tolist(),
    ]
    assert lists == [[]] * len(lists)
    records = [
        *answers(cli, "model.safetensors", {"text": [text]}),
        *shallows.predict(model, {"text": [text]}).to_pylist(),
        *map(json.loads, Service(model, 1).predict((None, None), [text])),
    ]
    assert [record["prediction"] for record in records] == [None] * 3


def test_a_fasttext_model(cli, shared):
    records = answers(cli, shared / "data/models/lid.176.ftz", {"text": ["Voici une phrase\nen français.", ""]})
    assert [record["prediction"] for record in records] == ["fr", None]


def test_every_messy_file_gets_the_same_answers(predict, shared):
    def scored(path):
        return [(record["prediction"], record["probability"]) for record in predict(path)]

    expected = scored(shared / "inputs/tickets.csv")
    assert {path.name for path in (shared / "inputs/same").iterdir() if scored(path) != expected} == set()
