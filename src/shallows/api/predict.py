"""`shallows predict`: from its arguments to a job, and on to one output or a folder of them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from shallows.base.errors import SettingError
from shallows.base.files import reporting_failure
from shallows.base.phrases import counted
from shallows.base.progress import log
from shallows.data.loading import Reading
from shallows.data.places import Place
from shallows.data.sources import find_sources
from shallows.loading import load, map_file
from shallows.scoring.answers import Answerer, Question
from shallows.scoring.job import Job, Tally
from shallows.scoring.reader import ChunkReader
from shallows.scoring.shards import Folder, TaskRunner, one_by_one, score_shards
from shallows.scoring.single import score_into_one

_READING_OPTIONS = ("format", "encoding", "delimiter", "quoting", "header")


@dataclass(frozen=True)
class Prediction:
    model: str
    data: Sequence[str]
    question: Question = field(default_factory=Question)
    reading: Reading = field(default_factory=Reading)
    keep_top: float | None = None
    keep_above: float | None = None
    out: str | None = None
    out_dir: str | None = None
    rejects: str | None = None
    threads: int = 1

    def run(self, spread: TaskRunner = one_by_one) -> None:
        if self.out and self.out_dir:
            raise SettingError("--out and --out-dir both say where results go. Give one of them.")
        if self.rejects == "-":
            raise SettingError("--rejects cannot share standard output with the results. Name a file.")
        names = None if self.out in ("-", "/dev/stdout") else self.out, self.out_dir, self.rejects
        out, out_dir, rejects = (Place.parse(name) if name else None for name in names)
        answerer = Answerer(load(self.model), self.question)
        reader = ChunkReader.of(answerer, self.reading.columns.text, skips_bad=rejects is not None)
        if answerer.model.task == "ranking" and self.question.score is None:
            log.info("Each probability is that of the label predicted. To rank candidates, pass --score LABEL.")
        job = Job(answerer, reader, self.keep_top, self.keep_above, self.threads)
        sources = find_sources(self.data, out_dir, self.reading.options)
        _require_apart([Place.parse(self.model), *(source.place for source in sources if source.place)], out, rejects)
        if out_dir:
            tally = score_shards(job, sources, Folder(out_dir, self._settings(), spread), rejects)
        else:
            tally = score_into_one(job, sources, out, rejects)
        self._report(tally, out or out_dir, job.filters)

    def _settings(self) -> dict[str, object]:
        """Named as the options are, so that a refusal can say which one changed."""
        question = self.question
        return {
            "model": hashlib.sha256(map_file(self.model)).hexdigest(),
            "top-k": question.top_k,
            "threshold": question.threshold,
            "score": question.score,
            "as": question.name,
            "keep-top": self.keep_top,
            "keep-above": self.keep_above,
            "text": self.reading.columns.text,
        } | {name: getattr(self.reading.options, name) for name in _READING_OPTIONS}

    def _report(self, tally: Tally, target: Place | None, filtered: bool) -> None:
        kept = f" and kept the top {tally.written:,}" if filtered else ""
        if target or kept:
            log.info(f"Scored {counted(tally.records, 'record')}{kept}{f', into {target.name}' if target else ''}.")
        if tally.textless:
            log.warning(
                f"The text's field is missing from {counted(tally.textless, 'record')}, which got null answers."
            )
        if tally.rejected:
            where = f"see {self.rejects}" if self.rejects else "--rejects FILE lists them"
            log.warning(f"Rejected {counted(tally.rejected, 'record')}; {where}.")


def _require_apart(inputs: Sequence[Place], out: Place | None, rejects: Place | None) -> None:
    taken = {place.identity for place in inputs}
    for option, place in (("--out", out), ("--rejects", rejects)):
        if place is None:
            continue
        with reporting_failure(place.name):
            if place.identity in taken or place.is_folder():
                raise SettingError(f"{option} {place.name} is a folder, an input or another output. Name a new file.")
        taken.add(place.identity)
