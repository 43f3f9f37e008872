"""NumPy is all that a shallow model needs. Each test runs a Python that can import nothing else."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import shallows

MODELS = Path(__file__).parents[1] / "compatibility" / "models"
DEEP = ("cnn", "lstm", "transformer", "tuned")
SHALLOW = sorted(path for path in MODELS.glob("*.safetensors") if not any(name in path.stem for name in DEEP))

PREDICT = """
import json, shallows

answers = []
for path, inputs in json.loads(input()):
    model = shallows.load(path)
    answers.append([model.predict(inputs), model.predict(inputs[0]) if isinstance(inputs[0], str | dict) else None])
    if model.labels:
        model.predict_proba(inputs)
print(json.dumps(answers))
"""
CONTAINERS = """
import collections, sys, types
import numpy as np
import shallows

model = shallows.load(sys.argv[1])
names = model.columns.fields
records = [dict.fromkeys(names) | {names[0]: text} for text in ("rain", "goal")]
Row = collections.namedtuple("Row", ["id", *reversed(names)])
expected = model.predict_proba(records)
assert (expected[0] != expected[1]).any()

for kind in dict, types.MappingProxyType, lambda record: Row(id=7, **record):
    rows = [kind(record) for record in records]
    holders = tuple, iter, collections.deque, lambda rows: np.fromiter(rows, object)
    for holder in holders:
        assert np.array_equal(model.predict_proba(holder(rows)), expected)
        assert model.predict(holder(rows)) == model.predict(records)
    assert np.array_equal(model.predict_proba(rows[1]), expected[1])

model = shallows.load(sys.argv[2])
for alone, text in (None, ""), (np.nan, ""), (b"goal", "goal"), (np.str_("goal"), "goal"):
    assert model.predict(alone) == model.predict([alone])[0] == model.predict(text)
    assert np.array_equal(model.predict_proba(alone), model.predict_proba(text))
"""
FAIL = """
import sys, shallows

try:
    model = shallows.load(sys.argv[1])
    eval(sys.argv[2])
except shallows.ShallowsError as error:
    print(error)
"""


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    site, numpy = tmp_path_factory.mktemp("site"), Path(np.__file__).parent
    for folder in filter(Path.exists, (numpy, numpy.with_name("numpy.libs"), Path(shallows.__file__).parent)):
        if os.name == "posix":
            (site / folder.name).symlink_to(folder)
        else:
            shutil.copytree(folder, site / folder.name)

    def run(*arguments, given=""):
        environment = os.environ | {"PYTHONPATH": str(site)}
        command = [sys.executable, "-S", *map(str, arguments)]
        return subprocess.run(command, input=given, env=environment, cwd=site, capture_output=True, text=True)

    assert "ModuleNotFoundError" in run("-c", "import pyarrow").stderr
    return run


def test_every_shallow_model_predicts_texts_and_records(bare):
    jobs = [(str(path), json.loads(path.with_suffix(".json").read_text())["inputs"]) for path in SHALLOW]
    jobs.append((str(MODELS / "records.safetensors"), [{"title": "rain", "size": 30}, {"body": "goal", "kind": ["f"]}]))
    done = bare("-c", PREDICT, given=json.dumps(jobs))
    assert done.returncode == 0, done.stderr
    for (path, inputs), (together, alone) in zip(jobs, json.loads(done.stdout), strict=True):
        assert together == shallows.load(path).predict(inputs)
        assert alone == together[0] or isinstance(inputs[0], list)


def test_an_input_gets_the_same_answer_alone_and_in_any_container(bare):
    done = bare("-c", CONTAINERS, MODELS / "records.safetensors", MODELS / "fused.safetensors")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("model", "action", "named"),
    [
        ("fused", "shallows.Classifier", "pip install"),
        ("fused", "shallows.compare", "pip install"),
        ("fused", "model.to_bytes()", "needs safetensors"),
        ("swem-concat", "model.explain('rain goal')", "pip install"),
        ("cnn", "model.predict(['rain'])", "pip install"),
        ("transformer", "model.predict(['rain'])", "pip install"),
        ("fused", "model.predict(['rain', 3])", "Text 2 is 3"),
    ],
)
def test_anything_more_says_what_to_install(bare, model, action, named):
    done = bare("-c", FAIL, MODELS / f"{model}.safetensors", action)
    assert named in done.stdout, done.stderr


def test_the_command_line_says_what_to_install(bare):
    done = bare("-m", "shallows", "predict", MODELS / "fused.safetensors")
    assert done.returncode == 2 and "pip install" in done.stderr and "Traceback" not in done.stderr
