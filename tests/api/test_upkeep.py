"""A model over the months: what it says of itself, and what an update keeps."""

import codecs
import csv
import hashlib
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from support import TOPICS, topics, write_vectors

import shallows
from shallows.base.errors import DataError, SettingError
from shallows.data.loading import Reading, load_examples
from shallows.selection.corrections import corrected, read_corrections
from shallows.selection.splits import plan_validation, split_off_test


def write(path, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def read(path):
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def tickets(rows, seed, **options):
    texts, labels = topics(rows, seed=seed, **options)
    return [
        {"id": f"{seed}-{row}", "day": f"2024-{seed + 1:02}-{row % 28 + 1:02}", "text": text, "label": label}
        for row, (text, label) in enumerate(zip(texts, labels, strict=True))
    ]


def topic_of(text):
    return next(name for name, words in TOPICS.items() if set(words) & set(text.split()))


def teach(texts):
    return list(map(topic_of, texts))


@pytest.fixture
def files(cli):
    write("tickets.csv", tickets(150, 0))
    write("inbox.csv", [{name: row[name] for name in ("id", "day", "text")} for row in tickets(400, 1)])


def test_info_says_what_made_a_model_and_the_folder_leaves_no_trace(cli, tmp_path):
    for name in "one", "two":
        (folder := tmp_path / name).mkdir()
        write(folder / "tickets.csv", tickets(150, 0))
        options = "--vectors", write_vectors(folder / "words.txt"), "--precision", 0.9, "--seed", 3
        assert cli("train", folder / "tickets.csv", "--model", "fused", *options, "--out", folder / "model").code == 0
    content = Path("one/model").read_bytes()
    assert content == Path("two/model").read_bytes() and tmp_path.name.encode() not in content
    facts = json.loads(cli("info", "one/model", "--json").out)
    digest = hashlib.sha256(Path("one/tickets.csv").read_bytes()).hexdigest()
    assert facts["data"] == [{"role": "train", "name": "tickets.csv", "rows": 150, "sha256": digest}]
    assert facts["validation"]["rows"] == 150 and facts["validation"]["accuracy"] > 0.9
    assert (facts["release"], facts["needs_pytorch"], facts["options"]) == (shallows.__version__, False, {"seed": 3})
    assert facts["columns"]["text"] == ["text"] and list(facts["thresholds"]) == facts["labels"] == list(TOPICS)
    assert all(word in cli("info", "one/model").out for word in (digest[:16], "90% precision", "words.txt"))

    refused = cli("train", "one/tickets.csv", "--like", "one/model", "--out", "again")
    assert refused.code == 2 and "--vectors" in refused.err
    assert (
        cli("train", "one/tickets.csv", "--like", "one/model", "--vectors", "two/words.txt", "--out", "again").code == 0
    )
    assert Path("again").read_bytes() == content


def test_rows_from_memory_have_a_digest_too():
    frames = [pa.Table.from_pylist(tickets(30, seed)) for seed in (0, 0, 1)]
    first, same, other = (shallows.info(shallows.train(frame))["data"][0]["sha256"] for frame in frames)
    assert first == same != other


def test_like_counts_only_the_rows_that_have_a_label(cli, files):
    assert cli("train", "tickets.csv", "--out", "old").code == 0
    write("tickets.csv", [row | {"label": ""} if place % 3 else row for place, row in enumerate(tickets(150, 0))])
    done = cli("train", "tickets.csv", "--like", "old", "--out", "new")
    assert "learnt from 150 labelled rows, and this has 50" in done.err


def test_evaluate_names_the_features_that_it_reads(cli, files):
    assert cli("train", "tickets.csv", "--text", "text", "--feature", "day", "--out", "model").code == 0
    assert "--feature day" in cli("evaluate", "model", "tickets.csv").err


def test_like_repeats_the_teacher_or_names_what_it_needs(cli, files):
    train = "train", "tickets.csv", "--vectors", "none"
    assert cli(*train, "--unlabelled", "inbox.csv", "--teacher", "self", "--seed", 2, "--out", "old").code == 0
    refused = cli(*train, "--like", "old", "--out", "new")
    assert refused.code == 2 and "--unlabelled (inbox.csv)" in refused.err and not Path("new").exists()
    assert cli(*train, "--like", "old", "--unlabelled", "inbox.csv", "--out", "new").code == 0
    assert Path("new").read_bytes() == Path("old").read_bytes()
    assert cli(*train, "--like", "old", "--unlabelled", "none", "--out", "new").code == 0
    assert shallows.info("new")["teacher"] is None

    old = shallows.train("tickets.csv", unlabelled="inbox.csv", teacher=teach, vectors="none")
    assert shallows.info(old)["teacher"] == "teach"
    with pytest.raises(SettingError, match=r"--teacher \(teach\)"):
        shallows.train("tickets.csv", like=old, unlabelled="inbox.csv")


def test_like_keeps_each_labels_goal_and_tells_of_what_is_lost(cli, files):
    write("more.csv", [row for row in tickets(90, 2) if row["label"] != "weather"])
    assert cli("train", "tickets.csv", "--precision", 0.8, "--precision", "food=0.9", "--out", "old").code == 0
    assert cli("thresholds", "old", "--set", "sport=0.77", "--out", "old").code == 0
    done = cli("train", "tickets.csv", "more.csv", "--like", "old", "--out", "new")
    old, new = shallows.info("old"), shallows.info("new")
    assert "--like model" not in done.err and new["goals"] == old["goals"] and new["thresholds"]["sport"] == 0.77
    warned = cli("train", "more.csv", "--like", "old", "--out", "new").err
    assert "'weather', which this data lacks" in warned and "give 'tickets.csv' too" in warned


def test_a_model_that_would_never_answer_is_not_saved(cli, files):
    refused = cli("train", "tickets.csv", "--precision", 0.999, "--out", "model")
    assert refused.code == 2 and "more rows" in refused.err and not Path("model").exists()


@pytest.mark.parametrize("timed", [False, True])
def test_hard_rows_keep_their_columns_and_train_but_judge_nothing(cli, files, timed):
    train = "train", "tickets.csv", "--vectors", "none", *(["--time", "day"] if timed else [])
    assert cli(*train, "--unlabelled", "inbox.csv", "--to-label", "round.csv", "--out", "model").code == 0
    rows, inbox = read("round.csv"), {row["id"]: row for row in read("inbox.csv")}
    assert all(inbox[row["id"]].items() <= row.items() for row in rows)
    assert [row["shallows_pick"] for row in rows] == (["hard"] * 4 + ["ordinary"]) * 20
    write("round.csv", [row | {"label": topic_of(row["text"])} for row in rows])
    again = cli(*train, "--unlabelled", "inbox.csv", "--to-label", "round.csv", "--out", "model")
    assert again.code == 2 and read("round.csv")[0]["label"]

    assert shallows.evaluate("model", "round.csv")["rows"] == 20
    old = shallows.load("model").columns
    examples = load_examples(["tickets.csv", "round.csv"], Reading(old, timed=timed))
    rest, test = split_off_test(examples, 0)
    held = plan_validation(rest, None, None, 0).held
    assert examples.train_only.sum() == 80 and not test.train_only.any() and not held.train_only.any()
    assert timed or rest.train_only.sum() == 80


def test_a_reviewed_suspects_file_corrects_the_next_training(cli):
    rows = tickets(240, 0, noise=0.1)
    write("tickets.csv", rows)
    assert cli("compare", "tickets.csv", "--models", "bow", "--trials", 1, "--out-dir", "out").code == 0
    suspects = read("out/suspects.csv")
    assert "Fill it in" in cli("train", "tickets.csv", "--corrections", "out/suspects.csv", "--out", "model").err
    write("reviewed.csv", [suspects[0], *(row | {"corrected_label": row["suggested_label"]} for row in suspects[1:])])
    fixes = {row["id"]: row["suggested_label"] for row in suspects[1:]}
    write("tickets.csv", rows[::-1])
    write("fixed.csv", [row | {"label": fixes.get(row["id"], row["label"])} for row in rows[::-1]])
    model, texts = shallows.train("tickets.csv", corrections="reviewed.csv"), topics(20, seed=1)[0]
    assert len(fixes) > 3
    np.testing.assert_array_equal(model.predict_proba(texts), shallows.train("fixed.csv").predict_proba(texts))
    with pytest.raises(SettingError, match=r"--corrections \(reviewed.csv\)"):
        shallows.train("tickets.csv", like=model)
    digest = hashlib.sha256(Path("reviewed.csv").read_bytes()).hexdigest()
    entry = {"role": "corrections", "name": "reviewed.csv", "rows": len(fixes), "sha256": digest}
    assert model.origin["data"][1] == entry


def test_accents_in_suspects_survive_excel(cli):
    write("tickets.csv", [row | {"text": f"{row['text']} Zoë"} for row in tickets(240, 0, noise=0.1)])
    cli("compare", "tickets.csv", "--models", "bow", "--trials", 1, "--out-dir", "out")
    saved = Path("out/suspects.csv").read_bytes()
    shown = saved.decode("utf-8-sig" if saved.startswith(codecs.BOM_UTF8) else "cp1252")
    suspects = list(csv.DictReader(shown.splitlines()))
    write("reviewed.csv", [row | {"corrected_label": row["suggested_label"]} for row in suspects])
    done = cli("train", "tickets.csv", "--corrections", "reviewed.csv", "--out", "model")
    assert f"Applied {len(suspects)} corrections" in done.err


@pytest.mark.parametrize(
    ("labels", "task", "cell", "expected"),
    [
        (["a", "b", "a"], "single-label", "B", [1, 1, 0]),
        ([["a"], ["b"], ["a"]], "multi-label", "a|b", [[1, 1], [0, 1], [1, 0]]),
        ([["a"], ["b"], ["a"]], "multi-label", "[]", [[0, 0], [0, 1], [1, 0]]),
        ([0.5, 1.5, 2.5], "regression", "7", [7, 1.5, 2.5]),
        ([["A", "A"], ["B", "B"], ["A", "B"]], "tagging", "B A", [1, 0, 1, 1, 0, 1]),
    ],
)
def test_a_correction_suits_any_task(labels, task, cell, expected):
    texts = ["red fox", "blue jay", "green frog"]
    examples = load_examples(pa.table({"text": texts, "label": labels}), Reading(task=task))
    fixed, _ = corrected(read_corrections([{"text": "Red  fox", "corrected_label": cell}]), examples, None)
    np.testing.assert_array_equal(fixed.targets.values, expected)
    for record in {"text": "red fox", "corrected_label": "typo"}, {"text": "no such row", "corrected_label": cell}:
        with pytest.raises(DataError, match="line 1"):
            corrected(read_corrections([record]), examples, None)


def test_info_names_a_model_that_taught_itself(files):
    model = shallows.train("tickets.csv", unlabelled="inbox.csv", vectors=None, model="bow")
    taught = replace(model, settings=model.settings | {"taught": True})
    untaught = replace(model, settings=model.settings | {"taught": False})
    assert (shallows.info(taught)["teacher"], shallows.info(untaught)["teacher"]) == ("self", None)


def test_advice_does_not_lead_to_both_time_and_group(cli):
    write("tickets.csv", [row | {"customer": number % 40} for number, row in enumerate(tickets(240, 0))])
    command = "compare", "tickets.csv", "--label", "label", "--models", "bow", "--trials", 1
    assert "--group 'customer', in place of --time" in cli(*command).err
    assert "--group" not in cli(*command, "--time", "day").err
