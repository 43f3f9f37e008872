"""A save that fails, however it fails, leaves the earlier model and report as they were."""

import errno
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from unittest.mock import patch

import pytest
from support import SHALLOWS, posix_only

import shallows
from shallows.base.errors import OutputError


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@contextmanager
def disk_full_after(size):
    """The system then fails each write part of the way through, as it does on a full disk."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        with patch.object(sys, "dont_write_bytecode", True):  # Python would keep the half of a cached module.
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture(scope="module")
def board(topics_csv):
    return shallows.compare(topics_csv, models="bow", trials=1, folds=2, vectors=None)


@pytest.fixture(scope="module")
def earlier_board(topics_csv):
    return shallows.compare(topics_csv, models="nbsvm", trials=1, folds=2, vectors=None, seed=1)


@pytest.fixture
def results(earlier_board, tmp_path):
    """A folder of results unlike any that these tests save."""
    earlier_board.save(folder := tmp_path / "results")
    return folder


def test_a_full_disk_keeps_the_model(cli, saved, topics_csv):
    before = contents(saved.parent)
    with disk_full_after(1000):
        code, _, message = cli("train", topics_csv, "--out", saved, "--quiet")
    assert (code, message.count("\n")) == (2, 1)
    assert f"{saved}: cannot write" in message
    assert contents(saved.parent) == before


def test_a_disk_that_fills_at_the_largest_result_keeps_them_all(board, results):
    board.save(measured := results.with_name("measured"))
    before, largest = contents(results), max(map(len, contents(measured).values()))
    with disk_full_after(largest - 1000), pytest.raises(OutputError, match="cannot write"):
        board.save(results)
    assert contents(results) == before


def test_a_disk_that_reports_late_keeps_the_results(board, results, monkeypatch):
    before, calls = contents(results), []

    def fail_last(descriptor):
        calls.append(descriptor)
        if len(calls) == len(before):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fail_last)
    with pytest.raises(OutputError, match="No space"):
        board.save(results)
    assert contents(results) == before


def test_a_full_disk_keeps_earlier_predictions(cli, saved, topics_csv):
    (out := saved.with_name("answers.jsonl")).write_text("earlier")
    before = contents(saved.parent)
    with disk_full_after(1000):
        code, _, message = cli("predict", saved, topics_csv, "--out", out, "--quiet")
    assert (code, "cannot write" in message) == (2, True)
    assert contents(saved.parent) == before


@pytest.mark.parametrize("command", ["train", "compare"])
def test_an_unwritable_folder_is_refused_before_training(command, unprivileged, results, topics_csv):
    before = contents(results)
    results.chmod(0o555)
    target = ["--out", results / "model.safetensors"] if command == "train" else ["--out-dir", results]
    done = subprocess.run([*unprivileged, *SHALLOWS, command, topics_csv, *target], capture_output=True, text=True)
    results.chmod(0o755)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "cannot write" in done.stderr
    assert contents(results) == before


@posix_only
def test_a_kill_during_a_save_keeps_the_model(model, saved):
    source = saved.rename(saved.with_name("source"))
    saved.write_bytes(b"earlier")
    # With its default action restored, the signal for a file past its limit kills in the middle of the write.
    script = (
        "import resource, signal, sys, shallows; model = shallows.load(sys.argv[1]); model.to_bytes()\n"
        "signal.signal(signal.SIGXFSZ, signal.SIG_DFL); resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)); model.save(sys.argv[2])"
    )
    assert subprocess.run([sys.executable, "-c", script, source, saved]).returncode == -signal.SIGXFSZ
    assert [path.stat().st_size for path in saved.parent.glob(".*")] == [1000]
    assert saved.read_bytes() == b"earlier"
    model.save(saved)
    assert saved.read_bytes() == model.to_bytes()


def run_into_closed_pipe(*arguments):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing) as pipe:
        return subprocess.run([*SHALLOWS, *arguments, "--quiet"], stdout=pipe, stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_a_closed_pipe_ends_quietly(command, saved, tmp_path):
    (unseen := tmp_path / "unseen.csv").write_text("text,label\nrain and snow,weather\nbread and soup,food\n")
    assert run_into_closed_pipe(command, saved, unseen).stderr == ""


def test_a_closed_pipe_does_not_lose_a_comparison(results, topics_csv):
    flags = ["--models", "bow", "--trials", "1", "--folds", "2", "--vectors", "none", "--out-dir", results]
    assert "Error" not in run_into_closed_pipe("compare", topics_csv, *flags).stderr
    assert shallows.load(results / "model.safetensors").settings["recipe"] == "BagOfWords"
    assert shallows.load(results / "model.safetensors").predict("rain and snow") == "weather"


@posix_only
def test_a_file_can_be_written_to_standard_output_when_that_is_a_pipe():
    code = "from shallows.base.files import write_file; write_file('/dev/stdout', 'whole')"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout == b"whole"
