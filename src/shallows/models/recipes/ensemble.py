"""The recipe of a blend."""

from dataclasses import dataclass

from shallows.base.errors import SettingError
from shallows.base.tasks import Form, Task
from shallows.models.recipes import as_recipe
from shallows.models.recipes.base import Preset, Recipe, listing_settings


@listing_settings
@dataclass(frozen=True, kw_only=True)
class Ensemble(Recipe):
    """A weighted sum of several models' scores. The weights are fitted on held-out rows, and useless members go.

    It is the recipe of the presets ensemble and blend.

    Examples
    --------
    >>> recipe = shallows.Ensemble(members=["bow", shallows.NBSVM(ngrams=1)])
    >>> shallows.train("tickets.csv", model=recipe).predict("Where is my parcel?")
    'delivery'
    """

    members: tuple[Recipe, ...] = ()
    """The recipes, or presets' names. Without any, they are the presets that `compare` always tries."""
    cascade: bool = True
    """Whether to keep the ensemble fast. A fused member then takes one partner at most, and asks it only about the
    texts that it is least sure of.
    """

    def __post_init__(self) -> None:
        names = self.members.split(",") if isinstance(self.members, str) else self.members
        if isinstance(names, tuple | list):
            members = [as_recipe(name.strip()) if isinstance(name, str) else name for name in names]
            object.__setattr__(self, "members", members)
        super().__post_init__()
        if any(isinstance(member, Ensemble) for member in self.members):
            raise SettingError("Ensemble: a member is itself an ensemble; list its members instead.")

    def supports(self, task: Task, form: Form) -> bool:
        return task != "tagging" and all(member.supports(task, form) for member in self.members)


PRESETS = (
    Preset("ensemble", Ensemble(), "A blend of the others; beside fused, a cascade", cost=float("inf")),
    Preset("blend", Ensemble(cascade=False), "The full blend, whatever it costs", cost=float("inf"), joins="named"),
)
