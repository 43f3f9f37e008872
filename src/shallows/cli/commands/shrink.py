import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from shallows.base.errors import SettingError
from shallows.base.phrases import parse_size
from shallows.cli import options
from shallows.cli.terminal import start_reporting


def shrink(
    model: Annotated[str, Argument(metavar="MODEL", help="A model that shallows trained.")],
    size: Annotated[str, Option("--size", metavar="SIZE", help="The most that the file may take, such as 2MB.")],
    data: Annotated[str | None, Option(metavar="FILE", help="Labelled data, to measure what is lost.")] = None,
    out: Annotated[str | None, Option(metavar="FILE", help="Default: NAME.small.safetensors, beside MODEL.")] = None,
    as_json: options.Json = False,
    text: options.Text = None,
    label: options.Label = None,
    group: options.Group = None,
    threads: options.Threads = None,
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    quoting: options.Quoting = None,
    header: options.Header = None,
    quiet: options.Quiet = False,
) -> None:
    """Make a model's file smaller, by pruning and quantising it."""
    from shallows.api.shrink import measure_loss
    from shallows.base.files import require_writable, write_file
    from shallows.base.progress import log, track
    from shallows.base.threads import thread_count
    from shallows.data.loading import load_examples
    from shallows.loading import load
    from shallows.training.shrinking import shrink_model

    start_reporting(quiet)
    reading, limit, original = options.reading_from(locals()), parse_size(size, "--size"), load(model)
    out = out or str(Path(model).with_suffix(".small.safetensors"))
    if data and Path(data).resolve() == Path(out).resolve():
        raise SettingError(f"--out {out} is the data file. Name a new file.")
    require_writable(Path(out).parent)
    examples = load_examples(data, reading, original.columns, original.task) if data else None
    with track("Shrinking", None):
        shrunk = shrink_model(original, limit, None if examples is None else examples.inputs)
    content = shrunk.to_bytes()
    report: dict[str, Any] = {"out": out, "bytes": len(content), "bytes_before": Path(model).stat().st_size}
    if examples is not None:
        report |= measure_loss(original, shrunk, examples, thread_count(threads))
    write_file(out, content)
    print(json.dumps(report, indent=2) if as_json else _in_words(report, original.task == "regression"))
    if shrunk is original:
        log.info("The model already fits, so it is unchanged.")
    elif examples is None:
        log.info("To see what this cost, pass --data with labelled rows that training never saw.")


def _in_words(report: dict[str, Any], regression: bool) -> str:
    from shallows.comparison.report.wording import size

    sizes = f"Wrote {report['out']}: {size(report['bytes'])}, from {size(report['bytes_before'])}."
    if "rows" not in report:
        return sizes
    before, after, agreement = report["before"], report["after"], report["agreement"]
    if regression:
        agrees = f"its answers have a correlation of {agreement:.4f} with the original's"
        scores = f"{before:.4f} before, {after:.4f} after ({after - before:+.4f})"
    else:
        agrees = f"it agrees with the original in {agreement:.2%} of answers"
        scores = f"{100 * before:.2f} before, {100 * after:.2f} after ({100 * (after - before):+.2f} points)"
    return f"{sizes}\nOn {report['rows']:,} rows {agrees}.\n{report['metric']}: {scores}."
