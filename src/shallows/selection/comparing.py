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
from shallows.selection.lineup import BLEND, CASCADE, ENSEMBLE, FUSED, choose_presets
from shallows.selection.path import Selection, select, split
from shallows.selection.plan import Plan
from shallows.selection.refit import INTERRUPTED_REFIT, Refit, refit_all
from shallows.selection.results import Comparison, Entry
from shallows.selection.sides import sides_in_words
from shallows.selection.significance import estimates, includes_zero
from shallows.selection.teaching import TAUGHT, TEACHER, UNTAUGHT, Teaching, taught_rows
from shallows.selection.timing import texts_per_second
from shallows.training import require_learnable
from shallows.training.run import Run
from shallows.training.teaching.pseudo_labels import PseudoLabels, Teacher

_MOST_SEARCHED_TOKENS = 20_000_000
_FEW_ROWS, _FEW_ROWS_OF_A_LABEL = 2000, 100
_OVERRUN, _UNDERRUN = 1.2, 0.8  # Shares of the budget past which the board says why.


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
    notes, outside = [*_notes_on_sides(candidates, train), *_notes_on_costly(selection, train)], []
    if len(train) > most_rows:
        notes.append(f"The search used a sample of {most_rows:,} rows; the models were refitted on all {len(train):,}.")
    if teaching := selection.teaching:
        notes = [*_notes_on_teaching(teaching), *notes]
        outside = teacher_entries(teaching.teacher, teaching.train, teaching.pseudo_labels, test)
        if whole and teaching.helps:  # An entry whose refit fails keeps the model that was scored.
            again, _ = refit_all(candidates, taught_rows(teaching.teacher, whole), run)
            entries = [replace(own, refitted=again[own.name].model) if own.name in again else own for own in entries]
    return Comparison(
        tuple(entries),
        selection.stacker.metric,
        train,
        selection.validation.held,
        test,
        selection.validation.description,
        run.seed,
        skipped,
        (*notes, *_notes_on_search(selection, plan)),
        selection.search.interrupted or INTERRUPTED_REFIT in failures.values() or len(entries) < len(refits),
        _recommended(entries, selection),
        _deferral(entries, candidates, selection, test, run),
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
    metric, trials = selection.stacker.metric, {tuner.preset.name: tuner.finished for tuner in selection.search.tuners}
    entries: list[Entry] = []
    with suppress(KeyboardInterrupt):
        for name in sorted(candidates, key=lambda name: -metric.merit(candidates[name].score)):
            entry, candidate = _measured(name, refits[name], test, run.threads), candidates[name]
            entries.append(
                replace(entry, dev=candidate.score, dev_outcome=candidate.outcome, trials=trials.get(name, 1))
            )
    if not entries:
        raise KeyboardInterrupt
    return [replace(entry, tied=tied) for entry, tied in zip(entries, _tied(entries, selection), strict=True)]


def _tied(entries: list[Entry], selection: Selection) -> list[bool]:
    """Whether each one's difference from the first, on the validation rows, could be chance."""
    stacker, outcomes = selection.stacker, [entry.dev_outcome for entry in entries if entry.dev_outcome]
    found = estimates(stacker.metric, stacker.held, outcomes, stacker.seed)
    return [includes_zero(own.minus(found[0]).interval) for own in found]


def _recommended(entries: list[Entry], selection: Selection) -> str:
    """The fused table if it is tied with the best, or else a tied cascade, which is mostly that table: first
    one that needs no PyTorch.

    The full blend is many times slower and larger than any other row, so it is saved only on request.
    """
    entries = [entry for entry in entries if entry.name != BLEND] or entries
    tied = [entry for entry, own in zip(entries, _tied(entries, selection), strict=True) if own]
    tables = [entry for entry in tied if entry.name == FUSED]
    cascades = [entry for entry in tied if entry.model and isinstance(main_scorer(entry.model.scorer), Cascade)]
    return (*tables, *sorted(cascades, key=lambda entry: entry.name == CASCADE), entries[0])[0].name


def _measured(name: str, refit: Refit, test: Examples, threads: int) -> Entry:
    model, started = refit.model, clock.now()
    scores = scores_of(model, test.inputs, threads)
    speed, size = texts_per_second(model, test.inputs, clock.now() - started), len(model.to_bytes())
    outcome = model.decision.outcome(scores)
    return Entry(name, outcome, model, train_seconds=refit.seconds, texts_per_second=speed, bytes=size)


def teacher_entries(teacher: Teacher, labelled: Examples, pseudo: PseudoLabels, test: Examples) -> list[Entry]:
    """Its row, on the test rows that it was asked about and not trained on, if there are any."""
    if (tested := teacher.tested(labelled, pseudo, test.inputs)) is None:
        return []
    (outcome, asked), rows = tested, np.flatnonzero(~seen_rows(test, [], teacher.models))
    rows = rows if asked is None else np.intersect1d(rows, asked)
    if not len(rows):
        return []
    speed = teacher.texts_per_second(test.inputs)
    return [Entry(TEACHER, outcome, texts_per_second=speed, rows=rows if len(rows) < len(test) else None)]


def _notes_on_teaching(teaching: Teaching) -> list[str]:
    given, most = len(teaching.pseudo_labels.rows), teaching.teacher.most_rows
    name = teaching.teacher.rows_name
    rows = f"{given:,} {name}" if most is None else f"{most:,} {name}, all that --budget allowed"
    if teaching.helps:
        result = f"So the models learnt from {rows}; the row {UNTAUGHT} is {teaching.tried} without them."
    else:
        result = f"So only the row {TAUGHT}, which is {teaching.tried}, learnt from {rows}."
    return [f"{teaching.summary} {result}", *filter(None, [teaching.caveat])]


def _notes_on_sides(candidates: dict[str, Candidate], train: Examples) -> list[str]:
    names: dict[str, list[str]] = {}
    for name, candidate in candidates.items():
        names.setdefault(sides_in_words(candidate.stack.sides, train), []).append(name)
    return [f"In {', '.join(own)}, the score also weighs {words}." for words, own in names.items() if words]


def _notes_on_costly(selection: Selection, train: Examples) -> list[str]:
    rows = len(selection.validation.folds[0].train)
    costly = [name for name, stack in selection.singles.items() if stack.recipe.costly and rows < len(train)]
    return [f"{name} is not refitted, so it learnt from only {rows:,} of the {len(train):,} rows." for name in costly]


def _notes_on_search(selection: Selection, plan: Plan) -> list[str]:
    notes = [
        f"{tuner.preset.name}: {len(tuner.errors)} of {tuner.finished} trials failed. {tuner.errors[0]}"
        for tuner in selection.search.tuners
        if tuner.best and tuner.errors
    ]
    used = (clock.now() - plan.started + plan.closing_seconds) / plan.seconds
    if selection.search.interrupted:
        notes.append("The search was interrupted; these are the best settings that it had found.")
    elif used > _OVERRUN:
        notes.append("It ran past the budget: each required preset needs at least one trial and one refit.")
    elif used < _UNDERRUN and not plan.trials:
        notes.append("It ended early: no further trial was both worth trying and sure to fit in the budget.")
    return notes
