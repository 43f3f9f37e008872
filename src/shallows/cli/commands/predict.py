from dataclasses import replace
from typing import Annotated, Any, cast

from typer import Argument, Option

from shallows.base.errors import SettingError
from shallows.cli import options
from shallows.cli.terminal import start_reporting


def predict(
    model: options.ModelPath,
    data: Annotated[
        list[str] | None, Argument(metavar="[DATA]...", help="Files, folders, globs or URIs. Default: standard input.")
    ] = None,
    top_k: Annotated[int | None, Option(metavar="K", help="List the K likeliest labels.")] = None,
    threshold: Annotated[float | None, Option(metavar="P", help="Give only labels at least this likely.")] = None,
    score: Annotated[str | None, Option(metavar="LABEL", help="Write this label's probability alone.")] = None,
    name: Annotated[str | None, Option("--as", metavar="COLUMN", help="The name of the new column.")] = None,
    keep_top: Annotated[
        float | None, Option(metavar="SHARE", help="Keep this share of all records, by --score.")
    ] = None,
    keep_above: Annotated[
        float | None, Option(metavar="P", help="Keep the records whose --score is at least this.")
    ] = None,
    out: Annotated[
        str | None, Option(metavar="FILE", help="One file, in its extension's format. Default: JSON Lines, printed.")
    ] = None,
    out_dir: Annotated[str | None, Option(metavar="DIR", help="One file for each input; a rerun resumes.")] = None,
    rejects: Annotated[str | None, Option(metavar="FILE", help="Put bad records here, instead of stopping.")] = None,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Spread the shards over a Ray cluster; local starts one.")
    ] = None,
    text: options.Text = None,
    input_format: Annotated[
        str | None, Option("--format", metavar="NAME", help="jsonl, csv, parquet or text. Default: detected.")
    ] = None,
    threads: options.Threads = None,
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    quoting: options.Quoting = None,
    header: options.Header = None,
    quiet: options.Quiet = False,
) -> None:
    """Add a model's answers to every record of some files, or of standard input."""
    from shallows.api.predict import Prediction
    from shallows.base.threads import thread_count
    from shallows.scoring.answers import Question

    start_reporting(quiet)
    question, reading = Question(top_k, threshold, score, name), options.reading_from(locals())
    reading = replace(reading, options=replace(reading.options, format=cast(Any, input_format)))
    prediction = Prediction(
        model, data or [], question, reading, keep_top, keep_above, out, out_dir, rejects, thread_count(threads)
    )
    if ray is None:
        prediction.run()
    elif out_dir is None:
        raise SettingError("--ray has each worker write its own shards. Say where with --out-dir.")
    else:
        from shallows.integrations.ray_shards import ray_spread

        prediction.run(ray_spread(ray, threads))
