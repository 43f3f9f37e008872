import sys
from typing import Annotated

from typer import Argument, Option

from shallows.cli import options
from shallows.cli.terminal import start_reporting


def predict(
    model: options.ModelPath,
    data: Annotated[list[str], Argument(metavar="DATA...")],
    top_k: Annotated[int | None, Option(metavar="K", help="List the K likeliest labels.")] = None,
    threshold: Annotated[float | None, Option(metavar="P", help="Give only labels at least this likely.")] = None,
    score: Annotated[str | None, Option(metavar="LABEL", help="Write this label's probability alone.")] = None,
    name: Annotated[str | None, Option("--as", metavar="COLUMN", help="The name of the new column.")] = None,
    text: options.Text = None,
    quiet: options.Quiet = False,
) -> None:
    """Add a model's answers to each record of some files."""
    import orjson

    from shallows.bulk.answers import Answerer, Question
    from shallows.data.loading import find_text_columns
    from shallows.data.tables import read_batches
    from shallows.formats import load
    from shallows.text.conversion import as_inputs

    start_reporting(quiet)
    reading, loaded = options.reading_from(locals()), load(model)
    answerer = Answerer(loaded, Question(top_k, threshold, score, name))
    for source in data:
        for table, _ in read_batches(source, reading.options):
            names = find_text_columns(
                table, source, reading.columns.text, loaded.columns.text if loaded.columns else ()
            )
            inputs = as_inputs(table[names[0]] if len(names) == 1 else table.select(names), loaded.scorer.form)
            for key, column in answerer(loaded.scorer.score(inputs)).items():
                table = table.append_column(key, column)
            sys.stdout.buffer.writelines(orjson.dumps(record) + b"\n" for record in table.to_pylist())
