"""Every kind of source, through every command."""

import gzip
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import fs
from support import topics, write_vectors

import shallows
from shallows.data.places import Place

ROWS = [{"text": text, "label": label} for text, label in zip(*topics(120), strict=True)]


def json_lines(rows, end="\n"):
    return "".join(json.dumps(row) + end for row in rows).encode()


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content)


@pytest.fixture
def files(cli):
    write("plain.jsonl", json_lines(ROWS))
    write("packed.jsonl", gzip.compress(json_lines(ROWS)))
    write("returns.jsonl", json_lines(ROWS, "\r"))
    write("wide.jsonl", json_lines(ROWS).decode().encode("utf-16"))
    write("nested.jsonl", json_lines({"doc": {"text": row["text"]}, "label": row["label"]} for row in ROWS))
    write("shards/1.jsonl.gz", gzip.compress(json_lines(ROWS[:40])))
    write("shards/2.csv", b"text,label\n" + "".join(f"{r['text']},{r['label']}\n" for r in ROWS[40:80]).encode())
    pq.write_table(pa.Table.from_pylist(ROWS[80:]), "shards/3.parquet")
    write("shards/_SUCCESS", b"")
    write_vectors(Path("vectors.txt"))


def results(cli, data, folder):
    """What each command makes of the data, apart from timings and the columns' names."""
    options = data[data.index("--text") :] if "--text" in data else []
    named = [word for name in data[: len(data) - len(options)] for word in ("--data", name)] + options

    def run(*arguments):
        result = cli(*arguments, stdin=gzip.compress(json_lines(ROWS)))
        assert result.code == 0, result.err
        return result.out

    def column(name, *arguments):
        return [json.loads(line)[name] for line in run(*arguments).splitlines()]

    model, texts = f"{folder}.safetensors", [row["text"] for row in ROWS]
    run("train", *data, "--out", model)
    run("compare", *data, "--models", "bow", "--trials", 1, "--out-dir", folder)
    run("study", "word-order", *data, "--models", "bow", "--out-dir", f"{folder}-study")
    return {
        "train": shallows.load(model).predict_proba(texts).tolist(),
        "compare": shallows.load(f"{folder}/model.safetensors").predict_proba(texts).tolist(),
        "study": json.loads(Path(f"{folder}-study/results.json").read_text())["conclusion"],
        "evaluate": json.loads(run("evaluate", model, *data, "--json"))["log_loss"],
        "predict": column("probability", "predict", model, *data),
        "embed": column("embedding", "embed", "ttbb", *data, "--vectors", "vectors.txt"),
        "explain": column("score", "explain", model, *named, "--json"),
        "shrink": json.loads(run("shrink", model, "--size", "1MB", *named, "--json"))["rows"],
    }


@pytest.mark.usefixtures("files")
def test_every_command_reads_every_kind_of_source_alike(cli, tmp_path):
    kinds = {
        "several files": ["shards/1.jsonl.gz", "shards/2.csv", "shards/3.parquet"],
        "a pattern": ["shards/[1-3].*"],
        "a folder": ["shards"],
        "a URI": [f"{tmp_path.as_uri()}/shards/?.*"],
        "standard input": ["-"],
        "gzip under a plain name": ["packed.jsonl"],
        "carriage returns": ["returns.jsonl"],
        "UTF-16": ["wide.jsonl"],
        "a nested field": ["nested.jsonl", "--text", "doc.text"],
    }
    expected = results(cli, ["plain.jsonl"], "plain")
    assert len(expected["predict"]) == len(expected["embed"]) == len(expected["explain"]) == len(ROWS)
    for number, (kind, data) in enumerate(kinds.items()):
        assert results(cli, data, f"run{number}") == expected, kind


@pytest.mark.usefixtures("cli")
def test_class_folders_may_hold_shards():
    for label in ("food", "sport"):
        rows = [{"text": row["text"]} for row in ROWS if row["label"] == label]
        write(f"corpus/{label}/1.jsonl.gz", gzip.compress(json_lines(rows[:20])))
        write(f"corpus/{label}/2.jsonl.gz", gzip.compress(json_lines(rows[20:])))
    model = shallows.train("corpus")
    assert model.predict(["bread and soup", "the team coach"]) == ["food", "sport"]
    assert shallows.evaluate(model, "corpus")["rows"] == 80


@pytest.mark.usefixtures("cli")
def test_nested_metadata_does_not_quietly_replace_class_folders():
    for label in ("food", "sport"):
        texts = [row["text"] for row in ROWS if row["label"] == label]
        rows = [{"text": text, "meta": {"category": "ab"[place % 2]}} for place, text in enumerate(texts)]
        write(f"corpus/{label}/1.jsonl", json_lines(rows))
    with pytest.raises(ValueError, match=r"'meta\.category'.*'subfolder' could each be the label"):
        shallows.train("corpus")
    assert list(shallows.train("corpus", label="subfolder").labels) == ["food", "sport"]
    assert list(shallows.train("corpus/food").labels) == ["a", "b"]


@pytest.mark.usefixtures("cli")
def test_a_stray_byte_does_not_change_a_whole_files_encoding():
    sound = "Привет как дела,greeting\nСпасибо большое,thanks\n".encode() * 10
    write("in.csv", b"body,topic\n" + sound + b"caf\xe9,food\n")
    with pytest.raises(ValueError, match="line 22: the text is not valid utf-8"):
        shallows.train("in.csv")


@pytest.mark.usefixtures("cli")
@pytest.mark.parametrize("out", ["out.jsonl", "out.parquet"])
def test_dotted_paths_name_nested_fields(out):
    write("in.jsonl", json_lines({"doc": {"body": row["text"]}, "meta": {"topic": row["label"]}} for row in ROWS))
    model = shallows.train("in.jsonl", text="doc.body", label="meta.topic")
    shallows.predict(model, "in.jsonl", score="food", as_="meta.food", out=out)
    lines = Path(out).read_bytes().splitlines()
    records = pq.read_table(out).to_pylist() if out.endswith("parquet") else map(json.loads, lines)
    found = [(record["meta"]["topic"], record["meta"]["food"] > 0.5) for record in records]
    assert found == [(row["label"], row["label"] == "food") for row in ROWS]


def test_a_bad_record_stops_a_command_or_goes_to_its_rejects(cli):
    write("in.jsonl", json_lines(ROWS) + b'not json\n{"text": "caf\xe9"}\n')
    model, vectors = shallows.train(ROWS), write_vectors(Path("vectors.txt"))
    taught = {"unlabelled": "in.jsonl", "model": "bow", "teacher": model, "vectors": "none"}
    quickly = {"models": "quick", "trials": 1, "vectors": None}
    commands = [
        lambda **options: len(shallows.predict(model, "in.jsonl", **options)),
        lambda **options: len(shallows.embed(model, "in.jsonl", **options)),
        lambda **options: len(shallows.embed("ttbb", "in.jsonl", vectors=vectors, **options)),
        lambda **options: shallows.train("in.jsonl", **options).origin["data"][0]["rows"],
        lambda **options: shallows.train(ROWS[:30], **taught, **options).origin["data"][1]["rows"],
        lambda **options: shallows.evaluate(model, "in.jsonl", **options)["rows"],
        lambda **options: shallows.compare("in.jsonl", **quickly, **options).best.origin["data"][0]["rows"],
    ]
    for command in commands:
        with pytest.raises(ValueError, match="line 121"):
            command()
        with pytest.raises(ValueError, match="an input"):
            command(rejects="in.jsonl")
        assert command(rejects="bad.jsonl") == len(ROWS)
        assert [json.loads(line)["line"] for line in Path("bad.jsonl").read_text().splitlines()] == [121, 122]
        Path("bad.jsonl").unlink()
    for command in (
        "train in.jsonl --out model",
        "embed model in.jsonl",
        "evaluate model in.jsonl",
        "compare in.jsonl --models quick --trials 1 --vectors none",
    ):
        assert "Rejected 2 records; see bad.jsonl" in cli(*command.split(), "--rejects", "bad.jsonl").err


def test_a_column_with_a_dot_in_its_name_wins():
    rows = [{"a.b": row["text"], "a": {"b": "nothing useful"}, "label": row["label"]} for row in ROWS]
    assert shallows.train(rows, text="a.b").predict("snow and fog") == "weather"


@pytest.mark.usefixtures("cli")
@pytest.mark.parametrize("pattern", ["g/?/x.jsonl", "g/**/x.jsonl", "g/[12]/*.jsonl", "g/a b/*", "g/*/*"])
def test_a_remote_pattern_selects_what_a_local_one_does(pattern, tmp_path):
    for name in ("1/x", "2/x", "2/prefix_x", "3/y", "10/x", "a b/x", "1/deep/x"):
        write(f"g/{name}.jsonl", b"{}")
    expected = sorted(path.as_posix() for path in Path().glob(pattern) if path.is_file())
    store = fs.SubTreeFileSystem(str(tmp_path), fs.LocalFileSystem())
    assert [place.path for place in Place(store, pattern, f"far://{pattern}").matches()] == expected
    for name in (pattern, f"{tmp_path.as_uri()}/{pattern}"):
        assert [Path(place.path) for place in Place.parse(name).matches()] == [tmp_path / path for path in expected]
