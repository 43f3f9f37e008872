"""shallows inside other tools. Each name imports its tool on first use."""

from typing import TYPE_CHECKING

from shallows.base.lazy import lazy_names

if TYPE_CHECKING:
    from shallows.integrations.datatrove import DatatroveFilter as DatatroveFilter
else:
    __getattr__, __dir__, __all__ = lazy_names(__name__, {"datatrove": ["DatatroveFilter"]})
