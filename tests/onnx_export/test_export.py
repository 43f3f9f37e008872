"""The reference is the model itself, whose kernels share no code with the graph."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import topics, write_vectors

import shallows
from shallows.base.errors import MissingExtraError, ModelFileError, SettingError
from shallows.models.scorers.blend import Cascade, blend, margins
from shallows.models.scorers.fields import FieldScorer, WithSides
from shallows.text.conversion import as_texts
from shallows.text.tokeniser import Tokeniser
from shallows.training.shrinking import shrink_model

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

from shallows.onnx import entries, graph, tokens  # noqa: E402
from shallows.onnx.checking import Exported  # noqa: E402
from shallows.onnx.model import to_onnx  # noqa: E402

TEXTS, LABELS = topics(240, noise=0.2)
TEXTS = [f"{text} {['Straße', '好吃', 'достопримечательность', '!'][row % 4]}" for row, text in enumerate(TEXTS)]
UNSEEN = [
    *topics(20, seed=1)[0],
    "rainy RAINY storms, cheesey 好",
    "qqq",
    "",
    "strasse " * 300,
    "rain" * 10,
    "rain" * 11,
]
AWKWARD = "aZ_9 \t\0.!\x7f\u0301\u0316\u0345\u200d\u200b\u00ad\ufe0f\u093e好ก\u0e48👍ßﷺ한é’"


def fitted(recipe, targets=LABELS, **options):
    return shallows.train(pa.table({"text": TEXTS, "label": targets}), model=recipe, **options)


def exported(model, tmp_path):
    shallows.export(model, out=tmp_path / "model.onnx")
    return Exported((tmp_path / "model.onnx").read_bytes())


def metadata(tmp_path):
    return {item.key: json.loads(item.value) for item in onnx.load(tmp_path / "model.onnx").metadata_props}


@pytest.fixture(scope="module")
def quick():
    return fitted("quick")


@pytest.fixture(scope="module")
def tokeniser():
    built = graph.Graph()
    utf8 = graph.Value(built, "utf8", np.dtype(np.uint8))
    split = tokens.tokenise(utf8, Tokeniser())
    outputs = [split.data.declared(None), entries.word_keys(split).declared(None)]
    body = onnx.helper.make_graph(built.nodes, "tokens", [utf8.declared(None)], outputs, built.constants)
    opsets = [onnx.helper.make_opsetid("", graph.OPSET)]
    return Exported(onnx.helper.make_model_gen_version(body, opset_imports=opsets).SerializeToString())


def assert_same_tokens(tokeniser, text):
    (spelling, keys), expected = tokeniser.outputs(text), as_texts([text]).tokens(Tokeniser())
    assert spelling.astype(np.uint8).tobytes() == expected.token_bytes.tobytes()
    np.testing.assert_array_equal(keys, expected.hashes)


@settings(max_examples=300)
@given(st.text() | st.text(AWKWARD, max_size=80) | st.text("a\u0301\u0316", min_size=40))
def test_tokens_and_keys_are_the_kernels(tokeniser, text):
    assert_same_tokens(tokeniser, text)


def test_every_character_is_read_as_the_kernels_read_it(tokeniser):
    for codes in range(0xD800), range(0xE000, 0x20000), range(0x20000, 0x110000, 97):
        assert_same_tokens(tokeniser, "".join(f"a{chr(code)}b " for code in codes))
    assert_same_tokens(tokeniser, "z" + "\u0301\u0316" * 70)


@pytest.mark.parametrize("labels", [2, 3])
@pytest.mark.parametrize(
    "recipe",
    [
        shallows.BagOfWords(weighting="rarity"),
        shallows.BagOfWords(ngrams=3),
        shallows.BagOfWords(weighting="counts", normalise=False),
        shallows.NBSVM(),
        shallows.FastText(subwords=(1, 3), fold_head=False),
        shallows.Fused(vectors=None),
        shallows.Fused(vectors=None, counting="presence", subwords=(1, 5)),
    ],
    ids=repr,
)
def test_word_level_tables_keep_their_probabilities(tmp_path, recipe, labels):
    model = fitted(recipe, LABELS if labels == 3 else [label == "food" for label in LABELS])
    file = exported(model, tmp_path)
    np.testing.assert_allclose([file.outputs(text)[0] for text in UNSEEN], model.predict_proba(UNSEEN), atol=2e-5)
    assert metadata(tmp_path)["labels"] == model.labels


def test_blends_cascades_and_shrunk_models_of_such_tables(tmp_path, quick):
    fused = fitted("fused", vectors=write_vectors(tmp_path / "vectors.txt")).scorer
    slower = blend([quick.scorer, fitted("nbsvm").scorer, fused], [0.5, 0.3, 0.2], np.float32([0.1, 0, -0.1]))
    # Between two texts' margins: a text that is exactly at the limit goes either way with its rounding.
    distinct = np.unique(margins(fused.score(UNSEEN).values).round(4))
    margin = float(distinct[len(distinct) // 2 :][:2].mean())
    models = [replace(quick, scorer=scorer) for scorer in (slower, Cascade(fused, 0.3, slower, margin))]
    for model in *models, shrink_model(quick, len(quick.to_bytes()) // 3, None):
        assert exported(model, tmp_path).differences(model, UNSEEN).max() < 2e-5


def test_a_regression_gives_its_prediction(tmp_path):
    model = fitted("quick", [100.5 * len(label) for label in LABELS], task="regression")
    file = exported(model, tmp_path)
    np.testing.assert_allclose([file.outputs(text)[0][0] for text in UNSEEN], model.predict(UNSEEN), rtol=1e-5)
    assert [output.name for output in onnx.load(tmp_path / "model.onnx").graph.output] == ["prediction"]


def test_the_thresholds_of_many_labels_give_the_models_answers(tmp_path):
    model = fitted(
        "quick", [[label, "long"] if len(t) > 50 else [label] for t, label in zip(TEXTS, LABELS, strict=True)]
    )
    file, facts = exported(model, tmp_path), metadata(tmp_path)
    chosen = [np.array(facts["labels"])[file.outputs(text)[0] >= facts["thresholds"]].tolist() for text in UNSEEN]
    assert chosen == model.predict(UNSEEN) == [file.named_outputs(text)["prediction"].tolist() for text in UNSEEN]


@pytest.mark.parametrize("least", [None, (0.8, 0.2), (0.5, 0.9), (0.1, 2.0), (0.9, 0.0, 2.0)], ids=str)
def test_the_outputs_name_the_labels_and_obey_each_threshold(tmp_path, least):
    model = fitted("quick", LABELS if least is None or len(least) == 3 else [label == "food" for label in LABELS])
    model = replace(model, decision=replace(model.decision, abstain_below=least))
    file = exported(model, tmp_path)
    for text, answer in zip(UNSEEN, model.predict(UNSEEN), strict=True):
        outputs = file.named_outputs(text)
        assert outputs["prediction"].tolist() == ([] if answer is None else [str(answer)])
        assert outputs["labels"].tolist() == list(map(str, model.labels))
        assert least is None or outputs["unfamiliar"].tolist() == [not model.scorer.score([text]).known[0]]


def test_telemetry_is_off_before_the_runtime_is_imported(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    code = "import os, sys, shallows.onnx; print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["1", "False"]


@pytest.mark.parametrize("labels", [2, 3])
def test_unfamiliar_text_is_refused_as_the_model_refuses_it(labels):
    model = shallows.Classifier(precision=0.9).fit(*topics(400, labels)).model_
    texts = [text + " zebra quartz"[: row % 14] * (row % 4) for row, text in enumerate(topics(80, labels, seed=1)[0])]
    file = Exported(to_onnx(model))
    abstains = [bool(file.outputs(text)[1][0]) for text in texts]
    assert abstains == [answer is None for answer in model.predict(texts)]
    assert replace(model, scope=None).predict(texts).count(None) + 10 < sum(abstains) < len(texts)


@pytest.mark.parametrize(("scale", "least"), [(1, 0.6), (15, 1 - 1e-11)])
def test_a_model_that_abstains_says_where(tmp_path, quick, scale, least):
    scorer = quick.scorer.rescaled(scale, np.zeros(quick.scorer.outputs, np.float32))
    model = replace(quick, scorer=scorer, decision=replace(quick.decision, abstain_below=least))
    file = exported(model, tmp_path)
    abstains = [bool(file.outputs(text)[1][0]) for text in UNSEEN]
    assert abstains == [answer is None for answer in model.predict(UNSEEN)] and 0 < sum(abstains) < len(UNSEEN)


def test_the_file_is_plain_onnx_without_spellings_and_survives_any_bytes(cli, tmp_path, quick):
    quick.save("model.safetensors")
    assert cli("export", "model.safetensors", "--out", "model.onnx").code == 0
    content = (tmp_path / "model.onnx").read_bytes()
    onnx.checker.check_model(content, full_check=True)
    assert [opset.domain for opset in onnx.load_from_string(content).opset_import] == [""] and b"cheese" not in content
    session = Exported(content)._session
    for data in b"\x80", b"rain \xff", b"\xf7\xbf\xbf\xbf", np.random.default_rng(0).bytes(5000):
        (probabilities,) = session.run(["probabilities"], {"utf8": np.frombuffer(data, np.uint8)})
        assert probabilities.sum() == pytest.approx(1, abs=1e-5)


TITLES = [
    f"{text.split()[0]} {label[:2]} {row % 7}" for row, (text, label) in enumerate(zip(TEXTS, LABELS, strict=True))
]
RECORDS = [
    *zip(TITLES[:9], UNSEEN, strict=False),
    *zip(UNSEEN, UNSEEN[::-1], strict=True),
    ("", ""),
    ("3 a", "a 3 3 4"),
]


@pytest.mark.parametrize(("rows", "options"), [(240, {}), (30, {}), (240, {"model": "nbsvm", "precision": 0.7})])
def test_a_title_and_a_body_are_two_inputs(tmp_path, rows, options):
    model = shallows.train({"title": TITLES[:rows], "body": TEXTS[:rows], "label": LABELS[:rows]}, **options)
    file = exported(model, tmp_path)
    assert file.inputs == ["title_utf8", "body_utf8"]
    assert file.differences(model, RECORDS).max() < 1e-4


def test_each_kind_of_side_is_exported(tmp_path):
    pairs = shallows.Classifier("overlap").fit(list(zip(TITLES, TEXTS, strict=True)), LABELS).model_
    title = FieldScorer(shallows.Classifier("bow").fit(TITLES, LABELS).model_.scorer, 0)
    sides = WithSides((fitted("quick").scorer, title, pairs.scorer), (0.5, 0.3, 0.4), np.zeros(3, np.float32))
    for model in pairs, replace(pairs, scorer=sides):
        assert exported(model, tmp_path).differences(model, RECORDS).max() < 1e-4


def test_other_models_are_refused_with_the_preset_to_use(tmp_path, quick):
    chars = fitted("chars")
    cascade = replace(quick, scorer=Cascade(quick.scorer, 0.5, chars.scorer, 1.0))
    featured = shallows.train({"text": TEXTS, "plan": LABELS, "label": LABELS}, feature="plan")
    for model in chars, cascade, featured, fitted("majority"):
        with pytest.raises(SettingError, match="--model fused` with no --feature"):
            shallows.export(model, out=tmp_path / "model.onnx")
    with pytest.raises(SettingError, match=r"\.onnx"):
        shallows.export(quick, out=tmp_path / "model.bin")
    assert not list(tmp_path.iterdir())


def test_a_fasttext_file_is_told_from_the_fasttext_preset(tmp_path, shared):
    with pytest.raises(SettingError, match=r"is a \.bin or \.ftz file"):
        shallows.export(shared / "data" / "models" / "lid.176.ftz", out=tmp_path / "model.onnx")


def test_a_file_that_answers_otherwise_is_not_kept(tmp_path, quick, monkeypatch):
    monkeypatch.setattr("shallows.onnx.scores.ngram_keys", lambda words, longest: [words])
    (tmp_path / "model.onnx").write_text("earlier")
    with pytest.raises(ModelFileError, match="not kept"):
        shallows.export(quick, out=tmp_path / "model.onnx")
    assert (tmp_path / "model.onnx").read_text() == "earlier"


def test_a_missing_extra_is_named(tmp_path, quick, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(MissingExtraError, match=r"shallows\[onnx\]"):
        shallows.export(quick, out=tmp_path / "model.onnx")
