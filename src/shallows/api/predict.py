"""`shallows.predict`: from its arguments to a job, and on to one output or a folder of them."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Unpack

import orjson
import pyarrow as pa

from shallows.api.arguments import mapping_in, output_place, places_of, read_options, require_apart
from shallows.api.curation import Also, Keeping, Request, answerers_for, pipeline_for, requests_in
from shallows.api.options import TextOptions, checking_keywords, names_in
from shallows.base.errors import SettingError
from shallows.base.files import StrPath
from shallows.base.phrases import counted
from shallows.base.progress import log
from shallows.base.schema import Schema
from shallows.base.threads import thread_count
from shallows.data.binding import require_known
from shallows.data.places import Place
from shallows.data.rejects import open_rejects, report_rejects
from shallows.data.sources import find_sources
from shallows.models.container import map_file
from shallows.models.model import Model, form_of
from shallows.scoring.answers import Answerer, Question
from shallows.scoring.job import Job
from shallows.scoring.pipeline import Pipeline
from shallows.scoring.reader import ChunkReader
from shallows.scoring.shards import Folder, Part, TaskRunner, one_by_one, score_shards
from shallows.scoring.single import layout_of, score_into_one, score_into_table
from shallows.scoring.statistics import Statistics
from shallows.scoring.summary import Summary, summarise, summary_lines
from shallows.text.inputs import Fields

_MOST_SCORES = 1 << 19  # At a time: short texts and thousands of labels would otherwise fill the memory.
_FEWEST_TO_SHOW_DRIFT = 30  # Below this, the share of abstentions is mostly chance.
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
    also: Also = (),
    keep: str | Sequence[str] = (),
    keep_above: float | None = None,
    keep_top: float | None = None,
    by: str | None = None,
    per: str | None = None,
    only: str | Sequence[str] = (),
    out: StrPath | None = None,
    out_dir: StrPath | None = None,
    rejects: StrPath | None = None,
    summary: StrPath | None = None,
    part: str | None = None,
    ray: str | None = None,
    **options: Unpack[TextOptions],
) -> pa.Table | Summary:
    """Add a model's answer to every record of some files or frames, and filter the records by it.

    For texts that are already in memory, `Model.predict` is simpler and quicker.

    Parameters
    ----------
    model : Model or path
        A saved model, or fastText's .bin or .ftz.
    data : path, frame, or a list of them
        The records: files, patterns, folders, URIs, or "-" for standard input.
    top_k : int, optional
        List this many of the likeliest labels.
    threshold : float, optional
        Give only labels that are at least this likely, whatever the model's own thresholds.
    score : str, optional
        Write only this label's probability.
    as_ : str, optional
        The name of the new column, in place of prediction. "a.b" puts b inside the object a.
    also : str, list of str or dict, optional
        Another model's answer to add in the same pass. "lang=lid.176.ftz" adds the column lang, and
        "quality=q.safetensors:good" adds the probability of the label good.

        A dict maps each name to a model, or to a pair of a model and a label.
    keep : str or list of str, optional
        Keep only the records that meet this condition on a column, such as "lang=en,de" or "quality>=0.5".
    keep_above : float, optional
        Keep only the records whose score is at least this.
    keep_top : float, optional
        Keep only this share of the records, such as 0.1: those with the highest scores.
    by : str, optional
        The column whose score `keep_above` and `keep_top` go by. It is needed where several scores are added.
    per : str, optional
        Apply `keep_top` within each value of this column, such as each language.
    only : str or list of str, optional
        Write only this column of the input, beside the new ones.
    out : path, optional
        One file for all the records: .jsonl, .json, .csv, .tsv or .parquet. "-" prints JSON Lines.
    out_dir : path, optional
        A folder that gets one output for each input file. Running again resumes an unfinished run.
    rejects : path, optional
        A file for the records that cannot be read. Without it, such a record is an error.
    summary : path, optional
        A JSON file for the run's counts and each score's percentiles.
    part : str, optional
        This job's share of the input files, such as "2/8", where several jobs fill one `out_dir`.
    ray : str, optional
        The address of a Ray cluster on which to score the files. "local" starts one.
    **options
        Which columns to read (`text`, `column`), and how to read the files.

    Returns
    -------
    pyarrow.Table or dict
        The records, with the columns prediction and probability added. With `out` or `out_dir`, the run's summary.

    Examples
    --------
    >>> shallows.predict("model.safetensors", "new-tickets.csv").column_names
    ['text', 'label', 'prediction', 'probability']

    Keep the tenth of the records that are likeliest to be about billing:

    >>> run = shallows.predict("model.safetensors", "new-tickets.csv", score="billing", keep_top=0.1, out="top.csv")
    >>> run["records"], run["written"]
    (90, 9)
    """
    _require_sound_outputs(out, out_dir, rejects=rejects, summary=summary, part=part, ray=ray)
    target, folder, bad, account = map(output_place, (out, out_dir, rejects, summary))
    requests = [Request(model, Question(top_k, threshold, score, as_)), *requests_in(also)]
    answerers = answerers_for(requests, options.get("device"))
    pipeline = pipeline_for(answerers, Keeping(keep, keep_above, keep_top, by, per, only))
    if answerers[0].model.task == "ranking" and score is None:
        log.info("Each probability is that of the label predicted. To rank candidates, pass --score LABEL.")
    job = Job(pipeline, _reader(answerers, pipeline, options, bad is not None), thread_count(options.get("threads")))
    sources = find_sources(data, read_options(options), folder)
    inputs = [*places_of(*(own.model for own in requests)), *(source.place for source in sources if source.place)]
    require_apart(inputs, out=target, rejects=bad, summary=account)

    def publish(stats: Statistics) -> None:
        if account:
            account.write(orjson.dumps(summarise(stats, pipeline), option=orjson.OPT_APPEND_NEWLINE))

    table = None
    if folder:
        # Named as the options are, so that a refusal can say which one changed.
        settings: dict[str, Any] = {"model": _digest(model), "top-k": top_k, "threshold": threshold, "score": score}
        settings |= {"as": as_, "keep-top": keep_top, "keep-above": keep_above, "by": by, "per": per}
        settings["also"] = [(own.question.name, _digest(own.model), own.question.score) for own in requests[1:]] or None
        settings |= {"keep": names_in(keep) or None, "only": pipeline.only or None, "text": job.reader.given}
        settings |= {"column": job.reader.mapping} if job.reader.mapping else {}
        settings |= {name: getattr(read_options(options), name) for name in _READING_OPTIONS}
        shared = Folder(folder, settings, _runner(ray, options.get("threads")), Part.parse(part or "1/1"))
        stats = score_shards(job, sources, shared, bad, publish)
        report_rejects(stats.rejected, bad)
    else:
        with open_rejects(bad) as on_bad:
            if out:
                stats = score_into_one(job, sources, layout_of(target), target, on_bad)
            else:
                table, stats = score_into_table(job, sources, on_bad)
        publish(stats)
    _report(stats, pipeline, target or folder)
    return summarise(stats, pipeline) if table is None else table


def _reader(answerers: Sequence[Answerer], pipeline: Pipeline, options: TextOptions, skips_bad: bool) -> ChunkReader:
    """A column that `only` leaves out may share a new one's name."""
    kept_objects = tuple(f"{name}." for name in pipeline.only)
    added = [name for name in pipeline.names if not pipeline.only or name.startswith(kept_objects)]
    first, *also = dict.fromkeys(answerer.model for answerer in answerers)
    reader = reader_for(first, options, tuple(added), skips_bad, also)
    return replace(reader, others=pipeline.own_columns)


def reader_for(
    model: Model, options: TextOptions, added: tuple[str, ...] = (), skips_bad: bool = False, also: Sequence[Model] = ()
) -> ChunkReader:
    """Each model reads its own columns."""
    first, *others = (own.columns or Schema() for own in (model, *also))
    form, outputs = form_of(model), max(own.scorer.outputs for own in (model, *also))
    reader = ChunkReader(
        names_in(options.get("text")),
        first,
        {2 if form == "pair" else 1: added},
        most_records=max(_MOST_SCORES // outputs, 1),
        tokenised=form == "tokens",
        skips_bad=skips_bad,
        mapping=mapping_in(options.get("column")),
        also=tuple(others),
    )
    require_known(reader.mapping, [first, *reader.schemas])
    return reader


def texts_for(model: Model, data: Any, options: TextOptions) -> Iterator[Any]:
    """Each record's text, or its several fields, one at a time."""
    reader = reader_for(model, options)
    for source in find_sources(data, read_options(options)):
        for inputs in reader.inputs_in(source):
            fields = inputs.texts + inputs.features if isinstance(inputs, Fields) else inputs.sides
            columns = [field.array.to_pylist() for field in fields]
            yield from zip(*columns, strict=True) if len(columns) > 1 else columns[0]


def _require_sound_outputs(out: StrPath | None, out_dir: StrPath | None, **others: StrPath | None) -> None:
    if out and out_dir:
        raise SettingError("--out and --out-dir both say where results go. Give one of them.")
    for option in ("rejects", "summary"):
        if others[option] and not output_place(others[option]):
            raise SettingError(f"--{option} cannot go to standard output, which is for records. Name a file.")
    for option in ("part", "ray"):
        if others[option] is not None and not out_dir:
            raise SettingError(f"--{option} has each worker write its own shards. Say where with --out-dir.")


def _runner(ray: str | None, threads: int | None) -> TaskRunner:
    if ray is None:
        return one_by_one
    from shallows.integrations.ray_cluster import ray_spread

    return ray_spread(ray, threads)


def _digest(model: Model | StrPath) -> str:
    return hashlib.sha256(model.to_bytes() if isinstance(model, Model) else map_file(model)).hexdigest()


def _report(stats: Statistics, pipeline: Pipeline, target: Place | None) -> None:
    shows_drift = pipeline.watched and stats.records >= _FEWEST_TO_SHOW_DRIFT
    if target or pipeline.conditions or pipeline.top or shows_drift:
        log.info("\n".join(summary_lines(summarise(stats, pipeline), target.name if target else None)))
    if stats.textless:
        log.warning(f"The text's field is missing from {counted(stats.textless, 'record')}, which got null answers.")
