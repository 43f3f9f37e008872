"""What each label's threshold is asked to achieve. A model keeps its goals, so that an update can meet them again."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, get_args

from shallows.base.errors import SettingError
from shallows.base.phrases import listed
from shallows.data.examples import Examples
from shallows.models.decision import NEVER, Decision, OneLabel
from shallows.training.decisions import plain_decision

Measure = Literal["precision", "recall", "threshold"]
OPTIONS: dict[Measure, str] = {"precision": "--precision", "recall": "--recall", "threshold": "--set"}


class Goal(NamedTuple):
    """A precision or a recall to show on held-out rows, or the threshold itself."""

    measure: Measure
    value: float

    def __str__(self) -> str:
        if self.measure == "threshold":
            return "set by hand"
        return f"{100 * self.value:g}% {self.measure}"


@dataclass(frozen=True)
class Goals:
    """`shared` is the goal of every label that has none of its `own`. Labels go by their names as text."""

    shared: Goal | None = None
    own: Mapping[str, Goal] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return self.shared is not None or bool(self.own)

    @staticmethod
    def asked(decision: Decision, **given: Any) -> "Goals":
        """For each measure: a number, "LABEL=NUMBER", a list of those, or a mapping from label to number."""
        if isinstance(ready := given.get("precision"), Goals):
            return ready
        goals: dict[str | None, Goal] = {}
        for measure, option in OPTIONS.items():
            for label, value in _items(given.get(measure)):
                name = None if label is None else str(decision.labels[decision.place(label)])
                if name in goals:
                    whom = "all labels" if name is None else repr(name)
                    raise SettingError(f"{option} gives {whom} a second goal, and a threshold can serve one. Drop one.")
                goals[name] = Goal(measure, _share(measure, value))
        shared = goals.pop(None, None)
        if shared and shared.measure == "recall" and isinstance(decision, OneLabel) and len(decision.labels) == 2:
            choices = " or ".join(f"--recall '{label}={shared.value:g}'" for label in decision.labels)
            raise SettingError(f"Of two labels, finding more of one finds less of the other. Give {choices}.")
        return Goals(shared, {name: goal for name, goal in goals.items() if name is not None})

    @staticmethod
    def saved_in(tuning: Mapping[str, Any]) -> "Goals":
        shared = next((Goal(measure, tuning[measure]) for measure in get_args(Measure) if measure in tuning), None)
        return Goals(shared, {label: Goal(*goal) for label, goal in tuning.get("label_goals", {}).items()})

    def as_tuning(self) -> dict[str, Any]:
        shared = {self.shared.measure: self.shared.value} if self.shared else {}
        own = {label: tuple(goal) for label, goal in self.own.items()}
        return shared | ({"label_goals": own} if own else {})

    def updated(self, new: "Goals") -> "Goals":
        """A shared goal is for every label, so it replaces all that went before."""
        return new if new.shared else Goals(self.shared, {**self.own, **new.own})

    def of(self, label: object) -> Goal | None:
        return self.own.get(str(label), self.shared)

    def measures(self) -> set[Measure]:
        return {goal.measure for goal in (self.shared, *self.own.values()) if goal}

    def by_threshold(self, decision: Decision) -> Iterator[tuple[Goal, list[int]]]:
        """Each goal, with the places of the labels that meet it together, at one threshold.

        Of three or more exclusive labels, each has too few answers to show much, so they pool theirs. Of two, the
        common one's answers would hide the rare one's errors.
        """
        names = list(map(str, decision.labels))
        yield from ((self.own[name], [place]) for place, name in enumerate(names) if name in self.own)
        others = [place for place, name in enumerate(names) if name not in self.own]
        if self.shared is None or not others:
            return
        if isinstance(decision, OneLabel) and len(names) > 2:
            yield self.shared, others
        else:
            yield from ((self.shared, [place]) for place in others)


def require_labels(task: str, option: str) -> None:
    if task in ("regression", "tagging"):
        raise SettingError(f"{option} is for choosing among labels, but this task is {task}.")


def require_reachable(precision: Any, examples: Examples) -> None:
    """Fail before any training, if the goals make no sense for these rows."""
    if precision is None:
        return
    require_labels(examples.targets.task, "--precision")
    goals = Goals.asked(plain_decision(examples), precision=precision)
    if lacking := sorted(goals.own.keys() - set(map(str, examples.targets.labels))):
        raise SettingError(
            f"{examples.source} has no row of {listed(lacking)}, for which the --like model has a goal. "
            "Add the rows that it had, or replace its goals with --precision."
        )


def _items(given: Any) -> list[tuple[Any, Any]]:
    """Each label, or None for all of them, with its value as it was given."""
    if given is None:
        return []
    if isinstance(given, Mapping):
        return list(given.items())
    if isinstance(given, str) and "=" in given:
        label, _, value = given.rpartition("=")
        return [(label, value)]
    if isinstance(given, Sequence) and not isinstance(given, str):
        return [item for one in given for item in _items(one)]
    return [(None, given)]


def _share(measure: Measure, given: Any) -> float:
    is_threshold = measure == "threshold"
    if is_threshold and given == "never":
        return NEVER
    try:
        share = float(given)
    except (TypeError, ValueError):
        share = float("nan")
    if 0 < share < 1 or (is_threshold and share in (0, 1)):
        return share
    wanted = "a probability from 0 to 1, or never" if is_threshold else "a share between 0 and 1"
    raise SettingError(f"{OPTIONS[measure]} is {given!r:.40}. Give {wanted}, such as 0.9, or LABEL=0.9 for one label.")
