"""Delimiters, quoting and headers that no familiar name gives away."""

import csv
import random
import re
from collections import Counter

import pytest
from data.test_formats import read, table
from support import topics

from shallows.base.errors import AmbiguityError, DataError
from shallows.data.records import ReadOptions
from shallows.data.tables import read_table

TEXTS, LABELS = topics(60)
ROWS = [list(row) for row in zip(TEXTS, LABELS, strict=True)]


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
@pytest.mark.parametrize("delimiter", ";|\t")
@pytest.mark.parametrize("template", ["Hi, {}, thanks", "Hi, {}", "{} for 1,50", "Hi, {}, 1,50, thanks"])
def test_a_templates_commas_do_not_separate_fields(template, delimiter, name, write):
    rows = [[template.format(text), label] for text, label in ROWS]
    assert read(write(name, table(rows, delimiter=delimiter))) == rows


@pytest.mark.parametrize(("template", "quoting"), [("Hi; {}; thanks", csv.QUOTE_MINIMAL), ("a;{};b", csv.QUOTE_ALL)])
def test_nor_do_its_semicolons(template, quoting, write):
    rows = [[template.format(text), label] for text, label in ROWS]
    assert read(write("a.csv", table(rows, quoting=quoting))) == rows


@pytest.mark.parametrize("line", ["Hi,{};{}\n", "Hi, {}; {}\n"])
def test_two_delimiters_that_fit_alike_are_settled_by_the_option(line, write):
    path = write("a.csv", "".join(line.format(*row) for row in ROWS))
    with pytest.raises(DataError, match=r"',', ';' could each separate"):
        read(path)
    assert [label for _, label in read(path, delimiter=";")] == LABELS


@pytest.mark.parametrize(
    "first", [["Refund", "privacy"], ["thanks", "other"], ["Delete me", "data privacy"], ["Why", "question"]]
)
def test_a_short_record_with_a_label_of_its_own_is_not_taken_for_the_header(first, write):
    path = write("a.csv", table([first, *ROWS]))
    with pytest.raises(DataError, match="names the columns or is a record"):
        read(path)
    assert read(path, header=False) == [first, *ROWS]


def test_a_model_trained_without_a_header_answers_every_row(write, cli):
    path = write("a.csv", table([["Refund", "privacy"], *ROWS]))
    assert cli("train", path, "--no-header", "--model", "bow", "--out", "m.safetensors").code == 0
    assert cli("predict", "m.safetensors", path, "--out", "out.jsonl").code == 0
    assert (path.parent / "out.jsonl").read_text().count("\n") == 61


@pytest.mark.parametrize("header", [["v1", "v2"], ["Anfrage", "Abteilung"], ["request", "queue"], ["内容", "类别"]])
def test_unfamiliar_names_that_no_record_would_have_are_a_header(header, write):
    assert read(write("a.csv", table([header, *ROWS]))) == ROWS


def test_capitalised_names_above_capitalised_labels_are_a_header(write):
    rows = [[text.capitalize(), label.capitalize()] for text, label in ROWS]
    assert read(write("a.csv", table([["Görüş", "Durum"], *rows]))) == rows


def test_a_column_may_be_named_after_one_of_its_values(write):
    rows = [["posts", "lang", "food"], *([text, "de" if len(text) % 2 else "en", label] for text, label in ROWS)]
    path = write("a.tsv", table(rows, delimiter="\t"))
    assert read_table(path, ReadOptions(expected=("food",))).table["food"].to_pylist() == LABELS
    with pytest.raises(DataError, match="names the columns or is a record"):
        read_table(path, ReadOptions())


AWKWARD = [
    ['She said "no", twice', "food"],
    ["it's in C:\\new, isn't it", "sport"],
    ["'tis; two\nlines", "food"],
    *ROWS,
]


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    "dialect",
    [
        {"escapechar": "\\", "doublequote": False},
        {"escapechar": "\\", "doublequote": False, "quoting": csv.QUOTE_ALL},
        {"escapechar": "\\", "quoting": csv.QUOTE_NONE},
        {"quotechar": "'"},
        {"quotechar": "'", "quoting": csv.QUOTE_ALL},
        {"quotechar": "'", "quoting": csv.QUOTE_ALL, "escapechar": "\\", "doublequote": False},
        {},
    ],
    ids=str,
)
def test_other_quoting(dialect, delimiter, write):
    assert read(write("a.csv", table([["text", "label"], *AWKWARD], delimiter=delimiter, **dialect))) == AWKWARD


def test_apostrophes_and_backslashes_in_ordinary_quoting_are_text(write):
    rows = [["'quoted'", "food"], ["ends, in \\", "sport"], ['a \\" b', "food"], *ROWS]
    assert read(write("a.csv", table([["text", "label"], *rows]))) == rows


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("__label__{1},{0}", "no space after the label"),
        ("__label__{1}__label__new {0}", "no space between the labels"),
        ("__label__ {1} {0}", "a space or a mark follows the prefix"),
        *((prefix + "{1} {0}", "the prefix is not __label__") for prefix in ("_label_", "__label_", "__LABEL__")),
    ],
)
def test_a_mistyped_label_prefix_is_named(line, cause, write):
    with pytest.raises(DataError, match=f"a.txt: .*{cause}"):
        read(write("a.txt", "".join(line.format(*row) + "\n" for row in ROWS)))


def test_a_format_that_is_not_read_is_named_unless_its_name_misleads(write):
    path = write("nlu.yml", table([["text", "label"], *ROWS]))
    with pytest.raises(DataError, match="YAML is not read"):
        read(path)
    assert read(path, format="csv") == ROWS


WRITERS = {
    "quoted": {},
    "backslash": {"escapechar": "\\", "doublequote": False},
    "single": {"quotechar": "'"},
    "single-backslash": {"quotechar": "'", "escapechar": "\\", "doublequote": False},
    "none": {"quotechar": None},
}
MARKS = [*",;|\t\"'\\\n", ", ", '""', "\\\\", '\\"', "it's ", "C:\\new ", '"so" ', "'so' "]


def generated(seed):
    """A table, how it is quoted, and its file. It has only a few kinds of mark, so that there is little to go by."""
    chance = random.Random(seed)
    name, delimiter, ending = chance.choice(list(WRITERS)), chance.choice(",;|\t"), chance.choice(["\n", "\r\n"])
    styles = [csv.QUOTE_MINIMAL, csv.QUOTE_ALL] + [csv.QUOTE_NONE] * ("backslash" in name)
    marks, share = chance.sample(MARKS, chance.randint(1, 4)), chance.choice([0.03, 0.1, 0.3])
    marks = [mark.replace("\n", ending) for mark in marks]
    if name == "none":
        delimiter, styles, marks = "\t", [csv.QUOTE_NONE], [re.sub("[\t\r\n]", " ", mark) for mark in marks]

    def marked(text):
        return "".join(chance.choice(marks) if chance.random() < share else word for word in re.split("(?<= )", text))

    rows = [[marked(text), label] for text, label in ROWS[: chance.choice([3, 12, 60])]]
    if name.startswith("single"):  # Without an apostrophe, nothing might be quoted.
        chance.choice(rows)[0] += " isn't it"
    header = ["text", "label"]
    if chance.random() < 0.5:
        header, rows = header[::-1], [row[::-1] for row in rows]
    settings = {"delimiter": delimiter, "quoting": chance.choice(styles), "lineterminator": ending, **WRITERS[name]}
    return rows, {"quoting": name, "delimiter": delimiter}, table([header, *rows], **settings)


def cells_in(path, **options):
    return [list(row.values()) for row in read_table(path, ReadOptions(**options)).table.to_pylist()]


def test_any_table_in_any_dialect_is_read_exactly_or_asked_about(write):
    asked = Counter()
    for seed in range(600):
        rows, dialect, content = generated(seed)
        path = write("a.csv", content)
        assert cells_in(path, **dialect) == rows, seed
        try:
            assert cells_in(path) == rows, seed
        except AmbiguityError as question:
            asked[dialect["quoting"]] += 1
            assert rows in [cells_in(path, **choice.keywords) for choice in question.choices], seed
        except DataError as error:
            asked[dialect["quoting"]] += 1
            assert "--quoting" in str(error), seed
    assert asked["quoted"] < 20 < asked.total() < 180


def test_our_own_file_is_never_asked_about(write):
    rows = [["in \\\\server", "food"], *ROWS]
    with pytest.raises(AmbiguityError, match=r"(?s)in \\\\server.*'quoted'.*in \\server.*'backslash'"):
        cells_in(write("a.csv", table([["text", "label"], *rows])))
    assert cells_in(write("a.csv", '"text",label\r\n' + table(rows))) == rows
