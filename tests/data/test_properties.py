"""Whatever is written is read back, and whatever is not a table is refused in our own words."""

import contextlib
import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shallows.base.errors import DataError
from shallows.data import streams
from shallows.data.loading import Reading, load_examples
from shallows.data.tables import ReadOptions, read_table

AWKWARD = [*",;|\t\"'\\\n\r #{}[]é中😀\u2028\x85", "\r\n", '""', "NA", "text", "__label__", "word ", "a longer phrase "]
texts = st.lists(st.sampled_from(AWKWARD), max_size=8).map("".join)
labels = st.sampled_from(["NA", "007", "1.0", "a b", "é", "question"])
rows = st.lists(st.tuples(texts, labels), min_size=1, max_size=12)
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)
values = st.recursive(
    scalars, lambda v: st.lists(v, max_size=3) | st.dictionaries(st.text(max_size=1), v), max_leaves=4
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


def read_back(path, content, **options):
    path.write_bytes(content)
    return [tuple(row.values()) for row in read_table(path, ReadOptions(**options)).table.to_pylist()]


@given(
    rows,
    st.sampled_from(",;|\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([[], [["Title"], []]]),
)
def test_csv_round_trip(folder, rows, delimiter, quoting, encoding, title):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, quoting=quoting).writerows([*title, ("text", "label"), *rows])
    # A quoted text with as many tabs as line breaks could also be unquoted rows.
    ambiguous = delimiter == "\t" and any("\t" in text and "\n" in text for text, _ in rows)
    options = {"quoting": "quoted"} if ambiguous else {}
    assert read_back(folder / "a.csv", file.getvalue().encode(encoding), **options) == rows


@given(rows, st.booleans(), st.booleans())
def test_json_round_trip(folder, rows, as_lines, escaped):
    records = [json.dumps({"text": text, "label": label}, ensure_ascii=escaped) for text, label in rows]
    content = "\n".join(records) if as_lines else f"[{','.join(records)}]"
    assert read_back(folder / "a.json", content.encode()) == rows


@given(st.lists(texts.map(lambda text: text.replace("\n", "").replace("\r", "")), min_size=1), st.integers(1, 9))
def test_lines_do_not_depend_on_where_reads_fall(folder, lines, size):
    content = "".join(f"{line}\r\n" for line in lines).encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streams, "BLOCK_BYTES", size)
        assert read_back(folder / "a.txt", content, format="text", encoding="utf-8") == [(line,) for line in lines]


@settings(max_examples=200)
@given(
    st.lists(st.sampled_from([*AWKWARD, "label", "tags", "score", "1", "\n", "\n", ",", "\0"])).map("".join),
    st.sampled_from([".csv", ".tsv", ".txt", ".json", ".jsonl", ".conll", ".conllu"]),
)
def test_noise_is_read_or_refused_but_never_crashes(folder, content, extension):
    (path := folder / f"noise{extension}").write_text(content, "utf-8")
    with contextlib.suppress(DataError):
        assert len(load_examples(path, Reading())) > 0


@settings(max_examples=100)
@given(
    st.lists(st.dictionaries(st.sampled_from(["text", "label", "tokens", "tags", "group", "x"]), values), max_size=4)
)
def test_any_json_records_are_read_or_refused(folder, records):
    (path := folder / "any.jsonl").write_text("\n".join(map(json.dumps, records)))
    with contextlib.suppress(DataError):
        assert 0 < len(load_examples(path, Reading())) <= len(records)
