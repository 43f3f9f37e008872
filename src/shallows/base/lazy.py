"""Public names that are imported on first use."""

import importlib
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from shallows.base.errors import MissingExtraError


def lazy_names(package: str, homes: Mapping[str, Sequence[str]]) -> tuple[Any, Callable[[], list[str]], list[str]]:
    """A package's `__getattr__`, `__dir__` and `__all__`. `homes` has each module's names, which may be its own."""
    home_of = {name: home for home, names in homes.items() for name in names}

    def find(name: str) -> Any:
        if name not in home_of:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        with naming_missing_libraries(f"{package}.{name}"):
            module = importlib.import_module(f"{package}.{home_of[name]}")
        value = module if name == home_of[name] else getattr(module, name)
        setattr(sys.modules[package], name, value)
        return value

    return find, lambda: sorted(home_of), sorted(home_of)


@contextmanager
def naming_missing_libraries(feature: str) -> Iterator[None]:
    """An install without dependencies can load a model and predict. For anything more, this says what to add."""
    try:
        yield
    except ModuleNotFoundError as error:
        library = (error.name or "shallows").partition(".")[0]
        if library == "shallows":
            raise
        raise MissingExtraError(
            f"{feature} needs {library}, which is not installed. To add it and every other dependency, run: "
            "pip install shallows (in a clone: pip install .)"
        ) from error
