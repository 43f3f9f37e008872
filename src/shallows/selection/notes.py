"""What a reader of the board should know of how its models were chosen."""

from shallows.base.clock import clock
from shallows.data.examples import Examples
from shallows.selection.candidates import Candidate
from shallows.selection.path import Selection
from shallows.selection.plan import Plan
from shallows.selection.search import Search
from shallows.selection.sides import sides_in_words
from shallows.selection.teaching import TAUGHT, UNTAUGHT, Teaching

_OVERRUN, _UNDERRUN = 1.2, 0.8  # Shares of the budget past which the board says why.


def notes_on(selection: Selection, candidates: dict[str, Candidate], train: Examples, most_rows: int) -> list[str]:
    """Call it last, as it says how the budget was used. The search had up to `most_rows` of `train`."""
    notes = _on_teaching(selection.teaching) if selection.teaching else []
    notes += _on_sides(candidates, train) + _on_costly(selection, train)
    if len(train) > most_rows:
        notes.append(f"The search used a sample of {most_rows:,} rows; the models were refitted on all {len(train):,}.")
    return notes + _on_search(selection.search, selection.plan)


def _on_teaching(teaching: Teaching) -> list[str]:
    given, most = len(teaching.pseudo_labels.rows), teaching.teacher.most_rows
    name = teaching.teacher.rows_name
    rows = f"{given:,} {name}" if most is None else f"{most:,} {name}, all that --budget allowed"
    if teaching.helps:
        result = f"So the models learnt from {rows}; the row {UNTAUGHT} is {teaching.tried} without them."
    else:
        result = f"So the models went untaught; the row {TAUGHT} is {teaching.tried} with {rows}."
    return [f"{teaching.summary} {result}", *filter(None, [teaching.caveat])]


def _on_sides(candidates: dict[str, Candidate], train: Examples) -> list[str]:
    names: dict[str, list[str]] = {}
    for name, candidate in candidates.items():
        names.setdefault(sides_in_words(candidate.stack.sides, train), []).append(name)
    return [f"In {', '.join(own)}, the score also weighs {words}." for words, own in names.items() if words]


def _on_costly(selection: Selection, train: Examples) -> list[str]:
    rows = len(selection.validation.folds[0].train)
    costly = [name for name, stack in selection.singles.items() if stack.recipe.costly and rows < len(train)]
    return [f"{name} is not refitted, so it learnt from only {rows:,} of the {len(train):,} rows." for name in costly]


def _on_search(search: Search, plan: Plan) -> list[str]:
    notes = [
        f"{tuner.preset.name}: {len(tuner.errors)} of {tuner.finished} trials failed. {tuner.errors[0]}"
        for tuner in search.tuners
        if tuner.best and tuner.errors
    ]
    used = (clock.now() - plan.started + plan.closing_seconds) / plan.seconds
    if search.interrupted:
        notes.append("The search was interrupted; these are the best settings that it had found.")
    elif used > _OVERRUN:
        notes.append("It ran past the budget: each required preset needs at least one trial and one refit.")
    elif used < _UNDERRUN and not plan.trials:
        notes.append("It ended early: no further trial was both worth trying and sure to fit in the budget.")
    return notes
