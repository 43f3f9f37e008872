"""A paper's table of baselines: each model on each data set, as the mean and deviation over several seeds."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from shallows.base.errors import SettingError
from shallows.base.files import write_file
from shallows.base.memo import Memo
from shallows.base.progress import log
from shallows.data.examples import Examples
from shallows.models.metrics import metric_for
from shallows.models.recipes import preset_named
from shallows.report.versions import versions
from shallows.selection.comparing import run_comparison
from shallows.selection.copies import seen_rows, with_units
from shallows.selection.plan import Plan
from shallows.selection.presets import choose_presets
from shallows.selection.splits import aligned_dev, cross_validation
from shallows.training import require_learnable, require_support
from shallows.training.run import Run

FOLDS = 10


class DataSet(NamedTuple):
    """Without `test`, it is cross-validated."""

    train: Examples
    dev: Examples | None
    test: Examples | None


@dataclass(frozen=True)
class Baselines:
    """With a `folder`, each finished run is cached there, under a digest of all that it depends on."""

    models: Sequence[str]
    seeds: Sequence[int]
    trials: int
    vectors: str | None
    run: Run
    folder: Path | None = None

    def measure(self, name: str, data: DataSet, digest: str) -> dict[str, Any]:
        """`digest` stands for the data, and for how it was read."""
        require_learnable(data.train)
        train, dev, test = data
        metric = metric_for(train.targets, self.run.metric)
        threads = self.run.threads
        earlier = [rows.inputs for rows in (train, dev) if rows is not None]
        seen = np.zeros(0, np.bool_) if test is None else seen_rows(test, earlier, threads=threads)
        dev = None if dev is None else aligned_dev(dev, train, threads)
        data = DataSet(with_units(train, threads) if dev is None else train, dev, test)
        rows, skipped = {}, {}
        for model in self.models:
            try:
                require_support(preset_named(model).recipe, train)
            except SettingError as error:
                log.warning(f"{name}: {error}")
                skipped[model] = str(error)
                continue
            rows[model] = _summary([list(self._runs(name, data, digest, seen, model, seed)) for seed in self.seeds])
        return {
            "name": name,
            "metric": metric.name,
            "higher_is_better": metric.higher_is_better,
            "rows": {split: len(examples) for split, examples in data._asdict().items() if examples is not None},
            "folds": FOLDS if test is None else None,
            "test_rows_in_train": int(seen.sum()),
            "models": rows,
            "skipped": skipped,
        }

    def _runs(
        self, name: str, data: DataSet, digest: str, seen: np.ndarray, model: str, seed: int
    ) -> Iterator[dict[str, Any]]:
        """One for each fold, or one for the test rows."""
        run = replace(self.run, seed=seed, dev=data.dev, remember=Memo())
        # The recipes say whether the vectors were within reach.
        recipes = [preset.recipe.to_json() for preset in choose_presets([model], data.train, self.vectors)[0]]
        splits = cross_validation(data.train, FOLDS, seed) if data.test is None else [(data.train, data.test)]
        for fold, (train, test) in enumerate(splits, 1):
            key = digest, model, recipes, seed, fold, self.trials, versions()
            title = f"{name}: {model}, seed {seed}" + f", fold {fold}" * (data.test is None)
            yield self._cached(key, title, partial(self._tune_and_test, model, train, test, seen, run))

    def _tune_and_test(self, model: str, train: Examples, test: Examples, seen: np.ndarray, run: Run) -> dict[str, Any]:
        comparison = run_comparison(train, test, Plan([model], trials=self.trials, vectors=self.vectors), run)
        if comparison.interrupted:  # A search that was cut short must not pass for a whole one.
            raise KeyboardInterrupt
        entry = next((entry for entry in comparison.entries if entry.name == model), None)
        if entry is None:
            raise SettingError(f"{train.source}: {model} could not be trained. {comparison.skipped[model]}")
        new = comparison.score_without(entry, seen)
        return {"dev": entry.dev, "test": entry.test, "test_new": new, "settings": entry.settings}

    def _cached(self, key: Any, title: str, measure: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        name = hashlib.sha256(json.dumps(key).encode()).hexdigest()[:20]
        path = self.folder and self.folder / "runs" / f"{name}.json"
        if path:
            with suppress(OSError, ValueError):
                return dict(json.loads(path.read_bytes()))
        log.info(f"{title}.")
        content = json.dumps(measure())
        if path:
            write_file(path, content)
        return dict(json.loads(content))


def _summary(runs: list[list[dict[str, Any]]]) -> dict[str, Any]:
    """`runs` has a list of folds for each seed. A seed's score is the mean of its folds."""

    def over_seeds(key: str) -> dict[str, Any] | None:
        if runs[0][0][key] is None:
            return None
        scores = [float(np.mean([fold[key] for fold in folds])) for folds in runs]
        deviation = float(np.std(scores, ddof=1)) if len(scores) > 1 else None
        return {"mean": float(np.mean(scores)), "deviation": deviation, "scores": scores}

    settings = [[fold["settings"] for fold in folds] for folds in runs]
    return {key: over_seeds(key) for key in ("dev", "test", "test_new")} | {"settings": settings}
