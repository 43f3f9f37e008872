"""All that reading a table decided."""

from dataclasses import dataclass

from shallows.base.parts import Part
from shallows.base.tasks import Label


@dataclass(frozen=True)
class Schema(Part, kind="columns"):
    """Where a table keeps each role. Several `label` columns are one 0/1 column for each label.

    Several `text` columns are read as one text. Exactly two are also a pair, unless they are `one_document`.
    `classes` are what the label column's numbers stand for. `exact_labels` keeps `Spam` apart from `spam`.
    """

    text: tuple[str, ...] = ()
    label: tuple[str, ...] = ()
    group: str | None = None
    weight: str | None = None
    label_separator: str | None = None
    features: tuple[str, ...] = ()
    one_document: bool = False
    classes: tuple[Label, ...] = ()
    exact_labels: bool = False
    time: str | None = None

    @property
    def fields(self) -> tuple[str, ...]:
        """All that a model reads."""
        return self.text + self.features

    @property
    def paired(self) -> bool:
        return len(self.text) == 2 and not self.one_document
