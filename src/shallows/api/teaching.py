"""From `--unlabelled` and `--teacher` to rows without a label, and the teacher that labels them."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from shallows.api.inputs import read_options
from shallows.api.options import TeachingOptions
from shallows.base.errors import DataError, SettingError
from shallows.base.phrases import counted
from shallows.base.progress import log
from shallows.data.examples import Examples
from shallows.data.sources import find_sources
from shallows.loading import load
from shallows.models.recipes.neural import Transformer
from shallows.scoring.reader import ChunkReader
from shallows.selection.lineup import available_vectors
from shallows.selection.teaching import fresh_rows
from shallows.text.inputs import Inputs
from shallows.training.run import Run
from shallows.training.teaching.callers import callers_teacher
from shallows.training.teaching.pseudo_labels import Teacher, concatenated
from shallows.training.teaching.second_opinion import SecondOpinion
from shallows.training.teaching.self_training import SelfTeacher

_MOST_ROWS = 50_000  # Finding neighbours takes time by the square, and more rows add little.
_FEWEST_ROWS = 20


def asks_for_teaching(options: TeachingOptions) -> bool:
    return options.get("unlabelled") is not None or options.get("teacher") is not None


def unlabelled_rows(options: TeachingOptions, train: Examples, *held: Examples | None) -> Inputs | None:
    """Those of `--unlabelled` and of the training data, less any text that has a label there or in `held`."""
    if train.targets.task != "single-label":
        if asks_for_teaching(options):
            raise SettingError(
                f"--unlabelled and --teacher need one label for each row, but this task is {train.targets.task}. "
                "Leave them out."
            )
        return None
    parts = [] if train.unlabelled is None else [train.unlabelled]
    if (data := options.get("unlabelled")) is not None:
        parts += _read(data, options, train)
    if not parts:
        return None
    given = concatenated(*parts)
    unlabelled = fresh_rows(given, [rows.inputs for rows in (train, *held) if rows is not None])
    repeats = f", after leaving out {len(given) - len(unlabelled):,} that are empty, repeated or labelled"
    log.info(f"{counted(len(unlabelled), 'unlabelled row')}{repeats * (len(unlabelled) < len(given))}.")
    if len(unlabelled) > _MOST_ROWS:
        log.info(f"Using a sample of {_MOST_ROWS:,} of them.")
        random = Run(options.get("seed") or 0).random()
        return unlabelled.take(np.sort(random.choice(len(unlabelled), _MOST_ROWS, replace=False)))
    return unlabelled if len(unlabelled) else None


def teacher_for(
    options: TeachingOptions, unlabelled: Inputs | None, train: Examples, vectors: str | None, run: Run
) -> Teacher | None:
    """`vectors` are for the table that self-trains, or that gives an encoder a second opinion."""
    given, rows = options.get("teacher"), 0 if unlabelled is None else len(unlabelled)
    if not asks_for_teaching(options):
        blank = 0 if train.unlabelled is None else len(train.unlabelled)
        if train.targets.task == "single-label" and blank > max(len(train), _FEWEST_ROWS):
            log.info(f"To learn from the {blank:,} rows without a label too, add --teacher default or --teacher self.")
        return None
    if unlabelled is None or rows < _FEWEST_ROWS:
        if given is not None:
            raise DataError(
                f"The teacher has {counted(rows, 'unlabelled row')} to label, and needs {_FEWEST_ROWS} or more. "
                "Give them with --unlabelled FILE."
            )
        log.warning(f"--unlabelled has {counted(rows, 'new text')}, which is too few to learn from.")
        return None
    if given is None or (isinstance(given, str) and given == "self"):
        return SelfTeacher(unlabelled, available_vectors(vectors), run)
    if not isinstance(given, str | os.PathLike):
        return callers_teacher(given, unlabelled)
    if Path(given).is_file():
        return callers_teacher(load(given), unlabelled)
    from shallows.training.teaching.encoder import EncoderTeacher, SentenceVectors

    recipe = Transformer() if given == "default" else Transformer(encoder=os.fspath(given))
    return EncoderTeacher(SentenceVectors(recipe, run), unlabelled, SecondOpinion(available_vectors(vectors), run))


def _read(data: Any, options: TeachingOptions, train: Examples) -> list[Inputs]:
    """In the columns that the labelled rows have."""
    assert train.columns is not None
    reader = ChunkReader((), train.columns, {2 if train.columns.paired else 1: ()})
    sources = find_sources(data, read_options(options))
    chunks = (chunk().inputs for source in sources for chunk in reader.chunks(source))
    return [inputs for inputs in chunks if len(inputs)]
