import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import topics, write_vectors

import shallows
from shallows.report.tables import Table, latex
from shallows.selection import comparing, search
from shallows.studies import baselines

QUICK = {"models": "majority,bow", "seeds": 2, "trials": 1, "vectors": None, "threads": 1}


def write(path, rows, seed):
    path.parent.mkdir(exist_ok=True)
    texts, labels = topics(rows, seed=seed, noise=0.3)
    pd.DataFrame({"text": texts, "label": labels}).to_csv(path, index=False)


@pytest.fixture
def folder(tmp_path):
    for seed, split in enumerate(("train", "dev", "test")):
        write(tmp_path / f"fixed/{split}.csv", 90, seed)
    return tmp_path / "fixed"


@pytest.fixture
def runs(monkeypatch):
    """The training and test rows of each comparison that is run."""
    made = []

    def counted(train, test, plan, run):
        made.append((train, test))
        return comparing.run_comparison(train, test, plan, run)

    monkeypatch.setattr(baselines, "run_comparison", counted)
    return made


def test_the_table_has_the_mean_and_deviation_of_what_compare_scores(folder, cli):
    (folder / "dev.csv").unlink()
    flags = "--models", "majority,fasttext", "--seeds", 3, "--trials", 1, "--seed", 4
    said = cli("study", "baselines", folder, *flags, "--out-dir", "out")
    results = json.loads(Path("out/results.json").read_text())
    assert results["seeds"] == [4, 5, 6] and results["versions"]["numpy"] == np.__version__
    boards = [
        shallows.compare(folder / "train.csv", test=folder / "test.csv", models="fasttext", trials=1, seed=seed)
        for seed in results["seeds"]
    ]
    scores = [board.results["models"][0]["test"] for board in boards]
    assert results["sets"][0]["models"]["fasttext"]["test"]["scores"] == scores
    mean, deviation = f"{100 * np.mean(scores):.1f}", f"{100 * np.std(scores, ddof=1):.1f}"
    assert f"| fasttext | **{mean} ± {deviation}** |" in said.out
    assert said.out == Path("out/board.md").read_text()
    assert rf"\textbf{{{mean} $\pm$ {deviation}}}" in Path("out/board.tex").read_text()
    assert f"<b>{mean} ± {deviation}</b>" in Path("out/report.html").read_text()


def test_a_set_without_splits_tests_each_row_once_in_ten_folds(tmp_path, runs):
    write(tmp_path / "whole/all.csv", 120, 0)
    results = shallows.study("baselines", tmp_path / "whole", **QUICK | {"models": "majority", "seeds": 1})
    assert len(runs) == results["sets"][0]["folds"] == 10
    assert sorted(row for _, test in runs for row in test.source_rows) == list(range(2, 122))
    assert all(len(train) + len(test) == 120 for train, test in runs)


def test_it_resumes_and_repeats_only_what_changed(folder, tmp_path, runs, monkeypatch):
    def study(**changes):
        runs.clear()
        return shallows.study("baselines", [folder], out_dir=tmp_path / "out", **QUICK | changes)["sets"]

    def fill_slots(search):
        if len(runs) == 3 and search.tuners[0].best:
            raise KeyboardInterrupt
        return original(search)

    original = search.Search._fill_slots
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(search.Search, "_fill_slots", fill_slots)
        study()
    resumed = study()
    assert len(runs) == 2
    assert resumed == shallows.study("baselines", folder, **QUICK)["sets"]
    assert study(seeds=3, threads=2) and len(runs) == 2
    assert study(metric="macro_f1") and len(runs) == 4
    write(folder / "test.csv", 90, 7)
    assert study() != resumed and len(runs) == 4


def test_changed_vectors_repeat_the_runs(folder, tmp_path, runs):
    options = QUICK | {"models": "swem-aver", "seeds": 1, "out_dir": tmp_path / "out"}
    for done, dim in enumerate((12, 8), 1):
        vectors = write_vectors(tmp_path / "words.txt", dim)
        for _ in range(2):
            shallows.study("baselines", folder, **options | {"vectors": vectors})
        assert len(runs) == done


def test_test_rows_that_copy_training_are_also_scored_apart(folder):
    before = shallows.study("baselines", folder, **QUICK)["sets"][0]["models"]["bow"]
    pd.concat([pd.read_csv(folder / f"{name}.csv") for name in ("test", "train")]).to_csv(folder / "test.csv")
    results = shallows.study("baselines", folder, **QUICK)
    after = results["sets"][0]["models"]["bow"]
    assert after["test_new"] == (before["test_new"] or before["test"]) and after["test"] != after["test_new"]
    assert results["conclusion"][0] == "| model | fixed | fixed (new) |"


def test_a_model_that_does_not_suit_a_set_gets_a_dash(folder):
    assert "| crf | – |" in shallows.study("baselines", folder, **QUICK | {"models": "bow,crf"})["conclusion"][3]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda folder: (folder / "test.csv").unlink(), {}, "It needs train and test"),
        (lambda folder: shutil.copy(folder / "test.csv", folder / "test.tsv"), {}, "name the same split"),
        (shutil.rmtree, {}, "reads local folders"),
        (lambda folder: (folder / "board.tex").write_text("mine"), {}, "not written by an earlier run"),
        (Path.exists, {"seeds": 0}, "--seeds is 0"),
        (Path.exists, {"rows": 10}, "--rows does not apply"),
    ],
)
def test_mistakes_are_found_before_any_training(folder, runs, change, options, message):
    change(folder)
    with pytest.raises(shallows.ShallowsError, match=message):
        shallows.study("baselines", folder, out_dir=folder, **QUICK | options)
    assert not runs


@pytest.mark.parametrize(("columns", "kind", "parts"), [(2, "table", 1), (6, "table*", 1), (12, "table*", 2)])
def test_a_wide_table_spans_the_page_or_is_cut_but_never_scaled(columns, kind, parts):
    cells = [["model", *(f"set{number}" for number in range(columns))], ["bow", *["88.8 ± 0.1"] * columns]]
    text = latex(Table(cells, {(1, 1)}, "100%"), "tab:own")
    assert rf"\begin{{{kind}}}" in text and r"\label{tab:own}" in text and "resizebox" not in text
    assert (text.count("bow &"), text.count("88.8"), text.count(r"\textbf")) == (parts, columns, 1)
