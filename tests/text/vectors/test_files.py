import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shallows.base.errors import DataError, ShallowsError
from shallows.text.vectors.loading import load_vectors, word2vec

WORDS = ["the", "2", "cat", "naïve", "猫"]
MATRIX = np.random.default_rng(0).normal(size=(5, 3)).astype(np.float32)


def text(words=WORDS, gap=" ", end="\n"):
    return "".join(
        gap.join([word, *map(repr, row.tolist())]) + end for word, row in zip(words, MATRIX, strict=True)
    ).encode()


def binary(end):
    return b"5 3\n" + b"".join(w.encode() + b" " + row.tobytes() + end for w, row in zip(WORDS, MATRIX, strict=True))


def loaded(folder, content):
    (folder / "vectors").write_bytes(content)
    return load_vectors(str(folder / "vectors"))


LAYOUTS = {
    "glove": text(),
    "header": b"5 3\n" + text(),
    "fasttext's trailing space": b"5 3\n" + text(end=" \n"),
    "windows": b"\xef\xbb\xbf5 3\r\n" + text(end="\r\n") + b"\r\n",
    "mark without header": b"\xef\xbb\xbf" + text(),
    "tabs": text(gap="\t"),
    "no last newline": text()[:-1],
    "binary": binary(b"\n"),
    "binary without newlines": binary(b""),
    "gzip": gzip.compress(binary(b"\n")),
    "bzip2": bz2.compress(text()),
    "xz": lzma.compress(text()),
    "zstd": pa.compress(text(), "zstd", asbytes=True),
}


@pytest.mark.parametrize("block_bytes", [20, 1 << 20])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_table(tmp_path, monkeypatch, layout, block_bytes):
    monkeypatch.setattr(word2vec, "_BLOCK_BYTES", block_bytes)
    vectors = loaded(tmp_path, LAYOUTS[layout])
    assert vectors.vocabulary.spell() == ["the", "2", "cat", "nai\u0308ve", "猫"]
    np.testing.assert_array_equal(vectors.take(np.arange(5)), MATRIX)


def test_a_zip_serves_if_it_holds_one_file(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "glove.zip", "w") as archive:
        archive.writestr("50d.txt", text())
    assert load_vectors(str(path)).dim == 3
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("100d.txt", text())
    with pytest.raises(DataError, match=r"50d\.txt, 100d\.txt"):
        load_vectors(str(path))


def test_tokens_with_spaces_or_broken_bytes_leave_the_others_in_place(tmp_path):
    content = text([". . .", "the", ".\u00a0.\u00a0.", "route 66", "cat"]) + b"\xed\xed 1 2 3\n"
    vectors = loaded(tmp_path, content)
    assert vectors.vocabulary.spell()[:2] == ["the", "cat"]
    np.testing.assert_array_equal(vectors.take(np.arange(2)), MATRIX[[1, 4]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text() + b"dog 1 2\n", r"vectors:6: expected a word and 3 finite numbers, but found 'dog 1 2'"),
        (b"6 3\n" + text() + b"dog 1 x 3\n", r"vectors:7:"),
        (text() + b"dog 1 nan 3\n", r"vectors:6:"),
        (b"5 4\n" + text(), r"vectors:2: expected a word and 4"),
        (b"9 3\n" + text(), "promises 9 words, but it has 5"),
        (binary(b"\n")[:-9], "promises 5 words, but it has 4"),
        (gzip.compress(text())[:-12], "cannot read the vectors"),
        (b"text,label\nhello,a\n", "vectors:1: expected a word and its numbers"),
        (b"", "vectors:1:"),
        (b"new york 1 2\n", "no vector for any single word"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(tmp_path, content, message):
    with pytest.raises(DataError, match=message):
        loaded(tmp_path, content)


@given(st.sampled_from(["glove", "header", "binary"]), st.integers(0, 60), st.binary(max_size=4), st.integers(0, 4))
def test_a_mutated_file_gives_finite_vectors_or_our_error(tmp_path_factory, layout, place, new, removed):
    content = LAYOUTS[layout]
    try:
        vectors = loaded(tmp_path_factory.mktemp("mutant"), content[:place] + new + content[place + removed :])
    except ShallowsError:
        return
    assert np.isfinite(vectors.take(np.arange(len(vectors.vocabulary)))).all()


def test_an_unsupervised_fasttext_model_gives_its_word_vectors(tmp_path):
    fasttext = pytest.importorskip("fasttext")
    (tmp_path / "corpus").write_text("the cat sat on the mat\n" * 50)
    model = fasttext.train_unsupervised(str(tmp_path / "corpus"), dim=8, minCount=1, bucket=500, thread=1, verbose=0)
    model.save_model(str(tmp_path / "model.bin"))
    vectors, rows = load_vectors(str(tmp_path / "model.bin")), model.get_input_matrix()
    words = vectors.vocabulary.spell()
    assert words[0] == "the" and sorted(words) == ["cat", "mat", "on", "sat", "the"]
    expected = [rows[model.get_subwords(word)[1]].mean(axis=0) for word in words]
    np.testing.assert_allclose(vectors.take(np.arange(5)), expected, atol=1e-6)
