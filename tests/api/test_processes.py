"""Threads, forks, fresh interpreters, and installs where nothing can be written."""

import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support import topics

import shallows
from shallows.data.loading import Reading, load_examples

TEXTS = topics(100, seed=1)[0] * 200  # Several blocks, so that predicting starts threads.


def test_threads_share_a_model_and_train_side_by_side(model, saved, topics_csv):
    shared = shallows.load(saved)  # Unused so far, so the threads race to build what it caches.

    def work(_):
        examples = load_examples(topics_csv, Reading())
        labels = [examples.targets.labels[place] for place in examples.targets.values]
        alone = [shared.predict_proba(text) for text in TEXTS[:100]]
        trained = shallows.Classifier(random_state=0).fit(examples.inputs.array, labels).model_
        return alone, shared.predict_proba(TEXTS, threads=2), trained.to_bytes()

    expected = model.predict_proba(TEXTS)
    with ThreadPoolExecutor(4) as pool:
        for alone, together, trained in pool.map(work, range(8)):
            np.testing.assert_allclose(alone, expected[:100], rtol=1e-6)
            np.testing.assert_array_equal(together, expected)
            assert trained == model.to_bytes()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_a_child_predicts_and_trains_after_its_parent_has(method, model):
    expected = model.predict_proba(TEXTS, threads=2)
    with multiprocessing.get_context(method).Pool(1) as pool:
        predicted = pool.apply_async(model.predict_proba, [TEXTS], {"threads": 2})
        trained = pool.apply_async(shallows.Classifier(random_state=0, n_jobs=2).fit, topics(300))
        np.testing.assert_array_equal(predicted.get(300), expected)
        assert trained.get(300).model_.to_bytes() == model.to_bytes()


def test_a_read_only_install_with_no_home(unprivileged, saved, tmp_path):
    root = tmp_path / "read-only"
    shutil.copytree(Path(shallows.__file__).parent, root / "shallows", ignore=shutil.ignore_patterns("__pycache__"))
    folders = [root, *(path for path in root.rglob("*") if path.is_dir())]
    files = set(root.rglob("*"))
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(root), "HOME": str(root / "home")}
    script = f"import shallows; print(shallows.__file__, shallows.load({str(saved)!r}).labels[0])"
    for folder in folders:
        folder.chmod(0o555)
    command = [*unprivileged, sys.executable, "-c", script]
    done = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)
    for folder in folders:
        folder.chmod(0o755)
    assert (done.stdout, done.stderr) == (f"{root / 'shallows/__init__.py'} food\n", "")
    assert set(root.rglob("*")) == files
