"""`--like`: all that made a saved model is used again, or the user is told what is missing."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from shallows.api.options import TeachingOptions
from shallows.api.origin import REPEATED, is_portable
from shallows.base.errors import SettingError
from shallows.base.phrases import listed
from shallows.base.progress import log
from shallows.data.examples import Examples
from shallows.models.metrics import metrics_for
from shallows.models.model import Model
from shallows.models.recipes.base import Recipe
from shallows.selection.goals import Goals
from shallows.selection.origin import PATH_SETTINGS, path_settings
from shallows.training.decisions import plain_decision


def options_like(old: Model, given: TeachingOptions) -> TeachingOptions:
    """The model keeps an option that is a word or a number. One that was a file must be given again, or be "none"."""
    recorded = {name: value for name, value in old.origin.get("options", {}).items() if name in REPEATED}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None or name == "vectors"}
    declined = {name for name in REPEATED if _says_none(options.get(name))}
    if "unlabelled" in declined and "teacher" not in options:
        declined.add("teacher")  # It would have nothing to label.
    wanted = {name: value for name, value in recorded.items() if name not in options and name not in declined}
    needs = old.origin.get("needs", ())
    if missing := {_flag(name): value for name, value in wanted.items() if name in needs or not is_portable(value)}:
        had = " and ".join(f"{flag} ({value})" for flag, value in missing.items())
        raise SettingError(
            f"The --like model was made with {had}, and a model without that may be much worse. "
            f"Give {' and '.join(missing)} again, or go without: {' '.join(f'{flag} none' for flag in missing)}."
        )
    if wanted:
        log.info(f"As before: {' '.join(f'{_flag(name)} {value}' for name, value in wanted.items())}.")
    return cast(TeachingOptions, {name: value for name, value in (options | wanted).items() if name not in declined})


def _says_none(value: Any) -> bool:
    return isinstance(value, str | list) and value in ("none", ["none"])


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def require_files(old: Model, recipe: Recipe) -> None:
    """The model knows its own vectors or encoder only by name, which must not be mistaken for one on the Hub."""
    for setting, name in path_settings(recipe.to_json()):
        if name in old.origin.get("files", ()) and not Path(name).exists():
            raise SettingError(
                f"The --like model was made with the {setting} in {name}, and does not keep their path. "
                f"Give it again with {PATH_SETTINGS[setting]}, or run this in the folder that holds {name}."
            )


def goals_like(old: Model, precision: Any, examples: Examples) -> Goals | None:
    goals = Goals.saved_in(old.tuning)
    if precision is not None:
        goals = goals.updated(Goals.asked(plain_decision(examples), precision=precision))
    return goals or None


def metric_like(tuning: Mapping[str, Any], examples: Examples) -> str | None:
    metric, targets = tuning.get("metric"), examples.targets
    if metric in (None, *metrics_for(targets.task, targets.labels)):
        return metric
    log.warning(f"The --like model was tuned for {metric}, which does not suit this data; the usual metric is used.")
    return None


def warn_of_losses(old: Model, origin: Mapping[str, Any], examples: Examples) -> None:
    """A model learns only from the rows that it is given now, which a user may not expect of an update."""
    if lost := sorted(set(map(str, old.labels)) - set(map(str, examples.targets.labels))):
        log.warning(f"The --like model has the labels {listed(lost)}, which this data lacks, so the new one will too.")
    for role, noun in ("train", "labelled"), ("unlabelled", "unlabelled"):
        before, now = (_tables(own, role) for own in (old.origin, origin))
        rows_before, rows_now = (_rows(own, role) for own in (old.origin, origin))
        kept = {mark for table in now for mark in (table["name"], table["sha256"])}
        gone = [table["name"] for table in before if not kept & {table["name"], table["sha256"]}]
        if 0 < rows_now < rows_before:
            advice = f" To keep what it knew, give {listed(gone)} too." if gone else ""
            log.warning(f"The --like model learnt from {rows_before:,} {noun} rows, and this has {rows_now:,}.{advice}")
        elif gone and now:
            log.info(f"The --like model also learnt from {listed(gone)}, which this one does not.")
    if _tables(old.origin, "dev") and not _tables(origin, "dev"):
        log.info("The --like model was validated on --dev rows. Without them, training rows are held out instead.")


def _rows(origin: Mapping[str, Any], role: str) -> int:
    if role == "train":
        return int(origin.get("labelled_rows", 0))
    return sum(table["rows"] for table in _tables(origin, role))


def _tables(origin: Mapping[str, Any], role: str) -> list[dict[str, Any]]:
    return [table for table in origin.get("data", ()) if table["role"] == role]
