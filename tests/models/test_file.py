import json
import os
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from support import topics

import shallows
from shallows.base.errors import ModelFileError
from shallows.models import container

TEXTS, LABELS = topics(30)


@pytest.fixture(scope="module")
def model():
    return shallows.Classifier().fit(TEXTS, LABELS).model_


def rewritten(model, change):
    """The model's file after `change(manifest, arrays)`, with a valid checksum, as a forger would leave it."""
    data = model.to_bytes()
    manifest = json.loads(json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]["shallows"])
    arrays = safetensors.numpy.load(data)
    change(manifest, arrays)
    manifest["crc32"] = container._checksum(manifest["model"], arrays)
    return safetensors.numpy.save(arrays, {"shallows": json.dumps(manifest)})


def test_a_file_is_readable_by_others_and_known_by_content(model, tmp_path):
    model.save(tmp_path / "odd name.dat")
    loaded = shallows.load(tmp_path / "odd name.dat")
    assert not loaded.scorer.table.flags.writeable
    (tmp_path / "plain").touch()
    assert (tmp_path / "odd name.dat").stat().st_mode == (tmp_path / "plain").stat().st_mode
    assert loaded.to_bytes() == model.to_bytes() and len(model.to_bytes()) < 20_000


@pytest.mark.parametrize("shared_past", [100, 1 << 30])
def test_a_loaded_model_does_not_depend_on_its_file(model, tmp_path, monkeypatch, shared_past):
    monkeypatch.setattr("shallows.base.snapshots.SHARED_BYTES", shared_past)
    model.save(path := tmp_path / "live")
    loaded = shallows.load(path)
    for content in bytes(path.stat().st_size), b"":
        path.write_bytes(content)  # In place, as `cp` does.
        np.testing.assert_array_equal(loaded.predict_proba(TEXTS), model.predict_proba(TEXTS))


def test_replacing_a_file_leaves_its_readers_working(model, tmp_path):
    model.save(tmp_path / "model")
    reader = shallows.load(tmp_path / "model")
    shallows.Classifier("majority").fit(TEXTS, LABELS).model_.save(tmp_path / "model")
    assert reader.predict(TEXTS) == LABELS and os.listdir(tmp_path) == ["model"]  # noqa: PTH208


@given(st.data())
def test_any_cut_or_changed_byte_is_refused_or_harmless(model, data):
    content = model.to_bytes()
    place = data.draw(st.integers(0, len(content) - 1))
    with pytest.raises(ModelFileError):
        shallows.load(content[:place])
    try:
        loaded = shallows.load(
            content[:place] + bytes([content[place] ^ data.draw(st.integers(1, 255))]) + content[place + 1 :]
        )
    except ModelFileError:
        return
    assert loaded.to_bytes() == content  # Only the header's padding means nothing.


def scorer_fields(manifest):
    return manifest["model"]["fields"]["scorer"]["fields"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m, a: m.update(version=2), "Upgrade"),
        (lambda m, a: m["model"].update(kind="os.system"), "Upgrade"),
        (lambda m, a: scorer_fields(m).update(novelty=1), "Upgrade"),
        (lambda m, a: a.update({"model.scorer.table": a["model.scorer.table"][:3]}), "damaged.*table"),
        (lambda m, a: a.update({"model.scorer.table": a["model.scorer.table"].astype(np.float16)}), "damaged"),
        (lambda m, a: a.update({"model.scorer.sizes": a["model.scorer.sizes"][:, :2].copy()}), "damaged.*sizes"),
        (lambda m, a: scorer_fields(m)["vocabulary"]["fields"]["features"]["fields"].update(ngrams=-1), "damaged"),
        (lambda m, a: m["model"]["fields"]["decision"]["fields"].update(labels=["one"]), "damaged"),
    ],
)
def test_inconsistent_files_are_refused_despite_their_checksum(model, change, message):
    with pytest.raises(ModelFileError, match=message):
        shallows.load(rewritten(model, change))


@pytest.mark.parametrize(
    "content", [b"", b"text,label\n", b"\x80\x04K\x01.", safetensors.numpy.save({"a": np.ones(1)})]
)
def test_other_files_are_named(content, tmp_path):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(ModelFileError, match=r"other: .*not a"):
        shallows.load(tmp_path / "other")


def test_weights_that_are_not_finite_are_never_saved(model, tmp_path):
    with pytest.raises(shallows.ShallowsError, match="not finite"):
        replace(model, scorer=model.scorer.rescaled(np.nan, model.scorer.bias)).save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@given(st.one_of(*(st.lists(kind, min_size=2, max_size=4, unique=True) for kind in (st.text(), st.integers(-9, 9)))))
def test_labels_survive_with_their_type(labels):
    texts = [f"word{place}" for place in range(len(labels))]
    loaded = shallows.load(shallows.Classifier().fit(texts, labels).model_.to_bytes())
    assert loaded.labels == sorted(labels) and loaded.predict(texts) == labels
