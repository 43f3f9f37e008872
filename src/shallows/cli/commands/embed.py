from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from shallows.base.errors import SettingError
from shallows.cli import options
from shallows.cli.terminal import start_reporting


def embed(
    model: Annotated[
        str, Argument(metavar="MODEL", help="A saved model, or a preset that needs no labels, such as ttbb.")
    ],
    data: Annotated[str, Argument(metavar="[DATA]", help="A file of texts or pairs. Default: standard input.")] = "-",
    out: Annotated[
        Path | None, Option(metavar="FILE", help=".npy, .parquet, .jsonl or .csv. Default: JSON Lines, printed.")
    ] = None,
    name: Annotated[str | None, Option("--as", metavar="COLUMN", help="The name of the new column.")] = None,
    fit: Annotated[str | None, Option(metavar="FILE", help="The texts to fit a preset on. Default: DATA.")] = None,
    settings: Annotated[list[str] | None, Option("--set", metavar="NAME=VALUE", help="Change a setting.")] = None,
    vectors: options.Vectors = None,
    text: options.Text = None,
    threads: options.Threads = None,
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    quoting: options.Quoting = None,
    header: options.Header = None,
    quiet: options.Quiet = False,
) -> None:
    """Add each text's vector to its record, or each pair's cosine similarity."""
    from shallows.api.embed import Embedding, layout_of, read_records
    from shallows.base.progress import log
    from shallows.base.threads import thread_count
    from shallows.loading import load
    from shallows.models.recipes import as_recipe, presets
    from shallows.models.text_vectors import TextVectors

    start_reporting(quiet)
    reading, cores = options.reading_from(locals()), thread_count(threads)
    layout_of(out)
    if out and (out.is_dir() or any(path and Path(path).resolve() == out.resolve() for path in (model, data, fit))):
        raise SettingError(f"--out {out} is a folder or an input. Name a new file.")
    if model in presets() and not Path(model).is_file():
        from shallows.training.embeddings.unlabelled import fit_encoder

        recipe = as_recipe(model).assign(settings or [])
        recipe = recipe.replace(vectors=None if vectors == "none" else vectors) if vectors else recipe
        records = read_records(data, reading)
        encoder = TextVectors(fit_encoder(recipe, (read_records(fit, reading) if fit else records).inputs, cores))
    elif fit or settings or vectors:
        raise SettingError(f"--fit, --set and --vectors apply to a preset such as ttbb, and {model} is not one.")
    else:
        loaded = load(model)
        encoder = TextVectors.of(loaded.scorer)
        records = read_records(data, reading, loaded.columns.text if loaded.columns else ())
    Embedding(encoder, records, "standard input" if data == "-" else data, name, cores).write(out)
    if out:
        log.info(f"Wrote {out}.")
