"""Every input into one output: a file, or standard output."""

import io
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import PurePosixPath
from tempfile import TemporaryDirectory
from typing import BinaryIO

import pyarrow as pa

from shallows.base.errors import SettingError
from shallows.base.files import reporting_failure
from shallows.data.content import rereadable
from shallows.data.formats.own_csv import report_escapes
from shallows.data.places import Place
from shallows.data.records import Source
from shallows.data.rejects import OnBad
from shallows.scoring.job import Job
from shallows.scoring.statistics import Statistics
from shallows.scoring.top_share import ScoreFile, TopRows, rank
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
    job: Job, sources: Sequence[Source], layout: Layout, out: Place | BinaryIO | None, on_bad: OnBad | None = None
) -> Statistics:
    """None stands for standard output."""
    name = out.name if isinstance(out, Place) else "standard output"
    with ExitStack() as stack:
        file = stack.enter_context(out.replacing()) if isinstance(out, Place) else out or sys.stdout.buffer
        stack.enter_context(reporting_failure(name))
        tops: Sequence[TopRows | None] = [None] * len(sources)
        if job.pipeline.top:
            folder = Place.parse(stack.enter_context(TemporaryDirectory(prefix="shallows-")))
            sources = [stack.enter_context(rereadable(source)) for source in sources]
            score_files = [ScoreFile(folder / str(number)) for number in range(len(sources))]
            for source, score_file in zip(sources, score_files, strict=True):
                job.save_scores(source, score_file)
            tops = rank(score_files, job.pipeline.top)
        stats = job.write(sources, tops, layout, file, on_bad)
        file.flush()
    report_escapes(stats.escaped, name)
    return stats


def score_into_table(job: Job, sources: Sequence[Source], on_bad: OnBad | None = None) -> tuple[pa.Table, Statistics]:
    file = io.BytesIO()
    stats = score_into_one(job, sources, Layout("arrow"), file, on_bad)
    return pa.ipc.open_stream(file.getvalue()).read_all(), stats
