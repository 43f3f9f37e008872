"""All that one run of `compare` has to tell."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from shallows.errors import SettingError
from shallows.metrics.summary import summarise
from shallows.report.wording import counted
from shallows.selection.audit import Audit, Suspects, find_suspects
from shallows.selection.lineup import BASELINE
from shallows.selection.results import Comparison, Entry


@dataclass(frozen=True, eq=False)
class Findings:
    """`command` repeats the run. `inputs` are the files that it read, which nothing may overwrite."""

    comparison: Comparison
    audit: Audit
    command: str
    inputs: tuple[Path, ...]

    def chosen(self, choice: str) -> Entry:
        """The row that "best", "fastest" or a preset's name stands for."""
        comparison = self.comparison
        named = {entry.name: entry for entry in comparison.entries if entry.model}
        entry = ({"best": comparison.best, "fastest": comparison.fastest_tied} | named).get(choice)
        if entry is None:
            raise SettingError(f"The board has no model {choice!r}. It has: {', '.join(named)}.")
        return entry

    @cached_property
    def summaries(self) -> dict[str, dict[str, Any]]:
        """What `evaluate` would say of each row, on the test rows."""
        labels = len(self.comparison.train.targets.labels)
        return {entry.name: summarise(self.comparison.test, entry.outcome, labels) for entry in self.comparison.entries}

    @cached_property
    def suspects(self) -> Suspects:
        best, held = self.comparison.best, self.comparison.held
        assert best.dev_outcome is not None
        # A model that ignores the text doubts every row of the rarer labels, for no reason.
        return find_suspects(held, best.dev_outcome, 0 if best.name == BASELINE else len(held))

    @property
    def checked(self) -> str:
        """Which rows had a score from a model that never trained on them, and so could become suspects."""
        held, train = len(self.comparison.held), len(self.comparison.train)
        if "development" in self.audit.overlap:
            return f"{counted(held, 'development row')}; no training row had an out-of-fold score"
        rest = " (--folds 5 scores more)" if held < 0.9 * train else ""
        return f"the {held:,} of {train:,} training rows that had an out-of-fold score{rest}"
