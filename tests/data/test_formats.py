"""The same records, saved in many ways, are read the same; a broken file is refused with its cause."""

import bz2
import csv
import gzip
import io
import json
import lzma
import subprocess
import sys
import zipfile

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import topics

from shallows.base.compression import zstd
from shallows.base.errors import AmbiguityError, DataError, SettingError
from shallows.data.loading import Reading, load_examples
from shallows.data.records import ReadOptions
from shallows.data.sources import find_sources
from shallows.data.tables import open_table, read_source, read_table

TEXTS, LABELS = topics(30)
TEXTS[:3] = ['"Déjà vu", we said; très | drôle', "Le café coûte 5 € – c’est cher, très cher", 'a plain 12" pizza']
ROWS = [list(row) for row in zip(TEXTS, LABELS, strict=True)]
RECORDS = [{"text": text, "label": label} for text, label in ROWS]
HEADER = ["text", "label"]


def table(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(rows)
    return file.getvalue()


def read(source, **options):
    examples = load_examples(source, Reading(options=ReadOptions(**options)))
    labels = [examples.targets.labels[place] for place in examples.targets.values]
    return [list(row) for row in zip(examples.inputs.array.to_pylist(), labels, strict=True)]


def zipped(name, content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, content)
    return file.getvalue()


def zstandard(text, window_log=0):
    """As a stream, whose window does not shrink to fit the text."""
    compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: window_log})
    return compressor.compress(text.encode()) + compressor.flush()


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


CSV = table([HEADER, *ROWS])
JSONL = "".join(json.dumps(record) + "\n" for record in RECORDS)
SAME = {
    "plain.csv": CSV,
    "CAPITALS.CSV.GZ": gzip.compress(table([["TEXT ", " Label"], *ROWS]).encode()),
    "a.csv.bz2": bz2.compress(CSV.encode()),
    "a.csv.xz": lzma.compress(CSV.encode()),
    "a.jsonl.zst": pa.compress(JSONL.encode(), "zstd", asbytes=True),
    "pzstd.csv.zst": b"".join(b"P*M\x18\4\0\0\0size" + zstandard(part) for part in (CSV[:99], CSV[99:])),
    "long-window.csv.zst": zstandard(CSV, window_log=31),
    "a.zip": zipped("inner.csv", CSV),
    "bom.csv": CSV.encode("utf-8-sig"),
    "windows.csv": table([HEADER, *ROWS], delimiter=";").encode("cp1252"),
    "unicode.txt": table([HEADER, *ROWS], delimiter="\t").encode("utf-16"),
    "old-mac.csv": table([HEADER, *ROWS], lineterminator="\r"),
    "hint.csv": "sep=:\r\n" + table([HEADER, *ROWS], delimiter=":"),
    "unquoted.tsv": "".join("\t".join(row) + "\n" for row in [HEADER, *ROWS]),
    "spaced.csv": "label, text\n" + "".join(f"{label}, {table([[text]])}" for text, label in ROWS),
    "trailing.csv": table([[*row, ""] for row in [HEADER, *ROWS]]),
    "titles.csv": table([["Comments"], ["From", "2024-01-01"], [], HEADER, *ROWS[:5], ["", ""], [" "], *ROWS[5:]]),
    "unfamiliar.csv": table([["Review", ""], ["", ""], ["Nachricht", "Abteilung"], *ROWS], delimiter="|"),
    "details.csv": table([["From", "2024-01-01"], ["By", "sales"], [], ["Nachricht", "Abteilung"], *ROWS]),
    "described.csv": table([["Description", "Tickets"], [], ["text", "Team"], *ROWS]),
    "joined.csv": table([HEADER, *ROWS[:9], HEADER, *ROWS[9:]]),
    "index.csv": pd.DataFrame(ROWS, columns=HEADER).to_csv(),
    "default-names.csv": pd.DataFrame(ROWS).to_csv(index=False),
    "no-header.csv": table(ROWS),
    "no-header-ids.txt": table([[n, f"2024-01-0{n % 2 + 1}", *row[::-1]] for n, row in enumerate(ROWS)], delimiter=";"),
    "no-extension": JSONL,
    "lines.json": JSONL,
    "array.jsonl": json.dumps(RECORDS, indent=1),
    "wrapped.json": json.dumps({"version": 2, "data": RECORDS}),
    "nested.json": json.dumps({"nlu": {"patterns": [{"name": "a"}], "examples": RECORDS, "synonyms": []}}),
    "keyed.json": json.dumps({f"r{n}": record | {"spans": [{"label": "a"}]} for n, record in enumerate(RECORDS)}),
    "pandas.json": pd.DataFrame(RECORDS).to_json(),
    "columns.json": json.dumps({"text": TEXTS, "label": LABELS}),
    "fasttext.train": "".join(f"__label__{label} {text}\r\n" for text, label in ROWS),
    "labels-last.txt": "".join(f"{text}\t__label__{label}\n" for text, label in ROWS),
    "sheets.xlsx": workbook(
        May=[HEADER, *ROWS[:9]], notes=[["Read me"]], June=[["June"], ["Label", "Text"], *(r[::-1] for r in ROWS[9:])]
    ),
    "book.XLSX": workbook(notes=[["Read me"]], data=[[], [None, "Title"], *([None, *r] for r in [HEADER, *ROWS])]),
}
REFUSED = {
    "empty.xlsx": (b"", "it is empty"),
    "blank.csv": ("\n\n", "no records"),
    "quote.csv": (CSV + '"open,food\nnext,sport\n', "line 32: unclosed quote"),
    "after-quote.csv": (CSV + '"a" b,food\n', "line 32: text follows a closing quote.*--quoting"),
    "long.csv": (CSV + "one, two,food\n", "line 32: 3 fields for 2 columns"),
    "short.csv": (CSV + "cut\n", "line 32: 1 field for 2 columns"),
    "unclear.csv": ("hello,x\nbye,z\n", "names the columns or is a record"),
    "late-bytes.csv": (b"text,label\n" + (b"a" * 1000 + b",x\n") * 1100 + b"caf\xe9,y\n", "line 1102.*--encoding"),
    "late-quotes.tsv": ("text\tlabel\n" + ("a" * 1000 + "\tx\n") * 1100 + '"a\tx\n5"\ty\n', "line 1102.*--quoting"),
    "cut.jsonl": (JSONL + '{"text": "a\n', "line 31: invalid JSON"),
    "number.jsonl": (JSONL + "7\n", "line 31: not a JSON object"),
    "splits.json": (json.dumps({"train": RECORDS, "test": RECORDS}), "no single list"),
    "cut.csv.gz": (gzip.compress(CSV.encode())[:-30], "truncated or damaged gzip"),
    "cut.csv.xz": (lzma.compress(CSV.encode())[:-30], "truncated or damaged xz"),
    "cut.csv.zst": (pa.compress(CSV.encode(), "zstd", asbytes=True)[:-30], "truncated or damaged zstd"),
    "cut.xlsx": (workbook(data=ROWS)[:-99], "truncated or damaged workbook"),
    "splits.xlsx": (workbook(Train=[HEADER, *ROWS], Test=[HEADER, *ROWS]), "different splits"),
    "other.xlsx": (zipped("a.txt", "a"), "truncated or damaged workbook"),
    "cut.parquet": (b"PAR1" + bytes(40), "truncated or damaged Parquet"),
    "image.csv": (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a text file"),
}


@pytest.mark.parametrize("name", SAME)
def test_each_way_of_saving_gives_the_same_records(name, write):
    assert read(write(name, SAME[name])) == ROWS


@pytest.mark.parametrize("name", REFUSED)
def test_a_broken_file_is_refused_with_its_name_and_cause(name, write):
    content, cause = REFUSED[name]
    with pytest.raises(DataError, match=f"{name}.*{cause}"):
        read(write(name, content))


@pytest.mark.parametrize(
    "frame",
    [
        lambda: pd.DataFrame(RECORDS, index=range(100, 130)).assign(mixed=[1, "a", None] * 10),
        lambda: pd.DataFrame(RECORDS).astype("category"),
        lambda: pl.DataFrame(RECORDS).cast({"label": pl.Categorical}),
        lambda: pl.LazyFrame(RECORDS),
        lambda: pa.Table.from_pylist(RECORDS),
        lambda: {"text": TEXTS, "label": LABELS},
        lambda: RECORDS,
    ],
)
def test_frames_give_the_same_records(frame):
    assert read(frame()) == ROWS


def test_parquet_is_read_across_row_groups(tmp_path):
    pq.write_table(pa.Table.from_pylist(RECORDS), tmp_path / "a.parquet.gzip", row_group_size=7)
    assert read(tmp_path / "a.parquet.gzip") == ROWS


def test_a_label_that_is_also_a_column_name_does_not_make_a_header(write):
    rows = [[text, {"food": "question", "sport": "comment"}.get(label, label)] for text, label in ROWS]
    assert read(write("a.csv", table(rows))) == rows


@pytest.mark.parametrize("header", [[], [["text", "Via", "Kind"]], [["Nachricht", "Kanal", "Art"]]])
def test_two_values_that_are_also_column_names_do_not_make_a_header(header, write):
    rows = [[text, "question" if label == "sport" else label] for text, label in ROWS]
    assert read(write("a.csv", table([*header, *([text, "tweet", label] for text, label in rows)]))) == rows


@pytest.mark.parametrize(("name", "top", "delimiter"), [("a.tsv", [], "\t"), ("a.csv", [["Title"], [], HEADER], ";")])
def test_texts_that_all_have_two_commas_are_not_split(name, top, delimiter, write):
    rows = [[f"Hi, order {number} is late, sorry", label] for number, label in enumerate(LABELS)]
    assert read(write(name, table([*top, *rows], delimiter=delimiter))) == rows


def test_familiar_names_inside_a_text_do_not_make_a_header(write):
    rows = [*ROWS[3:9], ["all of it, text, label, topic", "food"], *ROWS[9:]]
    assert read(write("a.txt", table(rows, delimiter="\t"))) == rows


def test_options_settle_what_detection_cannot(write):
    path = write("a.csv", "hello,x\nbye,z\n")
    assert [len(read_table(path, ReadOptions(header=header)).table) for header in (True, False)] == [1, 2]
    assert read(write("a.csv", 'text~label\n"é"~x\n', "cp850"), delimiter="~", quoting="none", encoding="cp850") == [
        ['"é"', "x"]
    ]


@pytest.mark.parametrize("options", [{"encoding": "utf-9"}, {"encoding": "hex"}, {"delimiter": "ab"}, {"quoting": "x"}])
def test_bad_options_are_refused(options):
    with pytest.raises(SettingError, match=f"--{next(iter(options))}"):
        ReadOptions(**options)


def test_a_folder_has_a_subfolder_for_each_class(write, tmp_path):
    for number, (text, label) in enumerate(ROWS):
        write(f"mail/{label}/{number:02}.txt", text)
    write("mail/README", "Not a document.")
    write("mail/food/.DS_Store", bytes(99))
    assert sorted(read(tmp_path / "mail")) == sorted(ROWS)


@pytest.mark.parametrize(
    ("files", "cause"), [(["train/a/1", "test/a/1"], "splits"), (["a/1.csv", "b/1.txt"], "tables")]
)
def test_a_folder_of_splits_or_tables_is_not_taken_for_classes(files, cause, write, tmp_path):
    for name in files:
        write(name, "words")
    with pytest.raises(DataError, match=cause):
        read(tmp_path)


@pytest.mark.parametrize(
    "names",
    [
        *(("reviews_train", f"reviews_{other}") for other in ("test", "validation", "dev", "eval", "val")),
        ("training1", "Testing2"),
        ("train/a", "valid/a"),
        ("train-00000-of-00001", "evaluation-00000-of-00001"),
        ("all", "my test set"),
        ("dev_tickets_train", "dev_tickets_test"),
    ],
)
def test_a_folders_splits_are_not_merged(names, write, tmp_path):
    for name in names:
        write(f"{name}.jsonl", JSONL)
    for source in (tmp_path, tmp_path / "**" / "*.jsonl", [tmp_path / f"{name}.jsonl" for name in names]):
        with pytest.raises(DataError, match="different splits"):
            read(source)
        assert len(read(source, merge_splits=True)) == 2 * len(ROWS)


def test_far_folders_do_not_name_a_split(write):
    assert read([write("dev/project/data/a.jsonl", JSONL), write("b.jsonl", JSONL)]) == ROWS + ROWS


@pytest.mark.parametrize("names", [("train_1", "train_2"), ("latest", "device"), ("train", "more"), ("test1", "test2")])
def test_shards_of_one_split_are(names, write, tmp_path):
    for name in names:
        write(f"{name}.jsonl", JSONL)
    assert read(tmp_path) == ROWS + ROWS


def test_a_class_or_a_document_may_be_named_like_a_split(write, tmp_path):
    for name in "dev/train_1", "dev/2", "sales/test_1":
        write(f"{name}.txt", "words")
    assert [label for _, label in read(tmp_path)] == ["dev", "dev", "sales"]


def test_a_tab_ends_a_label_that_has_a_space_but_not_a_title(write):
    rows = [[text, f"{label} news"] for text, label in ROWS]
    assert read(write("a.txt", "".join(f"__label__{label}\t{text}\n" for text, label in rows))) == rows
    titled = "".join(f"__label__{label} {text}\tbody\n" for text, label in ROWS)
    assert read(write("a.txt", titled)) == [[f"{text}\tbody", label] for text, label in ROWS]


def test_a_label_before_a_space_is_asked_about(write):
    path = write("a.txt", "".join(f"{label} {text}\n" for text, label in ROWS))
    with pytest.raises(AmbiguityError) as asked:
        read(path)
    assert read(path, **asked.value.choices[0].keywords) == ROWS


@pytest.mark.parametrize("rows", [3, 3000])
def test_blank_rows_are_counted(rows, write, notices):
    read_table(write("a.csv", "text,n\n" + '"a\n\nb",1\n' * rows + "\nb,2\n,\n\r\nc,3\n"), ReadOptions())
    assert "a.csv: skipped 3 blank rows" in notices.text


PLAIN = ["text", "Café, please", "", "a\x1ab </s>", "form\x0cfeed\u2028and\rreturn", '"quoted, this', "  "]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_plain_text_has_one_record_for_each_line(ending, write):
    content = ending.join(PLAIN).encode()
    for source in (write("a.txt", content), write("b.txt", content + ending.encode()), io.BytesIO(content)):
        records = read_table(source, ReadOptions())
        assert records.table.to_pydict() == {"text": PLAIN}
        assert records.lines.tolist() == list(range(1, 8))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("vitamin B-12\ntype O", "text"),
        (table(ROWS, delimiter="\t"), "csv"),
        ("Hello, you\nBye, now\nWell, no\n", "text"),
        ("good day\n\nbad day\n", "text"),
        (CSV, "csv"),
        (JSONL, "jsonl"),
    ],
)
def test_a_txt_file_is_a_table_only_on_evidence(content, expected, write):
    with open_table(*find_sources(write("a.txt", content), ReadOptions())) as table:
        assert table.format == expected


def test_one_column_keeps_its_commas_and_empty_texts(write):
    records = read_table(write("a.csv", 'text\none, two\n""\n"three; four"\n'), ReadOptions())
    assert records.table.to_pydict() == {"text": ["one, two", "", "three; four"]}


def test_bad_records_can_be_reported_and_skipped(write):
    files = {
        "a.csv": 'text,label\n"two\nlines",x\na,b,c\n"a" b,x\nlast,y\n',
        "a.jsonl": '\n{"a":1}\n\n{\n[]\n{"a":2}\n',
    }
    for name, content in files.items():
        bad = []
        (batch,) = read_source(*find_sources(write(name, content), ReadOptions(on_bad=bad.append)))
        assert (batch.lines.tolist(), sorted(reject.line for reject in bad)) == ([2, 6], [4, 5])


def test_json_values_keep_their_meaning_when_types_mix(write):
    lines = ['{"text": "half \\ud83d", "label": 1, "x": NaN}', '{"text": 12, "label": "b", "x": {"y": 1}}']
    assert read(write("a.jsonl", "\n".join(lines))) == [["half  ", "1"], ["12", "b"]]


def test_json_columns_may_change_between_batches(write):
    first = [{"text": "a" * 1000, "label": "x"}] * 1100
    path = write("a.jsonl", "\n".join(map(json.dumps, [*first, {"text": "b", "label": ["x", "yz"], "new": 1}])))
    records = read_table(path, ReadOptions()).table.to_pylist()
    assert records[0] == first[0] | {"label": ["x"], "new": None}
    assert records[-1] == {"text": "b", "label": ["x", "yz"], "new": 1}


def test_a_list_of_nulls_in_a_later_batch(write):
    path = write("a.jsonl", '{"text": "a"}\n{"text": "b", "x": [null, null]}')
    assert read_table(path, ReadOptions()).table["x"].to_pylist() == [None, [None, None]]


SENTENCES = {"tokens": [["EU", "rejects", "it"], ["#", "1", '"']], "tags": [["B-ORG", "O", "O"], ["O", "B-NUM", "O"]]}
_PAIRS = [list(enumerate(zip(*row, strict=True), 1)) for row in zip(*SENTENCES.values(), strict=True)]


def conll(line, before=""):
    return "\n".join(before + "".join(line.format(n, *pair) + "\n" for n, pair in sentence) for sentence in _PAIRS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "-DOCSTART- -X- O\n\n" + conll("{1} NN {2}")),
        ("a.tsv", conll("{1}\t{2}").replace("\n", "\r\n")),
        ("a.conll", conll("{0}\t{1}\t{2}", "# id = 7\n")),
        ("comments.conll", conll("{1} NN {2}", "# intent: send\n# a longer remark of any kind\n" * 3)),
        ("comments-tabs.conll", conll("{0}\t{1}\tx\t{2}", "# one two three\n")),
        ("inner-tags.conll", conll("{1} {2} +")),
        ("a.conllu", conll("{0}\t{1}\t_\t{2}" + "\t_" * 6, "# text = x\n1-2\tboth" + "\t_" * 8 + "\n")),
        ("universal.txt", conll("{0}\t{1}\t_\t{2}" + "\t_" * 6, "# sent_id = 1\n")),
        ("lists.csv", pd.DataFrame(SENTENCES).to_csv()),
        ("spaces.csv", pd.DataFrame(SENTENCES).map(" ".join).to_csv()),
    ],
)
def test_tagged_sentences(name, content, write):
    examples = load_examples(write(name, content), Reading())
    assert examples.targets.task == "tagging"
    assert examples.inputs.words.array.to_pylist() == [word for row in SENTENCES["tokens"] for word in row]
    assert [examples.targets.labels[tag] for tag in examples.targets.values] == [
        t for r in SENTENCES["tags"] for t in r
    ]
    assert examples.inputs.bounds.tolist() == [0, 3, 6]


def test_reading_text_files_imports_nothing_slow(write):
    script = (
        "import sys; from shallows.data.loading import *\n"
        "for path in sys.argv[1:]: load_examples(path, Reading())\n"
        "print({'pandas', 'chardet', 'fastexcel'} & set(sys.modules))"
    )
    paths = [write(name, SAME[name]) for name in ("plain.csv", "lines.json", "fasttext.train")]
    paths.append(write("long.csv", "gist,label\n" + "".join(f"a late parcel {n},k{n % 2}\n" for n in range(3000))))
    assert subprocess.check_output([sys.executable, "-c", script, *paths], text=True) == "set()\n"
