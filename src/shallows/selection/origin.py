"""A model's record of what made it. It has no path and no clock time, so the same run gives the same bytes anywhere."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from shallows import __version__
from shallows.base.outcome import Outcome
from shallows.data.examples import Examples
from shallows.models.metrics.summary import summarise
from shallows.models.model import Model

# The settings that may name a file or a folder, with the option that gives each.
PATH_SETTINGS = {"vectors": "--vectors", "encoder": "--set encoder="}


def stamped(model: Model, origin: Mapping[str, Any]) -> Model:
    """With its release and `origin`. A setting keeps only its file's name, which joins the origin's `files`."""
    files = {Path(path).name for _, path in path_settings(model.settings) if Path(path).exists()}
    facts = {"release": __version__, **origin, **model.origin}
    if files:
        facts["files"] = tuple(sorted(files))
    return replace(model, settings=_without_folders(model.settings), origin=facts)


def validation_scores(held: Examples, outcome: Outcome, label_count: int) -> dict[str, Any]:
    summary = summarise(held, outcome, label_count)
    summary.pop("positive_label", None)
    return {"rows": len(held)} | {name: round(own, 6) for name, own in summary.items() if isinstance(own, float)}


def path_settings(settings: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each one's name and value, in an ensemble's members too."""
    yield from ((name, settings[name]) for name in PATH_SETTINGS if settings.get(name))
    for member in settings.get("members") or ():
        yield from path_settings(member)


def _without_folders(settings: Mapping[str, Any]) -> dict[str, Any]:
    own = {name: settings[name] for name in PATH_SETTINGS if settings.get(name)}
    changes: dict[str, Any] = {name: Path(path).name for name, path in own.items() if Path(path).exists()}
    if settings.get("members"):
        changes["members"] = list(map(_without_folders, settings["members"]))
    return {**settings, **changes}
