"""Coin-flip labels can be remembered but not learnt, so an honest score on new rows is a half."""

import numpy as np
import pandas as pd
import pytest

import shallows

QUICK = {"models": "bow", "trials": 1, "folds": 2, "vectors": None, "threads": 1}
CHANCE = pytest.approx(0.5, abs=0.13)


def coin_flips(rows, seed=0):
    random = np.random.default_rng(seed)
    texts = [" ".join(f"w{n}" for n in row) for row in random.integers(0, 50_000, (rows, 14))]
    return pd.DataFrame({"text": texts, "label": random.choice(["heads", "tails"], rows)})


def quoting(frame):
    return frame.assign(text="Any news? > " + frame.text)


def rows_of(board):
    return {row["name"]: row for row in board.results["models"]}


def taught_by_an_oracle(train, test, unlabelled, **options):
    answers = dict(pd.concat([train, test, unlabelled]).to_numpy())
    options |= {
        "test": test,
        "unlabelled": unlabelled[["text"]],
        "teacher": lambda texts: list(map(answers.get, texts)),
    }
    return shallows.compare(train, **QUICK | options)


def test_test_rows_with_unlabelled_near_copies_are_not_new():
    train, test = coin_flips(200), coin_flips(600, 1)
    board = taught_by_an_oracle(train, test, pd.concat([quoting(test[:300]), quoting(quoting(test[:300])), test[300:]]))
    row = rows_of(board)["bow"]
    assert row["test"] > 0.68 and row["test_new"] == CHANCE
    assert "on the 300 new rows" in board.results["verdict"][0]
    assert "| new |" in board.to_markdown()
    assert "no test row is new" in taught_by_an_oracle(train, test, quoting(test)).results["verdict"][0]


@pytest.mark.parametrize("dev", [None, coin_flips(300, 3)], ids=["folds", "dev"])
def test_unlabelled_near_copies_do_not_flatter_validation(dev):
    train, options = coin_flips(300), {} if dev is None else {"dev": dev, "folds": None}
    replies = quoting(train if dev is None else dev)
    unlabelled = pd.concat([replies, quoting(replies), coin_flips(100, 2)])
    assert rows_of(taught_by_an_oracle(train, coin_flips(100, 1), unlabelled, **options))["bow"]["dev"] == CHANCE


def test_a_model_that_guesses_doubts_no_label(tmp_path):
    frame = coin_flips(600)
    frame["text"] = frame.text.str.replace(r"(w\d\d)\d*", r"\1", regex=True)
    for seed in range(3):
        shallows.compare(frame, **QUICK | {"models": "majority,bow", "seed": seed}).save(tmp_path / str(seed))
        sheet = tmp_path / str(seed) / "suspects.csv"
        assert not sheet.exists() or pd.read_csv(sheet).empty


def test_a_saved_teacher_is_judged_on_the_rows_that_it_has_not_seen():
    old, new, options = coin_flips(600), coin_flips(1000, 1), QUICK | {"unlabelled": coin_flips(100, 2)[["text"]]}
    teacher = shallows.train(old, model="bow")
    board = shallows.compare(pd.concat([old, new]), teacher=teacher, **options)
    row, seen = rows_of(board)["teacher"], board.results["audit"]["test_rows_in_train"]
    assert row["test"] == CHANCE and row["test_rows"] == 320 - seen == pytest.approx(200, abs=25)
    assert rows_of(board)["bow"]["test_new"] == CHANCE
    board = shallows.compare(old, teacher=teacher, **options)
    assert "teacher" not in rows_of(board) and "no test row is new" in board.results["verdict"][0]


def test_two_text_columns_of_any_name():
    messages = coin_flips(600)
    frame = pd.concat([messages, quoting(messages)]).rename(columns={"text": "description"})
    frame["short_description"] = coin_flips(1200, 1).text.str[:20].to_numpy()
    board = shallows.compare(frame, text=["short_description", "description"], **QUICK)
    assert rows_of(board)["bow"]["test"] == CHANCE


def test_copies_that_groups_keep_apart_are_found_afterwards():
    copied = coin_flips(1000)
    frame = pd.concat([copied, quoting(copied), coin_flips(500, 1)])
    frame["customer"] = np.random.default_rng(0).integers(0, 100, len(frame))
    board = shallows.compare(frame, group="customer", **QUICK)
    row = rows_of(board)["bow"]
    assert row["test"] > 0.7 and [row["dev"], row["test_new"]] == [CHANCE, CHANCE]
    assert "| new |" in board.to_markdown()


def test_oversampled_rare_rows_do_not_flatter_macro_f1():
    rare = coin_flips(9, 1).assign(label="rare")
    frame = pd.concat([coin_flips(900).assign(label="common"), *[rare] * 100])
    assert rows_of(shallows.compare(frame, metric="macro_f1", **QUICK))["bow"]["test"] < 0.5
