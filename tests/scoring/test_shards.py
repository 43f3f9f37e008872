import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import fs
from support import topics

import shallows
from shallows.data.places import Place


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()
    }


def outputs(folder):
    return {name: content for name, content in contents(folder).items() if not name.startswith(".shallows/")}


def records_in(folder):
    return [json.loads(line) for _, content in sorted(outputs(folder).items()) for line in content.splitlines()]


def test_each_shard_keeps_its_name_and_format(predict, corpus):
    table = pa.Table.from_pylist(corpus("in/a/part.jsonl"))
    corpus("in/b/part.jsonl")
    Path("in/c4.json.gz").write_bytes(gzip.compress(Path("in/a/part.jsonl").read_bytes()))
    pq.write_table(table, "in/full.parquet")
    pq.write_table(table[:0], "in/none.parquet")
    for name, text in {"t.csv": "id,text\n007,soup\n", "l.txt": "soup\n", "e.jsonl": "", "_SUCCESS": ""}.items():
        Path("in", name).write_text(text)
    Path("in/array.json").write_text('[{"text": "soup"}]')
    predict("in", "--out-dir", "out")
    written = outputs("out")
    assert set(written) == set(contents("in")) - {"_SUCCESS", "l.txt"} | {"l.txt.jsonl"}
    assert gzip.decompress(written["c4.json.gz"]) == written["a/part.jsonl"] != written["b/part.jsonl"]
    assert pq.read_table("out/full.parquet").to_pylist() == predict("in/a/part.jsonl")
    assert pq.read_schema("out/none.parquet") == pq.read_schema("out/full.parquet")
    assert written["t.csv"].startswith(b'"id","text","prediction",probability\n"007","soup","food",0.')
    assert json.loads(written["array.json"])[0]["prediction"] == "food"


def test_a_rerun_does_only_what_is_missing(predict, corpus):
    for name in ("a/1", "a/2", "b/1"):
        corpus(f"in/{name}.jsonl")
    predict("in/**/*.jsonl", "--out-dir", "in/out")
    before, kept = contents("in/out"), Path("in/out/a/1.jsonl").stat()
    Path("in/out/a/2.jsonl").unlink()
    predict("in/a", "--out-dir", "in/out", "--threads", 1)
    predict("in/**/*.jsonl", "--out-dir", "in/out")
    assert contents("in/out") == before
    assert Path("in/out/a/1.jsonl").stat().st_ino == kept.st_ino


def test_a_rerun_refuses_to_mix_runs(predict, cli, corpus):
    corpus("in/1.jsonl")
    corpus("elsewhere/1.jsonl")
    predict("in", "--out-dir", "out")
    before, stamp = contents("out"), Path("in/1.jsonl").stat()
    shallows.Classifier().fit(*topics(90)).model_.save("other.safetensors")
    assert "another model" in cli("predict", "other.safetensors", "in", "--out-dir", "out").err
    assert "--top-k changed" in predict("in", "--out-dir", "out", "--top-k", 2, refused=True)
    assert "another folder" in predict("in", "elsewhere", "--out-dir", "out", refused=True)
    assert "did not write it" in predict("in", "--out-dir", "elsewhere", refused=True)
    Path("in/1.jsonl").write_text(Path("in/1.jsonl").read_text().replace("soup", "snow"))
    os.utime("in/1.jsonl", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert "in/1.jsonl: this input changed" in predict("in", "--out-dir", "out", refused=True)
    assert contents("out") == before


def test_a_run_stopped_by_a_bad_record_goes_on_after_a_repair_or_with_rejects(predict, corpus):
    for name in "123":
        corpus(f"in/{name}.jsonl")
    Path("in/2.jsonl").write_text("{\n")
    Path("in/3.jsonl").write_text('{"text": "soup"}\n}\n', newline="")
    assert "in/2.jsonl, line 1" in predict("in", "--out-dir", "out", refused=True)
    assert list(outputs("out")) == ["1.jsonl"]
    corpus("in/2.jsonl")
    for _ in range(2):
        predict("in", "--out-dir", "out", "--rejects", "bad.jsonl")
        assert json.loads(Path("bad.jsonl").read_text())["record"] == "}"
        assert len(records_in("out")) == 121


def test_keep_top_cuts_over_all_shards_together(predict, corpus):
    corpus("in/1.jsonl")
    Path("in/2.jsonl").write_text('{"text": "rain"}\n{"text": "zzz"}\n' * 20)
    scoring = "in", "--score", "food", "--as", "tasty"
    scored = predict(*scoring)
    best = sorted(scored, key=lambda record: -(record["tasty"] or 0))[:20]
    predict(*scoring, "--keep-top", 0.2, "--out-dir", "out")
    assert records_in("out") == [record for record in scored if record in best] == predict(*scoring, "--keep-top", 0.2)
    assert outputs("out")["2.jsonl"] == b""
    corpus("in/3.jsonl")
    assert "other inputs" in predict(*scoring, "--keep-top", 0.2, "--out-dir", "out", refused=True)


@pytest.mark.skipif(os.name == "nt", reason="the folder that stands in would refuse to look for a name with a star")
def test_shards_on_another_file_system(predict, corpus, monkeypatch, tmp_path):
    """A rooted view of a local folder stands in for an object store: only PyArrow's interface reaches it."""
    corpus("store/bucket/in/a/1.jsonl")
    pq.write_table(pa.Table.from_pylist(corpus("store/bucket/in/2.jsonl")), "store/bucket/in/3.parquet")
    store, parse = fs.SubTreeFileSystem(str(tmp_path / "store"), fs.LocalFileSystem()), Place.parse
    monkeypatch.setattr(
        Place, "parse", lambda name: Place(store, name[6:], name) if "://" in str(name) else parse(name)
    )
    scoring = "--score", "food", "--keep-top", 0.5
    for _ in range(2):
        predict("far://bucket/in/**/*.*", "--out-dir", "far://bucket/out", *scoring)
    predict("store/bucket/in", "--out-dir", "out", *scoring)
    assert outputs("store/bucket/out") == outputs("out")
    assert len(predict("far://bucket/in/*.jsonl")) == 60
    Path("store/bucket/bad.csv").write_text("id,text\n1,a\n2,b,c\n3,d\n")
    assert "far://bucket/bad.csv, line 3" in predict("far://bucket/bad.csv", refused=True)


def test_file_uris(predict, corpus, tmp_path):
    corpus("in/1.jsonl")
    assert predict(f"{tmp_path.as_uri()}/in/*.jsonl") == predict("in")


# Forks once for each moment, so that the libraries load only once.
KILLER = """
import contextlib, itertools, os, shutil, signal, sys
from shallows.cli import main

sys.argv = ["shallows", "predict", *sys.argv[1:], "--threads", "1"]
with contextlib.suppress(SystemExit):
    main()

def run(out, moment=None):
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    countdown = itertools.count()
    def die(event, arguments):
        if event in ("open", "os.rename") and out in str(arguments[0]) and next(countdown) == moment:
            os.kill(os.getpid(), signal.SIGKILL)
    sys.addaudithook(die)
    sys.argv += ["--out-dir", out]
    try:
        main()
    except SystemExit as stop:
        os._exit(stop.code or 0)

for moment in itertools.count():
    if run(f"killed-{moment}", moment) == 0:
        break
    if os.path.exists(f"killed-{moment}"):
        shutil.copytree(f"killed-{moment}", f"left-{moment}")
    assert run(f"killed-{moment}") == 0
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and SIGKILL")
def test_after_a_kill_at_any_file_operation_a_rerun_gives_every_row_once(predict, corpus, model_file):
    corpus("in/1.jsonl")
    Path("in/2.jsonl").write_text('{"text": "soup"}\n}\n')
    arguments = "in", "--rejects", "bad.jsonl"
    predict(*arguments, "--out-dir", "whole")
    whole, rejects = contents("whole"), Path("bad.jsonl").read_bytes()
    subprocess.run([sys.executable, "-c", KILLER, model_file, *arguments], check=True, capture_output=True)
    assert len(list(Path().glob("left-*"))) > 10
    for folder in Path().glob("left-*"):
        assert all(whole[name] == data for name, data in outputs(folder).items() if not name.startswith("."))
    assert all(contents(folder) == whole for folder in Path().glob("killed-*"))
    assert Path("bad.jsonl").read_bytes() == rejects
