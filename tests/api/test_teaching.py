"""Learning from unlabelled rows, through `train` and `compare`."""

import codecs
import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from sklearn.base import BaseEstimator
from support import FILLER, TOPICS, topics, write_encoder

import shallows
from shallows.base.errors import DataError, OutputError, SettingError

QUICK = {"models": "bow", "trials": 1, "vectors": None}
TOPIC_OF = {word: topic for topic, words in TOPICS.items() for word in words}


def frame(texts, labels=None):
    return pa.table({"text": texts} | ({} if labels is None else {"label": labels}))


def narrow(rows=30):
    """Labelled rows that use only two of each topic's eight words."""
    random, labels = np.random.default_rng(0), list(TOPICS) * (rows // 3)
    return [" ".join([*random.choice(TOPICS[label][:2], 2), *random.choice(FILLER, 4)]) for label in labels], labels


def oracle(texts):
    return [next((TOPIC_OF[word] for word in text.split() if word in TOPIC_OF), None) for text in texts]


def write(path, header, *columns):
    with Path(path).open("w", newline="") as file:
        csv.writer(file).writerows([*filter(None, [header]), *zip(*columns, strict=True)])
    return path


def read(path):
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def scores(board):
    return {row["name"]: row["test"] for row in board.results["models"]}


FEW, PILE, TEST = frame(*narrow()), frame(topics(300, seed=1)[0]), frame(*topics(150, seed=2))


def test_the_board_shows_what_a_teacher_gained():
    board = shallows.compare(FEW, test=TEST, unlabelled=PILE, teacher=oracle, **QUICK)
    found = scores(board)
    assert found["teacher"] == 1 and found["bow"] > 0.95 and found["untaught"] < 0.85
    assert "95% interval" in board.results["notes"][0] and "ready-made" in board.results["notes"][1]
    assert shallows.evaluate(board["bow"], TEST)["accuracy"] == found["bow"]
    assert "TEACHER.safetensors" in board.results["command"] and "UNLABELLED.parquet" in board.results["command"]


def test_a_function_is_asked_once_and_never_about_a_labelled_text():
    asked = []
    pile = frame([*PILE["text"].to_pylist() * 2, *FEW["text"].to_pylist(), *map(str.upper, TEST["text"].to_pylist())])
    shallows.train(FEW, dev=TEST, unlabelled=pile, teacher=lambda t: asked.extend(t) or oracle(t), model="bow")
    assert set(asked) <= set(PILE["text"].to_pylist()) and len(asked) == len(set(asked)) > 0.95 * len(PILE)


def test_test_texts_are_taken_out_of_the_pile():
    calls, pile = [], frame(PILE["text"].to_pylist() + TEST["text"].to_pylist())
    shallows.compare(FEW, test=TEST, unlabelled=pile, teacher=lambda t: calls.append(t) or oracle(t), **QUICK)
    taught, tested = calls
    assert tested == TEST["text"].to_pylist() and set(taught).isdisjoint(tested) and len(taught) > 0.95 * len(PILE)


class Memoriser(BaseEstimator):
    """It labels a text by its first word, if a training text began with that word."""

    def fit(self, texts, labels):
        self.classes_ = sorted(set(labels))
        self.seen_ = {text.split()[0]: label for text, label in zip(texts, labels, strict=True)}
        return self

    def predict_proba(self, texts):
        return np.array(
            [[self.seen_.get(text.split()[0]) == label for label in self.classes_] for text in texts], float
        )


def test_a_validation_label_never_reaches_its_student():
    """The labels are noise, so only a leak can beat chance. A teacher that was fitted on them all is such a leak."""
    texts, labels = [f"word{row}" for row in range(120)], np.random.default_rng(0).choice(["a", "b"], 120).tolist()
    pile = frame([f"{text} {text} {filler}" for text in texts for filler in FILLER[:4]])

    def taught_dev(teacher):
        board = shallows.compare(
            frame(texts, labels), test=frame(["x"], ["a"]), unlabelled=pile, teacher=teacher, **QUICK
        )
        rows = {row["name"]: row["dev"] for row in board.results["models"]}
        return rows.get("taught", rows["bow"])

    assert taught_dev(Memoriser()) < 0.7 and taught_dev(Memoriser().fit(texts, labels)) > 0.9


def test_a_teacher_that_does_harm_is_overruled():
    def liar(texts):
        return [{"food": "sport", "sport": "weather", "weather": "food"}[label] for label in oracle(texts)]

    data = frame(*topics(60))
    board = shallows.compare(data, test=TEST, unlabelled=PILE, teacher=liar, **QUICK)
    assert scores(board)["taught"] < 0.5 and board.results["recommended"] == "bow" and scores(board)["bow"] > 0.9
    assert shallows.evaluate(shallows.train(data, unlabelled=PILE, teacher=liar, model="bow"), TEST)["accuracy"] > 0.9


def test_few_labels_are_all_learnt_from_in_the_end():
    texts, labels = narrow()
    texts = [f"{text} mark{row}" for row, text in enumerate(texts)]
    board = shallows.compare(frame(texts, labels), unlabelled=PILE, teacher=oracle, **QUICK)
    assert board.results["rows"]["test"] > 0
    for name in "bow", "untaught":
        blank, *marked = board[name].predict_proba(["unknown", *(f"mark{row}" for row in range(30))])
        assert all((row != blank).any() for row in marked)


def test_self_training_learns_the_words_that_the_labels_lack():
    def accuracy(**options):
        data = frame(*(a + b for a, b in zip(narrow(), topics(6, seed=5), strict=True)))
        return shallows.evaluate(shallows.train(data, dev=dev, vectors=None, **options), TEST)["accuracy"]

    dev = frame(*topics(90, seed=3))
    assert accuracy(unlabelled=PILE) > accuracy(model="fused") + 0.03


def test_rows_without_a_label_join_the_pile(cli):
    texts, labels = narrow()
    write("all.csv", ["text", "label"], texts + PILE["text"].to_pylist(), labels + [""] * len(PILE))
    shallows.train(frame(*topics(300)), out="teacher.safetensors")
    result = cli("train", "all.csv", "--teacher", "teacher.safetensors", "--vectors", "none", "--out", "m.safetensors")
    assert result.code == 0 and "300 unlabelled rows" in result.err
    assert shallows.evaluate("m.safetensors", TEST)["accuracy"] > 0.95
    unasked = cli("train", "all.csv", "--out", "m.safetensors").err
    assert "add --teacher" in unasked and not shallows.load("m.safetensors").settings["taught"]
    asked = cli("train", "all.csv", "--teacher", "self", "--vectors", "none", "--out", "m.safetensors").err
    assert "self-training" in asked


def test_one_label_for_each_class_is_enough_for_a_teacher():
    model = shallows.train(frame(*narrow(3)), unlabelled=PILE, teacher=oracle, model="bow")
    assert shallows.evaluate(model, TEST)["accuracy"] > 0.95


@pytest.mark.parametrize(
    ("header", "expected"),
    [(["message", "queue"], ["message", "queue"]), (None, ["column_1", "column_2"])],
    ids=["named", "headerless"],
)
def test_to_label_reads_back_as_more_data(cli, header, expected):
    write("few.csv", header, *topics(60))
    write("pile.csv", ["message"], [f"=SUM({text})" for text in PILE["text"].to_pylist()])
    options = "--unlabelled", "pile.csv", "--models", "bow", "--trials", "1", "--vectors", "none"
    assert "Label the 100 rows in a copy of to_label.csv" in cli("compare", "few.csv", *options).out
    rows, (text, label) = read(path := "shallows-results/to_label.csv"), expected
    assert list(rows[0]) == [text, label, "shallows_pick", "guess", "confidence"]
    assert len({row[text] for row in rows}) == 100
    assert all(row[text].startswith("'=") and not row[label] and row["guess"] in TOPICS for row in rows)
    assert Path(path).read_bytes().startswith(codecs.BOM_UTF8)

    filled = [[row[text], row["guess"] * (place < 40), row["shallows_pick"], "", ""] for place, row in enumerate(rows)]
    write(path, list(rows[0]), *zip(*filled, strict=True))
    with pytest.raises(OutputError, match=r"to_label\.csv"):
        shallows.compare("few.csv", out_dir="shallows-results", **QUICK)
    Path(path).rename("round.csv")
    again = cli("compare", "few.csv", "round.csv", *options)
    counts = json.loads(Path("shallows-results/results.json").read_text())["rows"]
    assert counts["train"] + counts["test"] == 100 and "260 unlabelled rows" in again.err
    assert not {row[text] for row in rows[:40]} & {row[text] for row in read(path)}


def test_to_label_keeps_fields_and_weights(tmp_path):
    (texts, labels), pile = topics(60), PILE["text"].to_pylist()
    data = write(tmp_path / "few.csv", ["subject", "body", "w", "label"], FILLER * 5, texts, [1, 3] * 30, labels)
    options = {"text": ["subject", "body"], "weight": "w", **QUICK}
    pile = pa.table({"body": pile, "subject": FILLER * 25})
    shallows.compare(data, unlabelled=pile, teacher=oracle, out_dir=tmp_path / "out", **options)
    rows = read(tmp_path / "out" / "to_label.csv")
    assert all(row["subject"] in FILLER and row["body"] in pile["body"].to_pylist() for row in rows)
    more = write(
        tmp_path / "more.csv", list(rows[0]), *zip(*((r | {"label": "food"}).values() for r in rows), strict=True)
    )
    counts = shallows.compare([data, more], **options).results["rows"]
    assert counts["train"] + counts["test"] == 160


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"teacher": oracle}, DataError, "0 unlabelled rows to label"),
        ({"unlabelled": PILE, "teacher": 3}, SettingError, "an object with predict_proba"),
        ({"unlabelled": PILE, "teacher": lambda texts: ["food"]}, DataError, "1 answers for 300 texts"),
        ({"unlabelled": PILE, "teacher": lambda texts: ["tea"] * len(texts)}, DataError, "Spell them alike"),
        ({"unlabelled": PILE, "teacher": lambda texts: np.ones((len(texts), 2))}, DataError, "gave 2 probabilities"),
        ({"unlabelled": PILE, "task": "multi-label"}, SettingError, "one label for each row"),
        ({"unlabelled": "absent.csv"}, DataError, "no such file"),
        ({"unlabelled": PILE, "predictions": {"teacher": []}}, SettingError, "'teacher' is taken"),
    ],
)
def test_mistakes_get_one_clear_error(options, error, message):
    with pytest.raises(error, match=message):
        shallows.compare(FEW, **options, **QUICK)


def test_an_encoder_reads_each_text_once_and_its_student_needs_no_pytorch(tmp_path, monkeypatch):
    pytest.importorskip("torch"), pytest.importorskip("transformers")
    from shallows.models.scorers.transformer import SentenceEncoder

    monkeypatch.setenv("SHALLOWS_CACHE", str(tmp_path / "cache"))
    encoder, embed, read_texts = write_encoder(tmp_path / "encoder")[0], SentenceEncoder.embed, []
    monkeypatch.setattr(SentenceEncoder, "embed", lambda own, t, built: read_texts.extend(t) or embed(own, t, built))
    data, out = frame(*topics(60)), tmp_path / "model.safetensors"
    models = [shallows.train(data, unlabelled=PILE, teacher=encoder, vectors=None, out=out) for _ in range(2)]
    assert len(read_texts) == len(set(read_texts)) == 360 and models[0].to_bytes() == models[1].to_bytes()
    script = f"import shallows, sys; print(*shallows.load({str(out)!r}).predict(['rain']), 'torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["weather", "False"]

    rows = shallows.compare(data, test=TEST, unlabelled=PILE, teacher=encoder, **QUICK).results["models"]
    assert rows[-1]["name"] == "teacher" and rows[-1]["test"] > 0.5 and rows[-1]["texts_per_second"] > 0
