"""Every error that shallows raises on purpose. A message says where, what was found and what to do."""

from shallows.base.addresses import redacted


class ShallowsError(Exception):
    """The base of all our errors. The command line prints one without a traceback and exits 2."""

    def __init__(self, message: str) -> None:
        super().__init__(redacted(message))  # Any argument that a message quotes may be a URI with credentials.


class DataError(ShallowsError, ValueError):
    """Texts, labels or a data file cannot be used as given."""


class SettingError(ShallowsError, ValueError):
    """An argument or a recipe's setting is unknown, out of range or at odds with the task."""


class ModelFileError(ShallowsError, ValueError):
    """A model file is missing, damaged or from a later release."""


class TrainingError(ShallowsError, RuntimeError):
    """Training diverged, or would not fit in memory."""


class OutputError(ShallowsError, OSError):
    """A result could not be written."""


class MissingExtraError(ShallowsError, ImportError):
    """A feature needs an optional dependency."""

    @classmethod
    def naming(cls, feature: str, extra: str) -> "MissingExtraError":
        return cls(
            f"{feature} needs the '{extra}' extra. Install it with: pip install 'shallows[{extra}]' "
            f"(in a clone: pip install '.[{extra}]')"
        )
