"""Spreadsheets, credentials and object stores. The store is a folder behind PyArrow's interface; no host is reached."""

import csv
import json
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote

import pyarrow as pa
import pytest
from fsspec.implementations.dirfs import DirFileSystem
from fsspec.implementations.local import LocalFileSystem
from pyarrow import fs

import shallows
from shallows.base.addresses import redacted, without_secrets
from shallows.data.formats.own_csv import to_csv
from shallows.data.places import Place

SECRET = "12/hun@ter2"
BUCKET = f"s3://key:{SECRET}@bucket"


def test_no_cell_runs_in_a_spreadsheet_and_every_cell_reads_back(predict, cli):
    live = ["=2+2", " @SUM(A1)", "-2+3", "+", "\tx", "＝1", "'=quoted", "''-5"]
    harmless = ["-5", "+1.5e3", "'tis", "a=b", "soup"]
    records = [{"text": text, "=n": -1.5} for text in [*live, *harmless]]
    Path("in.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    for name, delimiter in ("out.csv", ","), ("out.tsv", "\t"):
        predict("in.jsonl", "--out", name)
        header, *rows = csv.reader(Path(name).read_text().splitlines(), delimiter=delimiter)
        assert header[1] == "'=n"
        assert [row[:2] for row in rows] == [[text, "-1.5"] for text in [*(f"'{text}" for text in live), *harmless]]
        assert [(r["text"], r["=n"]) for r in predict(name, "--as", "again")] == [(t, "-1.5") for t in live + harmless]
    predict("in.jsonl", "--out", "out.parquet")
    assert [r["text"] for r in predict("out.parquet", "--as", "again")] == live + harmless


def test_nulls_blanks_and_categories_beside_a_formula():
    cells = pa.array(["skipped", None, "", "=1", "", None])[1:]
    table = pa.table({"plain": cells, "category": cells.dictionary_encode(), "blank": [""] * 5})
    text = to_csv(table, header=False)
    assert (text.data.to_pybytes().split(b"\n")[:3], text.escaped) == (
        [b',,""', b'"","",""', b"""\"'=1","'=1","\""""],
        2,
    )


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("last", ["note", "prediction"])
def test_other_peoples_apostrophes_are_text(cli, predict, model_file, quoting, last):
    texts = ["'@home' said Bob", "'=1", "'-ish', she said", "@me", "soup"]
    with Path("in.csv").open("w", newline="") as file:
        csv.writer(file, quoting=quoting).writerows([["text", "a,b", last], *([text, "", ""] for text in texts)])
    assert [record["text"] for record in predict("in.csv", "--as", "new")] == texts
    for option, out, written in ("--out", "out.csv", "out.csv"), ("--out-dir", "shards", "shards/in.csv"):
        assert "apostrophe before 4 cells" in cli("predict", model_file, "in.csv", "--as", "new", option, out).err
        assert [record["text"] for record in predict(written, "--as", "again")] == texts


def test_an_input_is_known_under_any_name(predict, corpus):
    """A hard link stands in for another spelling on a disk that ignores case."""
    corpus("data.jsonl")
    Path("Other.jsonl").hardlink_to("data.jsonl")
    assert "is a folder or an input" in predict("data.jsonl", "--out", "Other.jsonl", refused=True)


def test_two_new_outputs_differ_by_more_than_case_where_disks_ignore_it(predict, corpus, monkeypatch):
    corpus("data.jsonl")
    monkeypatch.setattr("shallows.data.places._DISKS_IGNORE_CASE", True)
    assert "another output" in predict("data.jsonl", "--out", "a.jsonl", "--rejects", "A.jsonl", refused=True)


def test_labels_that_look_like_formulas_survive_a_csv_file(cli):
    texts, labels = ["good fine"] * 9 + ["bad poor"] * 9, ["+"] * 9 + ["-"] * 9
    model = shallows.Classifier().fit(texts, labels).model_
    shallows.predict(model, {"text": texts}, out="out.csv")
    assert shallows.evaluate(model, "out.csv", label="prediction", text="text")["accuracy"] == 1


class Store(fs.FSSpecHandler):
    """Like S3, it has no folders to make, and fails to move a large file."""

    kind, full = "s3", False

    def get_type_name(self):
        return self.kind

    def get_file_info(self, paths):
        """Windows would refuse to look for a name with a star."""
        return super().get_file_info([path.replace("*", "star") for path in paths])

    def move(self, source, target):
        raise OSError("EntityTooLarge")

    def open_output_stream(self, path, metadata):
        if self.full:
            raise OSError("QuotaExceeded")
        return super().open_output_stream(path, metadata)


@pytest.fixture
def store(monkeypatch, tmp_path, corpus):
    corpus("store/bucket/in/1.jsonl")
    handler = Store(DirFileSystem(str(tmp_path / "store"), LocalFileSystem(auto_mkdir=True)))

    def from_uri(address):
        if "nowhere" in address:
            raise OSError(f"Cannot parse URI: '{address}'")
        assert address.startswith("s3://key:12%2Fhun%40ter2@")
        return fs.PyFileSystem(handler), unquote(address.partition("@")[2].partition("?")[0])

    mocked = SimpleNamespace(**vars(fs) | {"FileSystem": SimpleNamespace(from_uri=from_uri)})
    monkeypatch.setattr("pyarrow.fs", mocked)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    return handler


def test_an_object_store_gets_one_upload_of_a_whole_file(predict, store):
    predict(f"{BUCKET}/in", "--out", f"{BUCKET}/out.jsonl")
    written = Path("store/bucket/out.jsonl").read_text()
    assert list(map(json.loads, written.splitlines())) == predict("store/bucket/in")
    Path("bad.jsonl").write_text('{"text": "soup"}\n}\n')
    predict(f"{BUCKET}/in", "bad.jsonl", "--out", f"{BUCKET}/out.jsonl", refused=True)
    assert Path("store/bucket/out.jsonl").read_text() == written and not list(Path().glob("shallows-*"))


@pytest.mark.parametrize(("kind", "folder"), [("s3", "."), ("hdfs", "store")])
def test_a_file_that_cannot_be_put_in_place_is_kept(predict, store, kind, folder):
    store.kind, store.full = kind, kind == "s3"
    message = predict(f"{BUCKET}/in", "--out", f"{BUCKET}/out.jsonl", refused=True)
    kept = Path(folder, message.partition("The whole file is at ")[2].removesuffix(".\n"))
    assert len(kept.read_text().splitlines()) == 60


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("predict {model} {at}/in --out-dir {at}/out --rejects {at}/bad --summary {at}/summary", 0),
        ("predict {model} {at}/in/*.jsonl?token={secret} --rejects bad --score food --keep-top 0.5 --out-dir out", 0),
        ("predict {model} {at}/in", 2),
        ("predict {model} {at}/in --out-dir {at}/in", 2),
        ("predict {model} {at}/missing", 2),
        ("predict {model} {at}-nowhere/in", 2),
        ("predict {at}/model {at}/in", 2),
        ("predict {model} {at}/in --also x={at}/model:label", 2),
        ("embed {model} {at}/in/1.jsonl --out {at}/out.npy", 0),
        ("train {at}/topics.csv --out model", 0),
        ("train {at}/topics.csv --out {at}/model", 2),
        ("train {at}/topics.csv --out model --model ttbb --vectors {at}/vectors.txt", 2),
        ("evaluate {model} {at}/topics.csv", 0),
        ("shrink {model} --size 1MB --out {at}/small", 2),
        ("shrink {model} {at}/extra --size 1MB", 2),
        ("compare {at}/topics.csv --out-dir {at}/report", 2),
        ("compare {at}/topics.csv --models bow --trials 1 --vectors none --out-dir report", 0),
    ],
)
def test_a_secret_is_neither_printed_nor_saved(cli, store, model_file, topics_csv, arguments, code):
    Path("store/bucket/in/2.jsonl").write_text('{"text": "soup"}\n}\n')
    Path("store/bucket/topics.csv").write_bytes(topics_csv.read_bytes())
    result = cli(*arguments.format(model=model_file, at=BUCKET, secret=SECRET).split())
    assert result.code == code, result.err
    saved = [str(path).encode() + (path.read_bytes() if path.is_file() else b"") for path in Path().rglob("*")]
    for text in [result.out.encode(), result.err.encode(), *saved]:
        assert b"hun@" not in text and b"hun%40" not in text and b"ter2@" not in text


def test_only_the_secret_goes():
    assert without_secrets("S3://key:a b@bucket/x y?secret_key=c") == "S3://bucket/x y"
    assert redacted("'s3:/k:s@b/x?token=t', or gs://k:s@b: no.") == "'s3:/b/x', or gs://b: no."
    for name in ("hdfs://host:9000/a@b", "abfs://box@account/x", "s3://bucket/a:b@c/*?.csv", "C:/a:b@c", "me:you@x"):
        assert without_secrets(name) == redacted(name) == name
    assert Place.parse("file:///a").path == "/a"


def test_a_uri_that_lost_a_slash_does_not_become_a_local_folder(cli, model):
    with pytest.raises(shallows.ShallowsError, match=r"^s3:.bucket.out\.csv: a URI has two slashes"):
        shallows.predict(model, {"text": ["soup"]}, out=Path(BUCKET, "out.csv"))
    assert not list(Path().iterdir())
