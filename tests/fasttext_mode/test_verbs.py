"""`shallows fasttext` prints what fastText's command line does."""

import re
from functools import partial
from pathlib import Path

import fasttext as reference
import numpy as np
import pytest


@pytest.fixture
def run(cli):
    return partial(cli, "fasttext")


def numbers(text, skip=0):
    return np.array([line.split()[skip:] for line in text.splitlines()], float)


def test_supervised_then_quantize_write_their_files(lab, run):
    flags = "-dim", 6, "-lr", 0.5, "-wordNgrams", 2, "-bucket", 400, "-loss", "one-vs-all", "-saveOutput"
    assert run("supervised", "-input", lab.train, "-output", "out/m", *flags).code == 0
    model = reference.load_model("out/m.bin")
    heading, vectors = Path("out/m.vec").read_text("utf-8").split("\n", 1)
    assert heading == f"{len(model.words)} 6" and model.f.getArgs().loss.name == "ova"
    np.testing.assert_allclose(numbers(vectors, 1), model.get_input_matrix()[: len(model.words)], rtol=1e-4)
    assert Path("out/m.output").read_text().startswith("9 6\n__label__0 ")
    result = run("quantize", "-input", lab.train, "-output", "out/m", "-qnorm", "-retrain", "-cutoff", 300)
    assert "agrees with the original" in result.err and result.out == ""
    assert reference.load_model("out/m.ftz").test(lab.test)[1] > 0.8


def test_test_and_test_label(lab, run):
    model = reference.load_model(lab.model())
    count, precision, recall = model.test(lab.test, 2, 0.1)
    assert run("test", lab.model(), lab.test, 2, 0.1).out == f"N\t{count}\nP@2\t{precision:.3g}\nR@2\t{recall:.3g}\n"
    lines = run("test-label", lab.model(), "-", stdin=f"__label__0 {model.words[1]}\n".encode()).out.splitlines()
    assert re.fullmatch(r"F1-Score : \d\.\d{6}  Precision : \S{8}  Recall : \d\.\d{6}   __label__0", lines[0])
    assert "F1-Score : --------  Precision : --------  Recall : --------   __label__8" in lines
    assert lines[9] == "N\t1"


def test_predict_gives_one_line_for_each(lab, run):
    model, texts = reference.load_model(lab.model("hs")), [lab.texts[0], "", "ka\r", "\x1a", "ka </s> to"]
    typed = "".join(f"{text}\n" for text in texts).encode()
    labels, scores = model.predict(texts, k=-1, threshold=0.3)
    assert run("predict", lab.model("hs"), "-", -1, 0.3, stdin=typed).out == "".join(" ".join(x) + "\n" for x in labels)
    printed = run("predict-prob", lab.model("hs"), "-", -1, 0.3, stdin=typed).out.split()
    np.testing.assert_allclose(np.array(printed[1::2], float), np.concatenate(scores), atol=1e-5)


@pytest.mark.parametrize("form", ["dense", "pruned"])
def test_vectors(lab, run, form):
    path = lab.model("softmax", form)
    model = reference.load_model(path)
    word = model.words[-1]
    printed = run("print-sentence-vectors", path, stdin=f"{lab.texts[0]}\n".encode()).out
    np.testing.assert_allclose(numbers(printed)[0], model.get_sentence_vector(lab.texts[0]), atol=1e-4)
    rows = np.array([model.get_input_vector(row) for row in model.get_subwords(word)[1]])
    printed = run("print-word-vectors", path, stdin=word.encode()).out
    assert printed.startswith(f"{word} ") and printed.endswith(" \n")
    np.testing.assert_allclose(numbers(printed, 1)[0], rows.mean(axis=0), atol=1e-4)
    pieces = numbers(run("print-ngrams", path, word).out, 1)
    np.testing.assert_allclose(pieces[pieces.any(axis=1)], rows, rtol=1e-4)


def test_neighbours_and_analogies(lab, run):
    model = reference.load_model(lab.model())
    words = model.words[3:6]
    nearest = re.escape(model.get_nearest_neighbors(words[0], 1)[0][1])
    printed = run("nn", lab.model(), 1, stdin=words[0].encode()).out
    assert re.fullmatch(rf"Query word\? {nearest} 0\.\d+\nQuery word\? ", printed)
    printed = run("analogies", lab.model(), 1, stdin=" ".join(words).encode()).out
    assert f"\nQuery triplet (A - B + C)? {model.get_analogies(*words, 1)[0][1]} " in printed


def test_dump(lab, run):
    model = reference.load_model(lab.model("ova"))
    dump = partial(run, "dump", lab.model("ova"))
    assert dump("args").out == (
        "dim 7\nws 5\nepoch 8\nminCount 1\nneg 5\nwordNgrams 3\nloss one-vs-all\nmodel sup\nbucket 997\nminn 2\n"
        "maxn 4\nlrUpdateRate 100\nt 0.0001\n"
    )
    assert dump("dict").out.splitlines()[:2] == [str(len(model.words) + 9), "</s> 1200 word"]
    heading, matrix = dump("output").out.split("\n", 1)
    assert heading == "9 7"
    np.testing.assert_allclose(numbers(matrix), model.get_output_matrix(), rtol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "one of: supervised"),
        ("skipgram -input a -output b", "does not train word vectors"),
        ("supervised -h", "-autotune-validation"),
        ("supervised -input a", "Empty input or output"),
        ("supervised -input a -output b -dims 3", "Unknown argument: -dims"),
        ("supervised -input a -output b -dim x", "whole number"),
        ("supervised -input a -input c -output b", "-input is given more than once"),
        ("supervised -input a -output b", "a cannot be opened"),
        ("predict m.bin", "predict MODEL DATA [K=1] [THRESHOLD=0]"),
        ("test m.bin - 1", "m.bin: cannot open"),
    ],
)
def test_mistakes_get_one_message(run, arguments, message):
    result = run(*arguments.split())
    assert (result.code, result.out) == (2, "") and message in result.err


def test_quantize_retrains_with_fasttexts_defaults(lab, run):
    Path("m.bin").write_bytes(Path(lab.model()).read_bytes())
    flags = "quantize", "-input", lab.train, "-output", "m", "-retrain", "-cutoff", 200
    files = []
    for more in (), ("-lr", 0.05, "-epoch", 5), ("-lr", 0.1):
        assert run(*flags, *more).code == 0
        files.append(Path("m.ftz").read_bytes())
    assert files[0] == files[1] != files[2]
    assert re.search(r"-lr +\[0\.05\]", run("quantize").err)


def test_a_size_limit_without_tuning_is_not_passed_off_as_met(lab, run):
    result = run("supervised", "-input", lab.train, "-output", "m", "-dim", 2, "-autotune-modelsize", "1k")
    assert "ignored" in result.err and Path("m.bin").exists() and not Path("m.ftz").exists()
