"""The schema's four invariants, on seeded random tables and through every command that reads one."""

import csv
import json
import re
import shlex
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import advised, topics

import shallows
from shallows.base.schema import Schema
from shallows.data.loading import Reading, load_examples

ROWS = 60
# Every name that inference has ever given a meaning to, and some that it has not.
NAMES = [
    *("text", "body", "message", "title", "subject", "reply", "tokens", "text_a", "text_b", "Görüş", "my column"),
    *("label", "labels", "label_2", "category", "Target", "tags", "score", "scores", "cats", "accept", "annotations"),
    *("answer", "status", "verdict", "group", "qid", "weight", "date", "id", "subfolder", "guess", "meta", "spans"),
]
AWKWARD = ["'@home' said", "=1+1", '"quoted", then', "a\nb", " é中😀 ", "NA", "back\\slash", "-5", "a;b|c\td"]
LABEL_FORMS = ["name", "number", "joined", "flags", "slots", "probabilities", "measurement"]
FAST = ("--model", "bow", "--threads", 1)
COMPARED = ("--models", "bow", "--trials", 1, "--threads", 1)


class Table(NamedTuple):
    columns: dict
    schema: Schema

    @property
    def naming(self):
        """The options that name its columns, and no others."""
        return Schema(self.schema.text, self.schema.label, features=self.schema.features).options()


def random_table(seed, form=None):
    random = np.random.default_rng(seed)
    names, (texts, labels) = iter(random.permutation(NAMES).tolist()), topics(ROWS, seed=seed)
    others = [labels[row - 1] if row % 2 else "" for row in range(ROWS)]
    form = form or LABEL_FORMS[seed % len(LABEL_FORMS)]
    cells = {
        "name": [labels],
        "number": [[str(len(label)) for label in labels]],
        "joined": [[";".join(filter(None, own)) for own in zip(labels, others, strict=True)]],
        "flags": [[str(int(name in own)) for own in zip(labels, others, strict=True)] for name in ("food", "sport")],
        "slots": [labels, others],
        "probabilities": [[json.dumps({label: 0.6, "other": 0.3}) for label in labels]],
        "measurement": [[f"{len(label) + random.random():.3f}" for label in labels]],
    }[form]
    label = {next(names): column for column in cells}
    text = {next(names): [f"{random.choice(AWKWARD)} {own}" for own in texts]}
    text |= {next(names): topics(ROWS, seed=seed + 1)[0] for _ in range(seed % 3 == 1)}
    feature = {next(names): [f"plan {len(own) % 3}" for own in texts] for _ in range(seed % 2)}
    return Table(label | text | feature, Schema(tuple(text), tuple(label), features=tuple(feature)))


def random_column(random):
    texts, labels = topics(ROWS, seed=int(random.integers(99)), noise=1)
    kinds = [
        texts,
        labels,
        [str(row // 3) for row in range(ROWS)],
        ["accept", "reject", "ignore"] * (ROWS // 3),
        ["approved", "rejected"] * (ROWS // 2),
        ["0", "1"] * (ROWS // 2),
        [f"2024-01-{1 + row % 28:02}" for row in range(ROWS)],
        [json.dumps({label: 1.0, "x": 0.0}) for label in labels],
        [json.dumps([{"result": [{"from_name": "q", "value": {"choices": [label]}}]}]) for label in labels],
        [json.dumps([0.5, 0.5])] * ROWS,
        [""] * ROWS,
    ]
    return kinds[random.integers(len(kinds))]


def with_strangers(columns, random, count):
    """With further columns of any name and content, in any order."""
    free = [name for name in random.permutation(NAMES).tolist() if name not in columns]
    columns = columns | {name: random_column(random) for name in free[:count]}
    return {name: columns[name] for name in random.permutation(list(columns)).tolist()}


def save(name, columns, rows=slice(None)):
    records = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)][rows]
    if name.endswith(".csv"):
        with Path(name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([list(columns), *(record.values() for record in records)])
    elif name.endswith(".jsonl"):
        Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))
    else:
        pq.write_table(pa.Table.from_pylist(records), name)
    return name


@pytest.fixture
def run(cli):
    def succeed(*arguments):
        result = cli(*arguments)
        assert result.code == 0, result.err
        return result

    return succeed


def column(name, result):
    return [json.loads(line)[name] for line in result.out.splitlines()]


def answers_of(path, table):
    model, records = shallows.load(path), pa.table(table.columns).to_pylist()
    return model.columns, model.predict(records)


def commands_on(model, files):
    """Each command that applies a model, and how to read its result."""
    named = [word for name in files for word in ("--data", name)]
    return {
        ("predict", model, *files, "--as", "new"): lambda result: column("new", result),
        ("embed", model, *files): lambda result: column("embedding", result),
        ("explain", model, *named, "--json"): lambda result: column("score", result),
        ("evaluate", model, *files, "--json"): lambda result: json.loads(result.out),
        ("shrink", model, "--size", "1MB", *named, "--json"): lambda result: json.loads(result.out)["before"],
    }


@pytest.mark.parametrize("seed", range(len(LABEL_FORMS)))
def test_the_printed_options_repeat_the_schema(seed, run):
    table = random_table(seed)
    path = save("a.csv", with_strangers(table.columns, np.random.default_rng(seed), 3))
    said = run("train", path, *table.naming, *FAST, "--out", "m").err
    printed, schema = shlex.split(re.search("read as: (.*)", said)[1]), shallows.load("m").columns
    assert (schema.text, schema.label, schema.features) == (
        table.schema.text,
        table.schema.label,
        table.schema.features,
    )
    assert printed == schema.options() and schema.optional == ()
    run("train", path, *printed, *FAST, "--out", "repeated")
    run("train", path, "--like", "m", "--out", "like")
    run("compare", path, *printed, *COMPARED, "--out-dir", "board")
    again = [shallows.load(name) for name in ("repeated", "like", "board/model.safetensors")]
    assert {model.columns for model in (*again, shallows.train(path, model="bow", **schema.keywords()))} == {schema}


@pytest.mark.parametrize("seed", range(40))
def test_without_options_a_table_is_read_repeatably_or_every_command_offered_works(seed, cli):
    random, table = np.random.default_rng(seed), random_table(seed)
    path = save(f"a.{('csv', 'jsonl', 'parquet')[seed % 3]}", with_strangers(table.columns, random, seed % 4))
    results = [cli("train", path, "--model", "majority", "--out", "m")]
    if commands := advised(results[0].err):
        assert results[0].code == 2 and not Path("m").exists()
        results = [cli(*command) for command in commands]
    elif results[0].code:  # No reading works, as where a column called `label` holds prose.
        assert results[0].code == 2 and "--" in results[0].err
        return
    assert [result.err for result in results if result.code] == []
    schema = shallows.load("m").columns
    assert load_examples(path, Reading(schema)).columns == schema


@pytest.mark.parametrize("seed", range(len(LABEL_FORMS)))
def test_other_columns_their_order_the_format_and_a_split_change_nothing(seed, run):
    random, table = np.random.default_rng(seed), random_table(seed)

    def results(files, folder):
        run("train", *files, *table.naming, *FAST, "--out", f"{folder}.model")
        run("compare", *files, *table.naming, *COMPARED, "--out-dir", folder)
        board = json.loads(Path(folder, "results.json").read_text())["models"]
        found = [answers_of(f"{folder}.model", table), [row["test"] for row in board]]
        return found + [read(run(*command)) for command, read in commands_on("plain.model", files).items()]

    expected = results([save("plain.csv", table.columns)], "plain")
    assert results([save("wide.jsonl", with_strangers(table.columns, random, 30))], "wide") == expected
    halves = {"a.parquet": slice(25), "b.csv": slice(25, None)}
    files = [save(name, with_strangers(table.columns, random, 9), rows) for name, rows in halves.items()]
    assert results(files, "split") == expected


@pytest.mark.parametrize("seed", [0, 2, 3, 7])
def test_thresholds_are_fitted_on_the_models_own_columns(seed, run):
    random, table, new = np.random.default_rng(seed), random_table(seed), random_table(seed)
    run("train", save("a.csv", table.columns), *table.naming, *FAST, "--out", "m")
    field = table.schema.text[0]
    new.columns[field] = [
        f"{text} {other}" for text, other in zip(new.columns[field], topics(ROWS, seed=99)[0], strict=True)
    ]

    def fitted(*data):
        return json.loads(run("thresholds", "m", *data, "--recall", 0.5, "--json").out)

    expected = fitted("--data", save("plain.csv", new.columns))
    halves = {"a.parquet": slice(25), "b.jsonl": slice(25, None)}
    files = [save(name, with_strangers(new.columns, random, 9), rows) for name, rows in halves.items()]
    assert fitted("--data", files[0], "--data", files[1]) == expected
    renamed = {"renamed" if name == field else name: cells for name, cells in new.columns.items()}
    assert fitted("--data", save("c.csv", renamed), "--column", f"{field}=renamed") == expected


@pytest.mark.parametrize("seed", [0, 1, 3, 4])
def test_a_server_reads_a_record_as_predict_does(seed, run):
    clients = pytest.importorskip("fastapi.testclient")
    from shallows.scoring.serve.app import build_app
    from shallows.scoring.serve.service import Limits, Service

    random, table = np.random.default_rng(seed), random_table(seed)
    run("train", save("a.csv", table.columns), *table.naming, *FAST, "--out", "m")
    service = Service(shallows.load("m"), threads=1)
    records = pa.table(with_strangers(table.columns, random, 9)).to_pylist()
    texts = records if service.fields else table.columns[table.schema.text[0]]
    with clients.TestClient(build_app(service, Limits(max_body=1 << 20, max_batch=ROWS), None)) as client:
        answers = client.post("/predict", json={"texts": texts}).json()["results"]
        assert client.post("/predict", json={"text": {"unknown": "soup"}}).status_code == 422
    expected = run("predict", "m", "a.csv")
    for name in ("prediction", "probability"):
        assert [answer[name] for answer in answers] == column(name, expected)


@pytest.mark.parametrize("seed", [0, 2, 4, 10])
def test_an_exported_file_reads_the_models_texts_as_predict_does(seed, run):
    pytest.importorskip("onnxruntime")
    from shallows.onnx.checking import Exported

    random, table = np.random.default_rng(seed), random_table(seed)
    path = save("a.jsonl", with_strangers(table.columns, random, 9))
    run("train", path, *table.naming, *FAST, "--out", "m")
    run("export", "m", "--out", "m.onnx")
    exported, texts = Exported(Path("m.onnx").read_bytes()), table.schema.text
    assert exported.inputs == ([f"{name}_utf8" for name in texts] if len(texts) > 1 else ["utf8"])
    rows = zip(*(table.columns[name] for name in texts), strict=True)
    answers = [exported.named_outputs(row)["prediction"].tolist() for row in rows]
    expected = column("prediction", run("predict", "m", path))
    assert answers == [own if isinstance(own, list) else [own] for own in expected]


def test_other_columns_do_not_change_a_study(run):
    table = random_table(0)
    files = save("a.csv", table.columns), save("b.jsonl", with_strangers(table.columns, np.random.default_rng(0), 30))
    for name in files:
        run("study", "word-order", name, *table.naming, "--models", "bow", "--out-dir", f"{name}.out")
    first, second = (json.loads(Path(f"{name}.out/results.json").read_text())["conclusion"] for name in files)
    assert first == second


@pytest.mark.parametrize("seed", range(len(LABEL_FORMS)))
def test_a_renamed_column_changes_no_answer_once_it_is_found_or_mapped_as_advised(seed, cli, run):
    random, table = np.random.default_rng(seed), random_table(seed)
    run("train", save("a.csv", table.columns), *table.naming, *FAST, "--out", "m")
    field = str(random.choice(table.schema.text))
    renamed = {"renamed" if name == field else name: cells for name, cells in table.columns.items()}
    path = save(f"b.{('csv', 'jsonl', 'parquet')[seed % 3]}", renamed)

    def mapped(*command):
        result = cli(*command)
        assert f"no column {field!r}" in result.err
        if result.code == 0:
            assert len(table.schema.text) == 1 and "so 'renamed' is read" in result.err
            return result
        assert (result.code, result.out) == (2, "")
        return {own[-1]: run(*own) for own in advised(result.err)}[f"{field}=renamed"]

    for (right, read), wrong in zip(commands_on("m", ["a.csv"]).items(), commands_on("m", [path]), strict=True):
        assert read(mapped(*wrong)) == read(run(*right))
    for held_out in (("train", "a.csv", *FAST, "--out", "n", "--dev"), ("compare", "a.csv", *COMPARED, "--test")):
        fresh = {name: cells[::-1] if name == "renamed" else cells for name, cells in renamed.items()}
        fresh["renamed"] = topics(ROWS, seed=99)[0]
        mapped(*held_out, save("c.csv", fresh), *table.naming)
    with pytest.raises(ValueError, match=f"reads {field!r}, but the frame has"):
        shallows.load("m").predict(pa.table(renamed))


@pytest.mark.parametrize("extension", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("seed", range(4))
def test_rows_and_cells_are_conserved(seed, extension, run):
    random, table = np.random.default_rng(seed), random_table(6 * seed, "name")
    (text,), (label,) = table.schema.text, table.schema.label
    fates = random.choice(["used", "without text", "without a label", "whose label was rejected"], ROWS).tolist()
    table.columns["ok"] = ["no" if "rejected" in fate else "yes" for fate in fates]
    for name, fate in ((text, "without text"), (label, "without a label")):
        table.columns[name] = [cell * (own != fate) for cell, own in zip(table.columns[name], fates, strict=True)]
    path = save(f"a.{extension}", table.columns)

    examples = load_examples(path, Reading(table.schema.updated(verdict="ok")))
    assert examples.provenance.read == len(examples) + examples.provenance.skipped.total() == ROWS
    assert examples.provenance.skipped == {fate: fates.count(fate) for fate in fates if fate != "used"}
    used = [cell for cell, fate in zip(table.columns[text], fates, strict=True) if fate == "used"]
    assert examples.inputs.array.to_pylist() == used

    run("compare", path, *table.naming, "--verdict", "ok", *COMPARED, "--out-dir", "board")
    assert (
        json.loads(Path("board/results.json").read_text())["data"]["train"]["rows_skipped"]
        == examples.provenance.skipped
    )
    model = "board/model.safetensors"
    assert json.loads(run("evaluate", model, path, "--json").out)["rows"] == len(used)
    for command in ("predict", "embed"):
        result = run(command, model, path)
        assert {name: column(name, result) for name in table.columns} == table.columns
    assert column("text", run("explain", model, "--data", path, "--json")) == table.columns[text]
