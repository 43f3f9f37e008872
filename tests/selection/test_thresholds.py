"""Scores are drawn so that each probability is true, and the goals are then checked on many fresh rows."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import topics

import shallows
from shallows.base.errors import SettingError
from shallows.base.outcome import Outcome
from shallows.data.examples import Examples, Targets
from shallows.models.decision import ManyLabels, OneLabel
from shallows.models.metrics.answers import count_answers
from shallows.models.metrics.summary import summarise
from shallows.models.scorer import Scores
from shallows.selection.goals import Goals
from shallows.selection.thresholds import fit_thresholds
from shallows.text.conversion import as_texts

KINDS = {
    "two": OneLabel(("a", "b"), np.array([0.8, 0.2])),
    "many": OneLabel(tuple("abcd"), np.full(4, 0.25)),
    "multi": ManyLabels(tuple("abcd"), np.full(4, 0.2), np.full(4, 0.5)),
}


def drawn(decision, rows, seed):
    random, is_multi = np.random.default_rng(seed), isinstance(decision, ManyLabels)
    outputs = 1 if len(decision.labels) == 2 else len(decision.labels)
    scores = Scores(random.normal(-2, 3, (rows, outputs)).astype(np.float32), np.ones(rows, np.bool_))
    probabilities = decision.probabilities(scores)
    if is_multi:
        truth = random.random(probabilities.shape) < probabilities
    else:
        truth = (probabilities.cumsum(axis=1)[:, :-1] < random.random((rows, 1))).sum(axis=1)
    targets = Targets("multi-label" if is_multi else "single-label", decision.labels, truth)
    return scores, Examples(as_texts(["x"] * rows), targets)


def fitted(decision, rows=3000, seed=0, **goals):
    return fit_thresholds(decision, *drawn(decision, rows, seed), Goals.asked(decision, **goals))


def on_fresh_rows(decision):
    scores, truth = drawn(decision, 100_000, 99)
    return count_answers(truth, decision.outcome(scores), len(decision.labels))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("measure", "target"), [("precision", 0.9), ("recall", 0.6)])
def test_a_labels_goal_holds_on_fresh_rows_without_much_to_spare(kind, measure, target):
    reached = []
    for seed in range(10):
        decision, unmet = fitted(KINDS[kind], seed=seed, **{measure: {"b": target}})
        counts = on_fresh_rows(decision)
        reached.append(counts.right[1] / (counts.answers if measure == "precision" else counts.rows)[1])
        assert not unmet
    assert sorted(reached)[1] >= target and np.mean(reached) < target + 0.05


def test_a_shared_target_holds_for_each_independent_label_and_overall_for_many_classes():
    counts = on_fresh_rows(fitted(KINDS["multi"], precision=0.9).decision)
    assert (counts.right / counts.answers).min() >= 0.9
    decision = fitted(KINDS["many"], precision=[0.85, "c=0.97"]).decision
    counts = on_fresh_rows(decision)
    assert counts.right.sum() / counts.answers.sum() >= 0.85 and counts.right[2] / counts.answers[2] >= 0.97
    assert len(set(decision.thresholds[[0, 1, 3]])) == 1 and decision.thresholds[2] > decision.thresholds[0]


def test_an_easy_precision_does_not_give_its_label_to_a_text_with_nothing_known():
    decision = fitted(KINDS["multi"], precision=0.5).decision
    assert decision.answers(Scores(np.zeros((1, 4), np.float32), np.array([False]))) == [[]]


def test_of_two_labels_a_high_recall_takes_rows_from_the_likelier():
    decision, unmet = fitted(KINDS["two"], recall="b=0.95")
    counts = on_fresh_rows(decision)
    assert not unmet and decision.thresholds[1] < 0.5
    assert counts.right[1] / counts.rows[1] >= 0.95 and counts.answers.sum() == 100_000


@pytest.mark.parametrize("measure", ["precision", "recall"])
def test_the_rows_said_to_be_missing_are_enough_and_needed(measure):
    decision = KINDS["multi"]
    goals, (scores, held) = Goals.asked(decision, **{measure: "a=0.97"}), drawn(decision, 60, 3)

    def unmet_with(copies):
        rows = np.tile(np.arange(60), copies)
        return fit_thresholds(decision, scores.take(rows), held.take(rows), goals).unmet

    (unmet,) = unmet_with(1)
    copies = 1 + int(np.ceil(unmet["more_rows"] / held.targets.counts()[0]))
    assert unmet["labels"] == ("a",) and unmet_with(copies - 1) and not unmet_with(copies)


@pytest.mark.parametrize(
    ("goals", "complaint"),
    [
        ({"precision": 90}, "between 0 and 1"),
        ({"precision": "b=high"}, "between 0 and 1"),
        ({"precision": "z=0.9"}, "no label 'z'"),
        ({"precision": [0.9, 0.8]}, "second goal"),
        ({"precision": "b=0.9", "recall": "b=0.9"}, "second goal"),
        ({"recall": 0.9}, "--recall 'a=0.9' or --recall 'b=0.9'"),
        ({"threshold": 1.5}, "from 0 to 1"),
    ],
    ids=str,
)
def test_goals_that_make_no_sense_are_refused(goals, complaint):
    with pytest.raises(SettingError, match=complaint):
        Goals.asked(KINDS["two"], **goals)


def test_multi_label_calibration_is_measured_where_a_label_is_given():
    probabilities, truth = np.full((100, 50), 0.001), np.zeros((100, 50), np.bool_)
    probabilities[:, 0], truth[:68, 0] = 0.77, True
    examples = Examples(as_texts(["x"] * 100), Targets("multi-label", tuple(range(50)), truth))
    summary = summarise(examples, Outcome(probabilities > 0.5, probabilities), 50)
    assert summary["calibration_error"] == pytest.approx(0.09)


def write(path, rows, seed, several=False):
    texts, labels = topics(rows, seed=seed, noise=0.15)
    texts = [f"{text} {['bread', 'rain', 'goal'][row % 5 % 3] * (row % 2)}" for row, text in enumerate(texts)]
    if several:
        labels = [[label, "long"] if len(text) > 45 else [label] for text, label in zip(texts, labels, strict=True)]
    pq.write_table(pa.table({"text": texts, "label": labels}), path)
    return texts


@pytest.mark.parametrize("several", [False, True], ids=["one label", "several"])
def test_the_command_changes_thresholds_and_nothing_else(cli, several):
    write("train.parquet", 300, 0, several)
    texts, before = write("new.parquet", 900, 1, several), shallows.train("train.parquet", out="model")
    assert len(cli("thresholds", "model").out.splitlines()) == 1 + len(before.labels)

    fit = "thresholds", "model", "--data", "new.parquet", "--precision", "food=0.8", "--set", "sport=never", "--json"
    trial = cli(*fit)
    assert "unchanged" in trial.err and Path("model").read_bytes() == before.to_bytes()
    assert cli(*fit, "--out", "model").out == trial.out
    report, after = json.loads(trial.out), shallows.load("model")
    assert report["per_answer"]["food"]["precision"] >= 0.8 and report["thresholds"]["sport"] is None
    assert "sport" in str(before.predict(texts)) and "sport" not in str(after.predict(texts))
    assert "sport" not in str(shallows.predict("model", "new.parquet")["prediction"].to_pylist())
    np.testing.assert_array_equal(after.predict_proba(texts), before.predict_proba(texts))

    again = json.loads(cli("thresholds", "model", "--set", "sport=0.6", "--json").out)
    assert again["thresholds"] == report["thresholds"] | {"sport": 0.6}
    assert again["goals"]["food"] == {"measure": "precision", "value": 0.8}


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--precision 0.9", "--data"),
        ("--precision 0.9 --data train.parquet", "trained on all"),
        ("--precision 0.999 --data new.parquet --out other", "never answer"),
        ("--set never --out other", "never answer"),
        ("--out other", "none is changed"),
        ("--set 0.5 --out other.bin", "fastText"),
        ("--precision 0.5 --data new.parquet --out new.parquet", "an input"),
    ],
)
def test_the_command_refuses_and_writes_nothing(cli, options, complaint):
    write("train.parquet", 90, 0), write("new.parquet", 90, 1), shallows.train("train.parquet", out="model")
    files = {path: path.read_bytes() for path in Path().iterdir()}
    done = cli("thresholds", "model", *options.split())
    assert done.code == 2 and complaint in done.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == files
