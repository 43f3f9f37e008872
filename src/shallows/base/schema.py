"""All that reading a table decided. A model saves it, and finds its columns in other records by it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from shallows.base.errors import DataError
from shallows.base.parts import Part
from shallows.base.phrases import as_options, listed
from shallows.base.spelling import folded, is_positional
from shallows.base.tasks import Label, Task

Names = tuple[str, ...]
Binding = dict[str, str | None]  # For each of a schema's names, the column that holds it. None is read as empty.
LabelCells = Literal["names", "scores"]

_OPTIONS = (
    *("text", "one_document", "features", "label", "label_cells", "label_separator", "exact_labels", "merge_labels"),
    *("verdict", "group", "weight", "time", "time_format", "task"),
)


class MissingColumnsError(DataError):
    def __init__(self, missing: Names, available: Names) -> None:
        self.missing, self.available = missing, available
        super().__init__(
            f"The model reads {listed(missing)}, but the frame has {listed(available)}. Rename its columns, "
            f"or map them: shallows.predict(model, frame, column={{{missing[0]!r}: NAME}})."
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.missing, self.available)


@dataclass(frozen=True)
class Schema(Part, kind="columns"):
    """A user's options are a partial schema, and inference fills in the rest.

    Several `text` columns are read as one text. Exactly two are also a pair, unless they are `one_document`.
    `label_cells` hold names of labels, which a `label_separator` may join, or a score for each label.
    `classes` are what the label column's numbers stand for. `exact_labels` keeps `Spam` apart from `spam`, and
    `merge_labels` makes them one even where both are common. The column `verdict` accepts or rejects each label.
    """

    text: Names = ()
    label: Names = ()
    group: str | None = None
    weight: str | None = None
    label_separator: str | None = None
    features: Names = ()
    one_document: bool = False
    classes: tuple[Label, ...] = ()
    exact_labels: bool = False
    time: str | None = None
    time_format: str | None = None
    task: Task | None = None
    label_cells: LabelCells | None = None
    merge_labels: bool = False
    verdict: str | None = None

    @property
    def fields(self) -> Names:
        """All that a model reads."""
        return self.text + self.features

    @property
    def optional(self) -> Names:
        """The columns that say how rows are used. Held-out tables may lack them."""
        return tuple(filter(None, (self.group, self.weight, self.time, self.verdict)))

    @property
    def paired(self) -> bool:
        return len(self.text) == 2 and not self.one_document

    @property
    def nameless(self) -> bool:
        """Whether the texts came without names, so that there is none to look for."""
        return all(map(is_positional, self.text))

    def keywords(self) -> dict[str, Any]:
        """The arguments of `train` that repeat this schema. `classes` come from the file, and need none."""
        keywords: dict[str, Any] = {}
        for field in _OPTIONS:
            value = getattr(self, field)
            if isinstance(value, tuple) and value:
                value = list(value) if len(value) > 1 else value[0]
            if value not in (None, False, ()):
                keywords[_keyword(field)] = value
        return keywords

    def updated(self, **keywords: Any) -> "Schema":
        """With some of `train`'s arguments. One that is None changes nothing, and nor does one of another kind."""
        given = {field: keywords.get(_keyword(field)) for field in _OPTIONS}
        for field in ("text", "label", "features"):
            names = given[field]
            given[field] = (names,) if isinstance(names, str) else (names and tuple(names)) or None
        return replace(self, **{field: value for field, value in given.items() if value is not None})

    def options(self) -> list[str]:
        """The command line's words for `keywords`."""
        return as_options(self.keywords())

    def bind(
        self, available: Iterable[str], mapping: Mapping[str, str] | None = None, *, lone: bool = False
    ) -> Binding:
        """The column for each field. A table must have them all, but a `lone` record needs only one of the texts.

        `mapping` gives a field a column of another name, or with "" none.
        """
        available, binding = tuple(available), dict.fromkeys(self.fields)
        wanted = {name: (mapping or {}).get(name, name) for name in self.fields}
        binding |= {name: find_column(column, available) for name, column in wanted.items() if column}
        missing = tuple(name for name, column in wanted.items() if column and binding[name] is None)
        if missing and not (lone and any(binding[name] for name in self.text)):
            raise MissingColumnsError(missing, available)
        return binding


def _keyword(field: str) -> str:
    return "feature" if field == "features" else field


def find_column(name: str, available: Sequence[str]) -> str | None:
    """The column of this name, or else the only one that differs from it just in case, spaces or punctuation."""
    if name in available:
        return name
    alike = [column for column in available if folded(column) == folded(name)]
    return alike[0] if len(alike) == 1 else None
