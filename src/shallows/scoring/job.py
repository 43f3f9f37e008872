"""Sources to one stream of scored records. Reading, scoring and writing overlap, with a few chunks in flight."""

import operator
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO

from shallows.base.compression import extension_of
from shallows.base.errors import DataError
from shallows.base.phrases import listed
from shallows.base.progress import track
from shallows.base.threads import ordered_map
from shallows.data.records import Source
from shallows.data.rejects import OnBad, pass_on
from shallows.scoring.reader import Chunk, ChunkReader
from shallows.scoring.shortlist import Ranking, Replay, Shortlist
from shallows.scoring.sieve import Sieve, Sifting
from shallows.scoring.tally import Tally
from shallows.scoring.writing import Layout

Step = Callable[[], Sifting]
_RECORDS_TO_SHOW_A_FIELD = 100_000  # In JSON, where any record may lack one.


@dataclass(frozen=True, eq=False)
class Job:
    """All that a worker needs to score a file."""

    sieve: Sieve
    reader: ChunkReader
    threads: int = 1

    def write(
        self,
        sources: Sequence[Source],
        rankings: Sequence[Ranking | None],
        layout: Layout,
        file: BinaryIO,
        on_bad: OnBad | None,
    ) -> Tally:
        tally = Tally()

        def pieces() -> Generator[Any, None, None]:
            with track("Scoring", None) as update:
                for source, ranking in zip(sources, rankings, strict=True):
                    earlier = Tally()
                    steps = self._replayed(source, ranking, earlier) if ranking else self._early(source)
                    finished = ordered_map(lambda step: self._finish(step, layout), steps, self.threads)
                    for sifting, piece in self._checked(source, finished):
                        tally.add(sifting.tally)
                        pass_on(sifting.batch.rejects, on_bad)
                        update(tally.records, f"{tally.records:,} records")
                        yield piece
                    tally.add(earlier)

        with closing(pieces()) as scored:
            same_columns = len(sources) == 1 and _has_header(sources[0])
            layout.write(scored, file, self.threads, tally, same_columns=same_columns)
        return tally

    def shortlist(self, source: Source, shortlist: Shortlist) -> None:
        """The first pass of a job that keeps a top share."""
        assert self.sieve.top
        with track("Ranking", None):
            sifted = ((sifting, None) for sifting in ordered_map(operator.call, self._early(source), self.threads))
            shortlist.write((sifting for sifting, _ in self._checked(source, sifted)), self.sieve.top)

    def _early(self, source: Source) -> Generator[Step, None, None]:
        return (partial(self._sift, chunk, source) for chunk in self.reader.chunks(source))

    def _sift(self, chunk: Chunk, source: Source) -> Sifting:
        return Sifting(chunk(), source.name).run(self.sieve.early)

    def _replayed(self, source: Source, ranking: Ranking, earlier: Tally) -> Iterator[Step]:
        """At the end, `earlier` gets the first pass's tally."""
        with ranking.shortlist.place.open() as file:
            replay = Replay(file, ranking)
            for batch in ordered_map(operator.call, self.reader.chunks(source), self.threads):
                yield partial(replay.restore(Sifting(batch, source.name)).run, ())
            earlier.add(replay.finish(source.name))

    def _finish(self, step: Step, layout: Layout) -> tuple[Sifting, Any]:
        sifting = step().run(self.sieve.late)
        return sifting, layout.encode(sifting.batch, sifting.changes(self.sieve))

    def _checked(self, source: Source, results: Iterable[tuple[Sifting, Any]]) -> Iterator[tuple[Sifting, Any]]:
        """A misspelt column must not pass for one that is always null."""
        unseen, records, last = list(self.sieve.own_columns), 0, None
        for result in results:
            if unseen and (batch := result[0].batch).inputs:
                unseen = [name for name in unseen if not batch.has(name)]
                records, last = records + len(batch.inputs), batch
                if unseen and (_has_header(source) or records >= _RECORDS_TO_SHOW_A_FIELD):
                    break
            yield result
        if unseen and last:
            known = listed([*last.columns().column_names, *self.sieve.names])
            raise DataError(f"{source.name}: there is no column {unseen[0]!r}. Name one of {known}.")


def _has_header(source: Source) -> bool:
    return extension_of(source.name) in (".parquet", ".csv", ".tsv")
