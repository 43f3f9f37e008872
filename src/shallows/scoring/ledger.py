"""What an output folder remembers, in `.shallows/`: the run's settings, and a receipt for each shard.

A shard is finished once both its receipt and its output exist.
"""

import hashlib
import json
import posixpath
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from shallows.base.errors import SettingError
from shallows.base.files import reporting_failure
from shallows.data.places import Place
from shallows.data.records import Source
from shallows.scoring.job import Tally

_NOTES = ".shallows"
_ADVICE = "Use a new --out-dir, or delete this one to start again."
_CHANGES = {"model": "another model", "root": "inputs in another folder", "inputs": "--keep-top over other inputs"}


@dataclass(frozen=True, eq=False)
class Shard:
    source: Source
    folder: Place
    name: str
    fingerprint: list[int | None]

    @property
    def output(self) -> Place:
        return self.folder / self.name

    def note(self, kind: str) -> Place:
        return self.folder / _NOTES / f"{self.name}.{kind}"

    def sign(self, tally: Tally) -> None:
        self.note("receipt").write(json.dumps({"input": self.fingerprint, "tally": asdict(tally)}).encode())


class Ledger:
    def __init__(self, folder: Place) -> None:
        self.folder, self._notes = folder, folder / _NOTES
        with reporting_failure(folder.name):
            if folder.exists() and not folder.is_folder():
                raise SettingError(f"--out-dir {folder.name} is a file. Name a folder, or use --out.")
            self._present = {place.path for place in folder.files()}
        self._earlier = self._read(self._notes / "run")
        prefix = f"{self._notes.path}/"
        signed = (path.removeprefix(prefix).removesuffix(".receipt") for path in self._present if ".receipt" in path)
        self._begun = any((folder / name).path in self._present for name in signed if not name.startswith("/"))
        self._root = ""

    def root_of(self, places: Sequence[Place]) -> str:
        """The folder that names are relative to. Rerunning some of the inputs must not rename them."""
        folders = [posixpath.dirname(f"/{place.path.lstrip('/')}") for place in places]
        self._root, earlier = posixpath.commonpath(folders), self._earlier.get("root")
        if self._begun and earlier and posixpath.commonpath([earlier, self._root]) == earlier:
            self._root = earlier
        return self._root

    @staticmethod
    def digest(shards: Sequence[Shard]) -> str:
        return hashlib.sha256(json.dumps([[shard.name, shard.fingerprint] for shard in shards]).encode()).hexdigest()

    def resume(self, shards: Sequence[Shard], settings: dict[str, Any]) -> dict[Shard, Tally]:
        """The finished shards. Refuses, before anything is written, to mix the results of different runs."""
        settings = json.loads(json.dumps(settings | {"root": self._root}))
        finished = {shard: self._tally(shard) for shard in shards if shard.output.path in self._present}
        changed = [name for name, value in settings.items() if self._earlier.get(name) != value]
        if changed and self._begun:
            cause = _CHANGES.get(changed[0], f"other options (--{changed[0]} changed)")
            raise SettingError(f"{self.folder.name} holds shards scored with {cause}. {_ADVICE}")
        if changed:
            for note in self._notes.files():
                note.delete()
            (self._notes / "run").write(json.dumps(settings, indent=1).encode())
        self.sweep(shards)
        return finished

    def sweep(self, shards: Sequence[Shard]) -> None:
        """Delete the drafts that a killed process left of these shards and their notes."""
        places = [self._notes / "run"]
        places += [p for s in shards for p in (s.output, s.note("receipt"), s.note("rejects"), s.note("scores"))]
        ours = {f"{folder}/.{name[:64]}" for folder, name in (posixpath.split(place.path) for place in places)}
        for place in self.folder.files():
            if place.path.endswith(".partial") and place.path.rsplit(".", 2)[0] in ours:
                place.delete()

    def _tally(self, shard: Shard) -> Tally:
        receipt = self._read(shard.note("receipt"))
        if not receipt:
            raise SettingError(
                f"{shard.output.name} exists, and predict did not write it. Move it, or change --out-dir."
            )
        if receipt["input"] != shard.fingerprint:
            raise SettingError(
                f"{shard.source.name}: this input changed after it was scored into {shard.output.name}. "
                "Delete that file to score it again, or use a new --out-dir."
            )
        return Tally(**receipt["tally"])

    def _read(self, note: Place) -> dict[str, Any]:
        try:
            return dict(json.loads(note.read())) if note.path in self._present else {}
        except (ValueError, TypeError) as error:
            raise SettingError(f"{note.name} is damaged. {_ADVICE}") from error
