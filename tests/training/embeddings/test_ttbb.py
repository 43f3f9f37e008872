"""Word probabilities, and the common component under each update."""

import gzip
from collections import Counter

import numpy as np
import pytest
from support import topics

from shallows import TTBB
from shallows.base.errors import DataError
from shallows.base.ragged import Ragged
from shallows.data.values import as_examples
from shallows.training import fit_model
from shallows.training.embeddings.ttbb import CommonComponent
from shallows.training.run import Run

TEXTS, LABELS = topics(120)


def snapshots(glove, **settings):
    encoders, recipe = [], TTBB(vectors=glove, table="tuned", quantise=False, epochs=4, learning_rate=0.02, **settings)
    fit_model(recipe, as_examples(TEXTS, LABELS), Run(on_epoch=lambda e: encoders.append(e.snapshot().encoder)))
    return encoders


def by_full_svd(encoder, centre=False):
    rows = {entry: row for row, entry in enumerate(encoder.vocabulary.spell())}
    smoothing = encoder.pooling.smoothing
    weighted = encoder.vectors() * (smoothing / (smoothing + encoder.pooling.probabilities.astype(float)))[:, None]
    means = np.array([weighted[[rows[word] for word in text.split()]].mean(axis=0) for text in TEXTS])
    component = np.linalg.svd(means - centre * means.mean(axis=0))[2][0]
    return component * np.sign(component @ means.mean(axis=0))


def probabilities(recipe):
    encoder = fit_model(recipe.replace(epochs=1), as_examples(TEXTS, LABELS), Run(trial=True)).scorer.encoder
    return dict(zip(encoder.vocabulary.spell(), encoder.pooling.probabilities.tolist(), strict=True))


@pytest.mark.parametrize("centre", [False, True])
def test_the_exact_update_follows_a_full_svd(glove, centre):
    encoders = snapshots(glove, update="exact", centre=centre)
    assert np.abs(encoders[0].pooling.component - encoders[-1].pooling.component).max() > 0.02
    for encoder in encoders:
        np.testing.assert_allclose(encoder.pooling.component, by_full_svd(encoder, centre), atol=2e-3)


def test_power_iteration_converges_without_the_direct_solver(monkeypatch):
    table = np.random.default_rng(0).normal(1, 1, (50, 8)).astype(np.float32)
    ones = np.ones(50, np.float32)
    common = CommonComponent(Ragged(np.arange(50, dtype=np.uint32), ones, np.arange(51)), 50, centre=False)
    monkeypatch.delattr(CommonComponent, "solve")
    found, expected = common.follow(table, ones, -np.eye(8, dtype=np.float32)[0]), np.linalg.svd(table)[2][0]
    np.testing.assert_allclose(found, expected * np.sign(expected.sum()), atol=1e-3)


def test_the_lazy_update_holds_the_component_for_its_period(glove):
    first, second, third, fourth = snapshots(glove, update="lazy", period=2)
    np.testing.assert_array_equal(first.pooling.component, second.pooling.component)
    np.testing.assert_allclose(third.pooling.component, by_full_svd(second), atol=1e-4)
    np.testing.assert_array_equal(third.pooling.component, fourth.pooling.component)


@pytest.mark.parametrize("update", ["none", "gradient"])
def test_the_gradient_update_trains_the_smoothing_and_the_component(glove, update):
    pooling = snapshots(glove, update=update)[-1].pooling
    assert (pooling.smoothing == pytest.approx(1e-3)) == (update == "none")
    assert (np.linalg.norm(pooling.component) == pytest.approx(1, abs=1e-5)) == (update == "none")


def test_an_ngram_is_as_probable_as_its_rarest_word(glove):
    counts = Counter(word for text in TEXTS for word in text.split())
    found = probabilities(TTBB(vectors=glove, table="tuned", ngrams=3))
    assert {len(entry.split()) for entry in found} == {1, 2, 3}
    assert found == pytest.approx({e: min(counts[word] for word in e.split()) / counts.total() for e in found})


def test_a_counts_file_replaces_the_texts_own_counts(glove, tmp_path):
    path = tmp_path / "counts.tsv.gz"
    path.write_bytes(gzip.compress(b"the\t50\r\nThe 10\n\nrisotto\t5\nsunny day\t35\n"))
    found = probabilities(TTBB(vectors=glove, counts=path))
    assert {word: share for word, share in found.items() if share} == pytest.approx({"the": 0.6, "risotto": 0.05})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("the 5\nrain many\n", r"counts.txt:2"),
        ("the nan\n", ":1"),
        ("the\n", ":1"),
        ("", "no counts"),
        (None, "cannot read"),
    ],
)
def test_a_bad_counts_file_is_named(glove, tmp_path, content, message):
    if content is not None:
        (tmp_path / "counts.txt").write_text(content)
    with pytest.raises(DataError, match=message):
        probabilities(TTBB(vectors=glove, counts=tmp_path / "counts.txt"))
