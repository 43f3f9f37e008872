import logging
import shutil
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from support import TOPICS, topics

import shallows
from shallows.base import progress
from shallows.base.errors import DataError, TrainingError
from shallows.base.tasks import Profile
from shallows.data.values import as_examples
from shallows.models.recipes.neural import FineTuned
from shallows.models.scorers.padding import shuffled_batches
from shallows.models.scorers.transformer import ARCHITECTURES
from shallows.training import fit_model, fit_scorer
from shallows.training.run import Run, dev_merit

torch = pytest.importorskip("torch")

from shallows.training.neural import finetuning  # noqa: E402
from shallows.training.neural.pretrained import read_encoder  # noqa: E402


@pytest.fixture(scope="module")
def recipe(make_encoder):
    return FineTuned(encoder=make_encoder()[0], epochs=6, learning_rate=0.003)


def reopened(recipe, inputs, answers, **run):
    return shallows.load(fit_model(recipe, as_examples(inputs, answers), Run(**run)).to_bytes())


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_every_weight_trains_and_the_file_holds_them_all(make_encoder, architecture):
    (folder, _), (new, truth) = make_encoder(architecture), topics(30, seed=1)
    recipe = FineTuned(encoder=folder, epochs=4, learning_rate=0.003)
    before, model = read_encoder(recipe).weights, reopened(recipe, *topics(150))
    shutil.rmtree(folder)
    assert np.mean(np.array(model.predict(new)) == truth) > 0.9
    assert model.scorer.score(["", "soup"]).known.tolist() == [False, True] and model.predict([]) == []
    after = model.scorer.encoder.weights
    assert [name for name in before if np.array_equal(before[name], after[name])] == []


def test_several_labels_and_numbers(recipe):
    texts, names = topics(150)
    both = [f"{first} {second}" for first, second in zip(texts, texts[1:] + texts[:1], strict=True)]
    sets = [[first, second] for first, second in zip(names, names[1:] + names[:1], strict=True)]
    model = reopened(recipe, texts + both, [[name] for name in names] + sets)
    assert model.predict(["the soup and rice", "soup cheese bread goal team match"]) == [["food"], ["food", "sport"]]
    prices = {"food": 1000.5, "sport": 2000.5, "weather": 3000.5}
    predicted = reopened(recipe, texts, [prices[name] for name in names]).predict(texts)
    assert np.mean(np.abs(np.array(predicted) - [prices[name] for name in names])) < 200


def test_a_pair_is_read_as_one_input_whose_sides_differ(recipe):
    texts, names = topics(240)
    others = np.random.default_rng(0).permutation(texts).tolist()
    model = reopened(recipe.replace(epochs=10), list(zip(texts, others, strict=True)), names)
    food, sport = " ".join(TOPICS["food"][:3]), " ".join(TOPICS["sport"][:3])
    assert model.predict([(food, sport), (sport, food)]) == ["food", "sport"]


def test_the_best_epoch_on_validation_is_kept(recipe):
    train, dev = as_examples(*topics(60)), as_examples(*topics(30, seed=1))
    dev = replace(dev, targets=replace(dev.targets, values=(dev.targets.values + 1) % 3))  # Learning only hurts.
    snapshots = []
    run = Run(dev=dev, metric="log_loss", on_epoch=lambda epoch: snapshots.append(epoch.snapshot()))
    fitted = fit_scorer(recipe.resolved(train.profile), train, run)
    merits = [dev_merit(scorer.score(dev.inputs), train, run) for scorer in snapshots]
    assert len(merits) == 6 and fitted.epochs == 1 + np.argmax(merits) < 6
    assert dev_merit(fitted.scorer.score(dev.inputs), train, run) == pytest.approx(max(merits))


def test_a_seed_repeats_and_pytorchs_own_generator_is_left_alone(recipe):
    state, recipe = torch.get_rng_state(), recipe.replace(epochs=1)
    first, again, other = (reopened(recipe, *topics(40), seed=seed).to_bytes() for seed in (1, 1, 2))
    assert first == again != other and torch.equal(state, torch.get_rng_state())


def test_a_batch_in_several_passes_gives_the_same_step(make_encoder, monkeypatch):
    recipe = FineTuned(encoder=make_encoder("modernbert")[0], epochs=1)  # It has no dropout.
    texts, names = topics(48)
    whole = reopened(recipe, texts, names).predict_proba(texts)
    monkeypatch.setattr(finetuning, "_MOST_PLACES", 30)
    np.testing.assert_allclose(reopened(recipe, texts, names).predict_proba(texts), whole, atol=1e-4)


def test_it_says_how_long_it_will_take_and_how_long_is_left(recipe, caplog):
    shown, examples = [], as_examples(*topics(90))

    @contextmanager
    def display(description, total):
        yield lambda completed, note: shown.append((completed / total, note))

    token = progress.display.set(display)
    with caplog.at_level(logging.INFO, "shallows"):
        fit_model(recipe.replace(epochs=2), examples, Run(dev=examples))
    progress.display.reset(token)
    assert caplog.text.count("on 90 rows for 2 epochs on cpu will take about") == 1
    shares, notes = zip(*shown, strict=True)
    assert len(shares) > 10 and list(shares) == sorted(shares) and shares[-1] == pytest.approx(1)
    assert all(note.endswith(" left") for note in notes)


def test_failures_are_named(recipe):
    with pytest.raises(TrainingError, match="Lower the learning rate"):
        reopened(recipe.replace(learning_rate=1e30), *topics(40))
    with pytest.raises(DataError, match="every text is empty"):
        reopened(recipe, ["", " "], ["a", "b"])


def test_the_rate_rises_and_then_falls():
    assert [finetuning.rate_factor(step, 6, 0.3) for step in range(6)] == [0.5, 1, 1, 0.75, 0.5, 0.25]
    assert [finetuning.rate_factor(0, 1, warmup) for warmup in (0, 1)] == [1, 1]


def test_few_rows_get_more_epochs():
    profiles = [Profile("single-label", "text", rows, 4, 20) for rows in (1000, 10_000, 100_000)]
    assert [FineTuned().resolved(profile).epochs for profile in profiles] == [8, 3, 2]


def test_batches_hold_each_text_once_with_little_padding():
    random = np.random.default_rng(0)
    lengths = random.integers(0, 200, 5000)
    batches = shuffled_batches(lengths, 32, random)
    assert sorted(np.concatenate(batches)) == np.flatnonzero(lengths).tolist()
    assert sum(len(batch) * lengths[batch].max() for batch in batches) < 1.1 * lengths.sum()
    assert set(map(frozenset, batches)).isdisjoint(map(frozenset, shuffled_batches(lengths, 32, random)))
