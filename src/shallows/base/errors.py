"""Every error that shallows raises on purpose. A message says where, what was found and what to do."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from shallows.base.addresses import redacted


class ShallowsError(Exception):
    """The base of every error that shallows raises on purpose. The command line prints one, and exits with 2.

    Parameters
    ----------
    message : str
        Where the fault is, what was found and what to do. Credentials in any URI are taken out.
    """

    def __init__(self, message: str) -> None:
        super().__init__(redacted(message))  # Any argument that a message quotes may be a URI with credentials.


class DataError(ShallowsError, ValueError):
    """Texts, labels or a data file cannot be used as given."""


class Choice(NamedTuple):
    """One way to read the data: the keywords that select it, and what the user would get by it."""

    keywords: Mapping[str, Any]
    outcome: str = ""


class AmbiguityError(DataError):
    """The data can be read in several ways. The message shows keywords; the command line shows whole commands."""

    def __init__(self, problem: str, choices: Sequence[Choice]) -> None:
        self.problem, self.choices = problem, tuple(choices)
        super().__init__(self.told_with(_as_keywords))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.problem, self.choices)

    def told_with(self, spell: Callable[[Mapping[str, Any]], str]) -> str:
        lines = [f"{self.problem} Choose one:"]
        for keywords, outcome in self.choices:
            lines += [f"  # {outcome}"] if outcome else []
            lines.append(f"  {spell(keywords)}")
        return redacted("\n".join(lines))


def _as_keywords(keywords: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in keywords.items())


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Adds the place to errors from code that knows only values."""
    try:
        yield
    except AmbiguityError as error:
        raise AmbiguityError(f"{place}: {error.problem}", error.choices) from error
    except DataError as error:
        raise DataError(f"{place}: {error}") from error


class SettingError(ShallowsError, ValueError):
    """An argument or a recipe's setting is unknown, out of range or at odds with the task."""


class ModelFileError(ShallowsError, ValueError):
    """A model file is missing, damaged or from a later release."""


class TrainingError(ShallowsError, RuntimeError):
    """Training diverged, or would not fit in memory."""


class TeacherError(ShallowsError, RuntimeError):
    """A language model's server cannot be reached, or gives no usable answer."""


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
