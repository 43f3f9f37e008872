"""What all recipes share: checked settings, and their form as JSON and on the command line."""

import dataclasses
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

from shallows.base.annotations import Between, coerce, field_types, in_words
from shallows.base.docstrings import Parameter, described_fields, with_section
from shallows.base.errors import SettingError
from shallows.base.tasks import Form, Label, Profile, Task

Count = Annotated[int, Between(1)]
Natural = Annotated[int, Between(0)]
Positive = Annotated[float, Between(1e-30, 1e30)]
NonNegative = Annotated[float, Between(0, 1e30)]
Share = Annotated[float, Between(0, 1)]
Length = Annotated[int, Between(1, 16)]
Loss = Literal["log", "hinge", "squared-hinge"]
ClassWeight = Literal["balanced"] | dict[Label, float] | None
AnyRecipe = TypeVar("AnyRecipe", bound="Recipe")

TEXT_TASKS: frozenset[Task] = frozenset({"single-label", "multi-label", "regression"})


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A frozen description of a model. A setting left as None is chosen from the data, by `resolved`.

    The string below each setting describes it, for editors and for `listing_settings`.
    """

    class_weight: ClassWeight = None
    """How much each label's rows count in training: "balanced" makes rare labels count as much as common ones, and a
    dict gives each label's weight.
    """
    taught: bool = False
    """Whether the model also learns from a teacher's labels for unlabelled rows. `train` and `compare` set it."""

    tasks: ClassVar[frozenset[Task]] = TEXT_TASKS
    forms: ClassVar[frozenset[Form]] = frozenset({"text", "pair"})
    # True where stopping after n epochs equals training for n, so that validation can choose `epochs`.
    epochs_from_validation: ClassVar[bool] = False
    # True where one training takes minutes, so that it is validated on one holdout and never repeated.
    costly: ClassVar[bool] = False
    # True where it is much the same model without pretrained vectors.
    vectors_optional: ClassVar[bool] = False

    def __post_init__(self) -> None:
        for name, hint in field_types(type(self)).items():
            value = getattr(self, name)
            value = None if name == "vectors" and value == "none" else value  # As `compare` spells it.
            try:
                object.__setattr__(self, name, coerce(value, hint))
            except ValueError:
                raise SettingError(f"{type(self).__name__}: {name} is {value!r}; use {in_words(hint)}.") from None

    def __repr__(self) -> str:
        changed = [
            f"{field.name}={getattr(self, field.name)!r}"
            for field in dataclasses.fields(self)
            if getattr(self, field.name) != field.default
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __init_subclass__(cls) -> None:
        cls.__repr__ = Recipe.__repr__  # type: ignore[method-assign]  # Or @dataclass would write its own.

    def supports(self, task: Task, form: Form) -> bool:
        return task in self.tasks and form in self.forms

    def require_installed(self) -> None:
        """Raise MissingExtraError if training this recipe needs an optional dependency that is absent."""

    def resolved(self, profile: Profile) -> Self:
        """This recipe with its open settings filled in."""
        return self.replace(
            **{name: value for name, value in self.automatic(profile).items() if getattr(self, name) is None}
        )

    def automatic(self, profile: Profile) -> dict[str, Any]:
        """The values that settings left as None take on such data."""
        return {}

    def settings(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def replace(self, **settings: Any) -> Self:
        known = field_types(type(self))
        for name in settings:
            if name not in known:
                raise SettingError(f"{type(self).__name__} has no setting {name!r}. It has: {', '.join(known)}.")
        return dataclasses.replace(self, **settings)

    def assign(self, assignments: Mapping[str, Any] | Sequence[str]) -> Self:
        """Apply settings by name, or `name=value` strings whose values are JSON, `none`, `2,5` or plain words."""
        if isinstance(assignments, Mapping):
            return self.replace(**assignments)
        settings = {}
        for assignment in assignments:
            name, equals, text = assignment.partition("=")
            if not equals:
                raise SettingError(f"--set {assignment}: expected name=value, such as epochs=10.")
            name = name.strip().replace("-", "_")
            if name in settings:
                raise SettingError(f"--set gives {name} twice, and it takes one value. Remove one.")
            settings[name] = _parse(text, field_types(type(self)).get(name, str))
        return self.replace(**settings)

    def to_json(self) -> dict[str, Any]:
        settings = {name: getattr(self, name) for name in field_types(self.kind())}
        return {"recipe": self.kind().__name__, **json.loads(json.dumps(settings, default=Recipe.to_json))}

    @classmethod
    def kind(cls) -> type["Recipe"]:
        """Our own class. A user's subclass trains and is saved as the one that it extends."""
        return next(base for base in cls.__mro__ if base.__module__.startswith("shallows."))


def listing_settings(recipe: type[AnyRecipe]) -> type[AnyRecipe]:
    """Adds every setting to a public recipe's docstring, with its range and its default, the inherited ones last."""
    hints, defaults = field_types(recipe), {field.name: field.default for field in dataclasses.fields(recipe)}
    settings: dict[str, Parameter] = {}
    for base in recipe.__mro__[:-1]:
        for name, described in described_fields(base.__module__, base.__name__).items():
            if name in hints and name not in settings:
                settings[name] = described._replace(type=f"{in_words(hints[name])}, default {defaults[name]!r}")
    recipe.__doc__ = with_section(recipe.__doc__, "Parameters", settings.values())
    return recipe


def _parse(text: str, hint: Any) -> Any:
    for spelling in (text, {"none": "null"}.get(text.lower(), text.lower()), f"[{text}]", f"0{text}"):
        try:
            return coerce(json.loads(spelling), hint)
        except ValueError:
            continue
    return text


@dataclass(frozen=True)
class Choice:
    options: tuple[Any, ...]


@dataclass(frozen=True)
class Span:
    """Numbers from `low` to `high`, searched on a log scale. Whole bounds give whole numbers."""

    low: float
    high: float


Space = Mapping[str, Choice | Span]


@dataclass(frozen=True)
class Preset:
    """`cost` is training time relative to `bow`, roughly; `compare` tries cheap presets first.

    `joins` says when it takes part unasked: "first", whatever it costs; "always"; in time left over ("spare"); or
    only when "named". The search leaves the `fixed` settings alone.
    """

    name: str
    recipe: Recipe
    summary: str
    space: Callable[[Profile], Space] = lambda profile: {}
    cost: float = 1.0
    joins: Literal["first", "always", "spare", "named"] = "always"
    fixed: frozenset[str] = frozenset()
