"""shallows inside other tools. Each name imports its tool on first use."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shallows.integrations.datatrove import DatatroveFilter

__all__ = ["DatatroveFilter"]


def __getattr__(name: str) -> Any:
    if name != "DatatroveFilter":
        raise AttributeError(f"module 'shallows.integrations' has no attribute {name!r}")
    from shallows.integrations.datatrove import DatatroveFilter

    return DatatroveFilter


def __dir__() -> list[str]:
    return __all__
