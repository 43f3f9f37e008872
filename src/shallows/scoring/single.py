"""Every input into one output: a file, or standard output."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import PurePosixPath
from tempfile import TemporaryDirectory
from typing import BinaryIO

from shallows.base.errors import SettingError
from shallows.base.files import reporting_failure
from shallows.data.content import rereadable
from shallows.data.places import Place
from shallows.data.records import Source
from shallows.scoring.cut import Cut, find_cuts
from shallows.scoring.job import Job, Tally
from shallows.scoring.writing import Layout


def layout_of(out: Place | None) -> Layout:
    layout = Layout.named_by(out.path) if out and PurePosixPath(out.path).suffix else Layout()
    if layout is None:
        raise SettingError(
            "--out has an extension that names no format. Use .parquet; "
            "or .jsonl, .json, .csv or .tsv, with .gz or .zst after it if you like; or for embed, .npy."
        )
    return layout


def score_into_one(
    job: Job, sources: Sequence[Source], layout: Layout, out: Place | BinaryIO | None, rejects: Place | None = None
) -> Tally:
    """None stands for standard output."""
    with ExitStack() as stack:
        file = stack.enter_context(out.replacing()) if isinstance(out, Place) else out or sys.stdout.buffer
        stack.enter_context(reporting_failure(out.name if isinstance(out, Place) else "standard output"))
        reject = stack.enter_context(rejects.replacing()).write if rejects else len
        cuts: Sequence[Cut | None] = [None] * len(sources)
        if job.keep_top is not None:
            folder = Place.parse(stack.enter_context(TemporaryDirectory(prefix="shallows-")))
            sources = [stack.enter_context(rereadable(source)) for source in sources]
            scores = [folder / f"{number}.scores" for number in range(len(sources))]
            for source, place in zip(sources, scores, strict=True):
                job.save_scores(source, place)
            cuts = find_cuts(scores, job.keep_top)
        tally = job.write(sources, cuts, layout, file, reject)
        file.flush()
    return tally
