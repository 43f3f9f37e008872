"""A folder of results. A run replaces only what an earlier one wrote, which it keeps in `previous/`."""

import hashlib
import json
import os
import shutil
from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from shallows.base.errors import OutputError
from shallows.base.files import StrPath, replacing, reporting_failure, require_writable

RESULTS, PREVIOUS = "results.json", "previous"
_KINDS = {"best": "a comparison", "study": "a study"}  # By a key of their results. Their files have the same names.


def require_own(folder: StrPath, names: Collection[str], inputs: Iterable[Path] = (), *, study: bool = False) -> None:
    """Fail unless these results can go in `folder` at the cost of no input, and of no file that is somebody's work."""
    require_writable(folder)
    folder, sources = Path(folder), [source for source in inputs if source.exists()]
    other = "best" if study else "study"
    if other in (earlier := _results_in(folder)):
        raise _refusal(f"{folder} holds the results of {_KINDS[other]}")
    if earlier:
        require_writable(folder / PREVIOUS)
    for place in [folder, folder / PREVIOUS] if earlier else [folder]:
        results = _results_in(place)
        for path in _present(place, [*names, *earlier.get("files", ()), *results.get("files", ())]):
            if path.is_dir():
                raise _refusal(f"{path} is a folder")
            if any(map(path.samefile, sources)):
                raise _refusal(f"{path} is an input of this run")
            if not _as_written(path, results):
                raise _refusal(f"{path} was not written by an earlier run, or has changed since")


def write_results(folder: StrPath, results: dict[str, Any], files: Mapping[str, str | Iterable[bytes]]) -> None:
    """Nothing moves until all is on the disk. `results` gains each file's digest, by which a later run knows it."""
    folder = Path(folder)
    with ExitStack() as renames:

        def write(name: str, content: str | Iterable[bytes]) -> str:
            file, digest = renames.enter_context(replacing(folder / name)), hashlib.sha256()
            # A path from the command line can hold bytes that are not text.
            for piece in [content.encode(errors="replace")] if isinstance(content, str) else content:
                file.write(piece)
                digest.update(piece)
            # A full disk must show now, before the first rename.
            file.flush()
            os.fsync(file.fileno())
            return digest.hexdigest()

        results["files"] = {name: write(name, content) for name, content in files.items()}
        write(RESULTS, json.dumps(results, indent=2, ensure_ascii=False) + "\n")
        _move_to_previous(folder, files)


def _move_to_previous(folder: Path, names: Collection[str]) -> None:
    """Whenever this is killed, each folder's results.json still vouches for the files beside it."""
    if not (earlier := _results_in(folder)):
        return
    previous, own = folder / PREVIOUS, [*names, *earlier.get("files", ())]
    with reporting_failure(previous):
        previous.mkdir(exist_ok=True)
        for path in _present(previous, [*own, *_results_in(previous).get("files", ()), RESULTS]):
            path.unlink()
        shutil.copy2(folder / RESULTS, previous)
        for path in _present(folder, own):
            shutil.move(path.resolve(), previous / path.name)


def _results_in(folder: Path) -> dict[str, Any]:
    """Empty unless they are ours."""
    with suppress(OSError, ValueError, AttributeError):
        results = json.loads((folder / RESULTS).read_bytes())
        if results.keys() >= {"version", "best", "verdict"} or results.keys() >= {"version", "study", "conclusion"}:
            return results  # type: ignore[no-any-return]
    return {}


def _present(folder: Path, names: Iterable[str]) -> list[Path]:
    return [folder / name for name in dict.fromkeys(names) if name == Path(name).name and (folder / name).exists()]


def _as_written(path: Path, results: dict[str, Any]) -> bool:
    if path.name == RESULTS:
        return bool(results)
    with suppress(OSError), path.open("rb") as file:
        return bool(hashlib.file_digest(file, "sha256").hexdigest() == results.get("files", {}).get(path.name))
    return False


def _refusal(finding: str) -> OutputError:
    return OutputError(f"{finding}, and a result would replace it. Move it, or choose another --out-dir.")
