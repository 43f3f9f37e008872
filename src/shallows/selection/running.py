"""An honest comparison: choose everything on validation rows, refit, and only then look at the test rows."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import get_args

import numpy as np

from shallows.base.clock import clock
from shallows.base.errors import SettingError, TrainingError
from shallows.base.threads import single_threaded_blas
from shallows.data.examples import Examples
from shallows.models.metrics import metric_for
from shallows.models.metrics.metric import Metric
from shallows.models.recipes.base import Choice, Preset
from shallows.selection.blending import Blender, Blueprint
from shallows.selection.copies import with_units
from shallows.selection.finals import INTERRUPTED_REFIT, Refit, measured_entry, refit_all
from shallows.selection.lineup import BASELINE, ENSEMBLE, choose_presets
from shallows.selection.results import Comparison, Entry
from shallows.selection.search import Search
from shallows.selection.sides import sides_for, sides_in_words, validate_sides
from shallows.selection.significance import includes_zero, interval, resampled_scores
from shallows.selection.splits import Validation, plan_validation
from shallows.selection.teaching import taught_folds
from shallows.selection.thresholds import warn_if_silent
from shallows.selection.trials import ThreadWorkers, Trial, Workers
from shallows.selection.tuned import require_reachable
from shallows.selection.tuner import Sampler, Tuner
from shallows.text.vectors import DEFAULT_VECTORS
from shallows.training import require_learnable
from shallows.training.run import Run

DEFAULT_BUDGET = 60.0
_MOST_SEARCHED_TOKENS = 20_000_000
# A refit shares no work with the trials, and its model is also timed and sized.
_TRAINING_MARGIN, _SCORING_MARGIN, _MEASURING_SECONDS = 1.2, 2.0, 0.2
_RESERVED_SHARE, _MOST_RESERVED_SECONDS = 0.03, 5  # Of the budget, for blending and the bootstrap.
_OVERRUN, _UNDERRUN = 1.2, 0.8  # Shares of the budget past which the board says why.


@dataclass(frozen=True)
class Plan:
    """`started` is when the budget began, on the working clock. `closing_seconds` is kept for the caller.

    `teach` adds taught rows to those that a model trains on.
    """

    models: Sequence[str] | None = None
    budget: float | None = None
    trials: int | None = None
    folds: int | None = None
    precision: float | None = None
    vectors: str | None = DEFAULT_VECTORS
    sampler: Sampler = "tpe"
    started: float = field(default_factory=clock.now)
    closing_seconds: float = 0.0
    workers: Callable[[Validation, Run], Workers] = ThreadWorkers
    teach: Callable[[Examples], Examples] | None = None

    def __post_init__(self) -> None:
        if self.budget is not None and self.trials is not None:
            raise SettingError("--budget and --trials are two ways to end the search. Give one of them.")
        for name, value in (("budget", self.budget), ("trials", self.trials)):
            if value is not None and not 0 < value < math.inf:
                raise SettingError(f"--{name} is {value:g}. Give a number above zero.")
        if self.sampler not in get_args(Sampler):
            raise SettingError(f"--search is {self.sampler!r}. Use {', '.join(get_args(Sampler))}.")

    @property
    def seconds(self) -> float:
        return math.inf if self.trials else self.budget or DEFAULT_BUDGET


def run_comparison(train: Examples, test: Examples, plan: Plan, run: Run) -> Comparison:
    require_learnable(train)
    require_reachable(plan.precision, train)
    metric = metric_for(train.targets, run.metric)
    presets, skipped = choose_presets(plan.models, train, plan.vectors)
    test = with_units(test, run.threads).aligned(train.targets.labels)
    searched, notes = _sample(train, run)
    validation = plan_validation(searched, run.dev, plan.folds, run.seed, run.threads, plan.precision is not None)
    run, labelled = replace(run, dev=None), train
    if plan.teach:
        train, validation = plan.teach(train), taught_folds(validation, plan.teach)
    recipes = [preset.recipe for preset in presets]
    wanted = sides_for(recipes, train)
    with single_threaded_blas():
        # A side that is also a preset joins with the settings that the search finds.
        sides = validate_sides([side for side in wanted if side not in recipes], validation, run)
        search = _search([p for p in presets if p.name != ENSEMBLE], train, len(test), validation, metric, plan, run)
        for fold in validation.folds:
            fold.train.forget()
        bests = {tuner.preset.name: tuner.best for tuner in search.tuners if tuner.best}
        refits, failures = refit_all(bests | {repr(side.recipe): side for side in sides}, train, run)
        skipped |= _reasons_for_no_result(search) | failures
        bests = {name: trial for name, trial in bests.items() if trial in refits}
        if not bests:
            raise TrainingError(f"No preset could be trained. {' '.join(dict.fromkeys(skipped.values()))}")
        sides += tuple(bests[preset.name] for preset in presets if preset.recipe in wanted and preset.name in bests)
        blender = Blender(train, validation, metric, plan.precision, run.seed, tuple(filter(refits.get, sides)))
        blueprints = {name: blender.single(trial) for name, trial in bests.items()}
        members = [blueprint.members[0] for name, blueprint in blueprints.items() if name != BASELINE]
        if any(preset.name == ENSEMBLE for preset in presets):
            if len(members) > 1:
                blueprints[ENSEMBLE] = blender.ensemble(members)
            else:
                skipped[ENSEMBLE] = "It needs two other models."
        entries = _entries(blueprints, refits, search, blender, test, run)
    train.forget()
    warn_if_silent(blueprints[entries[0].name].decision, plan.precision)
    notes += _notes_on_sides(blueprints, train) + _notes(search, plan)
    interrupted = search.interrupted or INTERRUPTED_REFIT in failures.values() or len(entries) < len(blueprints)
    return Comparison(
        entries, metric, labelled, validation.held, test, validation.description, run.seed, skipped, notes, interrupted
    ).tested()


def _sample(train: Examples, run: Run) -> tuple[Examples, tuple[str, ...]]:
    rows = max(int(_MOST_SEARCHED_TOKENS / max(train.profile.mean_tokens, 100)), 1000)
    if len(train) <= rows:
        return train, ()
    sample = train.take(np.sort(run.random().choice(len(train), rows, replace=False)))
    return sample, (f"The search used a sample of {rows:,} rows; the models were refitted on all {len(train):,}.",)


def _search(
    presets: list[Preset], train: Examples, test_rows: int, validation: Validation, metric: Metric, plan: Plan, run: Run
) -> Search:
    # Where every label counts alike, so may its examples.
    balance = (
        {"class_weight": Choice((None, "balanced"))}
        if train.targets.exclusive and metric.name in ("macro_f1", "f1")
        else {}
    )
    spaces = [dict(preset.space(train.profile)) for preset in presets]
    tuners = [
        Tuner(preset, train.profile, space and space | balance, plan.sampler, run.seed)
        for preset, space in zip(presets, spaces, strict=True)
    ]

    def refit_seconds(trial: Trial) -> float:
        training = _TRAINING_MARGIN * trial.training_rate * len(train)
        return training + _SCORING_MARGIN * trial.scoring_rate * test_rows + _MEASURING_SECONDS

    # About two standard errors of a paired difference on one fold, in the metric's own units.
    unit = float(np.std(train.targets.values)) if metric.name in ("rmse", "mae") else 1.0
    noise = (unit or 1.0) * 0.6 / math.sqrt(len(validation.folds[0].held))
    unasked = {preset.name for preset in presets[:2]} | {p.name for p in presets if p.joins == "first"}
    named = set(plan.models or ()) - {"all"} or unasked
    if "all" in (plan.models or ()):
        named = {preset.name for preset in presets}
    deadline = (
        plan.started + plan.seconds - plan.closing_seconds - min(_RESERVED_SHARE * plan.seconds, _MOST_RESERVED_SECONDS)
    )
    workers = plan.workers(validation, run)
    search = Search(tuners, workers, noise, plan.trials, deadline, refit_seconds, run.threads, frozenset(named))
    search.run()
    return search


def _entries(
    blueprints: dict[str, Blueprint],
    refits: dict[Trial, Refit],
    search: Search,
    blender: Blender,
    test: Examples,
    run: Run,
) -> tuple[Entry, ...]:
    """Ordered by validation score; an exact tie goes to the cheaper preset."""
    metric, trials = blender.metric, {tuner.preset.name: tuner.finished for tuner in search.tuners}
    scores = {name: metric(blender.held, blueprint.outcome) for name, blueprint in blueprints.items()}
    names = sorted(scores, key=lambda name: -metric.merit(scores[name]))
    resampled = resampled_scores(metric, blender.held, [blueprints[name].outcome for name in names], run.seed)
    entries: list[Entry] = []
    with suppress(KeyboardInterrupt):
        for name, own in zip(names, resampled, strict=True):
            entry = measured_entry(name, blueprints[name], refits, blender.train, test, run.threads)
            tied = includes_zero(interval(own - resampled[0]))
            entries.append(replace(entry, dev=scores[name], tied=tied, trials=trials.get(name, 1)))
    if not entries:
        raise KeyboardInterrupt
    return tuple(entries)


def _reasons_for_no_result(search: Search) -> dict[str, str]:
    unfinished = "The search was interrupted." if search.interrupted else "The budget had no room for it."
    return {t.preset.name: t.errors[0] if t.errors else unfinished for t in search.tuners if not t.best}


def _notes_on_sides(blueprints: dict[str, Blueprint], train: Examples) -> tuple[str, ...]:
    names: dict[str, list[str]] = {}
    for name, blueprint in blueprints.items():
        if blueprint.sides:
            names.setdefault(sides_in_words(blueprint.sides, train), []).append(name)
    return tuple(f"Added to {', '.join(own)}: {words}." for words, own in names.items())


def _notes(search: Search, plan: Plan) -> tuple[str, ...]:
    notes = [
        f"{t.preset.name}: {len(t.errors)} of {t.finished} trials failed. {t.errors[0]}"
        for t in search.tuners
        if t.best and t.errors
    ]
    used = (clock.now() - plan.started + plan.closing_seconds) / plan.seconds
    if search.interrupted:
        notes.append("The search was interrupted; these are the best settings that it had found.")
    elif used > _OVERRUN:
        notes.append("It ran past the budget: each required preset needs at least one trial and one refit.")
    elif used < _UNDERRUN and not plan.trials:
        notes.append("It ended early: no further trial was both worth trying and sure to fit in the budget.")
    return tuple(notes)
