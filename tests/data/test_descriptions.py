import hashlib
import shlex

import pandas as pd
import pytest
from support import TOPICS, topics

import shallows
from shallows.base.errors import AmbiguityError, DataError
from shallows.data.descriptions import read_descriptions
from shallows.data.loading import Reading, load_examples

DESCRIBED = {"billing": "Charges, refunds and invoices", "login": ""}
NAMES = {"billing": "", "login": ""}


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.csv", 'label,description\nbilling,"Charges, refunds and invoices"\nlogin,\n', DESCRIBED),
        ("a.csv", "\ufeffDescription;Label\r\nCharges, refunds and invoices; billing\r\n;login\r\n;\r\n", DESCRIBED),
        ("a.tsv", "id\tlabel\tdescription\n1\tbilling\tCharges, refunds and invoices\n2\tlogin\t\n", DESCRIBED),
        ("a.jsonl", '{"label":"billing","description":"Charges, refunds and invoices"}\n{"label":"login"}', DESCRIBED),
        ("a.csv", "label\nbilling\nlogin\n", NAMES),
        ("a.csv", "Category\nbilling\nlogin\n", NAMES),
        *(("a.csv", f"{heading}\nbilling\nlogin\n", NAMES) for heading in ("Categories", "Topic", "Label name")),
        ("a.txt", 'Tag\tDefinition\r\nbilling\t"Charges, refunds and invoices"\r\nlogin\t\r\n', DESCRIBED),
        ("a.txt", "billing\n\nlogin", NAMES),
        ("labels", "billing\nlogin", NAMES),
        ("a.txt", "billing, refunds\nlogin, passwords\n", {"billing, refunds": "", "login, passwords": ""}),
    ],
)
def test_files_as_people_save_them(tmp_path, name, content, expected):
    (tmp_path / name).write_text(content, "utf-8", newline="")
    assert read_descriptions(tmp_path / name).meanings == expected


@pytest.mark.parametrize(("name", "first"), [("a.csv", "queue"), ("a.txt", "Our queues"), ("a.txt", "queues:")])
def test_an_unknown_first_row_may_be_a_heading_or_a_label(write, name, first):
    path = write(name, f"{first}\nbilling\nlogin\n")
    with pytest.raises(AmbiguityError, match="a heading or a label"):
        read_descriptions(path)
    assert read_descriptions(path, has_heading=True).meanings == NAMES
    assert read_descriptions(path, has_heading=False).labels == (first, "billing", "login")


def test_the_command_that_is_shown_works_and_the_model_keeps_the_files_digest(write, cli):
    path = write("queues.csv", "queue\n" + "\n".join(TOPICS))
    texts, labels = topics(60)
    pd.DataFrame({"text": texts, "label": labels}).to_csv("rows.csv", index=False)
    asked = cli("train", "rows.csv", "--descriptions", path, "--model", "bow", "--out", "m.safetensors").err
    command = next(shlex.split(line) for line in asked.splitlines() if line.endswith(" --descriptions-header"))
    assert cli(*command[1:]).code == 0
    model = shallows.load("m.safetensors")
    assert sorted(model.labels) == sorted(TOPICS)
    assert model.origin["data"][-1]["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()


def test_python_objects_and_workbooks(tmp_path):
    frame = pd.DataFrame({"label": ["billing", "login"], "description": [DESCRIBED["billing"], None]})
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    for given in frame, frame.to_dict("records"), DESCRIBED, tmp_path / "a.xlsx":
        assert read_descriptions(given).meanings == DESCRIBED
    assert read_descriptions(["billing", "login"]).meanings == NAMES


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("billing,Charges\nlogin,Passwords\n", "Name the columns label and description"),
        ("label,meaning\nbilling,Charges\n", "Name the columns label and description"),
        ("label,description\nbilling,Charges\nbilling,Refunds\n", "'billing' comes twice"),
        ("label,description\nbilling,Charges\n,Refunds\n", "'Refunds' has no label"),
        ("label,description\n", "no labels"),
    ],
)
def test_a_doubtful_file_is_refused(tmp_path, content, complaint):
    (tmp_path / "a.csv").write_text(content)
    with pytest.raises(DataError, match=complaint):
        read_descriptions(tmp_path / "a.csv")


def test_the_data_lends_its_spellings_and_its_order():
    described = read_descriptions({"new": "Fresh", "Billing": "Charges", "1": "One"}).beside([1, "billing", "login"])
    assert list(described.meanings.items()) == [(1, "One"), ("billing", "Charges"), ("login", ""), ("new", "Fresh")]


def test_a_name_is_read_as_words():
    described = read_descriptions(["card_arrival", "NaturalPlace"])
    assert [described.in_words(label) for label in described.labels] == ["card arrival", "Natural Place"]


def read(tmp_path, *contents, name="inbox.csv", **reading):
    paths = [tmp_path / f"{number}{name}" for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_text(content)
    return load_examples(paths, Reading(described=("login", "billing"), **reading))


def table(header, *cells):
    rows = (f"please help me with case {number},{cells[number % len(cells)]}\n" for number in range(12))
    return f"message,{header}\n" + "".join(rows)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("inbox.csv", table("status", "open", "closed")),
        ("inbox.csv", table("category", "urgent", "routine")),
        ("inbox.csv", table("label", "")),
        ("inbox.txt", "".join(f"please, help me with case {number}{', now' * (number % 3)}\n" for number in range(12))),
        ("inbox.jsonl", "".join(f'{{"text": "case {number}", "id": {number}}}\n' for number in range(12))),
    ],
)
def test_a_column_that_lacks_the_described_labels_is_not_the_label(tmp_path, name, content):
    examples = read(tmp_path, content, content, name=name)
    assert (len(examples), len(examples.unlabelled), examples.targets.labels) == (0, 24, ("billing", "login"))


@pytest.mark.parametrize(
    ("content", "column", "rows"),
    [
        (table("status,queue", "open,Billing", "closed,login", "open,"), "queue", 8),
        (table("label", "delivery", "other"), "label", 12),
    ],
)
def test_one_that_has_them_or_is_called_label_is(tmp_path, content, column, rows):
    examples = read(tmp_path, content)
    assert (examples.columns.label, len(examples)) == ((column,), rows)


def test_labels_in_a_later_file_are_not_lost(tmp_path):
    with pytest.raises(DataError, match=r"1inbox\.csv has labels.*--unlabelled"):
        read(tmp_path, table("status", "open"), table("label", "billing", "login"))
