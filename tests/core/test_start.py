"""What shortens start-up is tried in a new process."""

import subprocess
import sys
from dataclasses import replace

import pytest

import shallows

LOAD_AND_PREDICT = """
import sys
import shallows

print(shallows.load(sys.argv[1]).predict("late parcel"), *{"pyarrow", "logging", "tempfile"} & set(sys.modules))
"""


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.fixture
def model():
    return shallows.Classifier().fit(["charged twice", "late parcel", "lost card"], ["bill", "post", "card"]).model_


def test_a_new_process_predicts_without_the_slow_imports(model, tmp_path):
    model.save(tmp_path / "model")
    assert python("-c", LOAD_AND_PREDICT, tmp_path / "model") == "post"


def test_a_loaded_table_starts_on_a_cache_line(model, tmp_path):
    for length in range(0, 64, 8):
        replace(model, settings={"note": "x" * length}).save(tmp_path / str(length))
        assert shallows.load(tmp_path / str(length)).scorer.table.ctypes.data % 64 == 0
