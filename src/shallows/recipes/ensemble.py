"""The recipe of a blend."""

from dataclasses import dataclass

from shallows.errors import SettingError
from shallows.recipes.base import Recipe
from shallows.recipes.preset import Preset
from shallows.tasks import Form, Task


@dataclass(frozen=True, kw_only=True)
class Ensemble(Recipe):
    """A weighted sum of its members' scores, with weights fitted out of fold. Useless members are dropped.

    Without `members`, they are the defaults of the presets that `compare` always tries.
    """

    members: tuple[Recipe, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if any(isinstance(member, Ensemble) for member in self.members):
            raise SettingError("Ensemble: a member is itself an ensemble; list its members instead.")

    def supports(self, task: Task, form: Form) -> bool:
        return task != "tagging" and all(member.supports(task, form) for member in self.members)


PRESETS = (Preset("ensemble", Ensemble(), "A blend of the others", cost=float("inf")),)
