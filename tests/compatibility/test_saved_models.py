"""Models saved by earlier releases open whole and predict as they did. Never change or remove a file in `models/`."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import shallows
from shallows.base.parts import Part
from shallows.loading import register_kinds
from shallows.models.model import scores_of
from shallows.models.seen import recognised
from shallows.text.conversion import as_texts

MODELS = sorted(Path(__file__).with_name("models").glob("*.safetensors"))


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_it_opens_and_predicts_as_it_did(path):
    model, then = shallows.load(path), json.loads(path.with_suffix(".json").read_text())
    assert (model.task, model.labels) == (then["task"], then["labels"])
    assert json.loads(json.dumps(model.settings)) == then["settings"]
    if model.task == "regression":
        np.testing.assert_allclose(model.predict(then["inputs"]), then["predictions"], rtol=1e-4)
        return
    expected = then["predictions"]
    if model.task == "multi-label":  # Earlier releases gave labels to a text without a known word, which was wrong.
        known = scores_of(model, then["inputs"]).known
        expected = [labels if is_known else [] for labels, is_known in zip(expected, known, strict=True)]
    assert model.predict(then["inputs"]) == expected
    np.testing.assert_allclose(np.vstack(model.predict_proba(then["inputs"])), then["probabilities"], atol=1e-4)


def test_its_filters_know_what_they_did():
    path = Path(__file__).with_name("models") / "scoped-three-labels.safetensors"
    model, then = shallows.load(path), json.loads(path.with_suffix(".json").read_text())
    assert scores_of(model, list(then["unfamiliar"])).unfamiliar.tolist() == list(then["unfamiliar"].values())
    assert recognised(model.training_rows, as_texts(then["training_texts"])).all()
    assert not recognised(model.training_rows, as_texts(then["inputs"])).any()


def test_every_kind_of_part_has_a_saved_example():
    register_kinds()
    saved = {kind.decode() for path in MODELS for kind in re.findall(rb'\\"kind\\":\\"([\w-]+)', path.read_bytes())}
    assert set(Part.kinds) == saved, "Add a model with each new kind to record_models.py, and run it."
