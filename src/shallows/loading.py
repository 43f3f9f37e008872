"""Opening a model, whichever format holds it."""

import importlib
import os
from collections.abc import Iterator

from shallows.base.addresses import StrPath
from shallows.base.errors import ModelFileError, OutputError
from shallows.base.lazy import naming_missing_libraries
from shallows.base.parts import Part
from shallows.models.container import (
    Buffer,
    deserialise,
    is_container,
    is_fasttext,
    kinds_named,
    map_file,
    starts_like_ours,
)
from shallows.models.model import Model


def load(source: StrPath | bytes, *, device: str = "cpu") -> Model:
    """Open a saved model, or a supervised model of fastText's.

    Parameters
    ----------
    source : path or bytes
        The model's file, or its content. The file is not needed afterwards.
    device : str, default "cpu"
        Where PyTorch runs a deep model, such as "cuda". Other models always run on the CPU.

    Returns
    -------
    Model

    Examples
    --------
    >>> model = shallows.load("model.safetensors")
    >>> model.predict("Where is my parcel?")
    'delivery'
    """
    if isinstance(source, bytes | bytearray | memoryview):
        model = _parse(bytes(source), "the bytes given")
    else:
        model = _parse(map_file(source), os.fspath(source))
    if device == "cpu":
        return model
    from shallows.base.pytorch import on_device

    return on_device(model, device)


def require_model_or_nothing(path: StrPath) -> None:
    """Fail now, not after training, unless a model can be saved at `path` without costing another kind of file."""
    from pathlib import Path

    from shallows.base.files import require_writable

    require_writable(Path(path).parent)
    if Path(path).is_file() and Path(path).stat().st_size and not is_model_file(path):
        raise OutputError(f"{path} exists and is not a model, so it is not replaced. Move it, or change --out.")


def is_model_file(path: StrPath) -> bool:
    """By its first bytes, so a damaged model counts."""
    from pathlib import Path

    from shallows.base.files import reporting_failure

    if not Path(path).is_file():
        return False
    with reporting_failure(path), Path(path).open("rb") as file:
        head = file.read(64)
    return is_fasttext(head) or starts_like_ours(head)


def _parse(data: Buffer, source: str) -> Model:
    if is_fasttext(data):
        from shallows.fasttext.file_format import parse_fasttext
        from shallows.fasttext.scorer import as_model

        return as_model(parse_fasttext(data, source), source)
    if is_container(data):
        with naming_missing_libraries("This model"):
            register_kinds(kinds_named(data))
        if isinstance(model := deserialise(data, source), Model):
            return model
    raise ModelFileError(
        f"{source}: not a model file. Give one that `shallows train` or `compare` wrote, or fastText's .bin or .ftz."
    )


def register_kinds(wanted: set[str] | None = None) -> None:
    """Import the modules that define some kinds of part, or all. Importing them all would outlast a short job."""
    for module in _modules_of_parts():
        importlib.import_module(f"shallows.{module}")
        if wanted and wanted <= Part.kinds.keys():
            return


def _modules_of_parts() -> Iterator[str]:
    """The commonest first."""
    yield from (f"models.scorers.{name}" for name in ("bag", "blend", "pooled", "fields", "features"))
    import pkgutil

    for room in ("scorers", "pooling"):
        folders = importlib.import_module(f"shallows.models.{room}").__path__
        yield from (f"models.{room}.{module.name}" for module in pkgutil.iter_modules(folders))
    yield "fasttext.scorer"
