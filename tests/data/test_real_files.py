"""The messy files and the public data sets, where they are at hand."""

import pyarrow.parquet as pq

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
        assert (code, message.count("\n")) == (2, 1), message
        assert all(words in message for words in (name, *causes)), message


def test_no_data_set_needs_an_option(shared):
    folders = sorted({path.parent for path in shared.glob("data/*/*.parquet")})
    assert len(folders) > 20
    for folder in folders:
        path = min(folder.glob("*.parquet"), key=lambda path: path.stat().st_size)
        examples = load_examples(path, Reading())
        assert examples.targets.task == TASKS.get(folder.name, "single-label"), path
        assert examples.columns.text in (("text",), ("text_a", "text_b"), ("tokens",)), path
        assert len(examples) == pq.read_metadata(path).num_rows, path
