"""The versions that a result depends on."""

import platform
from importlib.metadata import version

from shallows import __version__

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "optuna", "pyarrow")


def versions() -> dict[str, str]:
    own = {"shallows": __version__, "python": platform.python_version()}
    return own | {library: version(library) for library in _LIBRARIES}
