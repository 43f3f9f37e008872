"""One output for each input, in a folder that a stopped run resumes and that separate jobs may share."""

import posixpath
import re
import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

from shallows.base.errors import OutputError, SettingError
from shallows.base.progress import log, track
from shallows.data.formats.own_csv import report_escapes
from shallows.data.places import Place
from shallows.data.records import Source
from shallows.data.tables import open_table
from shallows.scoring.job import Job
from shallows.scoring.manifest import Manifest, Shard
from shallows.scoring.statistics import Statistics
from shallows.scoring.top_share import ScoreFile, TopRows, rank
from shallows.scoring.writing import Layout

ShardTask = Callable[[Job], Any]
# Runs each task on the job, here or elsewhere, and yields the results in any order.
TaskRunner = Callable[[Job, Sequence[ShardTask]], Iterator[Any]]


def one_by_one(job: Job, tasks: Sequence[ShardTask]) -> Iterator[Any]:
    return (task(job) for task in tasks)


class Part(NamedTuple):
    """One job's share: one shard in every `parts`. Jobs may count from 0 or from 1, as the last number stands for 0."""

    number: int = 0
    parts: int = 1

    @staticmethod
    def parse(text: str) -> "Part":
        match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())
        number, parts = map(int, match.groups()) if match else (0, 0)
        if parts == 0 or number > parts:
            raise SettingError(f"--part is {text!r}. Give this job's number and how many there are, such as 3/16.")
        return Part(number, parts)

    def of(self, shards: Sequence[Shard]) -> list[Shard]:
        chosen = set(sorted(shards, key=lambda shard: shard.name)[self.number % self.parts :: self.parts])
        return [shard for shard in shards if shard in chosen]


class Folder(NamedTuple):
    """`settings` is all, beside the inputs, that decides what the outputs hold."""

    place: Place
    settings: dict[str, Any]
    spread: TaskRunner = one_by_one
    part: Part = Part()


def score_shards(
    job: Job, sources: Sequence[Source], folder: Folder, rejects: Place | None, publish: Callable[[Statistics], Any]
) -> Statistics:
    """The rejects and the statistics, which go to `publish`, cover every finished shard, whichever job wrote it."""
    manifest = Manifest(folder.place)
    shards = _name_shards(sources, manifest, rejects)
    own = folder.part.of(shards)
    others = list(set(shards) - set(own))
    ranked_inputs = manifest.digest(shards) if job.pipeline.top else None
    waiting = manifest.begin(own, folder.settings | {"inputs": ranked_inputs})
    manifest.delete_drafts(own, others)
    if len(waiting) < len(own):
        log.info(f"{len(own) - len(waiting):,} of {len(own):,} shards were already finished.")
    tops = _rank(job, shards, own, manifest, folder.spread) if waiting else {}
    tasks = [partial(_write, shard, tops.get(shard), manifest.run) for shard in waiting]
    _run("Scoring", job, tasks, folder.spread)
    manifest.delete_drafts(own, others)
    finished = manifest.finished(shards)
    while True:  # Another job may end meanwhile, and this must not replace its account with an older one.
        total = Statistics(unfinished_shards=len(shards) - len(finished))
        for shard in finished:
            total.add(manifest.stats(shard))
        if rejects:
            _gather_rejects(finished, rejects)
        publish(total)
        reported, finished = finished, manifest.finished(shards)
        if finished == reported:
            report_escapes(total.escaped, folder.place.name)
            return total


def _rank(
    job: Job, shards: list[Shard], own: list[Shard], manifest: Manifest, spread: TaskRunner
) -> dict[Shard, TopRows]:
    if job.pipeline.top is None:
        return {}
    files = {shard: ScoreFile(shard.sidecar(manifest.score_file_kind)) for shard in shards}
    tasks = [partial(_save_scores, shard, files[shard]) for shard in own if not files[shard].place.exists()]
    _run("Ranking", job, tasks, spread)
    if missing := sum(not score_file.place.exists() for score_file in files.values()):
        raise OutputError(
            f"--keep-top needs every shard's scores. This part's are saved, but {missing:,} of {len(shards):,} shards "
            "have none yet. When every part has run once, run them all again to write the records."
        )
    return dict(zip(shards, rank(list(files.values()), job.pipeline.top), strict=True))


def _gather_rejects(shards: Collection[Shard], rejects: Place) -> None:
    with rejects.replacing() as file:
        for note in filter(Place.exists, [shard.sidecar("rejects") for shard in shards]):
            with note.open() as part:
                shutil.copyfileobj(part, file)


def _run(description: str, job: Job, tasks: Sequence[ShardTask], spread: TaskRunner) -> None:
    with track(description, len(tasks)) as update:
        for done, _ in enumerate(spread(job, tasks) if tasks else (), 1):
            update(done, f"{done:,} of {len(tasks):,} shards")


def _save_scores(shard: Shard, score_file: ScoreFile, job: Job) -> None:
    job.save_scores(shard.source, score_file)


def _write(shard: Shard, top_rows: TopRows | None, run: str, job: Job) -> None:
    """The output is renamed last, so that a shard which exists has its receipt and its rejects."""
    fingerprint = shard.fingerprint()  # Taken first, so that a change while it is scored shows on a rerun.
    shard.sidecar("rejects").delete()
    with shard.output.replacing() as file, ExitStack() as stack:
        rejects = cache(lambda: stack.enter_context(shard.sidecar("rejects").replacing()))
        stats = job.write([shard.source], [top_rows], _layout(shard), file, lambda bad: rejects().write(bad.as_json()))
        shard.write_receipt(run, fingerprint, stats)


def _layout(shard: Shard) -> Layout:
    layout = Layout.named_by(shard.name) or Layout()
    if layout.format != "json":
        return layout
    with open_table(shard.source) as table:  # Corpora such as C4 and Dolma keep JSON Lines under this extension.
        return layout if table.format == "json" else replace(layout, format="jsonl")


def _name_shards(sources: Sequence[Source], manifest: Manifest, rejects: Place | None) -> list[Shard]:
    """Each keeps its path below the folder that all share. A format that cannot take columns becomes JSON Lines."""
    places = [source.place for source in sources if source.place and source.place.is_file()]
    if len(places) < len(sources):
        raise SettingError("--out-dir needs files to name its shards after, but an input is a stream. Use --out.")
    root = manifest.root_of(places)
    taken = {place.identity: f"the input {place.name}" for place in places}
    if rejects:
        taken[rejects.identity] = "the rejects file"
    shards = []
    for source, place in zip(sources, places, strict=True):
        name = posixpath.relpath(f"/{place.path.lstrip('/')}", root)
        shard = Shard(source, manifest.folder, name if Layout.named_by(name) else f"{name}.jsonl")
        if shard.output.identity in taken:
            raise SettingError(f"{shard.output.name} would overwrite {taken[shard.output.identity]}. Change --out-dir.")
        taken[shard.output.identity] = f"the output of {place.name}"
        shards.append(shard)
    return shards
