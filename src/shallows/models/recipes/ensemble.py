"""The recipe of a blend."""

from dataclasses import dataclass

from shallows.base.errors import SettingError
from shallows.base.tasks import Form, Task
from shallows.models.recipes import as_recipe
from shallows.models.recipes.base import Preset, Recipe


@dataclass(frozen=True, kw_only=True)
class Ensemble(Recipe):
    """A weighted sum of its members' scores, with weights fitted out of fold. Useless members are dropped.

    `members` are recipes or presets' names. The default is the presets that `compare` always tries. With `cascade`,
    a `fused` member takes one partner at most, and asks it only about the texts that it is least sure of.
    """

    members: tuple[Recipe, ...] = ()
    cascade: bool = True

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
