import shlex

from shallows.cli.app import build_app
from shallows.report.command import compare_command


def test_the_command_line_reads_back_the_keywords():
    keywords = {
        "column": {"body": "message", "title": None},
        "precision": {"spam": 0.9},
        "descriptions_header": False,
        "exact_labels": False,
        "one_document": True,
    }
    words = shlex.split(compare_command("rows.csv", keywords))
    read = build_app(["compare"]).commands["compare"].make_context("compare", words[2:]).params
    assert (read["column"], read["precision"]) == (["body=message", "title="], ["spam=0.9"])
    assert (read["descriptions_header"], read["exact_labels"], read["one_document"]) == (False, None, True)
