import os
import stat
import tempfile

import pytest
from support import posix_only

from shallows.base import snapshots
from shallows.base.files import replacing
from shallows.base.snapshots import snapshot


@posix_only
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666])
def test_a_replaced_file_keeps_its_permissions_from_the_first_byte(tmp_path, mode):
    (path := tmp_path / "private").touch()
    path.chmod(mode)
    with replacing(path) as file:
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == mode
        file.write(b"new")
    assert (stat.S_IMODE(path.stat().st_mode), path.read_bytes()) == (mode, b"new")


@pytest.fixture
def copies(tmp_path, monkeypatch):
    monkeypatch.setattr(snapshots, "SHARED_BYTES", 100)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path / f"shallows-models-{os.getuid()}"


@posix_only
def test_a_large_file_has_one_copy_for_as_long_as_it_is_used(tmp_path, copies):
    (path := tmp_path / "large").write_bytes(b"a" * 9000)
    first, second = snapshot(path), snapshot(path)
    assert len(list(copies.iterdir())) == 1
    (copies / "left by a killed process").touch()
    path.write_bytes(b"b" * 200)
    assert snapshot(path) == b"b" * 200 and first == second == b"a" * 9000
    del first
    assert len(list(copies.iterdir())) == 1
    del second
    assert not list(copies.iterdir())


@posix_only
def test_no_copy_goes_in_a_folder_that_others_can_enter(tmp_path, copies):
    copies.mkdir()
    copies.chmod(0o777)
    (path := tmp_path / "large").write_bytes(b"a" * 9000)
    content = snapshot(path)
    assert content == b"a" * 9000 and not list(copies.iterdir())


def test_a_file_that_changes_while_it_is_read_is_refused(tmp_path, monkeypatch):
    (path := tmp_path / "small").write_bytes(b"a" * 90)
    allocate = snapshots.aligned_zeros
    monkeypatch.setattr(snapshots, "aligned_zeros", lambda *given: path.write_bytes(b"b") and allocate(*given))
    with pytest.raises(OSError, match="changed while"):
        snapshot(path)
