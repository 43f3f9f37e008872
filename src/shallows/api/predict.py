"""`shallows.predict`: from its arguments to a job, and on to one output or a folder of them."""

import hashlib
import io
from collections.abc import Iterator, Sequence
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from shallows.api.inputs import as_model, output_place, places_of, read_options, require_apart
from shallows.api.options import TextOptions, checking_keywords, names_in
from shallows.base.errors import SettingError
from shallows.base.files import StrPath
from shallows.base.phrases import counted
from shallows.base.progress import log
from shallows.base.threads import thread_count
from shallows.data.places import Place
from shallows.data.records import Source
from shallows.data.sources import find_sources
from shallows.models.container import map_file
from shallows.models.model import Model
from shallows.scoring.answers import Answerer, Question
from shallows.scoring.job import Job, Tally
from shallows.scoring.reader import ChunkReader
from shallows.scoring.shards import Folder, TaskRunner, one_by_one, score_shards
from shallows.scoring.single import layout_of, score_into_one
from shallows.scoring.writing import Layout
from shallows.text.inputs import Pairs

_MOST_SCORES = 1 << 18  # At a time: short texts and thousands of labels would otherwise fill the memory.
_READING_OPTIONS = ("format", "encoding", "delimiter", "quoting", "header")


@checking_keywords
def predict(
    model: Model | StrPath,
    data: Any,
    *,
    top_k: int | None = None,
    threshold: float | None = None,
    score: str | None = None,
    as_: str | None = None,
    keep_top: float | None = None,
    keep_above: float | None = None,
    out: StrPath | None = None,
    out_dir: StrPath | None = None,
    rejects: StrPath | None = None,
    ray: str | None = None,
    **options: Unpack[TextOptions],
) -> pa.Table | None:
    """Add a model's answers to every record. Without `out` or `out_dir`, the records come back as an Arrow table."""
    if out and out_dir:
        raise SettingError("--out and --out-dir both say where results go. Give one of them.")
    if rejects == "-":
        raise SettingError("--rejects cannot share standard output with the results. Name a file.")
    runner = _runner(ray, out_dir, options.get("threads"))
    target, folder, bad = output_place(out), output_place(out_dir), Place.parse(rejects) if rejects else None
    answerer = Answerer(as_model(model), Question(top_k, threshold, score, as_))
    _require_sound_filter(answerer, keep_top, keep_above)
    if answerer.model.task == "ranking" and score is None:
        log.info("Each probability is that of the label predicted. To rank candidates, pass --score LABEL.")
    reader = reader_for(answerer.model, options, answerer.names, skips_bad=bad is not None)
    job = Job(answerer.annotate, reader, keep_top, keep_above, thread_count(options.get("threads")))
    sources = find_sources(data, read_options(options), folder)
    require_apart([*places_of(model), *(source.place for source in sources if source.place)], out=target, rejects=bad)
    table = None
    if folder:
        # Named as the options are, so that a refusal can say which one changed.
        settings: dict[str, Any] = {"model": _digest(model), "top-k": top_k, "threshold": threshold, "score": score}
        settings |= {"as": as_, "keep-top": keep_top, "keep-above": keep_above, "text": reader.given}
        settings |= {name: getattr(read_options(options), name) for name in _READING_OPTIONS}
        tally = score_shards(job, sources, Folder(folder, settings, runner), bad)
    elif out:
        tally = score_into_one(job, sources, layout_of(target), target, bad)
    else:
        table, tally = score_into_table(job, sources, bad)
    _report(tally, target or folder, bad, job.filters)
    return table


def reader_for(model: Model, options: TextOptions, added: tuple[str, ...] = (), skips_bad: bool = False) -> ChunkReader:
    given, remembered = names_in(options.get("text")), model.columns.text if model.columns else ()
    form, most_records = model.scorer.form, max(_MOST_SCORES // model.scorer.outputs, 1)
    return ChunkReader(
        given, remembered, {2 if form == "pair" else 1: added}, most_records, form == "tokens", skips_bad
    )


def texts_for(model: Model, data: Any, options: TextOptions) -> Iterator[Any]:
    """Each record's text or pair, one at a time."""
    reader = reader_for(model, options)
    for source in find_sources(data, read_options(options)):
        for inputs in (chunk().inputs for chunk in reader.chunks(source)):
            sides = [inputs.first, inputs.second] if isinstance(inputs, Pairs) else [inputs.joined()]
            columns = [side.array.to_pylist() for side in sides]
            yield from zip(*columns, strict=True) if len(columns) == 2 else columns[0]


def score_into_table(job: Job, sources: Sequence[Source], rejects: Place | None = None) -> tuple[pa.Table, Tally]:
    import pyarrow.parquet as pq

    tally = score_into_one(job, sources, Layout("parquet"), file := io.BytesIO(), rejects)
    return pq.ParquetFile(file).read(), tally


def _runner(ray: str | None, out_dir: StrPath | None, threads: int | None) -> TaskRunner:
    if ray is None:
        return one_by_one
    if out_dir is None:
        raise SettingError("--ray has each worker write its own shards. Say where with --out-dir.")
    from shallows.integrations.ray_cluster import ray_spread

    return ray_spread(ray, threads)


def _require_sound_filter(answerer: Answerer, keep_top: float | None, keep_above: float | None) -> None:
    if keep_top is not None and not 0 < keep_top <= 1:
        raise SettingError(f"--keep-top is {keep_top:g}. Give a share above 0, up to 1: 0.1 keeps a tenth.")
    if keep_above is not None and keep_top is not None:
        raise SettingError("--keep-top and --keep-above both choose the records to keep. Give one of them.")
    if (keep_top, keep_above) != (None, None) and len(answerer.names) > 1:
        raise SettingError("Records are kept by one label's probability. Name it with --score LABEL.")
    low, high = (0, 1) if answerer.model.labels else (-np.inf, np.inf)
    if keep_above is not None and not low <= keep_above <= high:
        raise SettingError(f"--keep-above is {keep_above:g}. Give a score from {low:g} to {high:g}.")


def _digest(model: Model | StrPath) -> str:
    return hashlib.sha256(model.to_bytes() if isinstance(model, Model) else map_file(model)).hexdigest()


def _report(tally: Tally, target: Place | None, rejects: Place | None, filtered: bool) -> None:
    kept = f" and kept the top {tally.written:,}" if filtered else ""
    if target or kept:
        log.info(f"Scored {counted(tally.records, 'record')}{kept}{f', into {target.name}' if target else ''}.")
    if tally.textless:
        log.warning(f"The text's field is missing from {counted(tally.textless, 'record')}, which got null answers.")
    if tally.rejected:
        where = f"see {rejects.name}" if rejects else "--rejects FILE lists them"
        log.warning(f"Rejected {counted(tally.rejected, 'record')}; {where}.")
