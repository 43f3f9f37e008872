import io
import logging
import os
import socket
import sys
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings
from support import topics

from shallows.base import progress
from shallows.cli import main

# The first example of a test may import a large library, so none has a deadline.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Tests and their subprocesses see empty caches and no Hugging Face Hub, whose client reads these at import."""
    caches = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)  # Windows keeps a file that is still mapped.
    config.add_cleanup(caches.cleanup)
    os.environ.update(SHALLOWS_CACHE=f"{caches.name}/shallows", HF_HOME=f"{caches.name}/hub", HF_HUB_OFFLINE="1")
    _keep_language_models_local(config)


def _keep_language_models_local(config):
    """No test has the user's key. One that starts no chat server reaches a port that is held closed here."""
    closed = socket.socket()
    closed.bind(("127.0.0.1", 0))
    config.add_cleanup(closed.close)
    for name in [name for name in os.environ if name.startswith("OPENAI_")]:
        del os.environ[name]
    os.environ.update(OPENAI_BASE_URL=f"http://127.0.0.1:{closed.getsockname()[1]}/v1", no_proxy="127.0.0.1")
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="session")
def shared():
    """The folder of real data sets (`data/`) and messy files (`inputs/`)."""
    if "SHALLOWS_SHARED" not in os.environ:
        pytest.skip("SHALLOWS_SHARED does not name a folder of real data")
    return Path(os.environ["SHALLOWS_SHARED"])


@pytest.fixture
def notices(caplog):
    caplog.set_level(logging.INFO, progress.log.name)
    return caplog


class Result(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch, tmp_path):
    """Run the command line in this process, in an empty folder. `support.SHALLOWS` starts a real one."""
    monkeypatch.chdir(tmp_path)
    for name in ("handlers", "propagate"):
        monkeypatch.setattr(progress.log, name, getattr(progress.log, name))

    def run(*arguments, stdin=b""):
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", newline="", write_through=True) for _ in range(2))
        monkeypatch.setattr(sys, "argv", ["shallows", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin)), "utf-8"))
        with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as stop:
            main()
        return Result(stop.value.code or 0, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())

    return run


@pytest.fixture(scope="session")
def topics_csv(tmp_path_factory):
    path = tmp_path_factory.mktemp("topics") / "topics.csv"
    path.write_text("text,label\n" + "".join(f"{text},{label}\n" for text, label in zip(*topics(300), strict=True)))
    return path
