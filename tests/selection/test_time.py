import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import topics

import shallows
from shallows.base.schema import Schema
from shallows.data.loading import Reading, load_examples
from shallows.selection.splits import cross_validation, plan_validation, split_off_test

QUICK = {"models": "bow", "trials": 1, "vectors": None, "threads": 1}


@pytest.fixture(scope="module")
def tickets():
    """Ten a day, out of order. In the last fifth, the labels trade places."""
    texts, labels = topics(500, labels=2)
    labels[400:] = ["food" if label == "sport" else "sport" for label in labels[400:]]
    days = [(date(2024, 1, 1) + timedelta(row // 10)).strftime("%d/%m/%Y") for row in range(500)]
    frame = pd.DataFrame({"text": texts, "label": labels, "opened": days, "customer_id": np.arange(500) % 40})
    return frame.sample(frac=1, random_state=0)


def timed(frame):
    return load_examples(frame, Reading(Schema(time="opened"), timed=True))


def test_the_latest_rows_are_tested_on_and_those_before_them_validate(tickets):
    train, test = split_off_test(timed(tickets), 0)
    (fold,) = plan_validation(train, None, None, 0).folds
    assert (len(train), len(test), len(fold.train)) == (400, 100, 320)
    assert fold.train.times.max() < fold.held.times.min() <= train.times.max() < test.times.min()


def test_no_fold_trains_on_later_rows(tickets):
    folds = list(cross_validation(timed(tickets), 4, 0))
    assert [len(train) for train, _ in folds] == [400, 300, 200, 100]
    assert all(train.times.max() < test.times.min() for train, test in folds)


def test_drift_shows_with_the_option_which_is_otherwise_suggested(tickets, cli):
    tickets.to_csv("tickets.csv", index=False)

    def compared(*flags):
        result = cli("compare", "tickets.csv", "--models", "bow", "--trials", 1, "--out-dir", "out", *flags)
        return " ".join(result.err.split()), json.loads(Path("out/results.json").read_text())

    said, results = compared()
    assert "--time 'opened'" in said and "--group 'customer_id'" in said and results["models"][0]["test"] > 0.6
    said, results = compared("--time", "opened")
    assert "--time 'opened'" not in said and results["models"][0]["test"] < 0.05
    assert results["data"]["train"]["columns"]["time"] == ["opened"]


def test_only_rows_that_are_split_need_readable_times(tickets):
    doubtful = tickets.assign(opened=["03/04/2024", "04/03/2024"] * 250)
    model = shallows.compare(tickets, time="opened", test=doubtful, **QUICK).best
    assert shallows.evaluate(model, doubtful)["rows"] == 500
    with pytest.raises(shallows.ShallowsError, match="in 2 ways"):
        shallows.train(doubtful, like=model)
    assert shallows.train(tickets, like=model).columns.time == "opened"
    assert shallows.train(tickets[["text", "label"]], like=model).columns.time is None


def test_a_label_that_only_the_latest_rows_have_counts_as_an_error(tickets):
    renamed = tickets.assign(label=tickets.label.mask(tickets.index >= 400, "a new one"))
    board = shallows.compare(renamed, time="opened", **QUICK)
    assert list(board.best.labels) == ["food", "sport"] and board.results["models"][0]["test"] == 0


def test_one_time_cannot_be_split(tickets):
    with pytest.raises(shallows.ShallowsError, match="too few different times"):
        shallows.compare(tickets.assign(opened="2024-01-01"), time="opened", **QUICK)


def test_a_group_stays_on_one_side_of_a_cut_by_time(tickets):
    reading = Reading(Schema(time="opened", group="customer_id"), timed=True)
    threads = tickets.assign(customer_id=tickets.index // 7)  # One runs from row 399 to row 405.
    train, test = split_off_test(load_examples(threads, reading), 0)
    assert (len(train), len(test)) == (400, 94) and not np.isin(test.groups, train.groups).any()
    with pytest.raises(shallows.ShallowsError, match="every group in the latest rows"):
        split_off_test(load_examples(tickets, reading), 0)


@pytest.mark.parametrize("returning", [True, False])
def test_a_warning_says_when_groups_leave_few_of_the_latest_rows(tickets, returning, caplog):
    customers = np.where(returning & (tickets.index % 4 > 0), -1, tickets.index)
    options = {"time": "opened", "group": "customer_id"}
    shallows.compare(tickets.assign(customer_id=customers), **options, **QUICK)
    shallows.train(tickets.assign(customer_id=customers), model="ensemble", vectors=None, **options)
    assert caplog.text.count("Only 25% of the latest rows are from a new group") == 2 * returning


def test_train_suggests_the_option_only_where_it_holds_rows_out(tickets, caplog):
    shallows.train(tickets, model="bow")
    assert "--time" not in caplog.text
    shallows.train(tickets, model="bow", precision=0.6)
    assert "--time 'opened'" in caplog.text


def test_one_label_before_the_latest_rows_is_a_clear_error(tickets):
    records = tickets.assign(label=np.where(tickets.index >= 450, "spam", "ham"))
    with pytest.raises(shallows.ShallowsError, match="every label is 'ham'"):
        shallows.compare(records, time="opened", feature="customer_id", **QUICK)


def test_a_soft_label_that_is_never_the_likeliest_keeps_its_column():
    texts, labels = topics(300)
    records = [{"text": texts[day], "label": {"air": 0.1, labels[day]: 0.9}, "day": day} for day in range(300)]
    assert shallows.compare(records, time="day", **QUICK).results["models"][0]["test"] > 0.9
