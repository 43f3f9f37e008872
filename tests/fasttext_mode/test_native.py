"""`shallows.load` makes an ordinary model of fastText's files."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import fasttext as reference
import numpy as np
import pytest

import shallows
from shallows import fasttext
from shallows.base.errors import ModelFileError

LOSSES = ["softmax", "hs", "ns", "ova"]


@pytest.mark.parametrize("form", ["dense", "pruned"])
@pytest.mark.parametrize("loss", LOSSES)
def test_it_predicts_as_fasttext_does_and_survives_saving(lab, loss, form):
    model, theirs = shallows.load(lab.model(loss, form)), reference.load_model(lab.model(loss, form))
    texts = lab.texts[:60]
    assert model.labels == list("012345678")
    assert model.task == ("multi-label" if loss == "ova" else "single-label")
    ranked = [dict(zip(*theirs.predict(text, k=-1), strict=True)) for text in texts]
    wanted = np.array([[scores.get(f"__label__{label}", 0) for label in model.labels] for scores in ranked])
    probabilities = model.predict_proba(texts)
    assert (np.abs(probabilities - wanted) > 1e-4).sum() <= (loss in ("ns", "ova"))
    np.testing.assert_array_equal([model.predict_proba(text) for text in texts], probabilities)
    assert [model.predict(text) for text in texts] == model.predict(texts)
    np.testing.assert_allclose(model.embed(texts[0]), theirs.get_sentence_vector(texts[0]), atol=1e-5)
    for copy in shallows.load(model.to_bytes()), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(copy.predict_proba(texts), probabilities)
        np.testing.assert_array_equal(copy.predict_proba(texts[0]), probabilities[0])


def test_a_newline_is_white_space_and_an_empty_text_gets_the_prior(lab):
    model = shallows.load(lab.model())
    for odd in "ka\nto", "ka\ud800to":
        np.testing.assert_array_equal(model.predict_proba(odd), model.predict_proba(["ka to", odd])[0])
    counts = dict(zip(*reference.load_model(lab.model()).get_labels(True), strict=True))
    prior = np.array([counts[f"__label__{label}"] for label in model.labels]) / sum(counts.values())
    np.testing.assert_allclose([model.predict_proba(" "), *model.predict_proba(["", None])], [prior] * 3)
    assert model.predict([]) == []


@pytest.mark.parametrize("loss", LOSSES)
def test_explanations_leave_only_the_end_of_line_and_the_tree_unexplained(lab, loss):
    model, text = shallows.load(lab.model(loss)), lab.texts[1]
    explanation = model.explain(text)
    parts = dict(explanation.parts)
    assert explanation.base + sum(parts.values()) == pytest.approx(explanation.score)
    assert {*text.split(), " ".join(text.split()[:3])} <= parts.keys()
    assert abs(explanation.base) < 0.25 * explanation.score
    assert model.explain("").parts == ()


def test_an_n_gram_is_credited_with_its_own_row(lab):
    path = lab.model("ova", maxn=0, wordNgrams=2)
    theirs, (first, second) = reference.load_model(path), lab.texts[1].split()[:2]
    direction = theirs.get_output_matrix()[theirs.get_label_id("__label__3")]
    parts = dict(shallows.load(path).explain(f"{first} {second}", label="3").parts)
    word, end = (theirs.get_input_vector(theirs.get_word_id(token)) @ direction / 5 for token in (first, "</s>"))
    assert parts[first] == pytest.approx(word, abs=1e-5)
    assert sum(parts.values()) + end == pytest.approx(
        theirs.get_sentence_vector(f"{first} {second}") @ direction, abs=1e-4
    )


def test_commands_accept_it(lab, cli):
    single = [line for line in lab.lines(lab.test) if line.count("__label__") == 1]
    (path := lab.folder / "single.txt").write_text("\n".join(single) + "\n", "utf-8")
    summary = json.loads(cli("evaluate", lab.model("hs", "pruned"), path, "--json").out)
    assert summary["accuracy"] == pytest.approx(reference.load_model(lab.model("hs", "pruned")).test(str(path))[1])


def test_files_without_a_choice_of_labels_are_explained(lab, tmp_path):
    (tmp_path / "one.txt").write_text("__label__only a b\n")
    fasttext.train_supervised(tmp_path / "one.txt", dim=2).save_model(tmp_path / "one.bin")
    with pytest.raises(ModelFileError, match="only label"):
        shallows.load(tmp_path / "one.bin")
    vectors = reference.train_unsupervised(lab.train, dim=2, bucket=9, epoch=1, thread=1, verbose=0)
    vectors.save_model(str(tmp_path / "vectors.bin"))
    with pytest.raises(ModelFileError, match="--vectors"):
        shallows.load(tmp_path / "vectors.bin")


def test_a_loaded_model_does_not_depend_on_its_file(lab, tmp_path):
    (path := tmp_path / "live.bin").write_bytes(content := Path(lab.model()).read_bytes())
    model = fasttext.load_model(path)
    before = model.get_input_matrix().copy()
    path.write_bytes(bytes(len(content)))
    assert before.any() and np.array_equal(model.get_input_matrix(), before)


def test_a_used_model_pickles_into_a_light_process(lab):
    model = fasttext.load_model(lab.model("hs", "pruned"))
    wanted = model.predict("ka to")
    script = """if True:
        import pickle, sys
        labels, scores = pickle.load(sys.stdin.buffer).predict("ka to")
        print(labels[0], scores[0], {"sklearn", "optuna", "matplotlib", "torch"} & set(sys.modules))"""
    done = subprocess.run([sys.executable, "-c", script], input=pickle.dumps(model), capture_output=True, check=True)
    assert done.stdout.decode().split() == [wanted[0][0], str(wanted[1][0]), "set()"]
