"""From `--unlabelled` to the distinct rows without a label."""

from typing import Any, NamedTuple

import numpy as np

from shallows.api.arguments import mapping_in, read_options
from shallows.api.options import TeachingOptions
from shallows.api.origin import data_entries
from shallows.base.errors import SettingError
from shallows.base.phrases import counted
from shallows.base.progress import log
from shallows.base.threads import thread_count
from shallows.data.examples import Examples
from shallows.data.records import Source
from shallows.data.sources import find_sources
from shallows.scoring.reader import ChunkReader
from shallows.selection.teaching import fresh_rows
from shallows.text.inputs import Inputs
from shallows.training.run import Run
from shallows.training.teaching.pseudo_labels import concatenated

_MOST_ROWS = 50_000  # Finding neighbours takes time by the square, and more rows add little.


class Unlabelled(NamedTuple):
    """The distinct `inputs`; the `reader` and the `sources` that gave them; and a model's record of that `data`."""

    inputs: Inputs
    reader: ChunkReader
    sources: list[Source]
    data: list[dict[str, Any]]


def asks_for_teaching(options: TeachingOptions) -> bool:
    return any(options.get(name) is not None for name in ("unlabelled", "teacher", "descriptions"))


def unlabelled_rows(
    options: TeachingOptions, train: Examples, dev: Examples | None, test: Examples | None = None
) -> Unlabelled | None:
    """Those of `--unlabelled` and of the training data, less any text that has a label there, in `dev` or in `test`."""
    if train.targets.task in ("ranking", "tagging"):
        if asks_for_teaching(options):
            raise SettingError(
                f"--unlabelled, --teacher and --descriptions do not apply to {train.targets.task}. Leave them out."
            )
        return None
    assert train.columns is not None and train.provenance is not None
    added = {2 if train.columns.paired else 1: ()}
    reader = ChunkReader((), train.columns, added, mapping=mapping_in(options.get("column")))
    data = options.get("unlabelled")
    sources = [] if data is None else find_sources(data, read_options(options))
    blocks = [list(reader.inputs_in(source)) for source in sources]
    counts = [(source, sum(map(len, own))) for source, own in zip(sources, blocks, strict=True)]
    parts, entries = [inputs for own in blocks for inputs in own if len(inputs)], []
    if parts:
        parts = [concatenated(*parts)]
        entries = list(data_entries("unlabelled", counts, parts[0], thread_count(options.get("threads"))))
    if train.unlabelled is not None:
        parts, sources = [train.unlabelled, *parts], [*sources, *(source for source, _ in train.provenance.sources)]
    if not parts:
        return None
    fresh = _fresh(concatenated(*parts), [train, dev] if dev else [train], test, options)
    return Unlabelled(fresh, reader, sources, entries)


def _fresh(given: Inputs, validating: list[Examples], test: Examples | None, options: TeachingOptions) -> Inputs:
    unlabelled = fresh_rows(given, [rows.inputs for rows in validating], test.inputs if test else None)
    left_out = len(given) - len(unlabelled)
    reason = f", after leaving out {left_out:,} as empty, repeated or like a labelled row" if left_out else ""
    log.info(f"{counted(len(unlabelled), 'unlabelled row')}{reason}.")
    if len(unlabelled) > _MOST_ROWS:
        log.info(f"Using a sample of {_MOST_ROWS:,} of them.")
        random = Run(options.get("seed") or 0).random()
        return unlabelled.take(np.sort(random.choice(len(unlabelled), _MOST_ROWS, replace=False)))
    return unlabelled
