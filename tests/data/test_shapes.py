"""The shapes in which other tools export the same tickets."""

import json

import pandas as pd
import pytest
from support import topics

import shallows
from shallows.base.errors import DataError
from shallows.base.schema import Schema
from shallows.data.loading import Reading, load_examples

TEXTS, LABELS = topics(60)
ROWS = list(zip(TEXTS, LABELS, strict=True))


def read(data, **named):
    examples = load_examples(data, Reading(Schema(**named)))
    labels = [examples.targets.labels[place] for place in examples.targets.values]
    return list(zip(examples.inputs.array.to_pylist(), labels, strict=True))


def annotation(cancelled=False, **choices):
    results = [{"from_name": name, "value": {"choices": [label]}} for name, label in choices.items()]
    return {"result": results, "was_cancelled": cancelled}


def chat(text, label):
    turns = {"system": "Name the topic of this text.", "user": text, "assistant": label}
    return {"messages": [{"role": role, "content": content} for role, content in turns.items()]}


SHAPES = {
    "chat": chat,
    "chat in parts": lambda text, label: chat([{"type": "text", "text": text}], label),
    "chat answered in JSON": lambda text, label: chat(text, json.dumps({"label": label})),
    "sharegpt": lambda text, label: {
        "conversations": [{"from": "human", "value": text}, {"from": "gpt", "value": label}]
    },
    "label studio": lambda text, label: {
        "project": len(text) % 2,
        "data": {"text": text, "label": "stale"},
        "annotations": [annotation(True, topic="no"), *[annotation(topic=label)] * 2, annotation(topic="outvoted")],
        "predictions": [annotation(topic="guess")],
    },
    "prodigy choice": lambda text, label: {
        "text": text,
        "options": [{"id": name, "text": name} for name in ("food", "sport", "weather")],
        "accept": [label],
        "_annotator_id": "a",
        "_session": str(len(text) % 2),
        "answer": "accept",
    },
    "spacy": lambda text, label: {"text": text, "cats": {name: float(name == label) for name in set(LABELS)}},
    "nested": lambda text, label: {"lang": "ab"[len(text) % 2], "doc": {"text": text}, "meta": {"label": label}},
    "nested, unfamiliar": lambda text, label: {"ticket": {"said": text, "routing": {"team": label}}},
    "wrapped label": lambda text, label: {"text": text, "category": {"id": len(label), "name": label}},
    "scored list": lambda text, label: {
        "text": text,
        "label": [{"label": name, "score": 0.8 if name == label else 0.1} for name in sorted(set(LABELS))],
    },
    "list of one answer": lambda text, label: {"text": text, "annotations": [{"label": label, "user": 1}]},
}


@pytest.mark.parametrize("extension", ["jsonl", "json", "csv"])
@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_gives_the_same_examples(shape, extension, write):
    records = [SHAPES[shape](*row) for row in ROWS]
    cells = pd.DataFrame(records).map(lambda cell: cell if isinstance(cell, str) else json.dumps(cell))
    forms = {
        "jsonl": "\n".join(map(json.dumps, records)),
        "json": json.dumps(records),
        "csv": cells.to_csv(index=False),
    }
    assert read(write(f"a.{extension}", forms[extension])) == ROWS


@pytest.mark.parametrize("extension", ["jsonl", "json"])
@pytest.mark.parametrize("shape", ["chat", "label studio"])
@pytest.mark.parametrize("trained_on_it", [True, False])
def test_an_export_is_predicted_and_evaluated_as_it_is(trained_on_it, shape, extension, write, tmp_path):
    records = [SHAPES[shape](*row) for row in ROWS]
    path = write(f"a.{extension}", json.dumps(records) if extension == "json" else "\n".join(map(json.dumps, records)))
    model = shallows.train(path if trained_on_it else {"text": TEXTS, "label": LABELS}, model="bow")
    shallows.predict(model, path, out=tmp_path / "out.jsonl")
    assert [json.loads(line)["prediction"] for line in (tmp_path / "out.jsonl").read_text().splitlines()] == LABELS
    assert shallows.evaluate(model, path)["accuracy"] == 1


def test_tasks_with_no_annotation_or_a_tie_have_no_label():
    tasks = [{"data": {"text": text}, "annotations": [annotation(topic=label)]} for text, label in ROWS]
    tasks[0]["annotations"] = []
    tasks[1]["annotations"].append(annotation(topic="other"))
    assert read(tasks) == ROWS[2:]


def test_two_questions_are_not_mixed_into_one_label():
    tasks = [{"data": {"text": text}, "annotations": [annotation(topic=label, mood="calm")]} for text, label in ROWS]
    with pytest.raises(DataError, match=r"'annotations\.topic', 'annotations\.mood' could each be the label"):
        read(tasks)
    assert read(tasks, label=("annotations.topic",)) == ROWS


@pytest.mark.parametrize(
    "spans",
    [
        lambda label: {"spans": [{"start": 0, "end": 3, "label": label}], "answer": "accept"},
        lambda label: {"spans": [{"start": 0, "end": 3, "label": label}], "meta": {"source": str(len(label))}},
        lambda label: {"label": [[0, 3, label]]},
        lambda label: {"label": json.dumps([{"start": 0, "end": 3, "labels": [label]}])},
        lambda label: {"entities": [{"start_offset": 0, "end_offset": 3, "label": label}]},
        lambda label: {"annotations": [{"result": [{"value": {"start": 0, "end": 3, "labels": [label]}}]}]},
    ],
)
def test_spans_are_refused_as_spans(spans):
    with pytest.raises(DataError, match="annotated spans"):
        read([{"text": text, **spans(label)} for text, label in ROWS])


@pytest.mark.parametrize(
    "cells", [['{"choices": ["a", "b"]}', "b", ""], [[{"name": "a"}, {"name": "b"}], [{"name": "b"}], None]]
)
def test_several_wrapped_labels(cells):
    targets = load_examples({"text": TEXTS[:3], "labels": cells}, Reading()).targets
    assert (targets.labels, targets.values.tolist()) == (("a", "b"), [[True, True], [False, True]])


def test_only_accepted_rows_are_examples(notices):
    verdicts = ["accept", "reject", "accept", "ignore"] * 15
    assert read({"text": TEXTS, "label": LABELS, "answer": verdicts}) == ROWS[::2]
    assert "15 rows whose label was rejected" in notices.text and "15 rows that the annotator passed" in notices.text


def test_a_verdict_typed_another_way_lets_no_rejected_row_in():
    verdicts = ["Accept.", "REJECT", "accept", "dunno"] * 15
    assert read({"text": TEXTS, "label": LABELS, "answer": verdicts}) == ROWS[::2]


def test_a_turn_without_content_does_not_hide_the_chat():
    chats = [chat(*row) for row in ROWS]
    chats[0]["messages"][0]["content"] = None
    assert read(chats) == ROWS


def test_verdicts_on_one_label_are_the_two_classes():
    verdicts = ["accept", "reject", "ignore"] * 20
    rows = read({"text": TEXTS, "label": ["SPAM"] * 60, "answer": verdicts})
    assert rows == [row for row in zip(TEXTS, verdicts, strict=True) if row[1] != "ignore"]


@pytest.mark.parametrize("name", ["Tags", "Labels", "Category"])
def test_a_familiar_name_on_a_mostly_empty_column_does_not_settle_the_label(name):
    sparse = ["old", "", "", "", "", "new", "", "", "", ""] * 6
    with pytest.raises(DataError, match=f"'Product', '{name}' could each be the label"):
        read({"text": TEXTS, "Product": LABELS, name: sparse})
    assert len(read({"text": TEXTS, name: sparse})) == 12


@pytest.mark.parametrize("name", ["column_3", "Unnamed: 2", "note"])
def test_nearly_empty_stray_columns_are_left_out(name):
    assert read({"v1": LABELS, "v2": TEXTS, name: ["see you", "bye", *[""] * 58]}) == ROWS


@pytest.mark.parametrize("lost", [{}, {"message": [""] * 60}])
def test_labels_do_not_stand_in_for_a_lost_text_column(lost):
    with pytest.raises(DataError, match="no text column"):
        read({"annotator": [1, 2] * 30, "sentiment": LABELS, **lost})


def label_sets(data, **named):
    targets = load_examples(data, Reading(Schema(**named))).targets
    assert targets.task == "multi-label"
    return [[label for label, holds in zip(targets.labels, row, strict=True) if holds] for row in targets.values]


MODERATED = [[label] if label == "sport" else [] for label in LABELS]
NONE_APPLIES = {
    "label studio": lambda text, own: {
        "data": {"text": text},
        "annotations": [annotation(**dict.fromkeys(["topic"] * len(own), "sport"))],
    },
    "spacy": lambda text, own: {"text": text, "cats": {"sport": float(bool(own)), "spam": 0.0}},
    "spacy, one label": lambda text, own: {"text": text, "cats": {"sport": float(bool(own))}},
    "prodigy": lambda text, own: {"text": text, "options": [{"id": "sport"}], "accept": own, "answer": "accept"},
    "lists": lambda text, own: {"text": text, "labels": own},
}


@pytest.mark.parametrize("shape", NONE_APPLIES)
def test_a_text_to_which_no_label_applies_is_an_example(shape, write):
    records = [NONE_APPLIES[shape](*row) for row in zip(TEXTS, MODERATED, strict=True)]
    unseen = {key: value for key, value in records[0].items() if key in ("text", "data")}
    path = write("a.jsonl", "\n".join(map(json.dumps, [*records, unseen])))
    assert label_sets(path) == MODERATED
    assert shallows.train(path).predict(["team coach goal", "bread and soup"]) == [["sport"], []]


def test_a_null_among_joined_labels_is_unlabelled():
    examples = load_examples({"text": TEXTS[:5], "label": ["a;b", None, "a", "", "b"]}, Reading())
    assert examples.targets.values.tolist() == [[True, True], [True, False], [False, False], [False, True]]
    assert examples.unlabelled.array.to_pylist() == [TEXTS[1]]


@pytest.mark.parametrize(("no", "kept"), [("0", 2), ("", 3)])
def test_a_blank_row_of_flags_is_unlabelled_unless_blank_is_how_the_sheet_says_no(no, kept):
    flags = {"text": TEXTS[:3], "rude": ["1", no, ""], "spam": [no, "1", ""]}
    assert len(label_sets(flags, label=("rude", "spam"))) == kept


def test_prodigys_choice_beats_an_old_label():
    assert read([SHAPES["prodigy choice"](*row) | {"label": "ab"[len(row[0]) % 2]} for row in ROWS]) == ROWS


def test_ground_truth_is_not_outvoted():
    def task(text, label):
        votes = [annotation(topic="wrong")] * 2 + [annotation(topic=label) | {"ground_truth": True}]
        return {"data": {"text": text}, "annotations": votes}

    assert read([task(*row) for row in ROWS]) == ROWS


def test_a_spans_choice_is_not_the_texts():
    def task(text, label):
        whole = annotation(topic=label)
        whole["result"].append({"from_name": "topic", "value": {"start": 0, "end": 3, "choices": ["of the span"]}})
        return {"data": {"text": text}, "annotations": [whole]}

    assert read([task(*row) for row in ROWS]) == ROWS


def test_a_turn_of_weight_zero_is_not_the_label():
    def talk(text, label):
        later = [{"role": "user", "content": "Are you sure?"}, {"role": "assistant", "content": "no", "weight": 0}]
        return {"messages": chat(text, label)["messages"] + later}

    unlearnt = {"messages": [{"role": "user", "content": "hi"}, {"role": "assistant", "content": "no", "weight": 0}]}
    assert read([*(talk(*row) for row in ROWS), unlearnt]) == ROWS


@pytest.mark.parametrize("named", [{}, {"text": ("text",), "label": ("label",)}])
def test_a_claims_own_status_removes_no_row(named):
    claims = {"text": TEXTS, "label": LABELS, "status": ["approved", "rejected"] * 30}
    assert read(claims, **named) == ROWS
    assert read(claims, verdict="status", **named) == ROWS[::2]


def test_prodigys_verdicts_hold_where_the_columns_are_named():
    export = {"text": TEXTS, "label": LABELS, "answer": ["accept", "reject"] * 30, "_input_hash": list(range(60))}
    assert read(export, text=("text",), label=("label",)) == ROWS[::2]
    assert read(export, verdict="") == ROWS
