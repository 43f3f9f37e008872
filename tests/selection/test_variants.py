import numpy as np
import pyarrow.parquet as pq
import pytest

import shallows
from shallows.data.values import as_examples
from shallows.selection.splits import split_off_test
from shallows.selection.variants import variant_rows
from shallows.text.conversion import as_texts


def augmented(originals, variants, seed):
    """Short texts in so few words that none is rare, and the original of each."""
    random = np.random.default_rng(seed)
    origins = np.repeat(np.arange(originals), variants)
    words = random.integers(0, 400, (originals, 8))[origins]
    words = np.where(random.random(words.shape) < 0.1, random.integers(0, 400, words.shape), words)
    return np.array([" ".join(f"w{word}" for word in row) for row in random.permuted(words, axis=1)]), origins


@pytest.mark.parametrize("seed", range(3))
def test_variants_of_seen_texts_are_marked_and_other_families_are_not(seed):
    texts, origins = augmented(100, 20, seed)
    held = (origins < 20) | (np.random.default_rng(seed).random(len(texts)) < 0.2)
    marked = variant_rows(as_texts(texts[held].tolist()), [as_texts(texts[~held].tolist())])
    assert marked[origins[held] >= 20].mean() > 0.98 and marked[origins[held] < 20].mean() < 0.2


@pytest.mark.parametrize("texts", [[""] * 40, ["same"] * 40, [f"{n} " + "long " * 60 for n in range(40)]])
def test_empty_equal_and_long_texts_are_left_to_the_other_checks(texts):
    assert not variant_rows(as_texts(texts), [as_texts(texts)]).any()


def test_replies_that_quote_are_not_twins():
    messages = augmented(200, 1, 0)[0].tolist()
    assert not variant_rows(as_texts(messages), [as_texts([f"Any news? > {text}" for text in messages])]).any()


def test_variants_that_a_split_divides_are_not_new():
    texts, origins = augmented(400, 40, 0)
    rows = {"text": texts, "label": np.random.default_rng(0).choice(["heads", "tails"], 400)[origins]}
    held = (origins < 100) | (np.arange(len(texts)) % 2 == 0)
    train, test = ({name: column[own].tolist() for name, column in rows.items()} for own in (~held, held))
    results = shallows.compare(train, test=test, models="bow", trials=1, folds=2, vectors=None, threads=1).results
    (row,) = results["models"]
    assert row["test"] > 0.7 and row["test_new"] == pytest.approx(0.5, abs=0.13)
    assert any("close variant" in warning for warning in results["warnings"])


@pytest.mark.parametrize("name", ["banking77/train", "trec/train", "zh_waimai/all"])
def test_clean_sets_have_no_variants(shared, name):
    table = pq.read_table(shared / f"data/{name}.parquet")
    train, test = split_off_test(as_examples(table["text"], table["label"]), 0)
    assert not variant_rows(test.inputs, [train.inputs]).any()
