"""The result of `compare`, as users hold it."""

import json
from pathlib import Path
from typing import Any

from shallows.errors import SettingError
from shallows.model.model import Model
from shallows.selection.results import Comparison, Entry
from shallows.storage.atomic import StrPath, write_file

RESULTS_VERSION = 1


class Board:
    """A leaderboard. `board["nbsvm"]` is that row's model."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison

    @property
    def best(self) -> Model:
        """The model with the best validation score."""
        return self[self._comparison.best.name]

    @property
    def fastest(self) -> Model:
        """The fastest model that validation cannot tell from the best."""
        return self[self._comparison.fastest_tied.name]

    def __getitem__(self, name: str) -> Model:
        models = {entry.name: entry.model for entry in self._comparison.entries if entry.model}
        if name not in models:
            raise SettingError(f"The board has no model {name!r}. It has: {', '.join(models)}.")
        return models[name]

    @property
    def results(self) -> dict[str, Any]:
        """The content of `results.json`."""
        comparison = self._comparison
        return {
            "version": RESULTS_VERSION,
            "metric": comparison.metric.name,
            "best": comparison.best.name,
            "fastest": comparison.fastest_tied.name,
            "models": [_row(entry) for entry in comparison.entries],
            "skipped": comparison.skipped,
            "notes": list(comparison.notes),
        }

    def save(self, folder: StrPath) -> None:
        self.best.save(Path(folder) / "model.safetensors")
        write_file(Path(folder) / "results.json", json.dumps(self.results, indent=2, ensure_ascii=False) + "\n")


def _row(entry: Entry) -> dict[str, Any]:
    return {
        "name": entry.name,
        "dev": entry.dev,
        "test": entry.test,
        "interval": list(entry.interval),
        "difference": entry.difference,
        "difference_interval": list(entry.difference_interval),
        "tied": entry.tied,
        "settings": entry.settings,
        "trials": entry.trials,
        "train_seconds": entry.train_seconds,
        "texts_per_second": entry.texts_per_second,
        "bytes": entry.bytes,
        "parameters": entry.model.scorer.parameters if entry.model else None,
    }
