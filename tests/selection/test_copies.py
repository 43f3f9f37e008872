import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy.sparse import coo_array, csgraph

import shallows
from shallows import BagOfWords, core
from shallows.base.schema import Schema
from shallows.data.examples import Outcome
from shallows.data.loading import Reading, load_examples
from shallows.data.values import as_examples
from shallows.models.metrics import metric_for
from shallows.selection import near_copies
from shallows.selection.copies import seen_rows, units_of
from shallows.selection.one_model import train_model
from shallows.selection.significance import resampled_scores
from shallows.selection.splits import assign_parts, plan_validation, split_off_test
from shallows.text.conversion import as_texts
from shallows.text.tokeniser import Tokeniser
from shallows.text.vocabulary import index_distinct, look_up
from shallows.training.run import Run

FOOTER = " ".join(f"notice{number}" for number in range(60))


def messages(count, words=12, seed=0):
    return [" ".join(f"w{n}" for n in row) for row in np.random.default_rng(seed).integers(0, 5000, (count, words))]


def labelled(texts, **columns):
    return as_examples(texts, [row % 2 for row in range(len(texts))], **columns)


def overlapping(held, train):
    return seen_rows(held, [train.inputs])


def test_shingles_match_a_plain_reference():
    texts = ["", "> ...", "too short", "Where, oh where is\n> my extraordinarily late parcel?", "送餐太慢了，味道很好"]
    texts.append("Somebody once wrote this > to > my friend")
    tokens, expected = as_texts(texts).tokens(Tokeniser()), []
    spelled = bytes(tokens.token_bytes).split()
    for start, stop in zip(tokens.offsets[:-1], tokens.offsets[1:], strict=True):
        words = [place for place in range(start, stop) if spelled[place] not in b">.,?"]
        sizes = [min(len(spelled[place]), 6) for place in words]
        runs = [[first for first in range(end) if sum(sizes[first:end]) >= 15] for end in range(len(words) + 1)]
        expected.append([int(tokens.hashes[words[run[-1] : end]].sum()) | 1 for end, run in enumerate(runs) if run])
        mark = max((place for place in range(start, stop) if spelled[place] == b">"), default=-1)
        if (passage := [place for place in words if place > mark]) and sum(sizes[-len(passage) :]) < 15:
            expected[-1].append(int(tokens.hashes[passage].sum()) | 1)
    keys, offsets = core.shingles(texts)
    assert [part.tolist() for part in np.split(keys, offsets[1:-1])] == expected
    assert list(map(len, expected)) == [0, 0, 1, 4, 5, 6]


def test_a_crowded_index_finds_just_its_own_keys():
    keys = np.random.default_rng(0).integers(1, 1 << 64, 90, np.uint64)
    index, numbers = index_distinct(keys[:50])
    found = look_up(index, keys, np.array([0, 0, 40, 90]))
    assert numbers.tolist() == found.ids.tolist() == list(range(50))
    assert found.offsets.tolist() == [0, 0, 40, 50]
    assert index_distinct(np.tile(keys[:3], 2))[1].tolist() == [0, 1, 2] * 2


def test_joined_sets_are_the_connected_components_up_to_a_size():
    firsts, seconds = np.random.default_rng(0).integers(0, 200, (2, 150))
    components = csgraph.connected_components(coo_array((np.ones(150), (firsts, seconds)), (200, 200)))[1]
    sets = core.join_sets(firsts, seconds, 200, 200)
    assert ((sets[:, None] == sets) == (components[:, None] == components)).all()
    assert np.bincount(core.join_sets(firsts, seconds, 200, 7)).max() == 7 < np.bincount(sets).max()


@pytest.mark.parametrize(
    ("words", "first", "second"),
    [
        (8, "{}", "Any news?\n> {}"),
        (2, "{}", "Any news? On Monday you wrote:\n> {}"),
        (8, "{} " + FOOTER, "Any news? On Monday you wrote: {} " + FOOTER),
        (500, "{}", "{:.1200} " + "and so on " * 900),
        (40, "Ticket one: {}", "Ticket two: {}"),
    ],
    ids=["quoted", "short and quoted", "under a footer", "quoted in part", "edited"],
)
def test_each_message_is_joined_with_its_follow_up_alone(words, first, second):
    texts = messages(150, words)
    examples = labelled([form.format(text) for form in (first, second) for text in texts])
    units = units_of(examples, threads=2)
    assert units[:150].tolist() == units[150:].tolist() and len(set(units)) == 150


def test_few_anchors_still_find_quotations(monkeypatch):
    monkeypatch.setattr(near_copies, "_ALL_ANCHORS", 1)
    texts = messages(100, 30)
    assert len(set(units_of(labelled(texts + [f"Any news? {text}" for text in texts])))) == 100


def test_a_chain_of_likenesses_makes_no_giant_unit():
    parts = messages(501, 60)
    sizes = np.bincount(units_of(labelled([f"{parts[row]} {parts[row + 1]}" for row in range(500)])))
    assert 1 < sizes.max() < 50


def test_boilerplate_is_split_by_row():
    texts = messages(800) + ["Out of the office until Monday"] * 100
    texts += [f"Your order {number} has left our warehouse and will arrive within three days" for number in range(100)]
    for seed in range(3):
        rows = split_off_test(labelled(texts), seed)[1].source_rows
        assert len(rows) == 200 and 10 < ((rows > 800) & (rows <= 900)).sum() < 30 and 10 < (rows > 900).sum() < 30


def edited(text, random):
    words = text.split()
    words[random.integers(len(words))] = f"w{random.integers(5000)}"
    return " ".join(random.permutation(words)[1:])


@pytest.mark.parametrize(
    ("copies", "labels", "edit"),
    [
        ([1] * 400 + [20] * 20, [0] * 400 + [1] * 20, False),
        ([1] * 900 + [100] * 9, [0] * 900 + [1] * 9, False),
        ([6, 1, 1] * 100, [0, 1] * 150, False),
        ([40, 1, 1] * 100, [0, 1] * 150, False),
        ([40] * 50, [0, 1] * 25, True),
        ([1] * 900 + [40] * 9, [0] * 900 + [1] * 9, True),
    ],
    ids=["oversampled", "nine oversampled", "a third six times", "a third forty times", "augmented", "nine augmented"],
)
def test_repeated_and_augmented_texts_are_not_boilerplate(copies, labels, edit):
    random, texts = np.random.default_rng(0), np.repeat(messages(len(copies)), copies).tolist()
    units = units_of(as_examples([edited(text, random) if edit else text for text in texts], np.repeat(labels, copies)))
    origins = np.repeat(np.arange(len(copies)), copies)
    assert len(set(units)) == len(set(zip(units, origins, strict=True))) == len(copies)


def test_a_thread_stays_whole_within_boilerplate():
    signed = [f"{text} {FOOTER}" for text in messages(25, seed=1)]
    units = units_of(labelled([*messages(950), *signed, *(f"Any news? > {text}" for text in signed)]))
    assert units[950:975].tolist() == units[975:].tolist() and np.bincount(units).max() <= 10


@pytest.mark.parametrize("names", [("Subject", "Description"), ("short_description", "description"), ("a", "b")])
def test_two_text_columns_have_near_copies_whatever_their_names(names):
    bodies = messages(30, 30)
    bodies += [f"Any news? You wrote: {body}" for body in bodies]
    table = {names[0]: messages(60, 4, seed=1), names[1]: bodies, "label": ["yes", "no"] * 30}
    assert len(set(units_of(load_examples(table, Reading(Schema(names)))))) == 30


@pytest.mark.parametrize("customers", [100, 300, 500])
def test_groups_never_chain_and_parts_are_balanced_by_rows(customers):
    random, texts = np.random.default_rng(0), messages(1500)
    shares = 1 / np.arange(3, customers + 3)
    groups = random.choice(customers, 3000, p=shares / shares.sum())
    examples = as_examples(texts * 2, random.integers(0, 20, 3000), groups=groups)  # Copies link all the groups.
    parts = assign_parts(examples, 5, 0)
    assert len(set(zip(groups, parts, strict=True))) == len(set(groups))
    assert np.bincount(parts) == pytest.approx([600] * 5, rel=0.2)


def test_an_oversized_group_trains():
    groups = np.maximum(np.arange(1000) // 10, 59)
    for seed in range(5):
        train, test = split_off_test(labelled(messages(1000), groups=groups), seed)
        assert (len(train), len(test)) == (920, 80)
    assert len(split_off_test(labelled(messages(900), groups=np.arange(900) // 300), 0)[1]) == 300


def test_copies_across_groups_do_not_validate():
    texts = messages(600)
    examples = labelled(texts + texts[:200], groups=np.arange(800) // 4)
    for fold in plan_validation(examples, None, None, 0).folds:
        assert len(fold.held) > 60 and not overlapping(fold.held, fold.train).any()


def test_copies_and_quotations_either_way_are_seen_and_so_is_boilerplate():
    old, new = messages(100), messages(3, seed=1)
    train = labelled([*old, f"Any news? {new[0]}", *["Out of the office until Monday"] * 30])
    held = labelled([old[0].upper(), f"Any news? {old[1]}", *new, new[2], "Out of the office until Monday"])
    assert overlapping(held, train).tolist() == [True, True, True, False, False, False, True]


def test_a_saved_model_has_seen_its_training_rows_and_their_quotations():
    old, new = messages(100), messages(2, seed=1)
    model = shallows.train({"text": old, "label": ["a", "b"] * 50})
    held = labelled([old[0], f"Any news? {old[0]}", *new])
    assert seen_rows(held, [], [model]).tolist() == [True, True, False, False]


def test_two_replies_overlap_through_the_message_that_both_quote():
    old, (message,) = messages(100), messages(1, words=4, seed=1)
    train = labelled([*old, f"{old[0]}\n> {message}"])
    reply = f"{messages(1, seed=2)[0]}\n> {message}"
    assert overlapping(labelled([reply, message]), train).all()
    assert not overlapping(labelled([reply, "something else"]), train).any()


def test_an_interval_resamples_what_was_kept_together():
    texts = messages(500)
    _, test = split_off_test(labelled([f"{'again ' * n}{text}" for n in range(4) for text in texts]), 0)
    outcome = Outcome(test.targets.values ^ (test.source_rows % 500 < 250))
    deviation = resampled_scores(metric_for(test.targets), test, [outcome], 0).std()
    assert len(test) == 400 and deviation == pytest.approx(0.5 / np.sqrt(100), rel=0.15)


def test_no_threshold_is_set_on_development_rows_that_copy_training(caplog):
    texts, fresh = messages(300), messages(60, seed=1)
    train = labelled(texts)  # Nothing can be learnt, but every row can be remembered.
    dev = labelled([f"Any news? {text}" for text in texts] + fresh)
    assert plan_validation(train, dev, None, 0).held.inputs.array.to_pylist() == fresh
    for given in (dev, train):
        model = train_model(BagOfWords(), train, Run(dev=given), precision=0.9)
        assert set(model.predict(texts + fresh)) == {None}
    assert "300 of 300 development rows" in caplog.text


@pytest.mark.parametrize("name", ["banking77/train", "trec/train", "zh_waimai/all"])
def test_clean_sets_stay_mostly_single_rows(shared, name):
    table = pq.read_table(shared / f"data/{name}.parquet")
    sizes = np.bincount(units_of(as_examples(table["text"], table["label"])))
    assert sizes.max() <= 50 and len(sizes) > 0.85 * len(table)
