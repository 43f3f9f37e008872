"""An honest comparison: choose everything on validation rows, refit, and only then look at the test rows."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from shallows.base.clock import clock
from shallows.base.errors import TrainingError
from shallows.data.examples import Examples
from shallows.models.model import scores_of
from shallows.models.recipes.ensemble import Ensemble
from shallows.models.recipes.neural import DEEP_RECIPES
from shallows.models.scorers.blend import Cascade
from shallows.models.scorers.fields import main_scorer
from shallows.selection.candidates import Candidate
from shallows.selection.copies import seen_rows, with_units
from shallows.selection.deferral import Deferral, deferral
from shallows.selection.goals import require_reachable
from shallows.selection.notes import notes_on
from shallows.selection.path import Selection, select, split
from shallows.selection.plan import Plan
from shallows.selection.presets import BLEND, CASCADE, ENSEMBLE, FUSED, choose_presets
from shallows.selection.refit import INTERRUPTED_REFIT, Refit, refit_all
from shallows.selection.results import Comparison, Entry
from shallows.selection.significance import estimates, includes_zero
from shallows.selection.teaching import TEACHER, taught_rows
from shallows.selection.timing import texts_per_second
from shallows.training import require_learnable
from shallows.training.run import Run
from shallows.training.teaching.pseudo_labels import PseudoLabels, Teacher

_MOST_SEARCHED_TOKENS = 20_000_000
_FEW_ROWS, _FEW_ROWS_OF_A_LABEL = 2000, 100


def run_comparison(train: Examples, test: Examples, plan: Plan, run: Run, whole: Examples | None = None) -> Comparison:
    """`whole` is the data that the test rows were split from, if they were.

    Where labels are so few that teaching helps, they are too dear to leave out. Once the models have been scored,
    they are then refitted on the whole.
    """
    require_learnable(train)
    require_reachable(plan.precision, train)
    presets, skipped = choose_presets(plan.models, train, plan.vectors, plan.settings)
    test = with_units(test, run.threads).aligned(train.targets.labels)
    whole = whole if plan.teacher and whole and _is_scarce(whole, train) else None
    plan = replace(plan, test_rows=len(test), refits=2 if whole else 1)
    most_rows = max(int(_MOST_SEARCHED_TOKENS / max(train.profile.mean_tokens, 100)), 1000)
    selection = select(presets, train, split(train, plan, run, most_rows), plan, run)
    names = [*selection.singles, *(selection.ensembles if len(selection.offered) > 1 else ())]
    candidates = _candidates(selection, names)
    refits, failures = refit_all(candidates, selection.train, run)
    skipped |= dict.fromkeys(sorted(selection.ensembles.keys() - names), "It needs two other models.")
    skipped |= selection.search.unfinished | failures
    if not refits:
        raise TrainingError(" ".join(dict.fromkeys(skipped.values())))
    entries = _entries({name: candidates[name] for name in refits}, refits, selection, test, run)
    selection.train.forget()
    outside = []
    if teaching := selection.teaching:
        outside = teacher_entries(teaching.teacher, teaching.train, teaching.pseudo_labels, test)
        if whole and teaching.helps:  # An entry whose refit fails keeps the model that was scored.
            again, _ = refit_all(candidates, taught_rows(teaching.teacher, whole), run)
            entries = [replace(own, refitted=again[own.name].model) if own.name in again else own for own in entries]
    interrupted = selection.search.interrupted or INTERRUPTED_REFIT in failures.values()
    return Comparison(
        entries=tuple(entries),
        metric=selection.stacker.metric,
        train=train,
        held=selection.validation.held,
        test=test,
        validation=selection.validation.description,
        seed=run.seed,
        skipped=skipped,
        notes=tuple(notes_on(selection, candidates, train, most_rows)),
        interrupted=interrupted or len(entries) < len(refits),
        recommendation=_recommended(entries, selection),
        deferral=_deferral(entries, candidates, selection, test, run),
    ).tested(*outside)


def _candidates(selection: Selection, names: list[str]) -> dict[str, Candidate]:
    """Where a deep model clearly wins, it and the table are also a cascade, and the ensemble then stays shallow."""
    if not (pair := selection.stacker.table_and_deep(selection.offered)):
        return {name: selection.candidate(name) for name in names}
    shallow = replace(selection, offered=[own for own in selection.offered if not isinstance(own.recipe, DEEP_RECIPES)])
    cascade = replace(selection, offered=pair, ensembles={CASCADE: Ensemble(taught=pair[0].recipe.taught)})
    sources = {ENSEMBLE: shallow, CASCADE: cascade}
    return {name: sources.get(name, selection).candidate(name) for name in (*names, CASCADE)}


def _deferral(
    entries: list[Entry], candidates: dict[str, Candidate], selection: Selection, test: Examples, run: Run
) -> Deferral | None:
    model = next((entry.model for entry in entries if entry.name == CASCADE), None)
    if model is None:
        return None
    deep = candidates[CASCADE].stack.trials[1]
    partner = next(name for name, stack in selection.singles.items() if deep in stack.trials)
    return deferral(model, partner, test, selection.stacker.metric, run.threads)


def _is_scarce(whole: Examples, train: Examples) -> bool:
    """A split by time may leave a label out of training, and then no calibration suits the whole."""
    labels = whole.targets.labels
    return labels == train.targets.labels and len(whole) < min(_FEW_ROWS, _FEW_ROWS_OF_A_LABEL * len(labels))


def _entries(
    candidates: dict[str, Candidate], refits: dict[str, Refit], selection: Selection, test: Examples, run: Run
) -> list[Entry]:
    """Ordered by validation score; an exact tie goes to the cheaper preset. Ctrl-C keeps those that are measured."""
    metric = selection.stacker.metric
    trials = {tuner.preset.name: tuner.finished for tuner in selection.search.tuners}
    entries: list[Entry] = []
    with suppress(KeyboardInterrupt):
        for name in sorted(candidates, key=lambda name: -metric.merit(candidates[name].score)):
            entry = _measured(name, refits[name], test, run.threads)
            own = candidates[name]
            entries.append(replace(entry, dev=own.score, dev_outcome=own.outcome, trials=trials.get(name, 1)))
    if not entries:
        raise KeyboardInterrupt
    return [replace(entry, tied=tied) for entry, tied in zip(entries, _tied(entries, selection), strict=True)]


def _tied(entries: list[Entry], selection: Selection) -> list[bool]:
    """Whether each one's difference from the first, on the validation rows, could be chance."""
    stacker = selection.stacker
    outcomes = [entry.dev_outcome for entry in entries if entry.dev_outcome]
    found = estimates(stacker.metric, stacker.held, outcomes, stacker.seed)
    return [includes_zero(own.minus(found[0]).interval) for own in found]


def _recommended(entries: list[Entry], selection: Selection) -> str:
    """Of the rows tied with the best: the fused table, or else a cascade, which is mostly that table.

    The full blend is many times slower and larger than any other row, so it is saved only on request.
    """
    entries = [entry for entry in entries if entry.name != BLEND] or entries
    tied = [entry for entry, own in zip(entries, _tied(entries, selection), strict=True) if own]
    tables = [entry for entry in tied if entry.name == FUSED]
    cascades = [entry for entry in tied if entry.model and isinstance(main_scorer(entry.model.scorer), Cascade)]
    cascades.sort(key=lambda entry: entry.name == CASCADE)  # That one needs PyTorch.
    return (tables or cascades or entries)[0].name


def _measured(name: str, refit: Refit, test: Examples, threads: int) -> Entry:
    model, started = refit.model, clock.now()
    scores = scores_of(model, test.inputs, threads)
    speed = texts_per_second(model, test.inputs, clock.now() - started)
    size = len(model.to_bytes())
    outcome = model.decision.outcome(scores)
    return Entry(name, outcome, model, train_seconds=refit.seconds, texts_per_second=speed, bytes=size)


def teacher_entries(teacher: Teacher, labelled: Examples, pseudo: PseudoLabels, test: Examples) -> list[Entry]:
    """Its row, on the test rows that it was asked about and not trained on, if there are any."""
    if (tested := teacher.tested(labelled, pseudo, test.inputs)) is None:
        return []
    outcome, asked = tested
    rows = np.flatnonzero(~seen_rows(test, [], teacher.models))
    rows = rows if asked is None else np.intersect1d(rows, asked)
    if not len(rows):
        return []
    speed = teacher.texts_per_second(test.inputs)
    return [Entry(TEACHER, outcome, texts_per_second=speed, rows=rows if len(rows) < len(test) else None)]
