"""The results say what was read, and name each row by its own id."""

import json

import pandas as pd
import pytest
from support import topics

import shallows

TEXTS, LABELS = topics(200)


@pytest.fixture(scope="module")
def tickets():
    ids = [f"={number:04}" for number in range(200)]
    frame = pd.DataFrame({"customer_id": 7, "Ticket ID": ids, "text": TEXTS, "<b>via": "mail", "label": LABELS})
    frame["answer"] = ["reject"] * 3 + ["accept"] * 197
    frame.loc[[5, 6], "text"] = ""
    frame.loc[7, "label"] = ""
    frame.loc[[20, 40, 60, 80], "label"] = LABELS[21]
    return frame


@pytest.fixture(scope="module")
def folder(tickets, tmp_path_factory):
    folder = tmp_path_factory.mktemp("provenance")
    tickets[:90].to_csv(folder / "a.csv", index=False)
    tickets[90:].to_json(folder / "b.jsonl", orient="records", lines=True)
    shallows.compare([folder / "a.csv", folder / "b.jsonl"], models="bow", trials=1, out_dir=folder / "out")
    return folder / "out"


def test_results_give_the_columns_and_the_skipped_rows(folder):
    (read,) = json.loads((folder / "results.json").read_text())["data"].values()
    assert read["columns"] == {"text": ["text"], "label": ["label"], "id": ["Ticket ID"]}
    assert read["columns_left_out"] == ["customer_id", "<b>via"]
    assert read["rows_skipped"] == {"whose label was rejected": 3, "without text": 2, "without a label": 1}


def test_the_report_gives_them_too(folder):
    page = (folder / "report.html").read_text()
    assert "&lt;b&gt;via" in page and "Skipped 3 rows whose label was rejected." in page


@pytest.mark.parametrize("name", ["predictions.csv", "suspects.csv"])
def test_each_row_has_its_own_id(name, folder):
    rows = pd.read_csv(folder / name)
    assert len(rows) > 0
    assert [TEXTS[int(cell.removeprefix("'="))] for cell in rows["Ticket ID"]] == rows["text"].tolist()


def test_a_test_table_has_its_own_entry(tickets):
    board = shallows.compare(tickets[:150], test=tickets[150:][["text", "label"]], models="bow", trials=1)
    assert list(board.results["data"]) == ["train", "test"]
    assert board.results["data"]["test"]["rows_skipped"] == {}
