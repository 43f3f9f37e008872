"""What a command imports decides how soon it answers, and what a small install can do."""

import subprocess
import sys

import pytest

RUN = "import sys; from shallows.cli import main\ntry: main()\nfinally: print(*sys.modules, file=sys.stderr)"
TRAINING = ("training", "selection", "report", "studies", "estimators", "models.recipes", "models.metrics")
INFERENCE = ("data.loading", "data.inference", "data.roles", "data.labels", "data.examples", "data.dates")
SLOW = {"scipy", "sklearn", "pandas", "optuna", "torch", "rich", "pydantic", "chardet", "pyarrow.fs", "pyarrow.parquet"}


def run(script, *arguments, stdin=""):
    return subprocess.run([sys.executable, "-c", script, *arguments], input=stdin, capture_output=True, text=True)


@pytest.mark.parametrize("records", ["soup\n", '{"text": "soup"}\n', "id,text\n1,soup\n"])
def test_predict_imports_nothing_that_trains_or_is_slow(cli, topics_csv, records):
    cli("train", topics_csv, "--out", "model")
    result = run(RUN, "predict", "model", stdin=records)
    assert '"prediction":"food"' in result.stdout
    modules, unwanted = result.stderr.split(), tuple(f"shallows.{name}." for name in TRAINING + INFERENCE)
    assert [name for name in modules if name in SLOW or f"{name}.".startswith(unwanted)] == []


@pytest.mark.parametrize("library", ["click", "pyarrow", "orjson"])
def test_a_missing_library_is_named_with_how_to_install_it(library):
    blocked = f"import sys; sys.modules[{library!r}] = None; "
    result = run(blocked + "from shallows.cli import main; main()", "predict", "model")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert f"needs {library}" in result.stderr and "pip install shallows" in result.stderr


def test_so_is_one_that_a_function_needs():
    result = run("import sys; sys.modules['pyarrow'] = None; import shallows; shallows.predict")
    assert "MissingExtraError: shallows.predict needs pyarrow" in result.stderr
