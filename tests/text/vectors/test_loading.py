import logging
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import TOPICS, topics

import shallows
from shallows.base.errors import DataError
from shallows.text.conversion import as_texts
from shallows.text.corpus import learn_corpus
from shallows.text.features import Features
from shallows.text.vectors import hub, loading, word2vec
from shallows.text.vectors.loading import load_vectors


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setenv("SHALLOWS_CACHE", str(tmp_path / "cache"))
    (tmp_path / "words.txt").write_text("The 1 1\nParis 2 2\ncat 3 3\nthe 4 4\nPARIS 5 5\ndon't 6 6\ndog 7 7\n")
    return tmp_path / "words.txt"


@pytest.fixture
def parses(monkeypatch):
    calls, read = [], word2vec.read
    monkeypatch.setattr(word2vec, "read", lambda *arguments: calls.append(arguments) or read(*arguments))
    return calls


def in_a_new_process(source):
    loading._loaded.clear()
    return load_vectors(str(source))


def corpus_of(text, ngrams=1):
    return learn_corpus(as_texts([text]), Features(ngrams), distinct=False)


def test_folded_forms_rank_as_the_commonest_and_take_the_lower_case_vector(source):
    vectors = load_vectors(str(source))
    assert vectors.vocabulary.spell() == ["the", "paris", "cat", "dog"]
    assert vectors.take(np.arange(4))[:, 0].tolist() == [4, 2, 3, 7]


def test_lookup_reports_its_coverage_of_words_once(source, caplog):
    corpus, vectors = corpus_of("the CAT the emu", ngrams=2), load_vectors(str(source))
    with caplog.at_level(logging.INFO, "shallows"):
        for _ in range(2):
            matrix, found = vectors.lookup(corpus.vocabulary, corpus.frequencies)
    assert matrix[:, 0].tolist() == [4, 3, 0, 0, 0, 0] and found.tolist() == [True] * 2 + [False] * 4
    assert caplog.text.count("cover") == 1 and "75.0% of the tokens" in caplog.text


@pytest.mark.parametrize(
    ("extra", "words", "values"), [(0, [], []), (1, ["paris"], [2]), (9, ["paris", "dog"], [2, 7])]
)
def test_extending_adds_the_commonest_words_that_are_missing(source, extra, words, values):
    vocabulary, added = load_vectors(str(source)).extended(corpus_of("cat emu the").vocabulary, extra)
    assert vocabulary.spell() == ["cat", "emu", "the", *words] and added[:, 0].tolist() == values


def test_a_file_is_parsed_once_by_all_threads_and_processes_until_it_changes(source, parses):
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(load_vectors, [str(source)] * 8))) == 1
    assert not in_a_new_process(source).matrix.flags.writeable and len(parses) == 1
    source.write_text("emu 1 2 3\n")
    assert load_vectors(str(source)).dim == 3 and len(parses) == 2
    assert len(list((source.parent / "cache/vectors").iterdir())) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="Windows lets nothing replace a file that is mapped")
def test_a_truncated_cache_is_rebuilt(source, parses):
    load_vectors(str(source))
    (cached,) = (source.parent / "cache/vectors").iterdir()
    content = cached.read_bytes()
    cached.unlink()
    cached.write_bytes(content[:-40])
    assert in_a_new_process(source).take(np.arange(1)).tolist() == [[4, 4]] and cached.read_bytes() == content


def test_the_cache_is_optional(source, monkeypatch, caplog):
    monkeypatch.setenv("SHALLOWS_CACHE", str(source))  # A file, so nothing can be made inside it.
    assert load_vectors(str(source)).dim == 2 and "not cached" in caplog.text


def test_a_failed_download_is_tried_once(monkeypatch):
    calls, download = [], hub.download
    monkeypatch.setattr(hub, "download", lambda name: calls.append(name) or download(name))
    for _ in range(2):
        with pytest.raises(DataError, match="cannot download"):
            load_vectors("someone/absent")
    assert calls == ["someone/absent"]


@pytest.mark.parametrize("name", ["", "glove.txt", "data/glove.vec.gz", "./glove", "here/a.txt", "a/b/c", "a\0b"])
def test_a_mistyped_path_is_not_taken_for_a_model_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "here").mkdir()
    with pytest.raises(DataError, match="no such vectors"):
        load_vectors(name)


@pytest.mark.parametrize(("max_rows", "knows"), [(None, True), (20, False)])
def test_fasttext_starts_from_pretrained_rows_and_keeps_unseen_words(tmp_path, max_rows, knows):
    rows = {word: np.eye(3)[topic] for topic, words in enumerate(TOPICS.values()) for word in words}
    rows |= {"pizza": rows["bread"], "rugby": rows["goal"], "hail": rows["rain"]}
    (path := tmp_path / "words.txt").write_text("".join(f"{w} {' '.join(map(str, r))}\n" for w, r in rows.items()))
    recipe = shallows.FastText(vectors=str(path), max_rows=max_rows, epochs=5, fold_head=False)
    saved = shallows.Classifier(recipe).fit(*topics(150)).model_.to_bytes()
    path.unlink()
    model = shallows.load(saved)
    assert model.embed("bread").shape == (3,)
    assert (model.predict(["pizza", "rugby", "hail"]) == list(TOPICS)) == knows
