"""All that one run of `compare` has to tell."""

import shlex
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from shallows.base import wording
from shallows.base.errors import SettingError
from shallows.base.phrases import counted
from shallows.models.metrics import metric_for
from shallows.models.metrics.summary import summarise
from shallows.selection.audit import Audit
from shallows.selection.distribution import LabelShare
from shallows.selection.outside import over_real_labels
from shallows.selection.presets import BASELINE
from shallows.selection.results import Comparison, Entry
from shallows.selection.suspects import Suspects, find_suspects
from shallows.selection.teaching import TEACHER
from shallows.selection.to_label import ToLabel

_MOST_SUSPECTS = 0.1  # Of the rows that were checked.


@dataclass(frozen=True, eq=False)
class Findings:
    """`command` repeats the run. `inputs` are the files that it read, which nothing may overwrite.

    Unless it `has_labels`, the training rows are a teacher's answers. With a `distribution`, so are the test rows.
    `model_labelled` is a language model's answers, as a CSV file. `save` is the choice of model that the user made.
    """

    comparison: Comparison
    audit: Audit
    command: str
    inputs: tuple[Path, ...]
    to_label: ToLabel | None = None
    has_labels: bool = True
    distribution: list[LabelShare] | None = None
    model_labelled: bytes | None = None
    save: str = "recommended"

    def was_given(self, option: str) -> bool:
        return option in shlex.split(self.command)

    def chosen(self, choice: str) -> Entry:
        """The row that "recommended", "best", "fastest" or a preset's name stands for."""
        comparison = self.comparison
        named = {entry.name: entry for entry in comparison.entries if entry.model}
        roles = {"recommended": comparison.recommended, "best": comparison.best, "fastest": comparison.fastest_tied}
        entry = (roles | named).get(choice)
        if entry is None:
            raise SettingError(f"The board has no model {choice!r}. It has: {', '.join(named)}.")
        return entry

    @cached_property
    def summaries(self) -> dict[str, dict[str, Any]]:
        """What `evaluate` would say of each row, on the test rows."""
        return {entry.name: _summary(entry, self.comparison) for entry in self.comparison.entries}

    @cached_property
    def new_scores(self) -> dict[str, float | None]:
        """Each row's score on the test rows that resemble nothing that the models saw, where some do."""
        comparison, copied = self.comparison, self.audit.copied["test"]
        return {entry.name: comparison.score_without(entry, copied) for entry in comparison.entries}

    @property
    def new_rows_differ(self) -> bool:
        """Whether leaving out the seen rows changes any score, as it is printed."""
        shown = partial(wording.score, self.comparison.metric.name)
        pairs = ((entry.test, self.new_scores[entry.name]) for entry in self.comparison.entries)
        return any(new is not None and shown(new) != shown(test) for test, new in pairs)

    def rows_judged(self, entry: Entry) -> str:
        """An outside model may be judged on only some."""
        if entry.rows is None:
            return "test rows"
        which = "answered" if entry.name == TEACHER and self.model_labelled else "has not seen"
        return f"{counted(len(entry.rows), 'test row')} that it {which}"

    @cached_property
    def suspects(self) -> Suspects:
        best, held = self.comparison.best, self.comparison.held
        assert best.dev_outcome is not None
        # A model that does no better than ignoring the text has no reason for its doubts.
        guesses = any(entry.name == BASELINE and entry.tied for entry in self.comparison.entries)
        # Few of a ranking's candidates are right, so its model would doubt nearly every one of those.
        can_judge = self.has_labels and not guesses and held.targets.task != "ranking"
        return find_suspects(held, best.dev_outcome, len(held) if can_judge else 0)

    @property
    def suspects_are_many(self) -> bool:
        """Then they are mostly the mistakes of a model that is too weak to audit the labels."""
        return len(self.suspects.rows) > _MOST_SUSPECTS * len(self.comparison.held)

    @property
    def checked(self) -> str:
        """Which rows had a score from a model that never trained on them, and so could become suspects."""
        held, train = len(self.comparison.held), len(self.comparison.train)
        if "development" in self.audit.overlap:
            return f"{counted(held, 'development row')}; no training row was checked"
        if held == train:
            return f"all {train:,} training rows"
        more = held < 0.9 * train and not self.was_given("--folds")
        return f"the {held:,} of {train:,} training rows that were used to validate{' (--folds 5 checks more)' * more}"


def _summary(entry: Entry, comparison: Comparison) -> dict[str, Any]:
    """Labels that only some outside model gave must not dilute any average over labels."""
    test, outcome = comparison.on_rows(entry.outcome, entry.rows)
    trained, targets = comparison.train.targets, test.targets
    if not trained.labels:
        return summarise(test, outcome, 0)
    real = max(len(trained.labels), int(np.flatnonzero(targets.counts()).max(initial=0)) + 1)
    if targets.task == "multi-label":
        kept = max(outcome.values.shape[1], real)
        test = replace(test, targets=replace(targets, labels=targets.labels[:kept], values=targets.values[:, :kept]))
    summary = summarise(test, outcome, len(trained.labels))
    if entry.model is None:
        summary["macro_f1"] = over_real_labels(metric_for(trained, "macro_f1"), real)(test, outcome)
    return summary
