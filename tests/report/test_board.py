import errno
import json
import os
import shlex
import shutil

import pyarrow as pa
import pytest
from rich.cells import cell_len
from sklearn.metrics import accuracy_score, f1_score
from support import topics

import shallows
from shallows.base.errors import OutputError, SettingError
from shallows.report.board import FILES

OPTIONS = ("--models", "majority,bow,nbsvm", "--trials", 1, "--vectors", "none", "--threads", 1)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_results_hold_the_documented_fields_and_agree_with_the_predictions(board, read_csv, tmp_path):
    board.save(tmp_path)
    results, rows = json.loads((tmp_path / "results.json").read_text()), read_csv(tmp_path / "predictions.csv")
    assert set(contents(tmp_path)) == set(FILES)
    assert (results["version"], results["metric"], results["saved"]) == (1, "accuracy", results["best"])
    assert [int(row["source_row"]) for row in rows] == list(range(2, 122))
    truth = [row["label"] for row in rows]
    for model in results["models"]:
        assert {"dev", "interval", "difference", "settings", "train_seconds", "texts_per_second", "bytes"} < set(model)
        answers = [row[model["name"]] for row in rows]
        assert answers == board[model["name"]].predict([row["text"] for row in rows])
        assert model["test"] == pytest.approx(accuracy_score(truth, answers))
        assert model["metrics"]["macro_f1"] == pytest.approx(f1_score(truth, answers, average="macro"))


@pytest.mark.parametrize("which", ["best", "fastest"])
def test_evaluating_the_saved_model_gives_its_row(cli, files, tmp_path, which):
    done = cli(
        "compare", files / "train.csv", "--test", files / "test.csv", *OPTIONS, "--save", which, "--out-dir", "o"
    )
    results = json.loads((tmp_path / "o/results.json").read_text())
    row = next(row for row in results["models"] if row["name"] == results[which])
    summary = json.loads(cli("evaluate", "o/model.safetensors", files / "test.csv", "--json").out)
    assert results["saved"] == row["name"]
    assert shallows.load("o/model.safetensors").settings["recipe"] == row["settings"]["recipe"]
    assert {name: summary[name] for name in row["metrics"]} == row["metrics"]
    assert f"The chosen model, {row['name']}," in done.out and "model.safetensors" in done.out


def test_the_recorded_command_repeats_the_run(cli, files, tmp_path):
    data = shutil.copy(files / "train.csv", tmp_path / "it's $HOME; a b.csv")
    cli("compare", data.name, *OPTIONS, "--seed", 3, "--text", "text", "--header", "--out-dir", "my out")
    first = contents(tmp_path / "my out")
    shutil.rmtree(tmp_path / "my out")
    words = shlex.split(json.loads(first["results.json"])["command"])
    assert words[:3] == ["shallows", "compare", data.name]
    assert cli(*words[1:]).code == 0
    again = contents(tmp_path / "my out")
    assert all(again[name] == first[name] for name in ("model.safetensors", "predictions.csv"))


def test_the_board_fits_a_terminal_and_displays_in_a_notebook(board):
    text, page = repr(board), board._repr_html_()
    assert max(map(cell_len, text.splitlines())) <= 80
    for row in board.results["models"]:
        line = next(line for line in text.splitlines() if line[3:].startswith(row["name"]))
        assert f"{100 * row['test']:.1f}" in line
        assert all(row["name"] in table for table in (page, board.to_markdown(), board.to_latex()))
    assert "<table" in page
    assert "<html" not in page


def test_an_unknown_row_is_refused(board):
    assert "bert" not in board and list(board) == [row["name"] for row in board.results["models"]]
    with pytest.raises(SettingError, match="nbsvm"):
        board["bert"]


@pytest.mark.parametrize("failing", [0, len(FILES) - 1])
def test_a_full_disk_leaves_the_earlier_results(board, tmp_path, monkeypatch, failing):
    board.save(tmp_path, model="bow")
    earlier = contents(tmp_path)
    calls = iter(range(100))

    def fsync(descriptor):
        if next(calls) == failing:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OutputError, match=FILES[failing]):
        board.save(tmp_path)
    assert contents(tmp_path) == earlier


def test_an_earlier_run_moves_to_previous(board, tmp_path):
    for model in "bow", "nbsvm", "majority":
        (tmp_path / "notes.txt").write_text("mine")
        earlier = {name: content for name, content in contents(tmp_path).items() if name != "notes.txt"}
        board.save(tmp_path, model=model)
        assert not earlier or contents(tmp_path / "previous") == earlier
        assert contents(tmp_path).keys() == {*FILES, "notes.txt"} and contents(tmp_path)["notes.txt"] == b"mine"


@pytest.mark.parametrize(
    ("earlier_runs", "name"),
    [
        (0, "report.html"),
        (0, "results.json"),
        (1, "predictions.csv"),
        (1, "previous/board.md"),
        (2, "previous/board.md"),
    ],
)
def test_a_file_that_it_did_not_write_stops_it_before_training(
    board, cli, files, tmp_path, monkeypatch, earlier_runs, name
):
    for _ in range(earlier_runs):
        board.save(tmp_path)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text('{"best": "mine"}')
    monkeypatch.delattr("shallows.api.compare.load_examples")
    refused = cli("compare", files / "train.csv", "--out-dir", ".")
    assert (refused.code, (tmp_path / name).read_text()) == (2, '{"best": "mine"}') and name in refused.err


def test_no_result_replaces_an_input(cli, files, compare, tmp_path):
    data = shutil.copy(files / "train.csv", tmp_path / "predictions.csv")
    refused = cli("compare", "predictions.csv", "--out-dir", ".")
    assert (refused.code, "an input" in refused.err) == (2, True)
    with pytest.raises(OutputError, match="an input"):
        compare(data, models="bow").save(tmp_path)
    assert contents(tmp_path) == {"predictions.csv": (files / "train.csv").read_bytes()}


def test_the_budget_keeps_time_for_the_report(cli, files, monkeypatch):
    from shallows.api import compare as api
    from shallows.base.clock import clock

    seen, load = {}, api.load_examples

    def reading(*arguments):
        seen.setdefault("read", clock.now())
        return load(*arguments)

    def stop(train, test, plan, run, whole):
        seen["plan"] = plan
        raise SettingError("enough")

    monkeypatch.setattr(api, "load_examples", reading)
    monkeypatch.setattr(api, "run_comparison", stop)
    cli("compare", files / "train.csv")
    assert seen["plan"].started < seen["read"]
    assert seen["plan"].closing_seconds > 0


def test_evaluate_lists_labels_confusions_coverage_and_unseen_labels(cli, files, write_csv, tmp_path):
    cli("train", files / "train.csv", "--precision", 0.8, "--out", "m")
    texts, labels = ["goal team", "rain fog", "soup rice"], ["sport", "[bold]x\x1b[2J", "sport"]
    shown = cli("evaluate", "m", write_csv(tmp_path / "new.csv", text=texts, label=labels), "--header").out
    lines = [line.split() for line in shown.splitlines()]
    assert ["accuracy", "33.3%"] in lines
    assert ["coverage", "100.0%"] in lines
    assert ["sport", "100.0", "50.0", "66.7", "2"] in lines
    assert ["sport", "food", "1"] in lines
    assert r"counted as errors: [bold]x\x1b[2J (1)" in shown
    assert "\x1b" not in shown


def test_wide_figures_cost_a_column_and_no_name_wraps(compare):
    texts, labels = topics(150)
    prices = [1e5 * len(label) + row for row, label in enumerate(labels)]
    data, name = pa.table({"text": texts, "score": prices}), "last-years-model"
    board = compare(data, models="majority,bow", metric="rmse", predictions={name: prices[::-1]})
    line = next(line for line in repr(board).splitlines() if line.startswith(" +"))
    assert line.split()[1] == name
    assert len(line) <= 80


def test_evaluate_names_the_label_of_f1_and_takes_it_for_no_score(cli, write_csv, tmp_path):
    texts, names = topics(60, labels=2)
    labels = [float(name == "food") for name in names]
    shallows.Classifier().fit(texts, labels).model_.save("m")
    shown = cli("evaluate", "m", write_csv(tmp_path / "data.csv", text=texts, label=labels)).out
    assert "F1 is that of the label 1.0." in shown and "positive" not in shown
