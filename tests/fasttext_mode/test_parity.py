"""The same file gives the same answers here and in fastText."""

import re
import struct
from dataclasses import replace
from functools import cache
from itertools import combinations
from pathlib import Path

import fasttext as reference
import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shallows import fasttext
from shallows.fasttext import reading as reading
from shallows.fasttext.weights import Dictionary

LOSSES, FORMS = ["softmax", "hs", "ns", "ova"], ["dense", "coded", "pruned"]
ODD = [
    "",
    " ",
    "\t\r\v\f\0",
    "a\0b",
    "é 中 😀",
    "a\u00a0b",
    "ka </s> to",
    "</s>",
    "__label__1",
    "__label__no ka",
    "<",
    "\x1a",
]
ODD += ["x" * 15, "x" * 16, "kato" * 40, "ka to " * 700]
# Words and lines that end at each edge of the 64 bytes that are read together.
ODD += [f"{'kato' * 40:.{size}}{end}" for size in (58, 59, 61, 62, 63, 64, 65, 128) for end in ("", "é", " é")]
PIECES = st.sampled_from(["ka", "to", "Mi", "中", "😀", " ", " ", "\t", "\0", "</s>", "__label__", "1", "longish", ">"])
GENERATED = st.lists(PIECES | st.text(st.characters(codec="utf-8", exclude_characters="\n")), max_size=25).map("".join)


@cache
def both(path):
    return fasttext.load_model(path), reference.load_model(path)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("loss", LOSSES)
def test_scores_match_and_the_file_is_rewritten_to_the_byte(lab, loss, form, tmp_path):
    ours, theirs = both(lab.model(loss, form))
    lab.assert_same_scores(ours, theirs, lab.texts[:150] + ODD, stepped=loss in ("ns", "ova"))
    ours.save_model(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == Path(lab.model(loss, form)).read_bytes()


@settings(max_examples=400)
@given(text=GENERATED, loss=st.sampled_from(LOSSES), form=st.sampled_from(FORMS))
def test_generated_text_scores_the_same(lab, text, loss, form):
    ours, theirs = both(lab.model(loss, form))
    lab.assert_same_scores(ours, theirs, [text], stepped=loss in ("ns", "ova"))
    np.testing.assert_allclose(ours.get_sentence_vector(text), theirs.get_sentence_vector(text), atol=1e-5)
    assert ours.get_line(text) == theirs.get_line(text)
    assert fasttext.tokenize(f"{text}\n{text}") == reference.tokenize(f"{text}\n{text}")


@pytest.mark.parametrize(
    "settings",
    [
        {"minn": 1},
        {"minn": 0, "maxn": 1},
        {"minn": 5, "maxn": 20},
        {"minn": 3, "maxn": 2},
        {"bucket": 1},
        {"dim": 70},
        {"maxn": 0, "wordNgrams": 1},
        {"maxn": 0, "wordNgrams": 1, "minCount": 5000},
    ],
    ids=str,
)
def test_unusual_settings_score_the_same(lab, settings):
    lab.assert_same_scores(*both(lab.model(epoch=2, **settings)), lab.texts[:50] + ODD)


@pytest.mark.parametrize("form", FORMS)
def test_large_models_take_other_paths_to_the_same_scores(lab, form, monkeypatch):
    monkeypatch.setattr(reading, "_MOST_DECODED_FLOATS", 0)
    monkeypatch.setattr(reading, "_MOST_SUMMED_FLOATS", 70)
    path = lab.model("softmax", form)
    lab.assert_same_scores(fasttext.load_model(path), both(path)[1], lab.texts[:50] + ODD)


@pytest.mark.parametrize("length", [1, 7, 8, 9, 16, 17, 25, 70])
def test_a_word_is_known_by_every_byte(lab, length):
    word = b"w" * length
    reader = reading.LineReader(both(lab.model())[0]._weights.header, Dictionary.of([word], np.ones(1), 1, 1))
    assert reader.entries([word, word + b"w", word + b"\0", word[1:]]).tolist() == [0, -1, -1, -1]
    misspelt = [word[:place] + b"x" + word[place + 1 :] for place in range(length)]
    assert reader.entries(misspelt).tolist() == [-1] * length


MALFORMED = st.lists(st.sampled_from([b"a", b"<", b" ", b"\x80", b"\xa9" * 3, b"\xc3", "中😀".encode(), b"ka" * 9]))


@settings(max_examples=400)
@given(line=MALFORMED.map(b"".join), minn=st.integers(0, 4), maxn=st.integers(1, 6), pruned=st.booleans())
def test_any_bytes_have_the_subwords_of_the_definition(lab, line, minn, maxn, pruned):
    buckets, expected = 1009, []
    for word in line.split():
        characters = re.findall(rb"[^\x80-\xbf][\x80-\xbf]*", b"<" + word + b">")
        for first, stop in combinations(range(len(characters) + 1), 2):
            is_bracket = stop == 1 or first == len(characters) - 1
            if minn <= stop - first <= maxn and not is_bracket:
                expected.append(fnv(b"".join(characters[first:stop])) % buckets)
    dictionary = Dictionary.of([b"__label__a"], np.ones(1), 0, 1)
    if pruned:  # Every third bucket remains.
        dictionary = replace(dictionary, kept=np.int32([[3 * row, row] for row in range(337)]))
        expected = [bucket // 3 for bucket in expected if bucket % 3 == 0]
    header = replace(both(lab.model())[0]._weights.header, minn=minn, maxn=maxn, bucket=buckets, wordNgrams=1)
    rows, _ = reading.LineReader(header, dictionary).read(reading.PackedLines.of([line], ended=False))
    assert sorted(rows.ids.tolist()) == sorted(expected)


def fnv(spelling):
    value = 2166136261
    for byte in np.frombuffer(spelling, np.int8).tolist():
        value = (value ^ byte) * 16777619 % 2**32
    return value


def test_every_word_of_a_crowded_dictionary_is_found_in_a_line(lab):
    words = [b"w%d" % number for number in range(32_000)]
    header = replace(both(lab.model())[0]._weights.header, maxn=0, wordNgrams=1)
    reader = reading.LineReader(header, Dictionary.of(words, np.ones(len(words)), len(words), 1))
    rows, _ = reader.read(reading.PackedLines.of([b" x".join(b" %s x%s" % (word, word) for word in words)]))
    assert rows.ids.tolist() == list(range(len(words)))


def test_only_strings_of_one_line_are_predicted(lab):
    ours, _ = both(lab.model())
    for texts in "ka\nto", ["ka", "to\n"], iter(["\udca9\n"]):
        with pytest.raises(ValueError, match="one line at a time"):
            ours.predict(texts)
    for texts in [None], [b"ka"], [["ka"]]:
        with pytest.raises(TypeError):
            ours.predict(texts)
    assert ours.predict([]) == ([], [])
    for text in "ka \udca9 to", "ka \ud800 to":
        raw = ours.f.predict(f"{text}\n", 1, 0.0, "strict")
        assert ours.predict(text)[1].tolist() == ours.predict([text])[1][0].tolist() == [raw[0][0]]


def test_a_word_does_not_lend_its_stray_byte_to_the_one_before(lab):
    ours, _ = both(lab.model())
    vectors = [ours.get_sentence_vector(gap.join(["é", "\udca9ka"])) for gap in (" ", "   ")]
    np.testing.assert_array_equal(*vectors)


def test_a_quantised_output_matrix_scores_the_same(lab, small, tmp_path):
    model = reference.train_supervised(lab.file("many", 2500, 270, 0), **small | {"epoch": 2, "loss": "hs"})
    model.quantize(qout=True, qnorm=True, cutoff=300)
    model.save_model(str(tmp_path / "many.ftz"))
    lab.assert_same_scores(*both(str(tmp_path / "many.ftz")), lab.texts[:30])


def test_version_11_has_no_subwords(lab, tmp_path):
    data = Path(lab.model()).read_bytes()
    (tmp_path / "old.bin").write_bytes(data[:4] + struct.pack("<i", 11) + data[8:])
    ours, theirs = both(str(tmp_path / "old.bin"))
    assert ours.maxn == 0
    lab.assert_same_scores(ours, theirs, lab.texts[:30])


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("k", "threshold"), [(1, 0), (1, 0.9), (3, 0.0), (4, 0.1), (-1, 0.3), (50, 0.0)])
def test_the_same_labels_come_in_the_same_order_and_types(lab, loss, k, threshold):
    ours, theirs = both(lab.model(loss))
    texts = lab.texts[:120] + ODD
    (labels, scores), (wanted, _) = (model.predict(texts, k, threshold) for model in (ours, theirs))
    # Under ova and ns ties are common, so this also holds the heap's order.
    assert sum(mine != other for mine, other in zip(labels, wanted, strict=True)) <= 1
    for text, listed, row in zip(texts, labels, scores, strict=True):
        alone, chances = ours.predict(text, k, threshold)
        assert (type(listed), row.dtype, chances.dtype) == (list, np.float32, np.float64)
        assert alone == tuple(listed) and chances.tolist() == row.tolist()
        assert chances.flags.writeable and row.flags.writeable


@pytest.mark.parametrize("text", ["ka to", "ka to\n", "ka\nto", ""])
def test_the_extension_modules_predict_matches(lab, text):
    mine, wanted = (model.f.predict(text, 2, 0.0, "strict") for model in both(lab.model()))
    assert mine == [(pytest.approx(score, abs=1e-5), label) for score, label in wanted]


@pytest.mark.parametrize("loss", ["softmax", "hs", "ova"])
def test_evaluation_matches(lab, loss):
    ours, theirs = both(lab.model(loss))
    path = lab.folder / "awkward.txt"
    path.write_text(
        "\n".join([*lab.lines(lab.test), "", "ka", "__label__new ka", "__label__1", "__label__2 to"]), "utf-8"
    )
    for k, threshold in (1, 0.0), (2, 0.2), (-1, 0.5):
        assert ours.test(path, k, threshold) == pytest.approx(theirs.test(str(path), k, threshold))
        mine, wanted = ours.test_label(path, k, threshold), theirs.test_label(str(path), k, threshold)
        assert mine == {label: pytest.approx(scores, nan_ok=True) for label, scores in wanted.items()}
    mine, wanted = ours.get_meter(path, 2), theirs.get_meter(str(path), 2)
    np.testing.assert_allclose(mine.score_vs_true("__label__1")[0], wanted.score_vs_true("__label__1")[0], atol=1e-4)
    np.testing.assert_allclose(mine.precision_recall_curve("__label__3"), wanted.precision_recall_curve("__label__3"))
    for label in None, "__label__0":
        assert mine.precision_at_recall(0.8, label) == pytest.approx(wanted.precision_at_recall(0.8, label))
        assert mine.recall_at_precision(0.7, label) == pytest.approx(wanted.recall_at_precision(0.7, label))


@pytest.mark.parametrize("form", ["dense", "pruned"])
def test_getters_match(lab, form):
    ours, theirs = both(lab.model("softmax", form))
    np.testing.assert_equal(ours.get_words(True), theirs.get_words(True))
    np.testing.assert_equal(ours.get_labels(True), theirs.get_labels(True))
    assert (ours.get_dimension(), ours.is_quantized()) == (theirs.get_dimension(), theirs.is_quantized())
    assert ours.get_label_id("__label__4") == theirs.get_label_id("__label__4")
    np.testing.assert_allclose(ours.get_input_vector(99), theirs.get_input_vector(99), rtol=1e-6)
    for name in "dim", "bucket", "minn", "maxn", "wordNgrams", "epoch", "lr":
        assert getattr(ours.f.getArgs(), name) == getattr(theirs.f.getArgs(), name)
    assert ours.f.getArgs().loss.name == "softmax"
    for word in [*ours.words[:20], "unseen", "é中😀", "two words"]:
        assert (ours.get_word_id(word), word in ours) == (theirs.get_word_id(word), word in theirs)
        assert ours.get_subword_id(word) == theirs.get_subword_id(word)
        np.testing.assert_equal(ours.get_subwords(word), theirs.get_subwords(word))
        # The reference build scales word vectors to unit length; fastText's own does not.
        rows = [theirs.get_input_vector(row) for row in theirs.get_subwords(word)[1]]
        np.testing.assert_allclose(ours[word], np.mean(rows, axis=0) if rows else 0, atol=1e-6)


def test_matrices_neighbours_and_analogies_match(lab):
    ours, theirs = both(lab.model())
    np.testing.assert_array_equal(ours.get_input_matrix(), theirs.get_input_matrix())
    np.testing.assert_array_equal(ours.get_output_matrix(), theirs.get_output_matrix())
    for ask in (
        (lambda m: m.get_nearest_neighbors(ours.words[5], 4)),
        (lambda m: m.get_analogies(*ours.words[3:6], k=4)),
    ):
        assert ask(ours) == [(pytest.approx(cosine, abs=1e-4), word) for cosine, word in ask(theirs)]


def test_an_unsupervised_model_gives_vectors_but_no_labels(lab, tmp_path):
    path = str(tmp_path / "vectors.bin")
    reference.train_unsupervised(lab.train, dim=6, bucket=300, epoch=1, thread=1, verbose=0).save_model(path)
    ours, theirs = both(path)
    for text in [*lab.texts[:10], ""]:
        np.testing.assert_allclose(ours.get_sentence_vector(text), theirs.get_sentence_vector(text), atol=1e-5)
    assert ours.labels == theirs.labels
    with pytest.raises(ValueError, match="supervised"):
        ours.predict("ka")


def test_invalid_utf8_keeps_its_bytes(small, tmp_path):
    lines = b"__label__\xed a\xedb \x80\x80x ok\n__label__b c\xf0\x9f d\xc3\xa9\xa9\n"
    (tmp_path / "bytes.txt").write_bytes(lines * 20)
    reference.train_supervised(str(tmp_path / "bytes.txt"), **small).save_model(str(tmp_path / "bytes.bin"))
    ours, theirs = both(str(tmp_path / "bytes.bin"))
    with pytest.raises(UnicodeDecodeError):
        ours.get_words()
    assert ours.get_words(on_unicode_error="replace") == theirs.get_words(on_unicode_error="replace")
    assert ours.predict("ok", on_unicode_error="replace")[0] == ("__label__\ufffd",)
    for row, word in enumerate(ours.get_words(on_unicode_error="surrogateescape")):
        assert ours.get_word_id(word) == row
    mine, wanted = (
        model.get_meter(str(tmp_path / "bytes.txt")).score_vs_true("__label__b") for model in (ours, theirs)
    )
    np.testing.assert_allclose(mine, wanted, atol=1e-5)


def test_the_published_language_identifier(lab, shared):
    texts = pq.read_table(shared / "data/udhr_langid/all.parquet")["text"].to_pylist()
    ours, theirs = both(str(shared / "data/models/lid.176.ftz"))
    texts = [" ".join(text.split()) for text in texts] + ODD
    lab.assert_same_scores(ours, theirs, texts)
    assert ours.predict(texts)[0] == theirs.predict(texts)[0]
