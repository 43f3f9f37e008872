"""One label under several spellings, and classes that are stored as numbers."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import topics

import shallows
from shallows.base.errors import AmbiguityError, DataError
from shallows.data.loading import Reading, load_examples

TEXTS, LABELS = topics(120)
NAMES = ["weather", "food", "sport"]
NUMBERS = [NAMES.index(label) for label in LABELS]
CLASS_LABEL = {"names": NAMES, "_type": "ClassLabel"}
SLIPS = (str.capitalize, "{} ".format, str.upper, "{}.".format, "\u00a0{}".format)
TYPED = [SLIPS[number // 7 % 5](label) if number % 7 == 0 else label for number, label in enumerate(LABELS)]


def trained(labels, **options):
    return shallows.train({"text": TEXTS, "label": labels}, model="bow", **options)


def labels_of(examples):
    return [examples.targets.labels[place] for place in examples.targets.values]


def test_spellings_become_the_commonest_with_a_notice(notices):
    assert labels_of(load_examples({"text": TEXTS, "label": TYPED}, Reading())) == LABELS
    assert "as 'food'" in notices.text and "--exact-labels" in notices.text


@pytest.mark.parametrize("labels", [["AA", "Aa", "aa"], ["0", "1", "0.0", "1.0"]])
def test_spellings_that_are_all_common_are_asked_about(labels):
    data = {"text": TEXTS, "label": labels * (120 // len(labels))}
    with pytest.raises(AmbiguityError, match="one label or several"):
        shallows.train(data)
    assert shallows.train(data, exact_labels=True).labels == sorted(labels)
    data["label"][::5] = ["other"] * 24
    assert len(shallows.train(data, merge_labels=True).labels) == len(labels) // 2 + 1


@pytest.mark.parametrize("habit", [lambda number: f"{number}.0", lambda number: f"0{number}", float])
def test_files_that_each_keep_to_one_spelling_are_merged(habit):
    first = {"text": TEXTS[:30], "label": list(map(str, NUMBERS[:30]))}
    second = {"text": TEXTS[30:], "label": list(map(habit, NUMBERS[30:]))}
    assert labels_of(load_examples([pa.table(first), pa.table(second)], Reading())) == list(map(str, NUMBERS))
    assert shallows.evaluate(trained(NUMBERS), second)["accuracy"] == 1


def test_a_file_for_each_class_shows_no_habit_of_spelling():
    files = [pa.table({"text": TEXTS, "label": [label] * 120}) for label in ("AA", "Aa")]
    with pytest.raises(AmbiguityError):
        load_examples(files, Reading())


def test_a_rare_code_is_not_a_slip_for_another():
    labels = ["1.1"] * 59 + ["1.10"] + ["2.1", "2.2"] * 30
    assert labels_of(load_examples({"text": TEXTS, "label": labels}, Reading())) == labels


def test_typography_is_spelling():
    typed = ["can't log-in", "can't log-in", "can’t  log‑in\u200b", "C++", "C"]
    assert load_examples({"text": TEXTS[:5], "label": typed}, Reading()).targets.labels == ("C", "C++", "can't log-in")


def test_spellings_are_merged_inside_lists():
    examples = load_examples({"text": TEXTS[:3], "labels": ["a; b", "A;b", "B; a; b"]}, Reading())
    assert (examples.targets.labels, examples.targets.values.all()) == (("a", "b"), True)


def test_evaluation_takes_the_models_spelling_however_rare(tmp_path):
    shouted, model = {"text": TEXTS, "label": [label.upper() for label in LABELS]}, tmp_path / "model"
    assert shallows.evaluate(trained(TYPED, out=model), shouted)["accuracy"] == 1
    assert shallows.shrink(model, size="1MB", data=shouted)["before"] == 1


def test_the_option_keeps_them_apart_and_the_model_remembers(cli, write):
    labels = [{"food": "Co", "sport": "CO"}.get(label, label) for label in LABELS]
    path = write("a.csv", "text,label\n" + "".join(f"{t},{label}\n" for t, label in zip(TEXTS, labels, strict=True)))
    assert cli("train", path, "--model", "bow", "--exact-labels", "--out", "m.safetensors").code == 0
    assert shallows.train(path, like="m.safetensors").labels == ["CO", "Co", "weather"]
    assert shallows.evaluate("m.safetensors", path)["accuracy"] == 1


def test_labels_that_an_earlier_model_keeps_apart_stay_apart():
    examples = load_examples({"text": TEXTS[:3], "label": ["Co", "CO", "Co"]}, Reading(), labels=("CO", "Co"))
    assert labels_of(examples) == ["Co", "CO", "Co"]


def test_estimators_keep_y_as_given():
    assert set(shallows.Classifier("bow").fit(TEXTS, TYPED).classes_) == set(TYPED)


@pytest.fixture
def hub_file(tmp_path):
    def write(labels, feature=CLASS_LABEL, name="a.parquet", texts=TEXTS, columns=("text", "label")):
        metadata = {"huggingface": json.dumps({"info": {"features": {columns[1]: feature}}})}
        pq.write_table(pa.table([texts, labels], columns, metadata=metadata), tmp_path / name, row_group_size=50)
        return tmp_path / name

    return write


def test_class_numbers_get_their_names_and_minus_one_is_no_label(hub_file):
    assert labels_of(load_examples(hub_file([-1] * 20 + NUMBERS[20:]), Reading())) == LABELS[20:]


def test_each_file_names_its_own_classes(hub_file):
    other = hub_file([2 - number for number in NUMBERS], CLASS_LABEL | {"names": NAMES[::-1]}, "b.parquet")
    assert labels_of(load_examples([hub_file(NUMBERS), other], Reading())) == LABELS * 2


@pytest.mark.parametrize("feature", [[CLASS_LABEL], {"feature": CLASS_LABEL, "_type": "List"}])
def test_lists_of_classes(feature, hub_file):
    path = hub_file([[0, 2], [-1, -1], [1, 1]], feature, texts=[["a", "b"]] * 3, columns=("tokens", "ner_tags"))
    assert labels_of(load_examples(path, Reading())) == ["weather", "sport", "food", "food"]


@pytest.mark.parametrize("typed", [int, str])
def test_a_model_with_numeric_labels_still_evaluates(typed, hub_file):
    model = trained(list(map(typed, [-1, *NUMBERS[1:]])))
    scores = shallows.evaluate(model, hub_file([-1] * 20 + NUMBERS[20:]))
    assert (scores["rows"], scores["accuracy"]) == (100, 1)


@pytest.mark.parametrize("names", [NAMES, ["1", "2", "3"]])
def test_a_model_with_named_classes_evaluates_on_names_and_on_numbers(names, hub_file, tmp_path):
    path = hub_file(NUMBERS, CLASS_LABEL | {"names": names})
    shallows.train(path, model="bow", out=tmp_path / "m.safetensors")
    for data in (path, {"text": TEXTS, "label": NUMBERS}, {"text": TEXTS, "label": [names[n] for n in NUMBERS]}):
        assert shallows.evaluate(tmp_path / "m.safetensors", data)["accuracy"] == 1


def test_a_regression_keeps_the_numbers(hub_file):
    examples = load_examples(hub_file([-1, *NUMBERS[1:]]), Reading(task="regression"))
    assert examples.targets.values.tolist() == NUMBERS[1:]


def test_a_class_without_a_name_is_refused(hub_file):
    with pytest.raises(DataError, match="the class 7, but only 3"):
        load_examples(hub_file([7, *NUMBERS[1:]]), Reading())


def test_minus_one_is_a_class_where_nothing_says_otherwise():
    assert load_examples({"text": TEXTS, "label": [1, -1] * 60}, Reading()).targets.labels == (-1, 1)


def test_outside_predictions_may_number_the_classes_or_respell_them(hub_file):
    answers = {"numbered": NUMBERS, "shouted": [label.upper() for label in LABELS]}
    board = shallows.compare(hub_file(NUMBERS), models="bow", trials=1, predictions=answers)
    assert [row["test"] for row in board.results["models"] if row["name"] in answers] == [1, 1]


def test_the_probabilities_of_one_labels_spellings_add_up():
    rows = [{"food": 0.3, "Food": 0.3, "sport": 0.4}, {"food": 0.2, "sport": 0.8}]
    examples = load_examples({"text": TEXTS[:2], "label": rows}, Reading())
    assert (examples.targets.labels, labels_of(examples)) == (("food", "sport"), ["food", "sport"])
