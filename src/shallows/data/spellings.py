"""One label, typed in several ways."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from shallows.base.phrases import listed
from shallows.base.progress import log
from shallows.base.tasks import Label
from shallows.data.labels import Answers
from shallows.data.names import plain
from shallows.data.soft_labels import soft_targets

_SHOWN = 10


def respelt_answers(answers: Answers, known: Sequence[Label], source: str) -> Answers:
    """Where the labels are probabilities, those of one label's spellings add up."""
    soft = answers.soft
    if soft is None or soft.soft is None:
        return answers._replace(rows=_respelt(answers.rows, known, source))
    changes = _changes(Counter(dict(zip(soft.labels, soft.soft.sum(axis=0).tolist(), strict=True))), known)
    if not changes:
        return answers
    _tell(changes, source)
    chosen = [changes.get(str(label), label) for label in soft.labels]
    labels = tuple(sorted(set(chosen)))
    matrix = np.zeros((len(soft.soft), len(labels)), np.float32)
    np.add.at(matrix.T, [labels.index(label) for label in chosen], soft.soft.T)
    return answers._replace(soft=soft_targets(labels, np.minimum(matrix, 1), soft.task))


def _respelt(rows: list[Any], known: Sequence[Label], source: str) -> list[Any]:
    """Each row is a label, a list of them or None. Labels that are `known` keep their spelling, and lend it."""
    several = isinstance(next((row for row in rows if row is not None), None), list)
    counts = Counter(chain.from_iterable(filter(None, rows)) if several else rows)
    changes = _changes(counts, known)
    if not changes:
        return rows
    _tell(changes, source)
    if several:
        return [row and [changes.get(label, label) for label in row] for row in rows]
    return [changes.get(row, row) for row in rows]


def _changes(counts: Counter[Any], known: Sequence[Label]) -> dict[str, str]:
    typed, settled = _by_plain_form(counts), _by_plain_form(map(str, known))
    changes: dict[str, str] = {}
    for form, spellings in typed.items():
        rivals = settled.get(form) or settled.get(form.replace(" ", "_"), [])  # A fastText label has no spaces.
        if len(rivals) > 1:  # The model keeps them apart, so a third spelling could mean either.
            continue
        chosen = rivals[0] if rivals else min(spellings, key=lambda label: (-counts[label], len(label), label))
        changes |= {label: chosen for label in spellings if label != chosen}
    return changes


def _by_plain_form(labels: Any) -> dict[str, list[str]]:
    spellings = defaultdict(list)
    for label in labels:
        if isinstance(label, str):
            spellings[plain(label)].append(label)
    return spellings


def _tell(changes: dict[str, str], source: str) -> None:
    merged = defaultdict(list)
    for typed, chosen in changes.items():
        merged[chosen].append(typed)
    shown = [f"{listed(others, 4)} as {chosen!r:.60}" for chosen, others in list(merged.items())[:_SHOWN]]
    more = f"; and {len(merged) - _SHOWN:,} more" if len(merged) > _SHOWN else ""
    log.warning(f"{source}: reading {'; '.join(shown)}{more}. To keep them apart, pass --exact-labels.")
