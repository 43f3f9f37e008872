"""From `--unlabelled` and `--teacher` to rows without a label, and the teacher that labels them."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from shallows.api.inputs import mapping_in, model_to_run, read_options
from shallows.api.options import TeachingOptions
from shallows.api.origin import data_entries
from shallows.api.saved_teacher import with_own_columns
from shallows.base.errors import DataError, SettingError
from shallows.base.phrases import counted
from shallows.base.progress import log
from shallows.base.threads import thread_count
from shallows.data.examples import Examples
from shallows.data.records import Source
from shallows.data.sources import find_sources
from shallows.models.recipes import as_recipe
from shallows.models.recipes.base import Recipe
from shallows.models.recipes.neural import Transformer
from shallows.scoring.reader import ChunkReader
from shallows.selection.lineup import available_vectors
from shallows.selection.teaching import fresh_rows
from shallows.text.inputs import Inputs
from shallows.training.run import Run
from shallows.training.teaching.callers import callers_teacher
from shallows.training.teaching.preset import RecipeTeacher
from shallows.training.teaching.pseudo_labels import Teacher, concatenated
from shallows.training.teaching.second_opinion import SecondOpinion
from shallows.training.teaching.self_training import SelfTeacher

_MOST_ROWS = 50_000  # Finding neighbours takes time by the square, and more rows add little.
_FEWEST_ROWS = 20


class Unlabelled(NamedTuple):
    """The distinct `inputs`; the `reader` and the `sources` that gave them; and a model's record of that `data`."""

    inputs: Inputs
    reader: ChunkReader
    sources: list[Source]
    data: list[dict[str, Any]]


def asks_for_teaching(options: TeachingOptions) -> bool:
    return options.get("unlabelled") is not None or options.get("teacher") is not None


def unlabelled_rows(options: TeachingOptions, train: Examples, *held: Examples | None) -> Unlabelled | None:
    """Those of `--unlabelled` and of the training data, less any text that has a label there or in `held`."""
    if train.targets.task != "single-label":
        if asks_for_teaching(options):
            raise SettingError(
                f"--unlabelled and --teacher need one label for each row, but this task is {train.targets.task}. "
                "Leave them out."
            )
        return None
    assert train.columns is not None and train.intake is not None
    added = {2 if train.columns.paired else 1: ()}
    reader = ChunkReader((), train.columns, added, mapping=mapping_in(options.get("column")))
    data = options.get("unlabelled")
    sources = [] if data is None else find_sources(data, read_options(options))
    blocks = [[chunk().inputs for chunk in reader.chunks(source)] for source in sources]
    counts = [(source, sum(map(len, own))) for source, own in zip(sources, blocks, strict=True)]
    parts, entries = [inputs for own in blocks for inputs in own if len(inputs)], []
    if parts:
        parts = [concatenated(*parts)]
        entries = list(data_entries("unlabelled", counts, parts[0], thread_count(options.get("threads"))))
    if train.unlabelled is not None:
        parts, sources = [train.unlabelled, *parts], [*sources, *(source for source, _ in train.intake.sources)]
    if not parts:
        return None
    return Unlabelled(_fresh(concatenated(*parts), [train, *filter(None, held)], options), reader, sources, entries)


def _fresh(given: Inputs, labelled: list[Examples], options: TeachingOptions) -> Inputs:
    unlabelled = fresh_rows(given, [rows.inputs for rows in labelled])
    repeats = f", after leaving out {len(given) - len(unlabelled):,} that are empty, repeated or labelled"
    log.info(f"{counted(len(unlabelled), 'unlabelled row')}{repeats * (len(unlabelled) < len(given))}.")
    if len(unlabelled) > _MOST_ROWS:
        log.info(f"Using a sample of {_MOST_ROWS:,} of them.")
        random = Run(options.get("seed") or 0).random()
        return unlabelled.take(np.sort(random.choice(len(unlabelled), _MOST_ROWS, replace=False)))
    return unlabelled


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
    if isinstance(given, Recipe) or (isinstance(given, str) and given == "finetuned"):
        return RecipeTeacher(as_recipe(given), unlabelled, run)
    if not isinstance(given, str | os.PathLike):
        return callers_teacher(with_own_columns(given, train, run.dev, options), unlabelled)
    if Path(given).is_file():
        return callers_teacher(with_own_columns(model_to_run(given, run.device), train, run.dev, options), unlabelled)
    from shallows.training.teaching.encoder import EncoderTeacher
    from shallows.training.teaching.sentence_cache import CachedVectors

    recipe = Transformer() if given == "default" else Transformer(encoder=os.fspath(given))
    return EncoderTeacher(CachedVectors(recipe, run), unlabelled, SecondOpinion(available_vectors(vectors), run))
