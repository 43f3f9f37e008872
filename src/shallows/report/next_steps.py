"""What to do after a comparison: the few things that would help most.

A step has the user edit a copy of a result, since the next run refuses to replace a file that has changed.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from shallows.base import wording
from shallows.base.phrases import counted
from shallows.models.metrics.answers import share_bounds
from shallows.models.metrics.labels import correct
from shallows.report.alternatives import beats_baseline, upset
from shallows.report.depth import is_finetuned, is_frozen
from shallows.report.findings import Findings
from shallows.report.performance import goals_of, has_few_units
from shallows.selection.presets import BASELINE
from shallows.selection.results import Entry
from shallows.selection.thresholds import Sweep

MOST_STEPS = 3
_IMBALANCE = 3  # The commonest label's rows for each row of the rarest.
_NEGLECT = 0.03  # How far macro F1 trails the score before rare labels are worth tuning for.
_TARGETS = (0.8, 0.9, 0.95, 0.99)
_LEAST_GAIN, _LEAST_COVERAGE = 0.03, 0.4  # Of a precision target that is worth suggesting.


def next_steps(findings: Findings, chosen: Entry) -> list[str]:
    """In order of need: what undermines the figures, then what would improve the model."""
    advisers = _trust, _target, rows_to_label, _rare_labels, _fine_tuning, _abstaining, _suspects
    return list(islice((step for advise in advisers for step in advise(findings, chosen)), MOST_STEPS))


def _trust(findings: Findings, chosen: Entry) -> Iterator[str]:
    comparison = findings.comparison
    if comparison.best.name == BASELINE or not (beats_baseline(comparison, chosen) or chosen.name == BASELINE):
        yield "Check that the right columns were read. If they were, label more rows."
    if findings.audit.copied["test"].all():
        yield "Score the model on texts unlike any that it saw, with the evaluate command."
    elif has_few_units(comparison, chosen):
        yield "Score the model on more labelled rows, with the evaluate command."
    if upset(comparison):
        yield "Check whether the test rows differ in kind from the training rows."


def _target(findings: Findings, chosen: Entry) -> Iterator[str]:
    if chosen.model and chosen.model.tuning.get("unmet"):
        yield "To get more answers, lower the precision target or label more rows."


def rows_to_label(findings: Findings, chosen: Entry) -> Iterator[str]:
    if wanted := findings.to_label:
        yield f"Label the {counted(len(wanted.inputs), 'row')} in a copy of to_label.csv, and add it to the data."


def _rare_labels(findings: Findings, chosen: Entry) -> Iterator[str]:
    targets = findings.comparison.train.targets
    if findings.was_given("--metric") or goals_of(chosen) or targets.task not in ("single-label", "multi-label"):
        return
    counts, macro_f1 = targets.counts(), findings.summaries[chosen.name]["macro_f1"]
    most, least = int(counts.argmax()), int(np.where(counts > 0, counts, np.inf).argmin())
    if counts[most] >= _IMBALANCE * counts[least] and macro_f1 < chosen.test - _NEGLECT:
        yield (
            f"If rare labels matter, add --metric macro_f1. {targets.labels[least]!r} has "
            f"{counted(round(counts[least]), 'training row')} and {targets.labels[most]!r} has {counts[most]:,.0f}; "
            f"with every label counting alike, it scores {wording.score_with_unit('macro_f1', macro_f1)}."
        )


def _fine_tuning(findings: Findings, chosen: Entry) -> Iterator[str]:
    comparison = findings.comparison
    tried = any(map(is_finetuned, comparison.entries)) or "finetuned" in comparison.skipped
    if any(map(is_frozen, comparison.entries)) and not tried:
        yield "To train the whole encoder, and not only its head, add finetuned to the models."


def _abstaining(findings: Findings, chosen: Entry) -> Iterator[str]:
    """With the lowest usual target that gains something, if the validation rows show it for enough answers.

    Two labels get a threshold each, so their pooled answers would promise too much.
    """
    held, outcome = findings.comparison.held, chosen.dev_outcome
    is_choice = held.targets.task == "single-label" and len(findings.comparison.train.targets.labels) > 2
    if goals_of(chosen) or not (is_choice and findings.has_labels) or outcome is None or outcome.probabilities is None:
        return
    is_right = correct(held, outcome)
    sweep = Sweep.of(outcome.probabilities.max(axis=1), is_right)
    reached = share_bounds(sweep.right, sweep.answers)[0][sweep.answers >= _LEAST_COVERAGE * len(held)].max(initial=0)
    accuracy = max(is_right.mean(), findings.summaries[chosen.name]["accuracy"])
    if target := next((own for own in _TARGETS if accuracy + _LEAST_GAIN <= own <= reached), None):
        yield f"If doubtful rows can go to a person, add --precision {target:g}: it then answers only where it is sure."


def _suspects(findings: Findings, chosen: Entry) -> Iterator[str]:
    if (count := len(findings.suspects.rows)) and not findings.suspects_are_many:
        has_some = findings.was_given("--corrections")
        use = "add it to your corrections" if has_some else "pass it as --corrections"
        yield f"Review the {counted(count, 'doubtful label')} in a copy of suspects.csv, and {use}."
