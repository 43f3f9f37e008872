import json
import subprocess
import sys
from pathlib import Path

import pytest
from support import write_vectors

import shallows
from shallows.models.recipes import as_recipe


def test_train_is_the_default_classifier_and_replaces_its_output(cli, topics_csv):
    assert cli("train", topics_csv, "--model", "nbsvm", "--out", "model").code == 0
    assert cli("train", topics_csv, "--out", "model").code == 0
    texts, labels = zip(*(line.split(",") for line in topics_csv.read_text().splitlines()[1:]), strict=True)
    expected = shallows.Classifier().fit(texts, labels).predict_proba(texts)
    assert (shallows.load("model").predict_proba(texts) == expected).all()


def test_like_reuses_settings_on_data_with_a_new_label(cli, topics_csv):
    flags = "--model", "bow", "--set", "chars=2,4", "--set", "c=.5", "--set", "normalise=False", "--precision", 0.9
    assert cli("train", topics_csv, *flags, "--out", "old").code == 0
    Path("more.csv").write_text(topics_csv.read_text() + "".join(f"violin piano {n},music\n" for n in range(30)))
    assert cli("train", "more.csv", "--like", "old", "--out", "new").code == 0
    new = shallows.load("new")
    assert [tuple(new.settings["chars"]), new.settings["c"], new.settings["normalise"]] == [(2, 4), 0.5, False]
    assert new.predict("piano") == "music" and new.tuning["precision"] == 0.9

    summary = json.loads(cli("evaluate", "old", "more.csv", "--json").out)
    assert summary["unseen_labels"] == {"music": 30} and summary["accuracy"] == 300 / 330


def test_like_takes_a_third_label_after_tuning_for_the_f1_of_two(cli, topics_csv):
    Path("two.csv").write_text(topics_csv.read_text().replace(",weather", ",sport"))
    assert cli("train", "two.csv", "--metric", "f1", "--precision", 0.9, "--out", "old").code == 0
    done = cli("train", topics_csv, "--like", "old", "--out", "new")
    assert done.code == 0 and "tuned for f1" in done.err and len(shallows.load("new").labels) == 3


def test_vectors_reach_an_ensembles_members_and_are_never_ignored_silently(cli, topics_csv):
    texts, labels = zip(*(line.split(",") for line in topics_csv.read_text().splitlines()[1:]), strict=True)
    member = shallows.FastText(vectors=write_vectors(Path("old.txt")), epochs=2)
    shallows.Classifier(shallows.Ensemble(members=(member,))).fit(texts, labels).model_.save("old")
    Path("old.txt").rename("new.txt")
    assert cli("train", topics_csv, "--like", "old", "--vectors", "new.txt", "--out", "new").code == 0
    assert shallows.load("new").settings["members"][0]["vectors"] == "new.txt"
    assert "--vectors has no effect" in cli("train", topics_csv, "--vectors", "new.txt", "--out", "new").err
    assert cli("train", topics_csv, "--vectors", "new.txt", "--out", "new.txt").code == 2


def test_evaluate_gives_exactly_the_boards_figure(cli, shared):
    data = shared / "data" / "trec"
    flags = "--test", data / "test.parquet", "--models", "bow,nbsvm,ensemble", "--trials", 1, "--out-dir", "out"
    assert cli("compare", data / "train.parquet", *flags).code == 0
    results = json.loads(Path("out/results.json").read_text())
    best = next(row for row in results["models"] if row["name"] == results["best"])
    summary = json.loads(cli("evaluate", "out/model.safetensors", data / "test.parquet", "--json").out)
    assert summary["accuracy"] == best["test"] > 0.85


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--model", "best"], "no preset 'best'"),
        (["--set", "epochs"], "name=value"),
        (["--set", "epochs=many"], "epochs is 'many'"),
        (["--set", "depth=3"], "no setting 'depth'"),
        (["--like", "missing"], "missing: cannot open"),
        (["--metric", "pearson"], "does not suit"),
        (["--out", "."], "is a folder"),
    ],
)
def test_bad_arguments_exit_2_and_leave_nothing(cli, topics_csv, flags, message):
    target = [] if "--out" in flags else ["--out", "model"]
    code, out, err = cli("train", topics_csv, *target, "--quiet", *flags)
    assert (code, out, err.count("\n")) == (2, "", 1) and message in err
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("script", "unwanted"),
    [
        ("import shallows; shallows.load('model').predict(['rain'])", {"sklearn", "optuna", "matplotlib", "torch"}),
        ("from shallows.cli.app import build_app; build_app()", {"numpy", "pyarrow"}),
    ],
)
def test_light_work_imports_nothing_heavy(cli, topics_csv, script, unwanted):
    cli("train", topics_csv, "--out", "model")
    listing = f"{script}; import sys; print(*sys.modules)"
    assert not unwanted & set(subprocess.check_output([sys.executable, "-c", listing], text=True).split())


def test_an_ensembles_members_may_be_named(cli, topics_csv):
    assert shallows.Ensemble(members=["bow", shallows.NBSVM()]).members == (as_recipe("bow"), shallows.NBSVM())
    assert shallows.SWEM(vectors="none").vectors is None
    training = "train", topics_csv, "--model", "ensemble", "--vectors", "none", "--out", "model", "--set"
    assert cli(*training, "members=nbsvm,swem-aver").code == 0
    members = shallows.load("model").settings["members"]
    assert {(member["recipe"], member.get("vectors")) for member in members} <= {("NBSVM", None), ("SWEM", None)}
    assert "no preset 'bag'" in cli(*training, "members=bag").err
