import math
import os

import pytest

from shallows.base import quotas
from shallows.base.threads import thread_count


@pytest.mark.parametrize(
    ("membership", "files", "cores", "memory"),
    [
        ("0::/", {"cpu.max": "150000 100000", "memory.max": "1000"}, 2, 1000),
        ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, 64, math.inf),
        ("0::/job/step", {"job/cpu.max": "50000 100000", "job/step/cpu.max": "400000 100000"}, 1, math.inf),
        ("3:cpu,cpuacct:/docker/1", {"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}, 3, math.inf),
        (
            "4:memory:/a",
            {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "9", "memory/a/memory.limit_in_bytes": "7"},
            64,
            7,
        ),
    ],
)
def test_cores_and_memory_follow_the_control_group(tmp_path, monkeypatch, request, membership, files, cores, memory):
    for name, content in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(quotas, "_ROOT", tmp_path)
    monkeypatch.setattr(quotas, "_MEMBERSHIPS", tmp_path / "membership")
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(64), raising=False)
    quotas.core_quota.cache_clear()
    request.addfinalizer(quotas.core_quota.cache_clear)
    assert (thread_count(None), thread_count(9), quotas.memory_quota()) == (cores, 9, memory)
