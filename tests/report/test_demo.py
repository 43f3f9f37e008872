import csv
import io
import json

import pytest

from shallows.base.errors import DataError
from shallows.cli.demo_data import docstrings_csv


def test_docstrings_are_parsed_and_never_run(tmp_path):
    for package in ("email", "xml"):
        (tmp_path / package).mkdir()
        functions = "".join(f'def f():\n    """About {package},\n    part {n}."""\n' for n in [0, *range(25)])
        (tmp_path / package / "module.py").write_text(f"raise SystemExit\n{functions}")
        (tmp_path / package / "broken.py").write_text("def (")
    rows = list(csv.reader(io.StringIO(docstrings_csv(tmp_path))))
    assert rows == [["text", "label"], *([f"About {p}, part {n}.", p] for p in ("email", "xml") for n in range(25))]


def test_a_python_without_source_is_refused(tmp_path):
    with pytest.raises(DataError, match="without its source"):
        docstrings_csv(tmp_path)


def test_the_demo_learns_from_the_standard_library_without_vectors(cli, monkeypatch, tmp_path):
    monkeypatch.setattr("shallows.cli.comparing._DEMO_BUDGET", 1)
    assert cli("demo", "--out-dir", "here").code == 0
    results = json.loads((tmp_path / "here/results.json").read_text())
    assert results["models"][0]["test"] > 0.75
    assert "--vectors none" in results["command"]
    assert (tmp_path / "here/report.html").exists()
