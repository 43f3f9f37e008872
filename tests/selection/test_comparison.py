from dataclasses import replace

import numpy as np
import pytest
from support import topics

from shallows import BagOfWords, ShallowsError
from shallows.base import memory
from shallows.data.examples import Outcome
from shallows.data.values import as_examples
from shallows.models.metrics import metric_for
from shallows.models.recipes import preset_named, recipe_from_json
from shallows.models.recipes.base import Choice, Span
from shallows.models.scorers.bag import Bag
from shallows.models.scorers.blend import blend
from shallows.selection import trials
from shallows.selection.comparing import run_comparison
from shallows.selection.one_model import train_model
from shallows.selection.plan import Plan
from shallows.selection.significance import resampled_scores
from shallows.selection.splits import plan_validation, split_off_test
from shallows.selection.tuner import Tuner
from shallows.training import fit_model
from shallows.training.bags import linear
from shallows.training.calibration import fit_mixture
from shallows.training.run import Run

BAGS = ["majority", "bow", "nbsvm", "chars", "fasttext", "ensemble"]


def compare(train, test=None, run=None, **plan):
    if test is None:
        train, test = split_off_test(train, run.seed if run else 0)
    return run_comparison(train, test, Plan(**{"models": BAGS, "trials": 2} | plan), run or Run(threads=2))


def noisy(rows, seed=0):
    return as_examples(*topics(rows, seed=seed, noise=0.3))


def choices(comparison):
    return [(entry.name, entry.dev, entry.tied, entry.model.to_bytes()) for entry in comparison.entries]


def test_with_shuffled_labels_every_row_scores_at_chance():
    """Rare words and repeated rows are what would let a leak memorise the labels."""
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{n}" for n in random.integers(0, 3000, 8)) for _ in range(1000)]
    comparison = compare(as_examples(texts * 2, random.permutation([0, 1] * 500).tolist() * 2))
    assert sorted(entry.name for entry in comparison.entries) == sorted(BAGS)
    for entry in comparison.entries:
        assert abs(entry.dev - 0.5) < 0.06 and abs(entry.test - 0.5) < 0.11, entry.name


def test_neither_test_labels_nor_threads_change_any_choice():
    train, test = noisy(300), noisy(150, seed=1)
    relabelled = replace(test, targets=replace(test.targets, values=(test.targets.values + 1) % 3))
    first, second = compare(train, test, precision=0.7), compare(train, relabelled, Run(threads=1), precision=0.7)
    assert choices(first) == choices(second)
    assert first.best.test > 0.7 > 0.3 > second.best.test


def test_rows_carry_intervals_and_paired_differences():
    comparison = compare(noisy(600), noisy(900, seed=1))
    best, majority = comparison.best, comparison.entries[-1]
    error = np.sqrt(best.test * (1 - best.test) / 900)
    np.testing.assert_allclose(best.interval, [best.test - 1.96 * error, best.test + 1.96 * error], atol=0.006)
    assert best.tied and best.difference_interval == (0, 0)
    assert majority.name == "majority" and not majority.tied and not majority.tied_on_test
    runner_up = comparison.entries[1]
    assert np.ptp(runner_up.difference_interval) < np.ptp(runner_up.interval)


@pytest.mark.parametrize("metric", ["micro_f1", "macro_f1"])
def test_reported_settings_reproduce_the_model_and_its_thresholds(metric):
    texts, labels = topics(300, noise=0.3)
    train = as_examples(
        texts, [[label, "odd"] if "today" in text else [label] for text, label in zip(texts, labels, strict=True)]
    )
    best = compare(train, train, Run(metric=metric), models=["bow"], trials=3).best.model
    assert train_model(recipe_from_json(best.settings), train, Run(metric=metric)).to_bytes() == best.to_bytes()
    assert (len(set(best.decision.thresholds)) == 1) == (metric == "micro_f1")


def test_a_precision_target_holds_on_new_rows():
    def half_hopeless(seed):
        texts, labels = topics(3000, seed=seed)
        random = np.random.default_rng(seed)
        texts[::2] = [" ".join(f"w{n}" for n in random.integers(0, 300, 4)) for _ in range(1500)]
        return texts, np.where(np.arange(3000) % 2, labels, random.permutation(labels))

    model = train_model(BagOfWords(), as_examples(*half_hopeless(0)), Run(), precision=0.9)
    texts, labels = half_hopeless(1)
    answered = [(answer, label) for answer, label in zip(model.predict(texts), labels, strict=True) if answer]
    assert 0.5 < len(answered) / 3000 < 0.62 and np.mean([answer == label for answer, label in answered]) > 0.89


def test_linear_members_fold_into_one_table_with_the_same_scores():
    train, texts = noisy(200), noisy(50, seed=1).inputs
    recipes = [preset_named(name).recipe for name in ("bow", "nbsvm", "fasttext")]
    members = [fit_model(r.replace(ngrams=n), train, Run()).scorer for n, r in enumerate(recipes, 1)]
    shift = np.array([0.1, 0.2, 0.3], np.float32)
    folded = blend(members, [0.5, 0.3, 0.2], shift)
    expected = sum(w * member.score(texts).values for w, member in zip([0.5, 0.3, 0.2], members, strict=True)) + shift
    assert isinstance(folded, Bag)
    np.testing.assert_allclose(folded.score(texts).values, expected, atol=1e-5)


def test_an_oversized_trial_is_reported_and_the_rest_go_on(monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 10**9)
    monkeypatch.setattr(linear, "require_memory", lambda size, *why: memory.require_memory(size * 10**6, *why))
    comparison = compare(noisy(150), models=["bow", "fasttext"])
    assert [entry.name for entry in comparison.entries] == ["fasttext"] and "GB of memory" in comparison.skipped["bow"]


def test_an_interrupt_keeps_the_best_so_far(monkeypatch):
    calls, attempt = [], trials.attempt

    def interrupting(*arguments):
        calls.append(arguments)
        if len(calls) == 3:
            raise KeyboardInterrupt  # It surfaces where the search waits, as Ctrl-C does.
        return attempt(*arguments)

    monkeypatch.setattr(trials, "attempt", interrupting)
    comparison = compare(noisy(150), run=Run(), models=["bow"], trials=500)
    assert len(calls) == 3 and comparison.best.test > 0.5 and "interrupted" in comparison.notes[0]


def test_a_spent_budget_still_gives_named_presets_their_defaults():
    comparison = compare(noisy(150), models=["bow", "nbsvm"], trials=None, budget=1e-6)
    assert [entry.trials for entry in comparison.entries] == [1, 1] and "past the budget" in comparison.notes[0]


@pytest.mark.parametrize("sampler", ["tpe", "random", "grid"])
def test_a_tuner_starts_from_the_defaults_and_never_repeats(sampler):
    profile, preset = noisy(30).profile, preset_named("bow")
    tuner, asked = Tuner(preset, profile, {"ngrams": Choice((1, 3)), "c": Span(0.1, 100.0)}, sampler), []
    while len(asked) < 12 and (drawn := tuner.ask()):
        asked.append(drawn[0])
        tuner.tell(drawn[1], trials.Trial(drawn[0], 0.0, first_merit=drawn[0].c))
    assert asked[0] == preset.recipe.resolved(profile) and len(set(asked)) == (9 if sampler == "grid" else 12)


def test_splits_are_stratified_and_keep_duplicates_groups_and_lone_labels():
    texts = [f"text {row // 2}" + " " * (row % 2) for row in range(1000)] + ["alone"]
    labels, groups = ["rare"] * 20 + ["usual"] * 980 + ["lone"], [row // 4 for row in range(1001)]
    train, test = split_off_test(as_examples(texts, labels, groups=groups), seed=0)
    assert test.targets.counts().tolist() == [0, 4, 196] and not set(train.groups) & set(test.groups)
    for fold in plan_validation(as_examples(texts, labels), None, 4, seed=0).folds:
        assert not set(fold.train.inputs.normalised().array) & set(fold.held.inputs.normalised().array)
        assert fold.train.targets.counts().all()


@pytest.mark.parametrize(
    ("plan", "message"),
    [({"budget": 5}, "--budget and --trials"), ({"folds": 1}, "--folds"), ({"precision": 97}, "between 0 and 1")],
)
def test_bad_plans_are_named(plan, message):
    with pytest.raises(ShallowsError, match=message):
        compare(noisy(60), **plan)


def test_groups_of_mixed_labels_are_all_held_out_in_turn():
    rows = range(120)
    examples = as_examples([f"text {r}" for r in rows], [r % 13 for r in rows], groups=[r // 10 for r in rows])
    assert len(plan_validation(examples, None, None, seed=0).held) == 120


def test_repeated_multi_label_rows_train_unless_validation_is_required():
    examples = as_examples(["rain fog", "goal team"] * 30, [["x"], ["y", "z"]] * 30)
    assert train_model(BagOfWords(), examples, Run()).predict("goal") == ["y", "z"]
    with pytest.raises(ShallowsError, match="too few distinct texts"):
        train_model(preset_named("ensemble").recipe, examples, Run(), vectors=None)


def test_a_fold_with_no_weight_is_refused():
    examples = as_examples(topics(60)[0], np.arange(60) / 7, "regression", weights=[1] + [0] * 59)
    with pytest.raises(ShallowsError, match="weigh more than zero"):
        compare(examples, examples, models=["majority"])


def test_development_rows_with_no_training_label_are_refused():
    texts, labels = topics(60)
    with pytest.raises(ShallowsError, match="no development row has a training label"):
        compare(noisy(60), run=Run(dev=as_examples(texts, [label.upper() for label in labels])))


def test_a_label_that_every_row_has_keeps_the_baseline_on_the_board():
    texts, labels = topics(60)
    comparison = compare(as_examples(texts, [[label, "all"] for label in labels]), models=["majority", "bow"])
    assert [entry.name for entry in comparison.entries] == ["bow", "majority"]


def test_a_label_that_two_class_members_lack_does_not_count_as_the_first():
    scores, seen = np.array([[-1], [1]] * 20, np.float32), as_examples(["x"] * 40, [0, 1] * 20).targets
    mixed = as_examples(["x"] * 80, [0, 1] * 20 + [2] * 40).targets
    alone = fit_mixture([scores], seen, np.ones(40))
    beside = fit_mixture([np.tile(scores, (2, 1))], mixed, np.ones(80))
    np.testing.assert_allclose([*beside.weights, *beside.shift], [*alone.weights, *alone.shift], atol=0.01)


def test_rows_of_a_group_are_resampled_together():
    truth = as_examples(["text"] * 1000, [0, 1] * 500, groups=np.arange(1000) // 25)
    outcome, accuracy = Outcome(truth.targets.values ^ truth.groups % 2), metric_for(truth.targets)
    by_group, by_row = (resampled_scores(accuracy, t, [outcome], 0).std() for t in (truth, replace(truth, groups=None)))
    assert by_group / by_row == pytest.approx(5, rel=0.15)
