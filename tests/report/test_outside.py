import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, f1_score
from support import topics

from shallows.api import compare as api
from shallows.base.errors import DataError, SettingError


@pytest.fixture
def test_rows(files):
    rows = pd.read_csv(files / "test.csv")
    return rows.assign(prediction=np.where(rows.index % 4, rows.label, "sport"))


@pytest.fixture
def row_of(files, compare):
    def row(source, **arguments):
        arguments = {"test": files / "test.csv", "models": "bow", "folds": 2} | arguments
        return compare(files / "train.csv", predictions={"llm": source}, **arguments).results["models"][-1]

    return row


@pytest.fixture
def no_search(monkeypatch):
    monkeypatch.setattr(api, "run_comparison", lambda *_: pytest.fail("the search began"))


WRITERS = {
    "all.csv": lambda rows, path: rows.to_csv(path, index=False),
    "all.jsonl": lambda rows, path: rows.to_json(path, orient="records", lines=True),
    "all.parquet": lambda rows, path: rows.to_parquet(path),
    "alone.csv": lambda rows, path: rows[["prediction"]].to_csv(path, index=False),
    "named.csv": lambda rows, path: rows[["text"]].assign(answer=rows.prediction).to_csv(path, index=False),
    "ids.csv": lambda rows, path: rows.prediction.rename("label").to_csv(path, index_label="id"),
    "bare.csv": lambda rows, path: path.write_text("\n".join(rows.prediction)),
    "bare.txt": lambda rows, path: path.write_text("\n".join(rows.prediction) + "\n"),
    "headed.txt": lambda rows, path: path.write_text("\n".join(["guess", *rows.prediction])),
    "fasttext.txt": lambda rows, path: path.write_text("\n".join("__label__" + rows.prediction)),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_layout_scores_alike(name, test_rows, row_of, tmp_path):
    WRITERS[name](test_rows, tmp_path / name)
    row = row_of(tmp_path / name)
    assert (row["name"], row["dev"], row["bytes"]) == ("llm", None, None)
    assert row["test"] == pytest.approx(accuracy_score(test_rows.label, test_rows.prediction))


def test_values_in_memory(test_rows, row_of):
    scores = {row_of(source)["test"] for source in (test_rows, test_rows.prediction, list(test_rows.prediction))}
    assert scores == {accuracy_score(test_rows.label, test_rows.prediction)}


def test_an_outside_model_that_wins_is_never_the_best(files, compare, test_rows):
    board = compare(files / "train.csv", test=files / "test.csv", predictions={"oracle": test_rows.label})
    row = board.results["models"][-1]
    assert (row["test"], row["tied_on_test"]) == (1, False)
    assert "oracle" not in (board.results["best"], board.results["fastest"])
    assert re.search("oracle is .* ahead of .*, a clear difference", board.results["verdict"][-1])


def test_missing_and_unknown_answers_count_as_errors(test_rows, row_of, caplog):
    answers = [None, "no idea", *test_rows.label[2:]]
    row = row_of(answers, metric="macro_f1")
    assert row["metrics"]["accuracy"] == pytest.approx(118 / 120)
    fair = f1_score(test_rows.label, ["", *answers[1:]], labels=test_rows.label.unique(), average="macro")
    assert row["test"] == row["metrics"]["macro_f1"] == pytest.approx(fair)
    assert row["interval"][0] > 0.95
    assert "2 predictions are no label" in caplog.text


def test_numbers_match_whatever_their_type(compare, tmp_path):
    texts, names = topics(120, labels=2)
    data = pd.DataFrame({"text": texts, "label": [int(name == "food") for name in names]})
    data.assign(prediction=data.label * 1.0).to_csv(tmp_path / "floats.csv", index=False)
    board = compare(data, models="bow", predictions={"all": tmp_path / "floats.csv"})
    assert board.results["models"][-1]["test"] == 1


def test_rows_that_reading_skips_do_not_shift_the_rest(test_rows, row_of, tmp_path):
    test_rows.loc[5, "label"] = None
    test_rows[["text", "label"]].to_csv(tmp_path / "test.csv", index=False)
    kept = test_rows.dropna()
    row = row_of(list(test_rows.prediction), test=tmp_path / "test.csv")
    assert row["test"] == pytest.approx(accuracy_score(kept.label, kept.prediction))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows[1:], "119 predictions.*120 test rows"),
        (lambda rows: pd.concat([rows, rows[:1]]), "121 predictions"),
        (lambda rows: rows.iloc[[0, 2, 1, *range(3, 120)]], "row 3: text is"),
        (lambda rows: rows.drop(columns="text").iloc[[1, 0, *range(2, 120)]], "label is"),
        (lambda rows: rows.assign(prediction=7), "no prediction is a label"),
        (lambda rows: rows.rename(columns={"prediction": "guess"}), "no column is called prediction"),
    ],
)
def test_a_misaligned_file_is_refused_before_the_search(spoil, message, test_rows, row_of, tmp_path, no_search):
    spoil(test_rows).to_csv(tmp_path / "spoilt.csv", index=False)
    with pytest.raises(DataError, match=message):
        row_of(tmp_path / "spoilt.csv")


def test_a_metric_of_probabilities_is_refused(test_rows, row_of, no_search):
    with pytest.raises(SettingError, match="needs probabilities"):
        row_of(test_rows, metric="log_loss")


@pytest.mark.parametrize("values", [["a.csv"], ["=a.csv"], ["bow=a.csv"], ["x=absent.csv"], ["x=a.csv", "x=a.csv"]])
def test_a_bad_option_is_refused(values, cli, files, test_rows, tmp_path, no_search):
    test_rows.to_csv("a.csv", index=False)
    options = [word for value in values for word in ("--predictions", value)]
    done = cli("compare", files / "train.csv", "--test", files / "test.csv", "--quiet", *options)
    assert (done.code, done.err.count("Error:")) == (2, 1)
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


@pytest.mark.parametrize("options", [(), ("--as", "old"), ("--top-k", 2)])
def test_what_predict_writes_is_taken_as_it_is(options, cli, board, files, tmp_path):
    board["nbsvm"].save("model")
    (tmp_path / "p.jsonl").write_text(cli("predict", "model", files / "test.csv", *options).out)
    arguments = "--test", files / "test.csv", "--models", "nbsvm", "--trials", 1, "--out-dir", "o"
    cli("compare", files / "train.csv", *arguments, "--predictions", "again=p.jsonl")
    ours, again = json.loads((tmp_path / "o/results.json").read_text())["models"]
    assert (again["test"], again["difference_interval"]) == (ours["test"], [0, 0])
