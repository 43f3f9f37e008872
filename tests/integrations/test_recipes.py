"""Each recipe in the manual gives the answers that shallows gives when it reads the files itself."""

import csv
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from support import posix_only, topics

import shallows

PAGE = Path(__file__).parents[2] / "docs" / "recipes.md"
# One small local Spark, which listens on loopback alone.
SPARK = {
    "PYSPARK_SUBMIT_ARGS": "--master local[1] --conf spark.ui.enabled=false pyspark-shell",
    "SPARK_LOCAL_IP": "127.0.0.1",
    "SPARK_LOCAL_HOSTNAME": "localhost",
    "PYSPARK_PYTHON": sys.executable,
    "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",  # For a job of seconds.
}


def recipe(library):
    section = PAGE.read_text().partition(f"\n## {library}\n")[2].partition("\n## ")[0]
    return "\n".join(re.findall(r"^```python\n(.*?)^```", section, re.MULTILINE | re.DOTALL))


def has_java_17():
    version = (
        subprocess.run(["java", "--version"], capture_output=True, text=True).stdout if shutil.which("java") else ""
    )
    return int(next(iter(re.findall(r"\d+", version)), 0)) >= 17


def write(name, rows):
    with Path(name).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


@pytest.fixture
def expected(tmp_path, monkeypatch):
    """The answer to each new text. Some texts have quotes and line breaks, and one is missing."""
    monkeypatch.chdir(tmp_path)
    texts, labels = topics(150)
    texts = [f'"Hello", again\n{text}' if number % 7 == 0 else text for number, text in enumerate(texts)]
    new = [*texts[90:], ""]
    write("tickets.csv", [("text", "label"), *zip(texts[:90], labels[:90], strict=True)])
    write("new-tickets.csv", [("id", "text"), *enumerate(new)])
    return shallows.train("tickets.csv").predict(new)


def predictions_in(name):
    return pq.read_table(name)["prediction"].to_pylist()


def run(library):
    namespace = {}
    exec(recipe(library), namespace)
    return namespace


def test_pandas(expected):
    new = run("pandas")["new"]
    assert new["prediction"].tolist() == expected
    assert new["confidence"].between(1 / 3, 1).all()


def test_polars(expected):
    assert run("Polars")["new"]["prediction"].to_list() == predictions_in("polars.parquet") == expected


def test_duckdb(expected):
    run("DuckDB")
    assert predictions_in("duckdb.parquet") == expected


@posix_only
def test_pyspark(expected):
    if not has_java_17():
        pytest.skip("PySpark needs Java 17 or later.")
    done = subprocess.run(
        [sys.executable, "-c", recipe("PySpark")], env=os.environ | SPARK, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert predictions_in("spark.parquet") == expected
