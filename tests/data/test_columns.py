"""Finding the text, the label and the task."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from support import topics

from shallows.base.errors import AmbiguityError, DataError
from shallows.base.schema import Schema
from shallows.data.loading import Reading, load_examples

TEXTS, LABELS = topics(60)
OTHERS = topics(60, seed=1)[0]
IDS = [f"T-{number}" for number in range(60)]
DAYS = ["2024-01-01", "2024-01-02"] * 30
FLAGS = ["1", "0"] * 30
SCORES = [f"{number / 7:.2f}" for number in range(60)]
GROUPS = [number // 4 for number in range(60)]


def load(columns, task=None, remembered=None, **named):
    return load_examples(columns, Reading(Schema(**named), task), remembered)


def label_lists(examples):
    return [[examples.targets.labels[place] for place in np.flatnonzero(row)] for row in examples.targets.values]


@pytest.mark.parametrize(
    ("columns", "text", "label", "group", "task"),
    [
        ({"Ref": IDS, "When": DAYS, "Team": LABELS, "Said": TEXTS}, "Said", "Team", None, "single-label"),
        ({"url": [f"https://a.example/{i}/{'x' * 99}" for i in IDS], "a": TEXTS, "b": LABELS}, "a", "b", None, None),
        ({"text": TEXTS, "reply": OTHERS, "c": LABELS}, "text", "c", None, None),
        ({"text": TEXTS, "at": ["Jan 5, 2024 10:00 AM", "Feb 5, 2024"] * 30, "c": LABELS}, "text", "c", None, None),
        ({"text": TEXTS, "at": ["10:30", "9:15"] * 30, "on": [*DAYS[1:], "n/a"], "c": LABELS}, "text", "c", None, None),
        ({"text": TEXTS, "category": ["1.1.10", "1.2.10"] * 30}, "text", "category", None, "single-label"),
        ({"text": TEXTS, "annotator": FLAGS, "c": LABELS}, "text", "c", None, None),
        ({"text": TEXTS, "rude": ["x", ""] * 30, "spam": ["", "", "X"] * 20}, "text", "rude spam", None, "multi-label"),
        ({"subject": ["world news", "local news"] * 30, "body": TEXTS}, "body", "subject", None, None),
        ({"内容": [f"送餐很快，味道不错{n}" for n in range(60)], "类别": LABELS}, "内容", "类别", None, None),
        ({"text": TEXTS, "score": SCORES, "label": LABELS, "category": FLAGS}, "text", "label", None, "single-label"),
        ({"text": TEXTS, "score": FLAGS}, "text", "score", None, "regression"),
        ({"text": TEXTS, "price": SCORES}, "text", "price", None, "regression"),
        ({"text": TEXTS, "label": ["0.5", "1.5"] * 30}, "text", "label", None, "single-label"),
        ({"text": TEXTS, "group": LABELS}, "text", "group", None, "single-label"),
        ({"text": TEXTS, "label": FLAGS, "group": LABELS}, "text", "label", None, "single-label"),
        ({"text": TEXTS, "label": FLAGS, "group": GROUPS}, "text", "label", None, "single-label"),
        ({"hypothesis": TEXTS, "premise": OTHERS, "label": LABELS}, "premise hypothesis", "label", None, None),
        (
            {"text_a": TEXTS, "text_b": OTHERS, "label": FLAGS, "qid": GROUPS},
            "text_a text_b",
            "label",
            "qid",
            "ranking",
        ),
        (
            {"id": IDS, "comment_text": TEXTS, "rude": FLAGS, "spam": FLAGS[::-1]},
            "comment_text",
            "rude spam",
            None,
            None,
        ),
        ({"tokens": [text.split() for text in TEXTS], "label": LABELS}, "tokens", "label", None, "single-label"),
        ({"text": TEXTS, "tags": [[label] for label in LABELS]}, "text", "tags", None, "multi-label"),
    ],
)
def test_columns_and_task_are_inferred_and_printed(columns, text, label, group, task, notices):
    examples = load(columns)
    schema = examples.columns
    assert (schema.text, schema.label, schema.group) == (tuple(text.split()), tuple(label.split()), group)
    assert schema.task == examples.targets.task == (task or schema.task)
    assert f"read as: {shlex.join(schema.options())}" in notices.text


@pytest.mark.parametrize(
    "names", [("subject", "body"), ("Ticket Subject", "TicketDescription"), ("review_title", "text")]
)
def test_a_heading_and_its_body_are_one_document_even_where_one_is_blank(names):
    headings, bodies = ["", *TEXTS[1:]], [*(f"{text} " * 3 for text in OTHERS[:-1]), None]
    examples = load({**dict(zip(names, (headings, bodies), strict=True)), "label": FLAGS, "group": GROUPS})
    assert (examples.columns.text, examples.columns.paired, examples.targets.task) == (names, False, "single-label")
    assert examples.inputs.joined().array.to_pylist()[::59] == [f"\n{bodies[0]}", f"{headings[-1]}\n"]


def test_a_table_must_have_each_remembered_field_unless_it_is_mapped():
    remembered = Schema(("subject", "body"), ("label",), features=("plan",), one_document=True)
    table = {"Body": TEXTS, "tier": FLAGS, "label": LABELS}
    with pytest.raises(AmbiguityError, match="no column 'subject', 'plan'") as refusal:
        load(table, remembered=remembered)
    mapping = refusal.value.choices[0].keywords["column"]
    inputs = load_examples(table, Reading(mapping=mapping), remembered).inputs
    assert [column.array[0].as_py() for column in inputs.texts + inputs.features] == ["", TEXTS[0], FLAGS[0]]


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"first": TEXTS, "second": OTHERS, "label": LABELS}, {}, "'first', 'second' could each be the text"),
        ({"title": TEXTS, "Agent Reply": OTHERS, "c": LABELS}, {}, "'title', 'Agent Reply' could each"),
        ({"resolution_summary": TEXTS, "description": OTHERS, "c": LABELS}, {}, "could each be the text"),
        ({"message": TEXTS, "extra": OTHERS, "c": LABELS}, {}, "'message', 'extra' could each"),
        ({"text": TEXTS, "Target": FLAGS, "Stance": LABELS}, {}, "'Target', 'Stance' could each be the label"),
        ({"question": TEXTS, "sentence": OTHERS, "label": LABELS}, {}, "'question', 'sentence' could each"),
        ({"text": TEXTS, "label": LABELS}, {"label": ("label",), "features": ("label",)}, "both feature and label"),
        ({"text": TEXTS, "team": LABELS, "urgent": FLAGS}, {}, "'team', 'urgent' could each be the label"),
        ({"text": TEXTS, "id": IDS}, {}, "no label column"),
        ({"text": TEXTS, "id": IDS, "label": LABELS}, {"label": ("id",)}, "looks like an id"),
        ({"text": TEXTS, "label": LABELS}, {"text": ("txet",)}, "no column 'txet'.*'text', 'label'"),
        ({"text": TEXTS, "label": LABELS}, {"task": "pair"}, "--text twice"),
        ({"text_a": TEXTS, "text_b": TEXTS, "label": FLAGS}, {"task": "ranking"}, "which rows compete"),
        ({"text": TEXTS, "label": LABELS}, {"task": "regression"}, "holds 'food'"),
        ({"text": TEXTS, "score": ["1,234", "7"] * 30}, {}, "holds '1,234'"),
        ({"text": TEXTS, "a": FLAGS, "b": LABELS}, {"label": ("a", "b")}, "'b' holds 'food'"),
        ({"text": TEXTS, "label": [{"a": 1}] * 60}, {}, "holds no labels"),
        ({"text": TEXTS, "label": [["a", "b"]] * 60}, {"task": "single-label"}, "several labels"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_refused(columns, options, message):
    with pytest.raises(DataError, match=message):
        load(columns, **options)


def test_columns_are_named_in_any_case_or_by_place():
    examples = load({"First": TEXTS, "Second": OTHERS, "label": LABELS}, text=("second", "1"))
    assert examples.columns.text == ("Second", "First")
    assert examples.inputs.first.array.to_pylist() == OTHERS


def test_remembered_columns_win_over_familiar_names():
    remembered = Schema(("body",), ("team",), weight="w")
    both = {"text": OTHERS, "label": FLAGS, "body": TEXTS, "team": LABELS}
    assert load(both, remembered=remembered).columns == Schema(("body",), ("team",), task="single-label")
    with pytest.raises(AmbiguityError, match=r"column={'body': 'text'}"):
        load({"text": TEXTS, "label": LABELS}, remembered=remembered, text=("body",), weight="w")


def test_remembered_places_yield_to_content():
    examples = load({"column_1": LABELS, "column_2": TEXTS}, remembered=Schema(("column_1",), ("column_2",)))
    assert (examples.columns.text, examples.columns.label) == (("column_2",), ("column_1",))


def test_labels_stay_as_typed(write):
    typed = ["NA", "007", "1", "1.0", "null", "Spam", "+", "."]
    examples = load(write("a.csv", "text,label\n" + "".join(f"some words,{label}\n" for label in typed * 3)))
    assert examples.targets.labels == tuple(sorted(typed))


def test_accents_stored_apart_are_the_same_label():
    assert load({"text": TEXTS, "label": ["caf\u00e9", "cafe\u0301", "tea"] * 20}).targets.labels == ("café", "tea")


def test_rows_without_text_or_label_are_counted(write, notices):
    examples = load(write("a.csv", "text,label,w\none,a,1\n ,a,\nthree,,\n,b,\nfive,b,2\n"), weight="w")
    assert examples.inputs.array.to_pylist() == ["one", "five"]
    assert (examples.source_rows.tolist(), examples.weights.tolist()) == ([2, 6], [1, 2])
    assert "2 rows without text (at 3, 5)" in notices.text
    assert "1 row without a label (at 4)" in notices.text


def test_a_missing_value_does_not_turn_integer_labels_into_floats():
    assert repr(load(pd.DataFrame({"text": TEXTS, "label": [0, 1, None] * 20})).targets.labels) == "(0, 1)"


def test_scores_may_have_a_decimal_comma():
    assert load({"text": TEXTS[:3], "score": ["3,5", "4", "NA"]}).targets.values.tolist() == [3.5, 4]


SETS = [["a b"], ["a b", "c"], ["c"], [], ["c", "d"], ["d"]]


@pytest.mark.parametrize(
    "labels",
    [
        {"label": SETS},
        {"label": [row[0] if len(row) == 1 else row for row in SETS]},
        *({"label": list(map(written, SETS))} for written in (", ".join, "|".join, ";".join, repr, json.dumps)),
        {"label": [str(np.array(row)) for row in SETS]},
        *({"labels": [repr(kind(row)) for row in SETS]} for kind in (tuple, set)),
        *({"label": [form % ", ".join(row) for row in SETS]} for form in ("[%s]", "{%s}")),
        {name: [int(name in row) for row in SETS] for name in ("a b", "c", "d")},
        {name: [str(name in row).upper() for row in SETS] for name in ("a b", "c", "d")},
    ],
)
def test_each_way_of_writing_several_labels(labels):
    assert label_lists(load({"text": TEXTS[:6], **labels})) == SETS


@pytest.mark.parametrize("written", [list, str])
def test_lists_of_zeros_and_ones_have_a_place_for_each_label(written):
    examples = load({"text": TEXTS[:3], "labels": list(map(written, [[1, 0, 1], [0, 1, 0], [0, 0, 0]]))})
    assert label_lists(examples) == [[0, 2], [1], []]


@pytest.mark.parametrize("typed", [("(bug)", "[idea]"), ("1", "1,5", "4", "4,5", "5"), ("(0, 5]", "(5, 9]")])
def test_brackets_and_decimal_commas_may_be_part_of_a_class(typed):
    targets = load({"text": TEXTS, "label": typed * (60 // len(typed))}).targets
    assert (targets.task, targets.labels) == ("single-label", typed)


@pytest.mark.parametrize("separator", ["#", " ", "+", " / ", "::", "\n", "&", "_"])
@pytest.mark.parametrize("sets", [["a", "b", "c", "ab", "bc"], ["ab", "ba", "bc", "cb", "ca", "ac", "abc"]])
def test_an_unusual_separator_is_asked_about_unless_the_task_settles_it(separator, sets):
    columns = {"text": TEXTS[: len(sets)], "label": list(map(separator.join, sets))}
    with pytest.raises(AmbiguityError, match="one label or several") as question:
        load(columns)
    for examples in (load(columns, **question.value.choices[0].keywords), load(columns, "multi-label")):
        assert label_lists(examples) == list(map(sorted, sets))


@pytest.mark.parametrize(
    "labels", [["very good", "good", "bad", "very bad"], ["B-PER", "I-PER", "B-LOC", "I-LOC"], ["-1", "1", "1-2", "3+"]]
)
def test_the_words_in_a_class_are_not_labels(labels):
    assert load({"text": TEXTS, "label": labels * 15}).targets.labels == tuple(sorted(labels))


@pytest.mark.parametrize("names", [("label", "label_2"), ("topic", "other topic")])
@pytest.mark.parametrize("spelt", [str, {"food": "3", "sport": "7", "weather": "9"}.get])
def test_several_columns_of_names(names, spelt):
    first = list(map(spelt, LABELS))
    second = [first[row - 1] if row % 2 else "" for row in range(60)]
    columns = {"text": TEXTS, names[0]: first, names[1]: second}
    with pytest.raises(AmbiguityError, match="could each be the label") as question:
        load(columns)
    examples = load_examples(columns, Reading(Schema().updated(**question.value.choices[-1].keywords)))
    assert label_lists(examples) == [sorted(filter(None, row)) for row in zip(first, second, strict=True)]


@pytest.mark.parametrize(("yes", "no", "named"), [(1, 0, ()), ("1", "", ()), ("x", "", ("rude", "threat"))])
def test_a_rare_label_is_among_the_flags(yes, no, named):
    flags = {"rude": [yes, no] * 30, "threat": [no] * 59 + [yes], "unused": [no] * 60}
    assert label_lists(load({"text": TEXTS, **flags}, label=named))[-3:] == [[], ["rude"], ["threat"]]


def test_numbers_that_may_be_codes_are_asked_about():
    codes = {"text": TEXTS, "label": [f"{chapter}.{part}" for chapter in range(3) for part in range(1, 11)] * 2}
    with pytest.raises(AmbiguityError, match="numbers or codes"):
        load(codes)
    assert len(load(codes, "single-label").targets.labels) == 30


def test_fasttext_lines_with_several_labels(write):
    assert label_lists(load(write("a.txt", "__label__a one\n\n__label__b __label__a two\n"))) == [["a"], ["a", "b"]]


def test_a_comma_that_may_be_in_the_name_of_a_class_is_asked_about():
    columns = {"text": TEXTS, "label": ["Good, very", "Good, fairly", "Bad"] * 20}
    with pytest.raises(AmbiguityError, match="one label or several"):
        load(columns)
    assert load(columns, "single-label").targets.labels == ("Bad", "Good, fairly", "Good, very")
    split = load(columns, "multi-label")
    assert (split.targets.labels, split.columns.label_separator) == (("Bad", "Good", "fairly", "very"), ",")


def test_columns_chosen_on_the_opening_hold_for_the_rest(write, monkeypatch):
    monkeypatch.setattr("shallows.data.gathering.SAMPLE_BYTES", 1)
    records = [{"text": f"{'word ' * 200}{n}", "label": n % 2} for n in range(3000)] + [{"other": 1}] * 99_999
    examples = load(write("a.jsonl", "\n".join(map(json.dumps, records))))
    assert examples.inputs.array.to_pylist() == [record["text"] for record in records[:3000]]
    assert examples.targets.values.tolist() == [0, 1] * 1500


@pytest.mark.parametrize(
    ("columns", "last", "rows"),
    [
        ({"text": TEXTS, "label": LABELS}, ["Total", "60"], 60),
        ({"label": LABELS, "text": TEXTS}, ["Grand Total", "60"], 60),
        ({"text": TEXTS, "rude": FLAGS, "spam": ["1", "0", "0"] * 20}, ["TOTAL:", "30", "20"], 60),
        ({"text": TEXTS, "score": SCORES}, ["Sum", "252.86"], 60),
        ({"text": TEXTS, "label": FLAGS}, ["total", "1"], 61),
        ({"id": list(map(str, range(60))), "text": TEXTS, "label": FLAGS}, ["60", "total", "1"], 61),
        ({"text": TEXTS, "label": LABELS}, ["Total", "food"], 61),
    ],
)
def test_a_row_of_totals_is_no_example(columns, last, rows, tmp_path):
    frame = pd.DataFrame(columns)
    frame.loc[60] = last
    frame.to_csv(tmp_path / "a.csv", index=False)
    examples, clean = load(tmp_path / "a.csv"), load(columns)
    assert (len(examples), examples.columns, examples.targets.labels) == (rows, clean.columns, clean.targets.labels)


def test_a_label_with_spare_spaces_never_gives_the_name():
    assert load({"text": TEXTS, "label": ["a ", "a ", "a", "b"] * 15}).targets.labels == ("a", "b")
