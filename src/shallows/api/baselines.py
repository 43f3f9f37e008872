"""`shallows study baselines`: from folders of splits to a paper's table."""

import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from shallows.api.arguments import files_in
from shallows.api.labelled import held_out, reading_from
from shallows.api.options import TrainingOptions, presets_in, vectors_in
from shallows.api.train import run_from
from shallows.base.errors import DataError, SettingError
from shallows.base.files import StrPath, reporting_failure
from shallows.base.progress import log
from shallows.data.loading import load_examples
from shallows.data.positive import settle_positive
from shallows.data.sources import is_name, items_of
from shallows.models.recipes import preset_named
from shallows.report.folder import require_own
from shallows.report.tables import markdown
from shallows.report.versions import versions
from shallows.studies import BASELINES, RESULTS_VERSION
from shallows.studies.baselines import Baselines, DataSet
from shallows.studies.baselines_table import FILES, baselines_table, save_baselines
from shallows.text.vectors.loading import vectors_stamp

_MODELS = ("majority", "bow", "nbsvm", "fasttext", "fused")
_SEEDS, _TRIALS = 5, 5
# A file with any extensions, its numbered shards, or a folder.
_SPLIT = re.compile(
    r"(?:(?P<train>train|training)|(?P<dev>dev|val|valid|validation)|(?P<test>test)|(?P<all>all))(?:-\d.*|\..+)?",
    re.IGNORECASE,
)
_NO_EFFECT = ("threads", "seed")  # Each run has a seed of its own.
Splits = dict[str, list[Path]]


def study_baselines(
    folders: Any,
    out_dir: StrPath | None,
    models: str | Sequence[str] | None,
    seeds: int | None,
    trials: int | None,
    options: TrainingOptions,
) -> dict[str, Any]:
    seeds = _SEEDS if seeds is None else seeds
    trials = _TRIALS if trials is None else trials
    for option, count in (("seeds", seeds), ("trials", trials)):
        if count < 1:
            raise SettingError(f"--{option} is {count}. Give one or more.")
    names = list(dict.fromkeys(presets_in(models) or _MODELS))
    for name in names:
        preset_named(name).recipe.require_installed()
    sets, run = _named_sets(folders), run_from(options)
    folder = None if out_dir is None else Path(out_dir)
    if folder is not None:
        require_own(folder, FILES, study=True)
    study = Baselines(names, range(run.seed, run.seed + seeds), trials, vectors_in(options), run, folder)
    results = {
        "version": RESULTS_VERSION,
        "study": BASELINES,
        "models": names,
        "seeds": list(study.seeds),
        "trials": trials,
        "time": options.get("time"),
        "versions": versions(),
        "sets": [
            study.measure(name, _load(splits, options), _digest(splits, options)) for name, splits in sets.items()
        ],
    }
    results["conclusion"] = markdown(baselines_table(results)).splitlines()
    if folder is not None:
        require_own(folder, FILES, study=True)
        save_baselines(results, folder)
        log.info(f"Wrote {', '.join(FILES)} to {folder}.")
    return results


def _named_sets(folders: Any) -> dict[str, Splits]:
    """Every folder is checked before any is trained on."""
    sets: dict[str, Splits] = {}
    for folder in items_of(folders):
        if not is_name(folder) or not Path(folder).is_dir():
            raise DataError(f"{folder!s:.80}: the baselines study reads local folders, one for each data set.")
        if (name := Path(os.path.normpath(Path(folder).absolute())).name) in sets:
            raise SettingError(f"Two folders are called {name}, which names a column of the table. Rename one.")
        sets[name] = _splits_in(Path(folder))
    return sets


def _splits_in(folder: Path) -> Splits:
    splits: Splits = {}
    for path in sorted(folder.iterdir()):
        if match := _SPLIT.fullmatch(path.name):
            splits.setdefault(str(match.lastgroup), []).append(path)
    if not (splits.keys() >= {"train", "test"} or splits.keys() == {"all"}):
        raise DataError(
            f"{folder}: it has {' and '.join(splits) or 'no split'}. It needs train and test, with or without dev, "
            "as in train.csv; or all alone, to be cross-validated."
        )
    for paths in splits.values():
        if len({path.name.partition(".")[0] for path in paths}) < len(paths):
            raise DataError(f"{folder}: {' and '.join(path.name for path in paths)} name the same split. Keep one.")
    return splits


def _load(splits: Splits, options: TrainingOptions) -> DataSet:
    reading = replace(reading_from(options), keeps_ids=True)
    train = settle_positive(load_examples(splits.get("train") or splits["all"], reading), options.get("positive"))
    assert train.provenance is not None
    for advice in train.provenance.advice:
        log.warning(f"{train.source}: {advice}")
    return DataSet(train, held_out(splits.get("dev"), reading, train), held_out(splits.get("test"), reading, train))


def _digest(splits: Splits, options: TrainingOptions) -> str:
    """Of the files' bytes, the vectors, and of the options that can change a run's score."""
    said = sorted((name, str(value)) for name, value in options.items() if name not in _NO_EFFECT and value is not None)
    digest = hashlib.sha256(repr(said).encode())
    if vectors := vectors_in(options):
        digest.update(vectors_stamp(vectors).encode())
    for split, paths in splits.items():
        for place in files_in(paths):
            with reporting_failure(place.name), Path(place.path).open("rb") as file:
                content = hashlib.file_digest(file, "sha256").hexdigest()
            # The folders on its path can hold its label.
            digest.update(repr((split, os.path.relpath(place.path, paths[0].parent), content)).encode())
    return digest.hexdigest()
