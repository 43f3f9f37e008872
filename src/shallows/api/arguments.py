"""From a caller's arguments to models, files and ways of reading. Prediction needs no more than these."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

from shallows.api.options import names_in
from shallows.base.errors import SettingError
from shallows.base.files import StrPath, reporting_failure
from shallows.base.pytorch import on_device
from shallows.data.places import Place
from shallows.data.records import ReadOptions
from shallows.data.rejects import current_rejects, open_rejects, rejects_place
from shallows.data.sources import find_sources, is_name, items_of
from shallows.loading import load
from shallows.models.model import Model

_READ_OPTIONS = ("format", "encoding", "delimiter", "quoting", "header", "merge_splits")


def as_model(model: Model | StrPath) -> Model:
    return model if isinstance(model, Model) else load(model)


def model_to_run(model: Model | StrPath, device: str | None) -> Model:
    """Without a `device`, a deep model from a file takes a GPU if there is one, and a `Model` stays where it is."""
    return model if isinstance(model, Model) and device is None else on_device(as_model(model), device)


def read_options(options: Mapping[str, Any]) -> ReadOptions:
    given = {name: options[name] for name in _READ_OPTIONS if name in options}
    return ReadOptions(**given, on_bad=current_rejects.get())


def rejecting(name: StrPath | None, inputs: Iterable[Place]) -> AbstractContextManager[Any]:
    """Inside it, a record that cannot be read goes to the file `name`. Without a name, it stops the command."""
    place = rejects_place(name)
    require_apart(inputs, rejects=place)
    return open_rejects(place)


def mapping_in(given: Mapping[str, str | None] | str | Sequence[str] | None) -> dict[str, str]:
    """`--column NAME=COLUMN`, for each of a model's columns that has another name in the data."""
    if isinstance(given, Mapping):
        return {name: column or "" for name, column in given.items()}
    if odd := [item for item in names_in(given) if "=" not in item]:
        raise SettingError(f"--column {odd[0]}: expected NAME=COLUMN, the model's name and then the file's.")
    return dict(item.partition("=")[::2] for item in names_in(given))


def files_in(*inputs: Any) -> list[Place]:
    """The files that some data arguments name."""
    named = [item for data in inputs for item in items_of(data) if is_name(item)]
    sources = [source for item in named for source in find_sources(item, ReadOptions())]
    return [source.place for source in sources if source.place]


def places_of(*names: Any) -> list[Place]:
    """Of those arguments that are paths, such as a model's, and not objects."""
    return [Place.parse(name) for name in names if is_name(name)]


def output_place(out: StrPath | None) -> Place | None:
    """None stands for standard output, or for no output."""
    return None if out in (None, "-", "/dev/stdout") else Place.parse(out or "")


def require_apart(inputs: Iterable[Place], **outputs: Place | None) -> None:
    taken = {place.identity for place in inputs}
    for option, place in outputs.items():
        if place is None:
            continue
        with reporting_failure(place.name):
            if place.identity in taken or place.is_folder():
                raise SettingError(
                    f"--{option} {place.name} is a folder or an input, or another output. Name a new file."
                )
        taken.add(place.identity)
