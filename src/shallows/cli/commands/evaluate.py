import json

from shallows.cli import options
from shallows.cli.terminal import start_reporting


def evaluate(
    model: options.ModelPath,
    data: options.Data,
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
    """Score a saved model on labelled data."""
    from shallows.base.threads import thread_count
    from shallows.comparison.report.summary_view import summary_blocks
    from shallows.comparison.report.terminal import show
    from shallows.data.loading import load_examples
    from shallows.loading import load
    from shallows.models.metrics.summary import summarise

    start_reporting(quiet)
    reading, loaded = options.reading_from(locals()), load(model)
    truth = load_examples(data, reading, loaded.columns, loaded.task).aligned(loaded.labels)
    scores = loaded.scorer.score(truth.inputs, thread_count(threads))
    summary = summarise(truth, loaded.decision.outcome(scores), len(loaded.labels))
    if as_json:
        print(json.dumps(summary, indent=2))
    else:
        show(summary_blocks(summary))
