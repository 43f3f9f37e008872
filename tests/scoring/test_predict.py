import bz2
import gzip
import json
import lzma
import os
import subprocess
import sys
from datetime import date
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import SHALLOWS

from shallows.data.tables import ReadOptions, read_table


def test_records_keep_their_order_and_get_the_models_answers(predict, corpus, model):
    records = corpus("b.jsonl") + corpus("a1.jsonl", seed=2) + corpus("a2.jsonl", seed=3)
    texts = [record["text"] for record in records]
    answers = zip(records, model.predict(texts), model.predict_proba(texts).max(axis=1), strict=True)
    expected = [record | {"prediction": label, "probability": p} for record, label, p in answers]
    assert predict("b.jsonl", "a*.jsonl", "a1.jsonl", "--threads", 3) == expected
    assert predict("b.jsonl", "a*.jsonl", "--threads", 1) == expected


@pytest.mark.parametrize("name", ["o.jsonl.gz", "o.jsonl.zst", "o.json", "o.csv", "o.tsv.bz2", "O.PARQUET", "o.csv.xz"])
def test_each_output_format_reads_back_and_scores_again(predict, corpus, name):
    corpus("in.jsonl")
    expected = predict("in.jsonl")
    assert predict("in.jsonl", "--out", name) == []
    again = predict(name, "--as", "again")
    assert [(r["id"], r["prediction"], float(r["probability"])) for r in again] == [
        (r["id"], r["prediction"], r["probability"]) for r in expected
    ]
    assert [r["again_probability"] for r in again] == [r["probability"] for r in expected]


def test_standard_input_has_one_answer_for_each_line(predict):
    records = predict(stdin=b"rain, wind\r\n\nzzz\ntext\n{goal\x1a </s>")
    assert [(record["text"], record["prediction"]) for record in records] == [
        ("rain, wind", "weather"),
        ("", None),
        ("zzz", None),
        ("text", None),
        ("{goal\x1a </s>", "sport"),
    ]
    assert predict("-", stdin=b"") == []


@pytest.mark.parametrize(
    "pack", [bytes, gzip.compress, bz2.compress, lzma.compress, lambda b: bytes(pa.compress(b, "zstd"))]
)
def test_standard_input_may_be_compressed_json_lines(predict, corpus, pack):
    corpus("in.jsonl")
    assert predict(stdin=pack(Path("in.jsonl").read_bytes())) == predict("in.jsonl")


def test_standard_input_may_be_a_table(predict):
    pq.write_table(pa.table({"id": ["1"], "text": ["soup"]}), "in.parquet")
    expected = predict("in.parquet")
    assert predict(stdin=Path("in.parquet").read_bytes()) == expected
    assert predict("--format", "csv", stdin=b"id,text\n1,soup\n") == expected
    assert predict("--format", "text", stdin=b'{"text": "soup"}')[0]["text"] == '{"text": "soup"}'


def test_json_lines_in_another_encoding_or_with_another_field(predict):
    Path("wide.jsonl").write_text('{"text": "é soup"}\n', "utf-16")
    Path("body.jsonl").write_text('{"n": 1, "body": "soup with some rice and bread"}\n')
    assert [record["prediction"] for record in predict("wide.jsonl", "body.jsonl")] == ["food", "food"]
    assert "no column 'nope'" in predict("body.jsonl", "--text", "nope", refused=True)


def test_parquet_keeps_its_types(predict):
    columns = {"text": ["soup", None], "day": [date(2020, 1, 2), None], "price": [Decimal("1.10"), None]}
    table = pa.table(columns | {"raw": [b"\xff", b""], "meta": [{"a": [1]}, None]})
    pq.write_table(table, "in.parquet")
    predict("in.parquet", "--out", "out.parquet")
    assert pq.read_table("out.parquet").select(table.column_names).equals(pq.read_table("in.parquet"))
    first, second = predict("in.parquet")
    assert (first["day"], first["price"], first["raw"], first["meta"]) == ("2020-01-02", "1.10", "/w==", {"a": [1]})
    assert second["prediction"] is None


def test_a_late_field_reaches_a_table(predict, corpus):
    corpus("in.jsonl", 100)
    with Path("in.jsonl").open("a") as file:
        file.write('{"text": "soup", "late": [1, 2]}\n')
    for name, late in (("out.parquet", [1, 2]), ("out.csv", "[1,2]")):
        predict("in.jsonl", "--out", name)
        assert read_table(name, ReadOptions()).table["late"].to_pylist()[100:] == [late]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.jsonl", '{"text": "soup"}\n\n{"text": "ra\n{"text": "goal"}\n{'),
        ("in.csv", "id,text\n1,soup\n2,r,a\n3,goal\n4"),
    ],
)
def test_a_bad_record_stops_the_run_or_is_set_aside(predict, cli, model_file, name, content):
    Path(name).write_text(content, newline="")
    Path("out.jsonl").write_text("earlier")
    assert f"Error: {name}, line 3" in predict(name, "--out", "out.jsonl", refused=True)
    assert Path("out.jsonl").read_text() == "earlier"
    result = cli("predict", model_file, name, "--rejects", "bad.jsonl", "--quiet")
    assert [json.loads(line)["prediction"] for line in result.out.splitlines()] == ["food", "sport"]
    assert "Rejected 2 records" in result.err
    rejects = [json.loads(line) for line in Path("bad.jsonl").read_text().splitlines()]
    assert [(r["file"], r["line"], r["record"]) for r in rejects] == [
        (name, n, content.split("\n")[n - 1]) for n in (3, 5)
    ]


def test_a_truncated_file_is_never_taken_for_a_whole_one(predict, corpus):
    corpus("in.jsonl", 2000)
    Path("cut.jsonl.gz").write_bytes(gzip.compress(Path("in.jsonl").read_bytes())[:-900])
    assert "cut.jsonl.gz: truncated" in predict("cut.jsonl.gz", "--out", "o.jsonl", "--rejects", "r", refused=True)
    assert not Path("o.jsonl").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in.jsonl --out link.jsonl", "an input"),
        ("in.jsonl --rejects in.jsonl", "an input"),
        ("in.jsonl --out-dir .", "would overwrite the input"),
        ("in.jsonl --out a.jsonl --out-dir b", "one of them"),
        ("in.jsonl --out a.xlsx", "names no format"),
        ("in.jsonl --as id", "already a column named 'id'"),
        ("in.jsonl --keep-top 0.5", "--score"),
        ("in.jsonl --keep-above 0.5", "--score"),
        ("in.jsonl --score food --keep-above 65", "from 0 to 1"),
        ("in.jsonl --score food --keep-top 10", "share"),
        ("in.jsonl --score fod", "'food', 'sport', 'weather'"),
        ("in.jsonl --ray local", "--out-dir"),
        ("--out-dir out", "stream"),
        ("in.jsonl --rejects -", "Name a file"),
        pytest.param(f"in.jsonl --out {'x' * 300}.csv", "cannot write it", id="long name"),
        ("in.jsonl no*.csv", "no*.csv: there is no such file"),
    ],
)
def test_refusals_write_nothing(predict, corpus, arguments, message):
    corpus("in.jsonl")
    link = Path.symlink_to if os.name == "posix" else Path.hardlink_to  # On Windows, the first is a privilege.
    link(Path("link.jsonl"), "in.jsonl")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in predict(*arguments.split(), refused=True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_keep_above_keeps_the_scores_that_reach_it(predict, corpus):
    corpus("in.jsonl")
    Path("unknown.jsonl").write_text('{"text": "zzz"}\n')
    scoring = "in.jsonl", "unknown.jsonl", "--score", "food"
    scored = predict(*scoring)[:-1]
    least = sorted(record["probability"] for record in scored)[45]
    kept = predict(*scoring, "--keep-above", repr(least))
    assert kept == [record for record in scored if record["probability"] >= least] and 15 <= len(kept) < 60
    assert predict(*scoring, "--keep-above", 0) == scored
    predict(*scoring, "--keep-above", 0.5, "--out-dir", "out")
    assert "keep-above" in predict(*scoring, "--keep-above", 0.6, "--out-dir", "out", refused=True)


def test_keep_top_of_standard_input(predict, corpus):
    corpus("in.jsonl")
    scored = predict("in.jsonl", "--score", "food")
    best = sorted(scored, key=lambda record: -record["probability"])[:15]
    kept = predict("--score", "food", "--keep-top", 0.25, stdin=Path("in.jsonl").read_bytes())
    assert kept == [record for record in scored if record in best]


@pytest.mark.parametrize("line", [b"soup\n", b'{"id": 1, "text": "soup"}\n'])
def test_a_line_is_answered_before_the_next_arrives_and_without_heavy_imports(model_file, line):
    command = [sys.executable, "-X", "importtime", *SHALLOWS[1:], "predict", model_file, "--threads", "2"]
    log = model_file.with_name("imports.txt")
    with log.open("w") as err, subprocess.Popen(command, stdin=-1, stdout=-1, stderr=err, bufsize=0) as process:
        process.stdin.write(line)
        assert json.loads(process.stdout.readline())["prediction"] == "food"
    imported = {line.rpartition("|")[2].strip() for line in log.read_text().splitlines()}
    assert (process.returncode, "numpy" in imported) == (0, True)
    assert not imported & {"pandas", "sklearn", "optuna", "matplotlib", "torch"}


def test_a_record_without_fields_stays_valid_json(predict):
    lines = b'{}\n{"text": "soup"}\n{ }\n'
    assert [record["prediction"] for record in predict("--format", "jsonl", stdin=lines)] == [None, "food", None]
    kept = predict("--format", "jsonl", "--score", "food", "--keep-top", 0.7, stdin=lines)
    assert [list(record) for record in kept] == [["probability"], ["text", "probability"]]


def test_a_long_integer_passes_through_with_every_digit(predict):
    Path("in.json").write_text(json.dumps([{"id": 3**50, "text": "soup"}]))
    assert int(predict("in.json")[0]["id"]) == 3**50


def test_the_models_column_is_required_and_the_refusal_maps_another(cli, topics_csv):
    cli("train", topics_csv, "--out", "m")
    Path("in.jsonl").write_text('{"n": 1, "title": "soup with rice"}\n')
    assert "in.jsonl --column text=title" in cli("predict", "m", "in.jsonl").err
    assert "no column 'text'" in cli("predict", "m", "in.jsonl", "--text", "text").err


def test_a_bad_json_line_points_to_rejects(predict):
    Path("in.jsonl").write_text('{"text": "soup"}\n{"text": "ra\n')
    assert "pass --rejects" in predict("in.jsonl", "--out", "out.jsonl", refused=True)


def test_lines_that_a_stray_quote_swallows_are_kept_among_the_rejects(predict, monkeypatch):
    monkeypatch.setattr("shallows.data.streams.TextStream.widen.__defaults__", (1,))
    monkeypatch.setattr("shallows.data.streams.BLOCK_BYTES", 8)
    bad = ['2,"open\n3,rain\n4,"a" b', '5,"x" y', '7,"open\n8,rain']
    Path("in.csv").write_text("\n".join(["id,text", "1,soup", *bad[:2], "6,goal", bad[2]]), newline="")
    assert [record["id"] for record in predict("in.csv", "--delimiter", ",", "--rejects", "bad")] == ["1", "6"]
    assert [json.loads(line)["record"] for line in Path("bad").read_text().splitlines()] == bad


def test_parquet_values_that_other_formats_lack(predict):
    digest = pa.array([b"\xff" * 16], pa.binary(16))
    pq.write_table(pa.table({"text": ["soup"], "digest": digest}), "in.parquet")
    predict("in.parquet", "--out", "out.csv")
    assert read_table("out.csv", ReadOptions()).table["digest"].to_pylist() == [predict("in.parquet")[0]["digest"]]
    pq.write_table(pa.table({"text": ["soup"], "when": pa.array([10**18], pa.timestamp("us"))}), "far.parquet")
    assert "Write Parquet" in predict("far.parquet", refused=True)
