"""A damaged file gives an error or an answer, and never a crash."""

import struct
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shallows
from shallows import fasttext
from shallows.base.errors import ModelFileError
from shallows.fasttext.file_format import _pieces, parse_fasttext
from shallows.fasttext.ranker import Ranker
from shallows.fasttext.reading import PackedLines

TEXTS = ["", "ka to 中文 longishlongishlongish", "x " * 300]
VALUES = st.sampled_from([0, 1, 2, 3, 99, -1, -2, 255, 2**31 - 1, -(2**31)]).map(struct.Struct("<i").pack)


def sections(data):
    return np.cumsum([0, *(piece.nbytes for piece in _pieces(parse_fasttext(data, "")))]).tolist()


@pytest.mark.parametrize("form", ["dense", "pruned"])
def test_a_file_cut_anywhere_is_refused(lab, form):
    data = Path(lab.model("hs", form)).read_bytes()
    near_sections = [start + step for start in sections(data) for step in (-1, 0, 1)]
    for length in {*range(4, 130), *range(130, len(data), 211), *near_sections} & set(range(4, len(data))):
        with pytest.raises(ModelFileError, match="truncated or damaged"):
            shallows.load(data[:length])


@settings(max_examples=600)
@given(st.data(), st.sampled_from(["softmax", "hs", "ova"]), st.sampled_from(["dense", "coded", "pruned"]))
def test_a_mutated_file_is_refused_or_works(lab, draw, loss, form):
    data = bytearray(Path(lab.model(loss, form)).read_bytes())
    starts = sections(bytes(data))
    anywhere = st.integers(4, len(data) - 4) | st.integers(1, 22).map(lambda field: 4 * field)
    in_a_heading = st.builds(int.__add__, st.sampled_from(starts[1:-1]), st.integers(-12, 24))
    for place, value in draw.draw(
        st.lists(st.tuples(anywhere | in_a_heading, VALUES | st.binary(min_size=1, max_size=4)), min_size=1, max_size=2)
    ):
        data[place : place + len(value)] = value
    with suppress(ModelFileError), np.errstate(all="ignore"):
        model = shallows.load(bytes(data))
        assert model.predict_proba(TEXTS).shape == (len(TEXTS), len(model.labels))
        assert len(model.predict_proba(TEXTS[1])) == len(model.labels)
        ranking = Ranker(model.scorer.weights).rank(PackedLines.of([text.encode() for text in TEXTS]), -1, 0.0)
        assert (ranking.predicted.ids < len(model.labels)).all()


@pytest.mark.parametrize(
    ("place", "value", "complaint"),
    [(4, 13, "version"), (8, 8, "input matrix"), (32, 9, "loss"), (40, 0, "buckets"), (48, 5000, "subwords")],
)
def test_an_inconsistent_header_is_named(lab, place, value, complaint):
    data = bytearray(Path(lab.model()).read_bytes())
    struct.pack_into("<i", data, place, value)
    with pytest.raises(ModelFileError, match=complaint):
        shallows.load(data)


def test_weights_that_are_not_numbers_are_refused(lab):
    with pytest.raises(ModelFileError, match="finite"):
        shallows.load(Path(lab.model()).read_bytes()[:-4] + struct.pack("<f", np.nan))


@pytest.mark.parametrize("content", [None, b"", b"some text"])
def test_a_missing_or_foreign_file_is_a_value_error(tmp_path, content):
    if content is not None:
        (tmp_path / "model.bin").write_bytes(content)
    with pytest.raises(ValueError, match=r"model\.bin"):
        fasttext.load_model(tmp_path / "model.bin")


@pytest.mark.parametrize("form", ["dense", "pruned"])
def test_a_loaded_model_does_not_depend_on_its_file(lab, tmp_path, form):
    content = Path(lab.model("hs", form)).read_bytes()
    (path := tmp_path / "live.bin").write_bytes(content)
    ours, mimic = shallows.load(path), fasttext.load_model(path)
    path.write_bytes(bytes(len(content)))  # In place, as `cp` does.
    np.testing.assert_array_equal(ours.predict_proba(TEXTS), shallows.load(content).predict_proba(TEXTS))
    np.testing.assert_equal(mimic.predict(TEXTS), fasttext.load_model(lab.model("hs", form)).predict(TEXTS))
