"""Faults that users have met in similar tools, where no one area's tests rule them out."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, f1_score, recall_score
from support import topics, write_vectors

import shallows
import shallows.fasttext
from shallows.base import memory
from shallows.data.values import as_examples
from shallows.models.recipes import preset_named
from shallows.models.recipes.base import Choice
from shallows.selection import trials
from shallows.selection.comparing import run_comparison
from shallows.selection.plan import Plan
from shallows.selection.splits import split_off_test
from shallows.training.run import Run

HASHING = """
import json
from shallows import core
from shallows.text.conversion import as_texts
from shallows.text.features import Features

short = Features(2, chars=(7, 7)).entries(as_texts(["É 中 😀"]), distinct=False)
long = Features(1).entries(as_texts(["Internationalisations" * 2]), distinct=False)
print(json.dumps([core.INSTRUCTION_SET, short.keys.tolist() + long.keys.tolist()]))
"""
KEYS = [
    0x51B368DFEFBFAF04,
    0xE7426D4241EE6A38,
    0x0309DB5408C6E0E1,
    0x0F855D22E26D9492,
    0x4629DB585BFC5A0B,
    0x8087D970C9675ECB,
    0x4D97E26DDDCDD158,
    0xC8C7E4FCFE2A014D,
]

LOADING = """
import sys, psutil, shallows, shallows.base.snapshots

shallows.base.snapshots.SHARED_BYTES = 1 << 20

def used():
    model = shallows.load(sys.argv[1])
    model.predict(["w1 w2", "w3"])
    return model

def private():
    return sum(part.anonymous for part in psutil.Process().memory_maps())

first = used()
(mapped,) = (part for part in psutil.Process().memory_maps() if part.path.startswith(sys.argv[2]))
before, second = private(), used()
print(mapped.shared_clean + mapped.shared_dirty, private() - before)
"""


def python(*arguments, **environment):
    done = subprocess.run([sys.executable, *arguments], env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def rare_words(rows, each):
    texts, labels = topics(rows)
    return [f"{text} {' '.join(f'w{row * each + n}' for n in range(each))}" for row, text in enumerate(texts)], labels


def test_a_processor_without_vector_extensions_gives_the_same_hashes():
    printed = python("-c", HASHING, SHALLOWS_NO_AVX2="1")
    assert json.loads(printed) in (["sse2", KEYS], ["neon", KEYS])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says which pages are shared")
def test_processes_share_the_pages_of_one_large_model(tmp_path, monkeypatch):
    monkeypatch.setattr("shallows.base.snapshots.SHARED_BYTES", 1 << 20)
    monkeypatch.setattr("tempfile.tempdir", folder := str(tmp_path.resolve()))
    path = tmp_path.resolve() / "model.safetensors"
    recipe = shallows.FastText(dim=256, ngrams=1, epochs=1, fold_head=False)
    shallows.Classifier(recipe).fit(*rare_words(300, 100)).model_.save(path)
    table = shallows.load(path).scorer.table
    shared, private = map(int, python("-c", LOADING, path, folder, TMPDIR=folder).split())
    assert shared >= table.nbytes > 30e6
    assert private < table.nbytes / 4


def test_a_search_under_a_memory_cap_skips_an_oversized_trial_and_goes_on(monkeypatch):
    finished, attempt = [], trials.attempt
    monkeypatch.setattr(memory, "available_memory", lambda: 10**9)
    monkeypatch.setattr(trials, "attempt", lambda *given: finished.append(attempt(*given)) or finished[-1])
    monkeypatch.setitem(vars(preset_named("fasttext")), "space", lambda _: {"dim": Choice((4, 4096))})
    examples = as_examples(*rare_words(90, 400))
    (entry,) = run_comparison(examples, examples, Plan(["fasttext"], trials=3, folds=2, sampler="grid"), Run()).entries
    errors = {trial.recipe.dim: trial.error for trial in finished}
    assert "1.0 GB is free" in errors.pop(4096)
    assert errors == {4: None, 16: None}
    assert entry.model.settings["dim"] in errors


def test_unseen_labels_count_as_errors_and_unlabelled_rows_are_reported(cli, topics_csv):
    texts, labels = topics(60, seed=1, noise=0.3)
    labels[:3] = ["", "music", "music"]
    Path("new.csv").write_text("text,label\n" + "".join(f"{t},{y}\n" for t, y in zip(texts, labels, strict=True)))
    cli("train", topics_csv, "--out", "model")
    result = cli("evaluate", "model", "new.csv", "--json")
    summary, truth, answers = json.loads(result.out), labels[1:], shallows.load("model").predict(texts[1:])
    assert "set aside 1 row without a label" in result.err
    assert (summary["rows"], summary["unseen_labels"]) == (59, {"music": 2})
    assert summary["accuracy"] == pytest.approx(accuracy_score(truth, answers))
    assert summary["macro_f1"] == pytest.approx(f1_score(truth, answers, average="macro"))
    recalls = [summary["per_label"][label]["recall"] for label in sorted(set(truth))]
    assert recalls == pytest.approx(recall_score(truth, answers, average=None))


def test_macro_f1_and_the_majority_row_expose_an_imbalance():
    examples = as_examples([f"{'odd' if row < 10 else 'usual'} w{row}" for row in range(1000)], [1] * 10 + [0] * 990)
    comparison = run_comparison(
        *split_off_test(examples, 0), Plan(["majority", "bow"], trials=1), Run(metric="macro_f1")
    )
    assert comparison.test.targets.counts().tolist() == [198, 2]
    assert {entry.name: round(entry.test, 2) for entry in comparison.entries} == {"majority": 0.5, "bow": 1}


@pytest.mark.parametrize("texts", [["the soup", "the rain"], ["the soup", "the soup"], ["soup", ""]])
def test_sif_on_two_sentences_is_finite(texts, tmp_path):
    embedder = shallows.Embedder(shallows.TTBB(vectors=write_vectors(tmp_path / "glove.txt"))).fit(texts)
    vectors = embedder.transform([*texts, "goal"])
    assert np.isfinite(vectors).all()
    assert vectors[-1].any()


def test_a_newline_is_an_error_only_in_fasttexts_api(tmp_path):
    (tmp_path / "train.txt").write_text("__label__a soup\n__label__b rain\n")
    model = shallows.fasttext.train_supervised(tmp_path / "train.txt", dim=2)
    with pytest.raises(ValueError, match="line"):
        model.predict("soup\nrain")
    model.save_model(str(tmp_path / "model.bin"))
    native = shallows.load(tmp_path / "model.bin")
    np.testing.assert_array_equal(native.predict_proba("soup\nrain"), native.predict_proba("soup rain"))
