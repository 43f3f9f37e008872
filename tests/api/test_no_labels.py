"""From descriptions, or a language model, to a model: through `train` and `compare`."""

import csv
import json
import re
import subprocess
import threading
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from chat_server import completion, serving
from support import FILLER, SHALLOWS, TOPICS, topics, write_encoder

import shallows
from shallows.base.errors import DataError, SettingError
from shallows.training.teaching.language_model.answers import SIDE_BY_SIDE

TOPIC_OF = {word: topic for topic, words in TOPICS.items() for word in words}
DESCRIPTIONS = {topic: " ".join(words) for topic, words in TOPICS.items()}
TEXTS, TRUTH = topics(400, seed=1)
INBOX, TEST = pa.table({"text": TEXTS}), pa.table(dict(zip(("text", "label"), topics(150, seed=2), strict=True)))
QUICK = {"models": "bow", "trials": 1, "vectors": None}
ASKING = {"teacher": "openai:m", "descriptions": DESCRIPTIONS, "max_asks": 100}


def topics_in(text):
    return sorted({TOPIC_OF[word] for word in text.split() if word in TOPIC_OF})


def mixed(rows, seed):
    """Texts about any number of the topics."""
    random = np.random.default_rng(seed)
    chosen = [[words for words in TOPICS.values() if random.random() < 0.4] for _ in range(rows)]
    texts = [
        " ".join([*(w for own in row for w in random.choice(own, 3)), *random.choice(FILLER, 4)]) for row in chosen
    ]
    return pa.table({"text": texts, "labels": pa.array(map(topics_in, texts), pa.list_(pa.string()))})


def read(path):
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def accuracy(model):
    return shallows.evaluate(model, TEST)["accuracy"]


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    pytest.importorskip("torch"), pytest.importorskip("transformers")
    return write_encoder(tmp_path_factory.mktemp("encoder"))[0]


@pytest.fixture
def serve(monkeypatch, tmp_path):
    pytest.importorskip("openai")
    monkeypatch.setenv("SHALLOWS_CACHE", str(tmp_path / "cache"))

    def start(answer=lambda text: {"label": topics_in(text)[0]}):
        server = stack.enter_context(serving(answer))
        monkeypatch.setenv("OPENAI_BASE_URL", server.address)
        return server

    with ExitStack() as stack:
        yield start


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = (f"{text},{'open' if number % 2 else 'closed'}\n" for number, text in enumerate(TEXTS))
    Path("inbox.csv").write_text("message,status\n" + "".join(rows))
    Path("labels.csv").write_text("label,description\n" + "".join(f"{a},{b}\n" for a, b in DESCRIPTIONS.items()))
    return "inbox.csv", "--descriptions", "labels.csv", "--vectors", "none"


def test_descriptions_alone_train_a_model_and_send_nothing(cli, files, encoder, serve):
    server = serve()
    assert cli("train", *files, "--teacher", encoder, "--out", "model.safetensors").code == 0
    assert accuracy("model.safetensors") > 0.85 and not server.requests


def test_without_labels_the_board_shows_no_accuracy(cli, files, encoder):
    result = cli("compare", *files, "--teacher", encoder, "--models", "bow,fused", "--trials", "1")
    written = {path.name: path.read_text(errors="replace") for path in Path("shallows-results").iterdir()}
    assert sorted(written) == [
        *("board.md", "board.tex", "model.safetensors", "report.html", "results.json", "to_label.csv")
    ]
    for name in "board.md", "board.tex", "report.html", "results.json":
        assert "agreement" in written[name] and "accuracy" not in written[name].lower()
    assert "agreement" in result.out and "accuracy" not in result.out + result.err
    labels = json.loads(written["results.json"])["labels"]
    shares = Counter(shallows.load("shallows-results/model.safetensors").predict(sorted(set(TEXTS))))
    assert {own["label"]: own["share"] for own in labels} == pytest.approx({a: b / 400 for a, b in shares.items()})
    assert all(topics_in(text) == [own["label"]] for own in labels for text in own["typical_texts"])

    rows = read("shallows-results/to_label.csv")
    with Path("round-1.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"label": topics_in(row["message"])[0]} for row in rows)
    again = "--unlabelled", *files, "--teacher", encoder, "--out", "model.safetensors"
    assert "100 rows, single-label" in cli("train", "round-1.csv", *again).err


def test_with_a_test_the_board_is_full_and_the_test_labels_choose_nothing(encoder):
    shuffled = TEST.set_column(1, "label", TEST["label"].take(np.random.default_rng(0).permutation(len(TEST))))
    real, random = (
        shallows.compare(INBOX, descriptions=DESCRIPTIONS, teacher=encoder, test=test, **QUICK)
        for test in (TEST, shuffled)
    )
    scores = {row["name"]: row["test"] for row in real.results["models"]}
    assert scores["bow"] == accuracy(real["bow"]) > 0.85 and scores["teacher"] > 0.8
    assert np.array_equal(real["bow"].predict_proba(TEXTS), random["bow"].predict_proba(TEXTS))
    assert "agreement with the teacher" in real.results["notes"][0] and not real.results["audit"]["suspects"]


@pytest.mark.parametrize("has_inbox", [True, False])
def test_a_described_label_is_given_before_it_has_rows(encoder, has_inbox):
    two = pa.table(dict(zip(("text", "label"), topics(80, labels=2), strict=True)))
    options = {"descriptions": {"weather": DESCRIPTIONS["weather"]}}
    options |= {"unlabelled": INBOX, "teacher": encoder} if has_inbox else {}
    board = shallows.compare(two, **options, **QUICK | {"models": "bow,fused,ensemble"})
    for model in shallows.train(two, vectors=None, **options), *map(board.__getitem__, ("fused", "ensemble")):
        assert shallows.evaluate(model, TEST)["per_label"]["weather"]["f1"] > 0.7


def test_an_encoder_and_a_function_teach_several_labels(encoder):
    few, inbox, test = mixed(15, 0), mixed(400, 1).select(["text"]), mixed(150, 2)

    def scores(teacher):
        board = shallows.compare(few, test=test, unlabelled=inbox, teacher=teacher, **QUICK)
        return {row["name"]: row["test"] for row in board.results["models"]}

    found = scores(lambda texts: list(map(topics_in, texts)))
    assert found["teacher"] == 1 and found["bow"] > 0.95 > found["untaught"]
    assert scores(encoder)["teacher"] > 0.6
    model = shallows.train(inbox, descriptions=DESCRIPTIONS, teacher=encoder, task="multi-label", vectors=None)
    assert shallows.evaluate(model, test)["micro_f1"] > 0.6


def test_the_multilingual_teacher_is_picked_unless_the_default_is_named(encoder, monkeypatch, notices):
    from shallows.training.neural import pretrained

    opened, files_of = [], pretrained._Files
    monkeypatch.setattr(pretrained, "_Files", lambda name: opened.append(name) or files_of(str(encoder)))
    foreign = pa.table({"text": [f"{text} ganz andere wörter stehen hier auch noch" for text in TEXTS]})
    for inbox, teacher, expected in (INBOX, None, False), (foreign, None, True), (foreign, "default", False):
        shallows.train(inbox, descriptions=DESCRIPTIONS, teacher=teacher, vectors=None)
        assert ("multilingual" in opened[-1]) == expected
    assert "--teacher multilingual does far better" in notices.text


def test_a_language_model_teaches_and_a_rerun_asks_nothing(cli, files, serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-made-up")
    server = serve(lambda text: completion(None, "No.") if "fog" in text else {"label": topics_in(text)[0]})
    options = *files, "--teacher", "openai:m", "--max-asks", "100", "--instructions", "Be strict."
    result = cli("train", *options, "--out", "model.safetensors")
    assert len(server.texts) == len(set(server.texts)) == 100 and accuracy("model.safetensors") > 0.9
    assert server.address in result.err and "Be strict." in server.requests[0]["messages"][0]["content"]
    refused = sum("fog" in text for text in server.texts)
    ending = rf"(?s)kept apart.*95% interval.*{refused} refused.*100 requests, 5,000 input tokens and 500 output"
    assert re.search(ending, result.err.strip())
    rows = read("model.model-labelled.csv")
    assert len(rows) == 100 - refused and all([row["label"]] == topics_in(row["message"]) for row in rows)
    assert cli("train", "model.model-labelled.csv", "--out", "again.safetensors").code == 0

    rerun = cli("compare", *options, "--seed", "5", "--models", "bow", "--trials", "1")
    assert len(server.requests) == 100 and "used 0 requests" in " ".join(rerun.out.split())
    assert read("shallows-results/model-labelled.csv") == rows and "accuracy" not in rerun.out
    saved = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert key.encode() not in saved and key not in result.err + rerun.out + rerun.err
    assert "--teacher" in cli("train", *files, "--like", "model.safetensors", "--out", "next.safetensors").err


def test_asks_go_to_the_texts_that_a_table_doubts(serve):
    server, random = serve(), np.random.default_rng(0)
    easy = [" ".join([("bread", "goal")[row % 2], *random.choice(FILLER, 5)]) for row in range(950)]
    rare = [" ".join([random.choice(TOPICS["weather"]), *random.choice(FILLER, 5)]) for _ in range(50)]
    shallows.train(pa.table({"text": easy + rare}), vectors=None, **ASKING)
    assert len(set(server.texts) & set(rare)) > 15  # Chance would give five.


@pytest.mark.parametrize("has_labels", [False, True])
def test_the_teachers_row_is_for_the_test_rows_that_it_was_asked_about(serve, tmp_path, has_labels):
    server, few = serve(), pa.table(dict(zip(("text", "label"), topics(30), strict=True)))
    data = {"data": few, "unlabelled": INBOX} if has_labels else {"data": INBOX}
    board = shallows.compare(**data, test=TEST, out_dir=tmp_path / "out", **ASKING, **QUICK)
    teacher = board.results["models"][-1]
    assert (teacher["name"], teacher["test"], teacher["test_rows"], len(server.requests)) == ("teacher", 1, 10, 100)
    assert {row["text"] for row in read(tmp_path / "out/predictions.csv") if row["teacher"]} <= set(server.texts)
    assert {row["text"] for row in read(tmp_path / "out/model-labelled.csv")} == set(server.texts) & set(TEXTS)


def test_a_language_model_teaches_several_labels(serve, tmp_path):
    serve(lambda text: {"labels": topics_in(text)})
    inbox, test = mixed(400, 1).select(["text"]), mixed(150, 2)
    model = shallows.train(inbox, task="multi-label", vectors=None, out=tmp_path / "m.safetensors", **ASKING)
    for own in model, shallows.train(tmp_path / "m.model-labelled.csv"):
        assert own.task == "multi-label" and shallows.evaluate(own, test)["micro_f1"] > 0.85


def test_a_language_model_teaches_scores(serve):
    serve(lambda text: {"score": 99 if "snow" in text else len(topics_in(text))})
    inbox, test = mixed(400, 1).select(["text"]), mixed(150, 2)
    options = ASKING | {"descriptions": {0: "No topic", 3: "Every topic"}, "task": "regression", "max_asks": 200}
    board = shallows.compare(inbox, **options, **QUICK)
    truth = [len(labels) for labels in test["labels"].to_pylist()]
    assert np.corrcoef(board.recommended.predict(test["text"].to_pylist()), truth)[0, 1] > 0.8
    assert "invalid answer" in board.results["notes"][-1] and " to " in board.results["labels"][0]["label"]


def test_a_killed_run_asks_again_only_what_was_under_way(files, serve):
    half_way, killed = threading.Event(), threading.Event()

    def answer(text):
        if len(server.requests) > 50:
            half_way.set()
            killed.wait(60)
        return topics_in(text)[0]

    server = serve(answer)
    command = [*SHALLOWS, "train", *files, "--teacher", "openai:m", "--max-asks", "100", "--out", "m.safetensors"]
    with subprocess.Popen(command) as process:
        assert half_way.wait(120)
        process.kill()
    killed.set()
    subprocess.run(command, check=True)
    assert len(server.texts) - len(set(server.texts)) <= SIDE_BY_SIDE and len(server.texts) <= 100 + SIDE_BY_SIDE


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"precision": 0.9}, "only true labels"),
        ({"max_asks": 3}, "--max-asks"),
        ({"teacher": "openai:"}, "names no model"),
        ({"teacher": "self"}, "cannot read --descriptions"),
        ({"descriptions": ["food"]}, "at least two"),
        ({"descriptions": ["1", "2"], "teacher": "default"}, "nothing says what '1', '2' means"),
        ({"descriptions": {0: "Spam", 3: "Loose", 5: "Good"}}, "(?s)could be scores.*task='regression'"),
        ({"task": "regression"}, "points on the scale"),
        ({"task": "regression", "teacher": "default"}, "Only a language model"),
        ({"task": "tagging"}, "cannot be learnt from descriptions"),
        ({"metric": "pearson"}, "does not suit"),
    ],
)
def test_a_mistake_is_found_before_anything_is_asked(serve, options, complaint):
    server = serve()
    for command in shallows.train, shallows.compare:
        with pytest.raises((SettingError, DataError), match=complaint):
            command(INBOX, vectors=None, **ASKING | options)
    assert not server.requests


def test_answers_that_are_all_alike_teach_nothing(serve):
    serve(lambda text: "food")
    with pytest.raises(DataError, match=r"all alike.*100 requests"):
        shallows.train(INBOX, vectors=None, **ASKING)


def test_a_label_that_the_teacher_never_gave_is_named(serve, notices):
    serve()
    shallows.train(INBOX, vectors=None, **ASKING | {"descriptions": DESCRIPTIONS | {"tax": "Returns"}})
    assert "no training text 'tax'" in notices.text


def test_descriptions_are_not_called_unlabelled_rows(notices):
    few = pa.table(dict(zip(("text", "label"), topics(40), strict=True)))
    shallows.train(few, descriptions=DESCRIPTIONS, vectors=None)
    assert "So the descriptions are" in notices.text


def test_test_labels_may_have_underscores_for_the_spaces_of_described_ones():
    test = TEST.set_column(1, "label", pa.array([f"about_{label}" for label in TEST["label"].to_pylist()]))
    names = [f"About {topic}" for topic in TOPICS]

    def teacher(texts):
        return [f"About {topics_in(text)[0]}" for text in texts]

    board = shallows.compare(INBOX, descriptions=names, teacher=teacher, test=test, **QUICK)
    assert board.results["models"][0]["test"] > 0.9
