"""The commands that use a model: predict, embed, explain and serve."""

import json
import sys
from dataclasses import asdict
from typing import Annotated, Any, Unpack

import shallows
from shallows.api.options import TextOptions
from shallows.base.errors import DataError, SettingError
from shallows.cli.declaring import Argument, Option
from shallows.cli.options import Device, ModelPath, NewColumn, Records, Rejects, Settings, Threads, Vectors


def predict(
    model: ModelPath,
    data: Records = None,
    top_k: Annotated[int | None, Option(metavar="K", help="List the K likeliest labels.")] = None,
    threshold: Annotated[float | None, Option(metavar="P", help="Give only labels at least this likely.")] = None,
    score: Annotated[str | None, Option(metavar="LABEL", help="Write this label's probability alone.")] = None,
    name: NewColumn = None,
    also: Annotated[
        list[str] | None, Option(metavar="NAME=MODEL[:LABEL]", help="Add another model's answer, or one probability.")
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="CONDITION", help="Such as lang=en,de or 'quality>=0.5'; all must hold.")
    ] = None,
    keep_above: Annotated[float | None, Option(metavar="P", help="Keep records whose score reaches this.")] = None,
    keep_top: Annotated[float | None, Option(metavar="SHARE", help="Keep this share of records, by score.")] = None,
    by: Annotated[str | None, Option(metavar="COLUMN", help="That score. Default: the only one added.")] = None,
    per: Annotated[str | None, Option(metavar="COLUMN", help="Keep the top share of each value here.")] = None,
    only: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Write just this column and the new ones; repeat it for more.")
    ] = None,
    out: Annotated[
        str | None, Option(metavar="FILE", help="One file, in its extension's format. Default: JSON Lines, printed.")
    ] = None,
    out_dir: Annotated[str | None, Option(metavar="DIR", help="One file for each input; a rerun resumes.")] = None,
    rejects: Rejects = None,
    summary: Annotated[str | None, Option(metavar="FILE", help="Save the counts and percentiles, as JSON.")] = None,
    part: Annotated[str | None, Option(metavar="K/N", help="Do one job's share of the shards, of N jobs.")] = None,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Score shards on a Ray cluster; local starts one.")
    ] = None,
    **options: Unpack[TextOptions],
) -> None:
    """Add models' answers to every record of some files, or of standard input, and filter by them."""

    shallows.predict(
        model,
        data or "-",
        top_k=top_k,
        threshold=threshold,
        score=score,
        as_=name,
        also=also or (),
        keep=keep or (),
        keep_above=keep_above,
        keep_top=keep_top,
        by=by,
        per=per,
        only=only or (),
        out=out or (None if out_dir else "-"),
        out_dir=out_dir,
        rejects=rejects,
        summary=summary,
        part=part,
        ray=ray,
        **options,
    )


def embed(
    model: Annotated[str, Argument(metavar="MODEL", help="A saved model, or a preset that needs no labels: ttbb.")],
    data: Records = None,
    out: Annotated[str, Option(metavar="FILE", help=".npy, .parquet, .jsonl or .csv; - prints JSON Lines.")] = "-",
    name: NewColumn = None,
    fit: Annotated[
        list[str] | None, Option(metavar="DATA", help="The texts to fit a preset on. Default: DATA.")
    ] = None,
    settings: Settings = None,
    vectors: Vectors = None,
    rejects: Rejects = None,
    **options: Unpack[TextOptions],
) -> None:
    """Add each text's vector to its record, or each pair's cosine similarity."""
    shallows.embed(
        model,
        data or "-",
        out=out,
        as_=name,
        fit=fit,
        settings=settings or (),
        vectors=vectors,
        rejects=rejects,
        **options,
    )


def serve(
    model: ModelPath,
    host: Annotated[str, Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 picks a free one.")] = 8000,
    max_body: Annotated[str, Option(metavar="SIZE", help="The largest request.")] = "8MB",
    max_batch: Annotated[int, Option(metavar="N", min=1, help="The most texts in a request.")] = 1000,
    workers: Annotated[int, Option(metavar="N", min=0, help="Processes that answer; 0 is one for each core.")] = 1,
    threads: Threads = None,
    device: Device = None,
) -> None:
    """Answer HTTP requests with a model. Set SHALLOWS_TOKEN to require a bearer token."""
    shallows.serve(
        model,
        host=host,
        port=port,
        max_body=max_body,
        max_batch=max_batch,
        workers=workers,
        threads=threads,
        device=device,
    )


def explain(
    model: ModelPath,
    texts: Annotated[
        list[str] | None,
        Argument(metavar="[TEXT]...", help="Two at a time for pairs. Default: each line of standard input."),
    ] = None,
    data: Annotated[list[str] | None, Option("--data", metavar="DATA", help="Explain each record here.")] = None,
    answer: Annotated[
        str | None, Option("--label", metavar="NAME", help="Explain this label, not the likeliest.")
    ] = None,
    top: Annotated[int, Option(metavar="N", min=1, help="How many parts to list.")] = 12,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each text, with every part.")] = False,
    **options: Unpack[TextOptions],
) -> None:
    """Show which words and n-grams moved a model's score."""
    from shallows.api.arguments import model_to_run
    from shallows.api.predict import texts_for
    from shallows.models.model import form_of
    from shallows.report.terminal import explanation_blocks, show

    if texts and data:
        raise SettingError("TEXT and --data both say what to explain. Give one of them.")
    loaded = model_to_run(model, options.get("device"))
    paired = form_of(loaded) == "pair"
    items = texts_for(loaded, data, options) if data else _items(texts or _piped_lines(), paired)
    for number, item in enumerate(items):
        explanation, probability = loaded.explain(item, label=answer), None
        if explanation.label is not None:
            probability = float(loaded.predict_proba([item])[0, loaded.labels.index(explanation.label)])
        if as_json:
            print(json.dumps({"text": item, "probability": probability, **asdict(explanation)}))
        else:
            print(end="\n" * bool(number))
            show(explanation_blocks(item if isinstance(item, str) else " ⇔ ".join(item), explanation, probability, top))


def _piped_lines() -> list[str]:
    lines = [] if sys.stdin.isatty() else sys.stdin.buffer.read().splitlines()
    if not lines:
        raise DataError(
            'There is nothing to explain. Give a text, as in: shallows explain MODEL "my card was declined"'
        )
    return [line.decode("utf-8-sig", "replace") for line in lines]


def _items(texts: list[str], paired: bool) -> list[Any]:
    if paired and len(texts) % 2:
        raise SettingError(f"This model reads pairs, but the texts number {len(texts)}. Give two for each pair.")
    return list(zip(texts[::2], texts[1::2], strict=True)) if paired else texts
