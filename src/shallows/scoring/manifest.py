"""What an output folder remembers, in `.shallows/`: the run's settings, and a receipt for each shard.

A shard is finished once both its receipt and its output exist. Separate jobs may share a folder without
locks: each writes only its own shards' files, and every file says which settings it was made under.
"""

import hashlib
import json
import posixpath
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from shallows.base.errors import SettingError
from shallows.base.files import reporting_failure
from shallows.data.places import Place
from shallows.data.records import Source
from shallows.scoring.statistics import Statistics

_SIDECARS = ".shallows"
_SCORES = ".top.scores"
_ADVICE = "Use a new --out-dir, or delete this one to start again."
_CHANGES = {"model": "another model", "root": "inputs in another folder", "inputs": "--keep-top over other inputs"}


@dataclass(frozen=True, eq=False)
class Shard:
    source: Source
    folder: Place
    name: str

    def fingerprint(self) -> list[int | None]:
        return self.source.place.fingerprint() if self.source.place else []

    @property
    def output(self) -> Place:
        return self.folder / self.name

    def sidecar(self, kind: str) -> Place:
        return self.folder / _SIDECARS / f"{self.name}.{kind}"

    def write_receipt(self, run: str, fingerprint: list[int | None], stats: Statistics) -> None:
        receipt = {"run": run, "input": fingerprint, "tally": stats.to_json()}
        self.sidecar("receipt").write(json.dumps(receipt, separators=(",", ":")).encode())


class Manifest:
    """`run` is a digest of the settings, once `begin` has accepted them."""

    def __init__(self, folder: Place) -> None:
        self.folder, self._sidecars = folder, folder / _SIDECARS
        with reporting_failure(folder.name):
            if folder.exists() and not folder.is_folder():
                raise SettingError(f"--out-dir {folder.name} is a file. Name a folder, or use --out.")
            present = {place.path for place in folder.files()}
        self._earlier = self._read(self._sidecars / "run")
        self._begun = self._has_finished_shard(present)
        self._root = self.run = ""

    def root_of(self, places: Sequence[Place]) -> str:
        """The folder that names are relative to. Rerunning some of the inputs must not rename them."""
        folders = [posixpath.dirname(f"/{place.path.lstrip('/')}") for place in places]
        self._root = posixpath.commonpath(folders)
        earlier = self._earlier.get("root")
        if self._begun and earlier and posixpath.commonpath([earlier, self._root]) == earlier:
            self._root = earlier
        return self._root

    @staticmethod
    def digest(shards: Sequence[Shard]) -> str:
        return hashlib.sha256(json.dumps([[shard.name, shard.fingerprint()] for shard in shards]).encode()).hexdigest()

    def begin(self, shards: Sequence[Shard], settings: dict[str, Any]) -> list[Shard]:
        """Those still to do. Refuses, before anything is written, to mix the results of different runs."""
        settings = json.loads(json.dumps(settings | {"root": self._root}))
        given = {name: value for name, value in settings.items() if value is not None}
        self.run = hashlib.sha256(json.dumps(given, sort_keys=True).encode()).hexdigest()[:16]
        finished = self.finished(shards)
        for shard in finished:
            self._require_same_input(shard)
        changed = [name for name, value in settings.items() if self._earlier.get(name) != value]
        if changed and self._begun:
            cause = _CHANGES.get(changed[0], f"other options (--{changed[0]} changed)")
            raise SettingError(f"{self.folder.name} holds shards scored with {cause}. {_ADVICE}")
        if changed:
            for sidecar in self._sidecars.files():
                if sidecar.path.endswith(_SCORES) and not sidecar.path.endswith(self.score_file_kind):
                    sidecar.delete()
            (self._sidecars / "run").write(json.dumps(settings, indent=1).encode())
        return [shard for shard in shards if shard not in finished]

    @property
    def score_file_kind(self) -> str:
        return f"{self.run}{_SCORES}"

    def finished(self, shards: Sequence[Shard]) -> Collection[Shard]:
        present = {place.identity for place in self.folder.files()}
        return dict.fromkeys(shard for shard in shards if shard.output.identity in present)

    def stats(self, shard: Shard) -> Statistics:
        receipt = self._receipt(shard)
        if receipt.get("run", self.run) != self.run:
            raise SettingError(f"{shard.output.name} was scored by a job with other models or options. {_ADVICE}")
        return Statistics.from_json(receipt["tally"])

    def delete_drafts(self, own: Sequence[Shard], others: Sequence[Shard]) -> None:
        """Delete the drafts that a killed process left, but none that a job with the `others` may be writing."""
        stems = self._draft_stems(own) - self._draft_stems(others)
        if not others:
            stems.add(_draft_stem(self._sidecars / "run"))
        for place in self.folder.files():
            if place.path.endswith(".partial") and place.path.rsplit(".", 2)[0] in stems:
                place.delete()

    def _has_finished_shard(self, present: set[str]) -> bool:
        prefix = f"{self._sidecars.path}/"
        receipts = (path for path in present if path.startswith(prefix) and path.endswith(".receipt"))
        names = (path.removeprefix(prefix).removesuffix(".receipt") for path in receipts)
        return any((self.folder / name).path in present for name in names)

    def _draft_stems(self, shards: Sequence[Shard]) -> set[str]:
        sidecars = [shard.sidecar(kind) for shard in shards for kind in ("receipt", "rejects", self.score_file_kind)]
        return set(map(_draft_stem, [*sidecars, *(shard.output for shard in shards)]))

    def _receipt(self, shard: Shard) -> dict[str, Any]:
        if receipt := self._read(shard.sidecar("receipt")):
            return receipt
        raise SettingError(f"{shard.output.name} exists, and predict did not write it. Move it, or change --out-dir.")

    def _require_same_input(self, shard: Shard) -> None:
        if self._receipt(shard)["input"] != shard.fingerprint():
            raise SettingError(
                f"{shard.source.name}: this input changed after it was scored into {shard.output.name}. "
                "Delete that file to score it again, or use a new --out-dir."
            )

    @staticmethod
    def _read(sidecar: Place) -> dict[str, Any]:
        try:
            return dict(json.loads(sidecar.read())) if sidecar.exists() else {}
        except (ValueError, TypeError) as error:
            raise SettingError(f"{sidecar.name} is damaged. {_ADVICE}") from error


def _draft_stem(place: Place) -> str:
    folder, name = posixpath.split(place.path)
    return f"{folder}/.{name[:64]}"
