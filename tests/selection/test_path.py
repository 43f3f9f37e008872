"""What is chosen, and what a user can ask of the one path."""

import inspect
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from support import topics

import shallows
from shallows.base.errors import DataError, SettingError
from shallows.data.values import as_examples
from shallows.models.metrics import metric_for
from shallows.models.scorer import Scores
from shallows.selection.stacking import Stack, Stacker
from shallows.selection.trials import Trial

QUICK = {"models": "bow", "trials": 1, "vectors": None}
DATA = pa.table(dict(zip(("text", "label"), topics(150, noise=0.2), strict=True)))


def stacked(recipe, *noises):
    """An ensemble of a table and other members, each of which sees the truth through so much noise."""
    random, truth = np.random.default_rng(0), np.arange(3000) % 2
    held = as_examples([f"row {row}" for row in range(len(truth))], truth.tolist())
    recipes, members = [shallows.Fused(), *(shallows.BagOfWords(ngrams=n) for n in range(1, len(noises)))], []
    for own, noise in zip(recipes, noises, strict=True):
        values = (2 * truth - 1 + random.normal(0, noise, len(truth))).astype(np.float32)[:, None]
        members.append(Stack.of(Trial(own, 0.0, Scores(values, np.ones(len(truth), bool)), -noise), len(truth)))
    stack = Stacker(held, held, metric_for(held.targets), 0).ensemble(recipe, members)
    return stack, np.mean((stack.scores.values[:, 0] > 0) == truth)


def test_a_table_limits_the_cascade_but_not_the_full_blend():
    noises = 1.5, 1.4, 1.6, 1.6, 1000
    (cascade, fast), (blend, full) = (stacked(shallows.Ensemble(cascade=flag), *noises) for flag in (True, False))
    assert len(cascade.trials) == 2 and len(blend.trials) == 4 and full > fast + 0.05


def test_a_blend_is_scored_by_the_members_that_it_keeps():
    blend, _ = stacked(shallows.Ensemble(cascade=False), 1, 1, 30, 30)
    kept = np.column_stack([trial.scores.values for trial in blend.trials])
    alone, _ = stacked(shallows.Ensemble(cascade=False), 1, 1)
    assert kept.shape[1] == 2 and np.array_equal(blend.scores.values, alone.scores.values)


def test_the_full_blend_is_a_row_that_is_saved_only_on_request():
    random = np.random.default_rng(0)
    texts, labels = topics(600, noise=0.3)
    # Only character n-grams can read a label that is run together with other letters.
    texts = [f"{text} x{random.integers(1e6)}{label[:2]}" for text, label in zip(texts, labels, strict=True)]
    options = QUICK | {"models": "fused,bow,chars,ensemble"}
    board = shallows.compare(pa.table({"text": texts, "label": labels}), **options)
    results = board.results
    assert {"ensemble", "blend"} < set(board) and results["recommended"] != "blend"
    assert results["models"][0]["dev"] == max(row["dev"] for row in results["models"])
    assert ("blend scored best" in " ".join(results["verdict"])) == (results["best"] == "blend")
    again = shallows.train(pa.table({"text": texts, "label": labels}), like=board["blend"])
    assert again.settings["cascade"] is False


def test_a_fixed_setting_is_left_alone_by_the_search(cli, topics_csv):
    options = "--models", "bow,nbsvm", "--trials", 2, "--set", "bow.ngrams=4", "--set", "bow.c=0.01"
    assert cli("compare", topics_csv, *options).code == 0
    results = json.loads(Path("shallows-results/results.json").read_text())
    bow = next(row for row in results["models"] if row["name"] == "bow")
    assert (bow["settings"]["ngrams"], bow["settings"]["c"], bow["trials"]) == (4, 0.01, 2)
    assert "--set bow.ngrams=4 --set bow.c=0.01" in results["command"]
    board = shallows.compare(DATA, settings={"bow.chars": (2, 3)}, **QUICK)
    assert list(board["bow"].settings["chars"]) == [2, 3] and "--set 'bow.chars=[2, 3]'" in board.results["command"]


@pytest.mark.parametrize(
    ("setting", "message"),
    [("ngrams=0.5", "name the preset"), ("nbsvm.c=1", "Add it to --models"), ("bow.colour=red", "no setting 'colour'")],
)
def test_a_bad_setting_is_named(setting, message):
    with pytest.raises(SettingError, match=message):
        shallows.compare(DATA, settings=[setting], **QUICK)


@pytest.mark.parametrize("function", [shallows.compare, shallows.train])
def test_passing_the_defaults_that_help_shows_changes_nothing(function, notices):
    given = {"models": "bow", "trials": 1} if function is shallows.compare else {}
    defaults = {name: own.default for name, own in list(inspect.signature(function).parameters.items())[1:]}
    models = [function(DATA, **keywords) for keywords in (given, defaults | given)]
    first, second = (getattr(model, "best", model).to_bytes() for model in models)
    assert first == second and defaults["vectors"] is not None and "no effect" not in notices.text


def test_a_subclass_of_a_recipe_trains_as_its_parent():
    @dataclass(frozen=True, kw_only=True)
    class Trigrams(shallows.BagOfWords):
        ngrams: int = 3
        note: str = "mine"

    model = shallows.train(DATA, model=Trigrams())
    assert model.to_bytes() == shallows.train(DATA, model=shallows.BagOfWords(ngrams=3)).to_bytes()


def test_a_model_in_memory_can_be_shrunk(tmp_path):
    model = shallows.train(DATA)
    with pytest.raises(SettingError, match="out="):
        shallows.shrink(model, size="1MB")
    report = shallows.shrink(model, size="1MB", out=tmp_path / "small.safetensors")
    assert report["bytes_before"] == len(model.to_bytes()) and shallows.load(report["out"]).labels == model.labels


@pytest.mark.parametrize(("early", "late"), [("food", "new"), ([], ["new"])], ids=["single-label", "multi-label"])
def test_nothing_to_learn_before_the_latest_rows_is_one_clear_error(early, late):
    columns = {
        "text": topics(200)[0],
        "label": [early] * 190 + [late] * 10,
        "day": range(200),
        "kind": ["a", "b"] * 100,
    }
    task = "single-label" if early else "multi-label"
    with pytest.raises(DataError, match="before the latest rows"):
        shallows.compare(pa.table(columns), text="text", label="label", task=task, time="day", feature="kind", **QUICK)


def test_a_short_budget_teaches_from_fewer_folds_and_rows():
    labelled, unlabelled = topics(1000), [f"{text} row{n}" for n, text in enumerate(topics(1500, seed=1)[0])]
    teacher = shallows.Classifier().fit(*topics(90, seed=2))
    options = {"unlabelled": pa.table({"text": unlabelled}), "teacher": teacher, "models": "bow", "vectors": None}
    data = pa.table(dict(zip(("text", "label"), labelled, strict=True)))
    short, unlimited = (
        shallows.compare(data, **limit, **options).results for limit in ({"budget": 1e-6}, {"trials": 1})
    )
    assert "1,000 unlabelled rows, all that --budget allowed" in short["notes"][0]
    assert "--budget" not in unlimited["notes"][0] and short["rows"]["dev"] < unlimited["rows"]["dev"] / 3


@pytest.mark.parametrize("has_seen_them", [True, False])
def test_the_board_says_whether_a_saved_teacher_was_trained_on_the_labelled_rows(has_seen_them):
    teacher = shallows.train(DATA) if has_seen_them else shallows.Classifier().fit(*topics(90, seed=2))
    board = shallows.compare(DATA, unlabelled=pa.table({"text": topics(300, seed=1)[0]}), teacher=teacher, **QUICK)
    notes = " ".join(board.results["notes"])
    assert ("trained on about 100% of the labelled rows" in notes) == has_seen_them
    assert "ready-made" not in notes


@pytest.mark.parametrize(("harmful", "rows", "refitted"), [(False, 90, True), (True, 90, False), (False, 400, False)])
def test_the_verdict_says_when_the_saved_model_has_learnt_the_test_rows(harmful, rows, refitted):
    texts, labels = topics(90, seed=2)
    teacher = shallows.Classifier().fit(texts, labels[1:] + labels[:1] if harmful else labels)
    data = pa.table(dict(zip(("text", "label"), topics(rows), strict=True)))
    board = shallows.compare(data, unlabelled=pa.table({"text": topics(600, seed=1)[0]}), teacher=teacher, **QUICK)
    assert ("not the one that was scored" in " ".join(board.results["verdict"])) == refitted
    assert (board.recommended is not board._findings.comparison.recommended.model) == refitted
