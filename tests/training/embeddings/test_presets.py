"""The embedding presets as users train them."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from support import TOPICS, topics

import shallows
from shallows import SWEM, TTBB, Classifier, Regressor
from shallows.base.errors import SettingError, TrainingError
from shallows.data.values import as_examples
from shallows.models.recipes import embeddings, recipe_from_json
from shallows.models.scorers.head import Dense, Head
from shallows.models.scorers.pooled import Pooled
from shallows.selection.tuner import Tuner
from shallows.training import fit_model
from shallows.training.embeddings import readers
from shallows.training.run import Run

PRESETS = {preset.name: preset for preset in embeddings.PRESETS}
TRAIN, TEST = topics(240), topics(90, seed=1)
QUICK = {"epochs": 8, "learning_rate": 0.01, "batch_size": 32}


def trained(recipe, data=TRAIN, **arguments):
    return Classifier(recipe.replace(**QUICK), **arguments).fit(*data)


def pairs(rows, seed):
    """Pairs, and whether both sides have one topic, which neither side tells alone."""
    (first, one), (second, other) = topics(rows, seed=seed), topics(rows, seed=seed + 1)
    order = np.random.default_rng(seed).permutation(rows)
    return [(first[a], second[b]) for a, b in enumerate(order)], [one[a] == other[b] for a, b in enumerate(order)]


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_learns_and_its_file_stands_alone(name, glove):
    # In so small a language, weighing the filler down or tuning fast makes a topic the common component.
    gentle = {"smoothing": 1.0, "table_rate": 0.1} if name.startswith("ttbb") else {}
    classifier = trained(PRESETS[name].recipe.replace(vectors=glove, **gentle))
    assert classifier.score(*TEST) > 0.9
    texts, model = [*TEST[0][:20], "", "qqq", "rain"], shallows.load(classifier.model_.to_bytes())
    together = model.predict_proba(texts)
    np.testing.assert_array_equal(together, classifier.predict_proba(texts))
    np.testing.assert_array_equal(together, pickle.loads(pickle.dumps(model)).predict_proba(texts))
    np.testing.assert_array_equal(together, [model.predict_proba([text])[0] for text in texts])
    np.testing.assert_allclose(together[-3:-1], 1 / 3)
    unseen = ["risotto " * 3, "referee " * 3, "drizzle " * 3]
    assert model.predict(unseen) == ["food", "sport", "weather"]
    # A model keeps the name of its vectors' file, and not the path.
    again = trained(recipe_from_json(model.settings).replace(vectors=glove), n_jobs=1)
    assert again.model_.to_bytes() == classifier.model_.to_bytes()


@pytest.mark.parametrize("name", PRESETS)
@pytest.mark.parametrize("vectors", ["default", None])
def test_a_search_space_gives_distinct_valid_recipes(name, vectors):
    profile, preset = as_examples(*TRAIN).profile, PRESETS[name]
    if vectors is None and preset.recipe.table == "fixed":
        with pytest.raises(SettingError, match="needs pretrained vectors"):
            preset.recipe.replace(vectors=None)
        return
    tuner = Tuner(
        replace(preset, recipe=preset.recipe.replace(vectors=vectors)), profile, preset.space(profile), "random"
    )
    recipes = [tuner.ask()[0] for _ in range(6)]
    assert len(set(recipes)) == 6
    assert all(recipe == recipe.resolved(profile) for recipe in recipes)


@pytest.mark.parametrize("token_dropout", [0, 0.2])
@pytest.mark.parametrize("table", ["fixed", "tuned", "projected", "random"])
def test_the_regimes(table, token_dropout, glove, word_vectors):
    recipe = SWEM(vectors=glove, table=table, dim=20, quantise=False, token_dropout=token_dropout)
    classifier = trained(recipe)
    assert classifier.score(*TEST) > 0.9
    rain = np.hsplit(classifier.model_.embed("rain"), 2)[0]
    assert len(rain) == (12 if table in ("fixed", "tuned") else 20)
    assert (table == "fixed") == (len(rain) == 12 and np.allclose(rain, word_vectors["rain"]))
    assert (table == "projected") == (rain >= 0).all()


def test_a_maximum_trained_under_token_dropout_predicts_well_without_it(glove):
    assert trained(SWEM(vectors=glove, pooling="max", table="fixed", token_dropout=0.8)).score(*TEST) > 0.95


def test_asking_for_ngrams_tunes_the_table_that_would_be_fixed():
    profile = as_examples(*pairs(30, 0)).profile
    assert [SWEM(ngrams=length).resolved(profile).table for length in (1, 2)] == ["fixed", "tuned"]


def test_texts_that_are_all_alike_give_no_confidence(glove):
    classifier = trained(SWEM(vectors=glove, table="fixed", hidden=0), ([TRAIN[0][0]] * 41, [0, 1] * 20 + [1]))
    assert classifier.predict_proba(TEST[0]).max() < 0.99


def test_the_projection_learns(glove):
    recipe = SWEM(vectors=glove, table="projected", dim=3, hidden=0, dropout=0, pooling="aver")
    two = topics(240, labels=2)
    losses = {}
    for rate in (0, 5):
        run = Run(on_epoch=lambda epoch, rate=rate: losses.update({rate: epoch.loss}))
        fit_model(recipe.replace(table_rate=rate, **QUICK), as_examples(*two), run)
    assert losses[5] < losses[0] / 2


@pytest.mark.parametrize("loss", ["log", "hinge", "squared-hinge"])
@pytest.mark.parametrize("labels", [2, 3])
def test_the_losses(loss, labels, glove):
    classifier = trained(TTBB(vectors=glove, loss=loss), topics(240, labels))
    assert classifier.score(*topics(60, labels, seed=1)) > 0.9


def test_several_labels_and_numbers(glove):
    texts = [f"{one} {other}" for one, other in zip(TRAIN[0], TRAIN[0][::-1], strict=True)]
    answers = [sorted({one, other}) for one, other in zip(TRAIN[1], TRAIN[1][::-1], strict=True)]
    assert trained(SWEM(vectors=glove), (texts, answers)).score(texts, answers) > 0.9
    numbers = [[1000 + 50 * list(TOPICS).index(label) for label in labels] for _, labels in (TRAIN, TEST)]
    assert Regressor(SWEM(vectors=glove, **QUICK)).fit(TRAIN[0], numbers[0]).score(TEST[0], numbers[1]) > 0.85


@pytest.mark.parametrize(("pairing", "table"), [("signed", "tuned"), ("absolute", "fixed"), ("symmetric", "random")])
def test_pairs(pairing, table, glove):
    classifier = trained(SWEM(vectors=glove, pairing=pairing, table=table), pairs(600, 0))
    texts, same = pairs(150, 5)
    assert classifier.score(texts, same) > 0.9
    swapped = classifier.predict_proba([pair[::-1] for pair in texts])
    assert np.array_equal(swapped, shallows.load(classifier.model_.to_bytes()).predict_proba(texts)) == (
        pairing == "symmetric"
    )


def test_pairs_regress_and_rank(glove):
    (texts, same), recipe = pairs(600, 0), SWEM(vectors=glove, **QUICK)
    assert Regressor(recipe).fit(texts, 5.0 * np.array(same)).score(texts, 5.0 * np.array(same)) > 0.6
    model = fit_model(recipe, as_examples(texts, same, "ranking", groups=np.arange(600) // 5), Run())
    assert model.task == "ranking" and np.mean(np.array(model.predict(texts)) == same) > 0.9


def test_only_windows_see_word_order(glove):
    shuffled = [" ".join(sorted(text.split())) for text in TEST[0]]
    for pooling in ("aver", "max", "concat", "hier"):
        model = trained(SWEM(vectors=glove, pooling=pooling, window=2)).model_
        assert np.allclose(model.embed(TEST[0]), model.embed(shuffled), atol=1e-5) == (pooling != "hier")


def test_a_text_is_cut_only_on_request(glove):
    whole, cut = (trained(SWEM(vectors=glove, max_tokens=most)).model_ for most in (None, 3))
    assert not np.allclose(*whole.embed(["the " * 50_000 + "rain", "the"]), atol=0.01)
    np.testing.assert_array_equal(cut.embed(["Soup, É rain", "", "fog"]), cut.embed(["soup", "", "fog"]))


def test_folding_keeps_the_scores(glove):
    folded, wide = (
        trained(PRESETS["linear-embedding"].recipe.replace(vectors=glove, fold_head=f)) for f in (True, False)
    )
    np.testing.assert_allclose(folded.predict_proba(TEST[0]), wide.predict_proba(TEST[0]), atol=1e-5)
    assert [c.model_.explain("rain today").method for c in (folded, wide)] == ["exact", "omission"]


def test_texts_too_many_to_pool_once_train_the_same_model(glove, monkeypatch):
    recipe = SWEM(vectors=glove, table="fixed")
    once = trained(recipe).model_.to_bytes()
    monkeypatch.setattr(readers, "_MOST_POOLED_BYTES", 0)
    assert trained(recipe).model_.to_bytes() == once


@pytest.mark.parametrize("table", ["fixed", "tuned"])
def test_the_best_snapshot_is_kept_and_can_be_repeated(table, glove):
    train, dev, seen = as_examples(*topics(120, noise=0.6)), as_examples(*topics(300, seed=2, noise=0.3)), {}
    recipe = SWEM(vectors=glove, table=table, epochs=20, validate_every=5, patience=9, learning_rate=0.02)
    model = fit_model(recipe, train, Run(dev=dev, on_epoch=lambda e: seen.update({e.number: e.snapshot()})))
    accuracy = {n: np.mean(seen[n].score(dev.inputs).values.argmax(1) == dev.targets.values) for n in (5, 10, 15, 20)}
    assert model.settings["epochs"] == max(accuracy, key=accuracy.get) < 20
    assert fit_model(recipe_from_json(model.settings), train, Run()).to_bytes() == model.to_bytes()


@pytest.mark.parametrize(
    ("pooling", "pair", "classes", "published"), [("concat", False, 10, 61_110), ("max", True, 3, 120_403)]
)
def test_parameters_outside_the_table_are_those_of_shen_et_al(pooling, pair, classes, published):
    texts = [f"word{row}" for row in range(30)]
    data = list(zip(texts, texts, strict=True)) if pair else texts, np.arange(30) % classes
    recipe = SWEM(pooling=pooling, vectors=None, dim=300, hidden=100, epochs=1)
    assert Classifier(recipe).fit(*data).model_.scorer.parameters == published + 30 * 300


@pytest.mark.parametrize("recipe", [SWEM(), SWEM(table="projected"), TTBB(table="tuned", update="exact")])
def test_divergence_names_the_rate(recipe, glove):
    with pytest.raises(TrainingError, match=r"learning_rate=1e\+30"):
        Classifier(recipe.replace(vectors=glove, learning_rate=1e30)).fit(*TRAIN)


def test_vectors_that_cover_nothing_are_refused_unless_tuned(glove):
    texts, labels = ["好", "坏", ""] * 10, [1, 0, 0] * 10
    with pytest.raises(TrainingError, match="no word of these texts"):
        Classifier(TTBB(vectors=glove, table="fixed")).fit(texts, labels)
    assert trained(SWEM(vectors=glove, table="tuned"), (texts, labels)).score(texts, labels) == 1


@pytest.mark.parametrize("recipe", [SWEM(vectors=None), TTBB(vectors=None, update="exact", ngrams=2)])
def test_training_on_empty_texts_gives_the_prior(recipe):
    model = trained(recipe, (["", " ", ""], [0, 1, 1])).model_
    np.testing.assert_allclose(shallows.load(model.to_bytes()).predict_proba("anything"), [1 / 3, 2 / 3])


def test_parts_that_do_not_fit_are_refused_before_a_kernel_sees_them(glove):
    scorer = trained(TTBB(vectors=glove)).model_.scorer
    encoder, sif = scorer.encoder, scorer.encoder.pooling
    for damage in [
        lambda: replace(encoder, sections=encoder.sections[:1]),
        lambda: replace(encoder, pooling=replace(sif, component=sif.component[:5])),
        lambda: replace(encoder.sections[0], scales=encoder.sections[0].scales[1:]),
        lambda: Pooled(encoder, scorer.head, "signed"),
        lambda: Head((*scorer.head.layers, Dense(np.ones((4, 2), np.float32), np.ones(2, np.float32)))),
    ]:
        with pytest.raises(ValueError, match="expected"):
            damage()
