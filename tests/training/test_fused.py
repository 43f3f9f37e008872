"""The fused table, the cascade built on it, and what repeating a text may not do."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from support import FILLER, topics, write_vectors

import shallows
from shallows import SWEM, BagOfWords, Classifier, Fused, Regressor, core
from shallows.base.ragged import Ragged
from shallows.data.values import as_examples
from shallows.models.scorers.bag import Bag, Weighting
from shallows.models.scorers.blend import Blend, Cascade, margins
from shallows.text.conversion import as_texts
from shallows.text.corpus import Batch, learn_corpus
from shallows.text.features import Features
from shallows.training.bags import fused
from shallows.training.run import Run
from shallows.training.shrinking import shrink_model

TEXTS, LABELS = topics(300, noise=0.1)
NEW_TEXTS, NEW_LABELS = topics(200, seed=1)


@pytest.fixture(scope="module")
def vectors(tmp_path_factory):
    return write_vectors(tmp_path_factory.mktemp("vectors") / "vectors.txt")


@pytest.fixture(scope="module")
def model(vectors):
    return Classifier(Fused(vectors=vectors)).fit(TEXTS, LABELS).model_


def lists_of(matrix):
    return Ragged(matrix.indices.astype(np.uint32), matrix.data, matrix.indptr.astype(np.int64))


def dense(lists, columns):
    ids, values, offsets = lists
    return sparse.csr_array((values, ids, offsets), (len(offsets) - 1, columns)).toarray()


def test_list_arithmetic_matches_scipy():
    left, right, more = (
        sparse.csr_array(sparse.random(*shape, 0.2, dtype=np.float32, random_state=seed))
        for seed, shape in enumerate([(30, 8), (8, 20), (30, 8)])
    )
    product = core.multiply_lists(lists_of(left), lists_of(right), 20)
    np.testing.assert_allclose(dense(product, 20), (left @ right).toarray(), rtol=1e-5)
    assert len(product[0]) == (left @ right).nnz
    both = lists_of(left).followed_by(lists_of(more).shifted(8))
    np.testing.assert_array_equal(dense(both, 16), sparse.hstack([left, more]).toarray())


@pytest.mark.parametrize(("counting", "scaling"), [("count", "variety"), ("presence", "root")])
def test_an_unseen_word_counts_through_its_subwords(counting, scaling):
    words = learn_corpus(as_texts(["red fox"]), Features(2), distinct=True).vocabulary
    parts = learn_corpus(as_texts(["foxes café"]), Features(0, subwords=(3, 4)), distinct=True).vocabulary
    vocabulary = words.union(parts, words.features)
    rows = {name: row for row, name in enumerate(words.spell())}
    part_rows = {name: len(words) + row for row, name in enumerate(parts.spell())}
    table = np.random.default_rng(0).normal(size=(len(vocabulary), 3)).astype(np.float32)
    bag = Bag(vocabulary, table, (Weighting(counting, scaling),), np.zeros(3, np.float32), subwords=(3, 4))

    def expected(text):
        tokens = text.split()
        own = [*tokens, *map(" ".join, itertools.pairwise(tokens))]
        own = own if counting == "count" else list(dict.fromkeys(own))
        entries = [(rows[name], 1.0) for name in own if name in rows]
        for word in (f" {name} " for name in own if " " not in name and name not in rows and len(name) <= 40):
            pieces = [word[start : start + size] for size in (3, 4) for start in range(len(word) - size + 1)]
            entries += [(part_rows[piece], len(pieces) ** -0.5) for piece in pieces if piece in part_rows]
        ids, weights = map(np.array, zip(*entries, strict=True))
        return (
            weights
            @ table[ids]
            * np.sqrt(len(set(ids)) / len(ids) if counting == "count" else 1)
            / weights.sum() ** 0.5
        )

    texts = ["red fox", "foxy", "red foxy fox foxy cafe red", f"red {'fox' * 20}", "boxes red boxes " * 40] * 60
    np.testing.assert_allclose(bag.score(texts).values, list(map(expected, texts)), rtol=1e-4, atol=1e-5)
    assert not bag.score(["zzz"]).known[0]


def test_the_folded_table_scores_as_its_members_do(vectors):
    examples = as_examples(TEXTS, LABELS)
    corpus, blocks = fused._prepare(Fused(vectors=vectors).resolved(examples.profile), examples, Run())
    random = np.random.default_rng(0)
    joint = random.normal(size=(blocks.sparse_features + blocks.words.dim, 3)).astype(np.float32)
    counted = random.normal(size=(blocks.sparse_features, 3)).astype(np.float32)
    chunk = blocks.chunk(Batch(corpus.entries, np.arange(len(TEXTS))))
    apart = dense(chunk.joint, len(joint)) @ joint + dense(chunk.counted, len(counted)) @ counted
    bag = Bag(blocks.words.vocabulary, blocks.folded(joint, counted), (blocks.weighting,), np.zeros(3, np.float32))
    np.testing.assert_allclose(bag.score(TEXTS).values, apart, rtol=1e-3, atol=1e-3)


def test_words_that_training_never_saw_count(vectors):
    kept = [(text, label) for text, label in zip(*topics(600), strict=True) if "league" not in text]
    with_vectors, without = (
        Classifier(Fused(vectors=table)).fit(*zip(*kept, strict=True)).model_ for table in (vectors, None)
    )
    assert with_vectors.predict_proba("league")[1] > 0.7 > without.predict_proba("league")[1]
    assert without.predict(["stormy", "cheeses", "coaching"]) == ["weather", "food", "sport"]


def test_its_explanation_is_exact_and_names_whole_words(model):
    why = model.explain("very stormy rain, stormy")
    assert why.method == "exact" and {"stormy", "rain"} == {name for name, _ in why.parts[:2]}
    assert why.base + sum(effect for _, effect in why.parts) == pytest.approx(why.score, abs=1e-4)


def test_it_shrinks(model):
    small = shallows.load(shrink_model(model, len(model.to_bytes()) // 2).to_bytes())
    assert np.mean(np.array(small.predict(NEW_TEXTS)) == NEW_LABELS) > 0.95
    assert small.predict("stormy") == "weather"


@pytest.mark.parametrize("recipe", ["quick", BagOfWords(weighting="rarity"), Fused(vectors=None), "nbsvm", "fasttext"])
def test_repeating_a_text_does_not_raise_its_score(recipe):
    classifier = Classifier(recipe).fit(TEXTS, LABELS)
    once, twice, often = (classifier.decision_function([f"{text} " * n for text in NEW_TEXTS]) for n in (1, 2, 64))
    assert np.abs(often).mean() < 1.1 * min(np.abs(once).mean(), np.abs(twice).mean())


# In joined text, the one word pair that spans the two fields is not repeated.
@pytest.mark.parametrize(("preset", "tolerance"), [("overlap", 1e-3), (None, 0.05)])
def test_repeating_a_pair_does_not_raise_its_score(preset, tolerance):
    pairs = [(text, text if row % 2 else other) for row, (text, other) in enumerate(itertools.pairwise(TEXTS))]
    classifier = Classifier(preset).fit(pairs, [row % 2 for row in range(len(pairs))])
    some, often = (classifier.decision_function([(f"{a} " * n, f"{b} " * n) for a, b in pairs]) for n in (4, 64))
    np.testing.assert_allclose(often, some, atol=tolerance)


def test_a_regression_stays_within_what_training_saw():
    ratings = [1 + min(text.count("rain") + text.count("snow"), 2) * 2 for text in TEXTS]
    model = Regressor(Fused(vectors=None)).fit(TEXTS, ratings).model_
    extremes = ["rain snow", " ".join(FILLER)]
    assert model.scorer.score(extremes).values[0, 0] > 5 == model.predict(extremes[0]) == max(model.predict(extremes))
    why = model.explain(extremes[0])
    assert why.base + sum(effect for _, effect in why.parts) == pytest.approx(why.score) == 5


@pytest.fixture(scope="module")
def cascade(model, vectors):
    others = [Classifier(recipe).fit(TEXTS, LABELS).model_.scorer for recipe in (SWEM(vectors=vectors), "chars")]
    blend = Blend(tuple(others), (0.3, 0.2), np.zeros(3, np.float32))
    margin = float(np.median(margins(model.scorer.score(NEW_TEXTS).values)))
    return replace(model, scorer=Cascade(model.scorer, 0.5, blend, margin))


def test_a_cascade_defers_only_the_texts_that_the_table_doubts(cascade):
    table, others = (part.score(NEW_TEXTS).values for part in (cascade.scorer.table, cascade.scorer.others))
    doubted = np.diff(np.sort(table)[:, -2:])[:, 0] < cascade.scorer.least_margin
    scores = cascade.scorer.score(NEW_TEXTS).values
    np.testing.assert_allclose(scores, np.where(doubted[:, None], 0.5 * table + others, table), atol=1e-5)
    assert 0 < doubted.sum() < len(doubted)


def test_a_cascade_scores_a_text_the_same_alone(cascade):
    texts, loaded = [*NEW_TEXTS, "", "жжж"], shallows.load(cascade.to_bytes())
    np.testing.assert_array_equal([loaded.predict_proba(text) for text in texts], cascade.predict_proba(texts))
    assert [loaded.predict(text) for text in texts] == cascade.predict(texts)
    assert {cascade.explain(text).method for text in NEW_TEXTS[:12]} == {"exact", "omission"}
    assert shrink_model(cascade, len(cascade.to_bytes()) // 2).predict("rain storm") == "weather"


def test_compare_saves_the_table_where_it_is_tied(cli, topics_csv, tmp_path):
    cli("compare", topics_csv, "--budget", 0.5, "--vectors", "none")
    assert shallows.load(tmp_path / "shallows-results/model.safetensors").settings["recipe"] == "Fused"


@pytest.mark.parametrize(("step", "most_deferred"), [(20, 0.06), (6, 0.25)])
def test_a_slow_member_that_earns_its_place_sees_the_texts_that_need_it(step, most_deferred):
    """In some of the texts, the label turns on two words too far apart to be a pair."""
    texts, labels = topics(1500, labels=2)
    for row in range(0, len(texts), step):
        second, first = divmod(row // step % 4, 2)
        texts[row] = f"{'north' if first else 'south'} of the {'east' if second else 'west'} {row}"
        labels[row] = labels[1] if first == second else labels[2]
    members = Fused(vectors=None), BagOfWords(ngrams=4)
    model = Classifier(shallows.Ensemble(members=members)).fit(texts, labels).model_
    assert isinstance(model.scorer, Cascade)
    assert np.mean(margins(model.scorer.table.score(texts).values) < model.scorer.least_margin) < most_deferred
    assert np.mean(np.array(model.predict(texts[::step])) == labels[::step]) > 0.9
    assert model.predict(["north of the east", "north of the west"]) == [labels[1], labels[2]]
