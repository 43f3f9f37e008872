"""The messy files and the public data sets, where they are at hand."""

import re
import shlex

import pyarrow.parquet as pq
import pytest
from support import advised

import shallows
from shallows.base.errors import DataError
from shallows.data.loading import Reading, load_examples

CAUSES = {
    "empty.csv": ["empty"],
    "header-only.csv": ["no records"],
    "one-class.csv": ["one class", "two"],
    "no-label-column.csv": ["no label column"],
    "two-text-columns.csv": ["first", "second", "--text"],
    "unterminated-quote.csv": ["unclosed quote", "line 42"],
    "extra-field.csv": ["3 fields for 2 columns", "line 61"],
    "broken-line.jsonl": ["invalid JSON", "line 31"],
    "truncated.csv.gz": ["truncated or damaged gzip"],
    "truncated.parquet": ["truncated or damaged Parquet"],
    "binary.csv": ["not a text file"],
}
EXPORTS = {
    "spill-columns.csv": (130, "v2", "v1"),
    "subject-body.csv": (90, "subject body", "queue"),
    "spacy-cats.jsonl": (45, "text", "cats"),
    "label-studio.json": (36, "data.text", "annotations.topic"),
    "label-studio-choices.csv": (72, "text", "sentiment"),
    "chat.jsonl": (42, "messages.user", "messages.assistant"),
    "prodigy-rejects.jsonl": (23, "text", "label"),
}
REFUSED_EXPORTS = {
    "complaints-sparse-tags.csv": "'Product'.* could each be the label",
    "label-glued-comma.txt": "no space after the label",
    "rasa-nlu.yml": "YAML is not read",
}
# The advice to follow, if any; the task; and the number of labels.
REPORTED = {
    "giant-group.csv": ("", "single-label", 4),
    "familiar-name.tsv": ("--label Stance", "single-label", 3),
    "space-joined.tsv": ("--label-separator ' '", "multi-label", 4),
    "unknown-separator.csv": ("--label-separator '#'", "multi-label", 4),
    "label-slots.csv": ("--label label --label label_2 --label label_3", "multi-label", 4),
    "decimal-codes.csv": ("--task single-label", "single-label", 24),
    "nested-records.json": ("", "single-label", 4),
    "header-doubt.csv": ("", "single-label", 4),
    "label-first.txt": ("--format label-first", "single-label", 4),
}
RENAMED = {"labels-na.csv": ("NA", "None", "null"), "labels-numeric.csv": ("007", "1.0", "1")}
TASKS = {"goemotions": "multi-label", "stsb": "regression", "wikiqa": "ranking"}
TASKS |= dict.fromkeys(["conll2000", "ud_ewt", "wnut17"], "tagging")


def test_every_way_of_saving_the_tickets_reads_the_same(shared):
    def words(examples):
        return [text.split() for text in examples.inputs.array.to_pylist()]

    reference = load_examples(shared / "inputs/tickets.csv", Reading())
    paths = sorted((shared / "inputs/same").iterdir())
    assert len(paths) > 20
    for path in paths:
        examples, labels = load_examples(path, Reading()), RENAMED.get(path.name, reference.targets.labels)
        assert words(examples) == words(reference), path
        found = [examples.targets.labels[place] for place in examples.targets.values]
        assert found == [labels[place] for place in reference.targets.values], path


def test_training_refuses_each_broken_file(shared, cli):
    for name, causes in CAUSES.items():
        code, _, message = cli("train", shared / "inputs/refuse" / name, "--out", "model.safetensors", "--quiet")
        assert (code, len(re.findall(r"^\S", message, re.MULTILINE))) == (2, 1), message
        assert all(words in message for words in (name, *causes)), message


def test_each_export_is_read_or_refused_with_its_cause(shared):
    for name, (rows, text, label) in EXPORTS.items():
        examples = load_examples(shared / "inputs/exports" / name, Reading())
        assert (len(examples), examples.columns.text, examples.columns.label) == (rows, tuple(text.split()), (label,))
        assert examples.targets.labels == ("billing", "delivery", "login"), name
        assert examples.targets.exclusive == ("choices" not in name), name
    for name, cause in REFUSED_EXPORTS.items():
        with pytest.raises(DataError, match=f"{name}.*{cause}"):
            load_examples(shared / "inputs/exports" / name, Reading())


@pytest.mark.parametrize("name", REPORTED)
def test_each_reported_file_trains_as_it_is_or_as_advised(name, shared, cli):
    choice, task, labels = REPORTED[name]
    result = cli("train", shared / "inputs/reported" / name, "--model", "majority", "--out", "m")
    if choice:
        assert result.code == 2
        result = cli(*next(command for command in advised(result.err) if shlex.join(command).endswith(choice)))
    assert result.code == 0, result.err
    model = shallows.load("m")
    assert (model.task, len(model.labels), model.columns.group) == (task, labels, None)


def test_labels_that_pandas_wrote_as_floats_are_the_same_labels(shared):
    whole, floats = (shared / "inputs/reported" / name for name in ("float-labels.train.csv", "float-labels.csv"))
    assert shallows.train([whole, floats]).labels == ["0", "1", "2", "3"]
    assert shallows.evaluate(shallows.train(whole), floats)["accuracy"] > 0.8


def test_no_data_set_needs_an_option(shared):
    folders = sorted({path.parent for path in shared.glob("data/*/*.parquet")})
    assert len(folders) > 20
    for folder in folders:
        path = min(folder.glob("*.parquet"), key=lambda path: path.stat().st_size)
        examples = load_examples(path, Reading())
        assert examples.targets.task == TASKS.get(folder.name, "single-label"), path
        assert examples.columns.text in (("text",), ("text_a", "text_b"), ("tokens",)), path
        assert len(examples) == pq.read_metadata(path).num_rows, path
