import pandas as pd
import pytest

from shallows.base.errors import DataError
from shallows.data.descriptions import read_descriptions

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
        ("a.csv", "billing\nlogin\n", NAMES),
        ("a.txt", "billing\n\nlogin", NAMES),
        ("labels", "billing\nlogin", NAMES),
        ("a.txt", "billing, refunds\nlogin, passwords\n", {"billing, refunds": "", "login, passwords": ""}),
    ],
)
def test_files_as_people_save_them(tmp_path, name, content, expected):
    (tmp_path / name).write_text(content, "utf-8", newline="")
    assert read_descriptions(tmp_path / name).meanings == expected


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
