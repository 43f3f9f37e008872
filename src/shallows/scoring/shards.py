"""One output for each input, in a folder that a stopped run resumes."""

import posixpath
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

from shallows.base.errors import SettingError
from shallows.base.progress import log, track
from shallows.data.places import Place
from shallows.data.records import Source
from shallows.data.tables import open_table
from shallows.scoring.cut import Cut, find_cuts
from shallows.scoring.job import Job, Tally
from shallows.scoring.ledger import Ledger, Shard
from shallows.scoring.writing import Layout

ShardTask = Callable[[Job], Any]
# Runs each task on the job, here or elsewhere, and yields the results in any order.
TaskRunner = Callable[[Job, Sequence[ShardTask]], Iterator[Any]]


def one_by_one(job: Job, tasks: Sequence[ShardTask]) -> Iterator[Any]:
    return (task(job) for task in tasks)


class Folder(NamedTuple):
    """`settings` is all, beside the inputs, that decides what the outputs hold."""

    place: Place
    settings: dict[str, Any]
    spread: TaskRunner = one_by_one


def score_shards(job: Job, sources: Sequence[Source], folder: Folder, rejects: Place | None) -> Tally:
    ledger = Ledger(folder.place)
    shards = _name_shards(sources, ledger, rejects)
    settings = folder.settings | {"inputs": ledger.digest(shards) if job.keep_top is not None else None}
    tallies = ledger.resume(shards, settings)
    waiting = [shard for shard in shards if shard not in tallies]
    if tallies:
        log.info(f"{len(tallies):,} of {len(shards):,} shards were already finished.")
    cuts: dict[Shard, Cut] = {}
    if job.keep_top is not None and waiting:
        unranked = [shard for shard in shards if not shard.note("scores").exists()]
        _run("Ranking", job, [partial(_rank, shard) for shard in unranked], folder.spread)
        cuts = dict(zip(shards, find_cuts([shard.note("scores") for shard in shards], job.keep_top), strict=True))
    total = Tally()
    tasks = [partial(_write, shard, cuts.get(shard)) for shard in waiting]
    for tally in [*tallies.values(), *_run("Scoring", job, tasks, folder.spread)]:
        total.add(tally)
    ledger.sweep(shards)
    if rejects:
        with rejects.replacing() as file:
            for note in filter(Place.exists, [shard.note("rejects") for shard in shards]):
                with note.open() as part:
                    shutil.copyfileobj(part, file)
    return total


def _run(description: str, job: Job, tasks: Sequence[ShardTask], spread: TaskRunner) -> list[Any]:
    results: list[Any] = []
    with track(description, len(tasks)) as update:
        for result in spread(job, tasks) if tasks else ():
            results.append(result)
            update(len(results), f"{len(results):,} of {len(tasks):,} shards")
    return results


def _rank(shard: Shard, job: Job) -> None:
    job.save_scores(shard.source, shard.note("scores"))


def _write(shard: Shard, cut: Cut | None, job: Job) -> Tally:
    """The output is renamed last, so that a shard which exists has its receipt and its rejects."""
    shard.note("rejects").delete()
    with shard.output.replacing() as file, ExitStack() as stack:
        rejects = cache(lambda: stack.enter_context(shard.note("rejects").replacing()))
        tally = job.write([shard.source], [cut], _layout(shard), file, lambda line: rejects().write(line))
        shard.sign(tally)
    return tally


def _layout(shard: Shard) -> Layout:
    layout = Layout.named_by(shard.name) or Layout()
    if layout.format != "json":
        return layout
    with open_table(shard.source) as table:  # Corpora such as C4 and Dolma keep JSON Lines under this extension.
        return layout if table.format == "json" else replace(layout, format="jsonl")


def _name_shards(sources: Sequence[Source], ledger: Ledger, rejects: Place | None) -> list[Shard]:
    """Each keeps its path below the folder that all share. A format that cannot take columns becomes JSON Lines."""
    places = [source.place for source in sources if source.place and source.place.is_file()]
    if len(places) < len(sources):
        raise SettingError("--out-dir needs files to name its shards after, but an input is a stream. Use --out.")
    root = ledger.root_of(places)
    taken = {place.identity: f"the input {place.name}" for place in places}
    if rejects:
        taken[rejects.identity] = "the rejects file"
    shards = []
    for source, place in zip(sources, places, strict=True):
        name = posixpath.relpath(f"/{place.path.lstrip('/')}", root)
        shard = Shard(source, ledger.folder, name if Layout.named_by(name) else f"{name}.jsonl", place.fingerprint())
        if shard.output.identity in taken:
            raise SettingError(f"{shard.output.name} would overwrite {taken[shard.output.identity]}. Change --out-dir.")
        taken[shard.output.identity] = f"the output of {place.name}"
        shards.append(shard)
    return shards
