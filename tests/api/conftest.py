import os
import shutil
import subprocess

import pytest
from support import topics

import shallows


@pytest.fixture(scope="session")
def model():
    fitted = shallows.Classifier(random_state=0).fit(*topics(300)).model_
    fitted.predict(topics(3)[0])  # Its kernels are then cached for the processes that tests start.
    return fitted


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


@pytest.fixture(scope="session")
def unprivileged(tmp_path_factory):
    """What to put before a command so that permissions bind it, as they do not bind root."""
    if os.name != "posix":
        pytest.skip("folders have no modes here")
    prefix = []
    if os.geteuid() == 0 and shutil.which("setpriv"):
        prefix = ["setpriv", "--inh-caps=-all", "--bounding-set=-dac_override"]
    (folder := tmp_path_factory.mktemp("probe")).chmod(0o555)
    runs = subprocess.run([*prefix, "true"], capture_output=True).returncode == 0
    if not runs or subprocess.run([*prefix, "touch", folder / "a"], capture_output=True).returncode == 0:
        pytest.skip("no way to start a process that a folder's permissions bind")
    return prefix
