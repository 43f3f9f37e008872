from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from shallows.base.errors import SettingError
from shallows.cli import options
from shallows.cli.terminal import start_reporting


def study(
    name: Annotated[str, Argument(metavar="NAME", help="word-order, subspace, dimensions, common-component or cost.")],
    data: options.Data,
    out_dir: Annotated[Path, Option(metavar="DIR", help="Where results.json and report.html go.")],
    test: options.Test = None,
    models: Annotated[str | None, Option(metavar="A,B", help="The presets for word-order or cost.")] = None,
    rows: Annotated[int | None, Option(metavar="N", help="Train on a sample of N rows. Default: by the study.")] = None,
    metric: Annotated[str | None, Option(metavar="NAME", help="The score to report, such as macro_f1.")] = None,
    text: options.Text = None,
    label: options.Label = None,
    group: options.Group = None,
    weight: options.Weight = None,
    task: options.TaskName = None,
    vectors: options.Vectors = "default",
    device: options.Device = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    quoting: options.Quoting = None,
    header: options.Header = None,
    quiet: options.Quiet = False,
) -> None:
    """Run one of the papers' analyses on a labelled file."""
    from shallows.base.files import require_writable
    from shallows.base.progress import log
    from shallows.base.threads import thread_count
    from shallows.comparison.report.folder import require_same_kind
    from shallows.comparison.studies import run_study, save_study, study_named
    from shallows.data.loading import load_examples
    from shallows.training.run import Run

    start_reporting(quiet)
    reading = options.reading_from(locals())
    if not hasattr(study_named(name), "MODELS") and models:
        raise SettingError(f"The {name} study has its own models. --models is for word-order and cost.")
    require_writable(out_dir)
    require_same_kind(out_dir, study=True)
    train = load_examples(data, reading)
    held = load_examples(test, reading, train.columns, train.targets.task) if test else None
    chosen: dict[str, Any] = {"models": [model.strip() for model in models.split(",")]} if models else {}
    run = Run(seed, thread_count(threads), metric=metric, device=device)
    results = run_study(name, train, held, run, vectors=None if vectors == "none" else vectors, rows=rows, **chosen)
    save_study(results, out_dir)
    print("\n".join(results["conclusion"]))
    log.info(f"Wrote results.json and report.html to {out_dir}.")
