"""Records that cannot be read, which --rejects sets aside instead of stopping."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import BinaryIO, NamedTuple

import orjson

from shallows.base.errors import DataError, SettingError
from shallows.base.files import StrPath
from shallows.base.phrases import counted
from shallows.base.progress import log
from shallows.data.places import Place


class Reject(NamedTuple):
    """A line of the rejects file."""

    file: str
    line: int
    error: str
    record: str

    def as_error(self, advice: str) -> DataError:
        way_on = "Or pass --rejects FILE, if the command has it, to set such records aside."
        return DataError(f"{self.file}, line {self.line}: {self.error} {advice} {way_on}")

    def as_json(self) -> bytes:
        fields = self._replace(file=self.file.encode(errors="replace").decode())._asdict()
        return orjson.dumps(fields, option=orjson.OPT_APPEND_NEWLINE)


OnBad = Callable[[Reject], object]


def pass_on(rejects: Iterable[Reject], on_bad: OnBad | None) -> None:
    if on_bad:
        for reject in rejects:
            on_bad(reject)


class RejectsFile:
    """Call it with each bad record. One whose source is read twice is written once."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self.seen = file, set[tuple[str, int]]()

    def __call__(self, reject: Reject) -> None:
        if (reject.file, reject.line) not in self.seen:
            self.seen.add((reject.file, reject.line))
            self._file.write(reject.as_json())


current_rejects: ContextVar[RejectsFile | None] = ContextVar("rejects", default=None)


def rejects_place(name: StrPath | None) -> Place | None:
    if name in ("-", "/dev/stdout"):
        raise SettingError("--rejects cannot go to standard output, which is for results. Name a file.")
    return Place.parse(name) if name else None


@contextmanager
def open_rejects(place: Place | None) -> Iterator[RejectsFile | None]:
    """While it is open, it is the `current_rejects`, which every reading of a command's options takes up."""
    if place is None:
        yield None
        return
    with place.replacing() as file:
        token = current_rejects.set(rejects := RejectsFile(file))
        try:
            yield rejects
        finally:
            current_rejects.reset(token)
    report_rejects(len(rejects.seen), place)


def report_rejects(count: int, place: Place | None) -> None:
    if count and place:
        log.warning(f"Rejected {counted(count, 'record')}; see {place.name}.")
