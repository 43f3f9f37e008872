"""A real Ray cluster of two nodes on loopback, which the tests share."""

import json
import os
import signal
from functools import partial
from pathlib import Path

import pytest
from support import topics

import shallows
from shallows.integrations.ray_cluster import connect, private_nodes, ray_spread, ray_workers
from shallows.training.run import Run

ray = pytest.importorskip("ray")
pytestmark = pytest.mark.xdist_group("ray")
CURATING = "--also food=model.safetensors:food --keep prediction!=sport --keep-top 0.3 --per prediction --only text"


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """The head is the one that `--ray local` starts."""
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(shallows.__file__).parents[1]))
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))  # Ray saves a new cluster's token there.
        address = connect("local", threads=1).get_runtime_context().gcs_address
        small = {"num_cpus": 1, "object_store_memory": 100 << 20, "resources": {"TPU": 0}, "include_log_monitor": False}
        ports = {"min_worker_port": 0, "max_worker_port": 0, "node_manager_port": 0}
        with private_nodes():
            second = Node(RayParams(gcs_address=address, **small, **ports), spawn_reaper=False)
        yield address
        second.kill_all_processes(check_alive=False, wait=True)
        ray.shutdown()


@pytest.fixture
def work(cli, tmp_path):
    shallows.Classifier().fit(*topics(300)).model_.save("model.safetensors")
    Path("in").mkdir()
    for shard in range(6):
        lines = (json.dumps({"text": text}) + "\n" for text in topics(50, seed=shard)[0])
        Path(f"in/{shard}.jsonl").write_text("".join(lines))
    return partial(cli, "predict", "model.safetensors", "in")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_both_nodes_are_on_loopback_with_no_api_server(address):
    assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"] * 2
    assert "dashboard" not in ray._private.worker._global_node.all_processes


@pytest.mark.parametrize("options", [(), ("--score", "food", "--keep-top", 0.3), CURATING.split()])
def test_the_output_equals_that_of_one_process(address, work, options):
    assert (
        work(*options, "--out-dir", "alone").code == work(*options, "--out-dir", "spread", "--ray", address).code == 0
    )
    assert contents("spread") == contents("alone")


def test_a_worker_killed_in_the_middle_of_a_shard_costs_no_row(address, work, tmp_path, monkeypatch):
    marker = tmp_path / "killed"

    def fatal(task, job):
        if not marker.exists():
            marker.touch()
            os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)  # Its draft is written, and not yet renamed.
        return task(job)

    def spread(job, tasks):
        return ray_spread(address)(job, [*tasks[:2], partial(fatal, tasks[2]), *tasks[3:]])

    work("--out-dir", "alone")
    monkeypatch.setattr("shallows.api.predict._runner", lambda *_: spread)
    work("--out-dir", "spread")
    assert marker.exists()
    assert contents("spread") == contents("alone")


def test_a_bad_record_on_a_worker_is_one_plain_message(address, work):
    Path("in/3.jsonl").write_text("{\n")
    result = work("--out-dir", "out", "--ray", address)
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert "in/3.jsonl, line 1" in result.err


def test_a_search_counts_the_cores_again_as_the_cluster_grows(address, monkeypatch):
    workers = ray_workers(address)(None, Run())
    assert workers.slots == 2
    monkeypatch.setattr(ray, "cluster_resources", lambda: {"CPU": 5.0})
    assert workers.slots == 5


def test_compare_finds_the_same_model(address, topics_csv):
    alone, spread = (
        shallows.compare(topics_csv, models="bow,fasttext", trials=2, vectors=None, ray=where)
        for where in (None, address)
    )
    assert spread.best.to_bytes() == alone.best.to_bytes()
    assert [spread[name].to_bytes() for name in ("bow", "fasttext")] == [
        alone[name].to_bytes() for name in ("bow", "fasttext")
    ]
