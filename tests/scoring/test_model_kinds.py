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


def test_a_fasttext_model(cli, shared):
    records = answers(cli, shared / "data/models/lid.176.ftz", {"text": ["Voici une phrase\nen français.", ""]})
    assert [record["prediction"] for record in records] == ["fr", None]


def test_every_messy_file_gets_the_same_answers(predict, shared):
    def scored(path):
        return [(record["prediction"], record["probability"]) for record in predict(path)]

    expected = scored(shared / "inputs/tickets.csv")
    assert {path.name for path in (shared / "inputs/same").iterdir() if scored(path) != expected} == set()
