import json
from pathlib import Path

import pytest
from support import topics


def write(path, rare, common, seed=0):
    """The label `rare` is on a fifth of the rows."""
    texts, labels = topics(400, labels=2, seed=seed, noise=0.2)
    rows = [(text, rare if label == "food" else common) for text, label in zip(texts, labels, strict=True)]
    kept = [row for place, row in enumerate(rows) if row[1] == common or place % 8 < 2]
    Path(path).write_text("text,label\n" + "".join(f"{text},{label}\n" for text, label in kept))


def evaluated(cli, *arguments):
    summary = json.loads(cli("evaluate", *arguments, "--json").out)
    assert summary["f1"] == summary["per_label"][summary["positive_label"]]["f1"]
    return summary["positive_label"]


def test_the_rarer_training_label_is_positive_in_every_later_file(cli):
    write("train.csv", "chargeback", "ok")
    write("turned.csv", "ok", "chargeback")
    assert "positive label is 'chargeback', the rarer" in cli("train", "train.csv", "--out", "m").err
    assert evaluated(cli, "m", "turned.csv") == "chargeback"
    assert evaluated(cli, "m", "turned.csv", "--positive", "ok") == "ok"


def test_a_chosen_label_is_tuned_for_saved_and_inherited(cli):
    write("train.csv", "chargeback", "ok")
    flags = "--models", "bow", "--trials", 1, "--metric", "average_precision", "--positive", "ok"
    assert "precision for 'ok'" in " ".join(cli("compare", "train.csv", *flags, "--out-dir", "r").out.split())
    assert json.loads(Path("r/results.json").read_text())["models"][0]["test"] > 0.85
    cli("train", "train.csv", "--like", "r/model.safetensors", "--out", "again")
    assert evaluated(cli, "again", "train.csv") == "ok"


@pytest.mark.parametrize(("three", "message"), [(False, "Give one of 'chargeback', 'ok'"), (True, "has 3 labels")])
def test_a_positive_label_that_cannot_be_is_refused(cli, topics_csv, three, message):
    write("train.csv", "chargeback", "ok")
    result = cli("train", topics_csv if three else "train.csv", "--positive", "food", "--out", "m")
    assert result.code and message in result.err
