from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shallows.text.conversion import as_texts
from shallows.text.corpus import expected_entries, learn_corpus
from shallows.text.features import Features

WORDS = st.lists(st.sampled_from(["a", "bb", "cab", "ж", "中", "!", "long" * 6]), max_size=12)
MASK = (1 << 64) - 1


def runs(items, shortest, longest):
    return [items[i : i + n] for n in range(shortest, longest + 1) for i in range(len(items) - n + 1)]


def reference_entries(words, features):
    entries = [" ".join(run) for run in runs(words, 1, features.ngrams)]
    if features.chars and words:
        entries += runs(f" {' '.join(words)} ", *features.chars)
    if features.subwords:
        entries += [run for word in words for run in runs(f" {word} ", *features.subwords)]
    return [entry for entry in entries if entry != " "]


@pytest.mark.parametrize("distinct", [False, True])
@pytest.mark.parametrize(
    "features", [Features(1), Features(3), Features(0, chars=(1, 4)), Features(2, subwords=(2, 5))]
)
@given(sentences=st.lists(WORDS, min_size=1, max_size=5))
def test_entries_match_the_reference(features, distinct, sentences):
    texts = as_texts([" ".join(words) for words in sentences])
    corpus = learn_corpus(texts, features, distinct=distinct)
    strings, (ids, counts, offsets) = corpus.vocabulary.spell(), corpus.entries
    for words, start, stop in zip(sentences, offsets, offsets[1:], strict=False):
        found = Counter()
        for row, count in zip(ids[start:stop], counts[start:stop], strict=True):
            found[strings[row]] += count
        assert found == Counter(reference_entries(words, features))
        assert not distinct or len(set(ids[start:stop])) == stop - start
    for learned, encoded in zip(corpus.entries, corpus.vocabulary.encode(texts, distinct=distinct), strict=True):
        np.testing.assert_array_equal(learned, encoded)


def test_rare_rows_are_dropped_and_the_commonest_kept():
    texts = as_texts(["a b c c", "a b d", "a e"])
    assert learn_corpus(texts, Features(), distinct=True, min_count=2).vocabulary.spell() == ["a", "b"]
    corpus = learn_corpus(texts, Features(), distinct=True, max_rows=1)
    assert (corpus.vocabulary.spell(), corpus.frequencies.tolist()) == (["a"], [3])
    assert corpus.vocabulary.encode(as_texts(["z a b", ""])).lengths.tolist() == [1, 0]


@pytest.mark.parametrize("threads", [1, 3])
def test_texts_far_denser_than_expected_keep_every_entry(threads):
    texts = as_texts([f"{n}.,;!?" * 20 for n in range(5000)])
    corpus = learn_corpus(texts, Features(2), distinct=False, threads=threads)
    assert len(corpus.entries.ids) > 2 * expected_entries(texts, Features(2))
    for learned, encoded in zip(corpus.entries, corpus.vocabulary.encode(texts, distinct=False), strict=True):
        np.testing.assert_array_equal(learned, encoded)


def test_a_million_features_spread_evenly_and_all_keep_their_rows():
    texts = as_texts([" ".join(f"w{n}" for n in range(start, start + 1000)) for start in range(0, 500_000, 1000)])
    vocabulary = learn_corpus(texts, Features(2), distinct=False, threads=2).vocabulary
    assert len(vocabulary) == 999_500
    np.testing.assert_array_equal(vocabulary.rows_of(vocabulary.keys), np.arange(len(vocabulary)))
    for bits in (vocabulary.keys >> np.uint64(44), vocabulary.keys & np.uint64((1 << 20) - 1)):
        assert len(np.unique(bits)) / 2**20 == pytest.approx(1 - np.exp(-len(vocabulary) / 2**20), abs=0.003)


def mix(left, right):
    return (left * right ^ left * right >> 64) & MASK


def test_keys_follow_the_documented_hash():
    """Saved models hold these numbers, on every processor."""

    def word(token):
        state, data = 0, token.encode()
        for start in range(0, len(data), 16):
            low, high = (int.from_bytes(data[at : at + 8], "little") for at in (start, start + 8))
            state = mix(mix(low ^ 0xFF51AFD7ED558CCD, high ^ 0x9E3779B97F4AFF15) ^ state, 0xC4CEB9FE1A85EC53)
        return state

    def characters(run, state):
        for character in run:
            state = mix(state ^ int.from_bytes(character.encode(), "big"), 0xE7037ED1A0B428DB)
        return state

    words = ["中", "😀", "internationalisations"]
    expected = [word(token) for token in words]
    expected += [mix(word(a) ^ 0xA0761D6478BD642F, word(b) ^ 0xE7037ED1A0B428DB) for a, b in runs(words, 2, 2)]
    expected += [characters(run, 0x8EBC6AF09C88C6E3) for run in runs(f" {' '.join(words)} ", 2, 2)]
    expected += [characters(run, 0x589965CC75374CC3) for token in words for run in runs(f" {token} ", 3, 3)]
    features = Features(2, chars=(2, 2), subwords=(3, 3))
    assert features.entries(as_texts([" ".join(words)]), distinct=False).keys.tolist() == expected
