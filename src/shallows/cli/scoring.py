"""The commands that use a model: predict, embed, explain and serve."""

import json
import sys
from dataclasses import asdict
from typing import Annotated, Any, Unpack

import shallows
from shallows.api.options import TextOptions
from shallows.base.errors import DataError, SettingError
from shallows.cli.declaring import Argument, Option
from shallows.cli.options import (
    Address,
    Column,
    Columns,
    File,
    ModelPath,
    Name,
    NewColumn,
    Number,
    OtherData,
    Records,
    Settings,
    Vectors,
)


def predict(
    model: ModelPath,
    data: Records = None,
    out: File = None,
    out_dir: Annotated[str | None, Option(metavar="DIR")] = None,
    top_k: Number = None,
    threshold: Annotated[float | None, Option(metavar="P")] = None,
    score: Annotated[str | None, Option(metavar="LABEL")] = None,
    as_: NewColumn = None,
    also: Annotated[list[str] | None, Option(metavar="NAME=MODEL[:LABEL]")] = None,
    keep: Annotated[list[str] | None, Option(metavar="CONDITION")] = None,
    keep_above: Annotated[float | None, Option(metavar="P")] = None,
    keep_top: Annotated[float | None, Option(metavar="SHARE")] = None,
    by: Column = None,
    per: Column = None,
    only: Columns = None,
    rejects: File = None,
    summary: File = None,
    part: Annotated[str | None, Option(metavar="K/N")] = None,
    ray: Address = None,
    **options: Unpack[TextOptions],
) -> None:
    """Add a model's answer to every record, or filter by it.

    Each record gains the columns prediction and probability. Unless you name an output, it is printed as JSON Lines.

    \b
    Examples:
      shallows predict model.safetensors new-tickets.csv --out routed.csv
      shallows predict model.safetensors tickets.csv --top-k 2
    """
    shallows.predict(
        model,
        data or "-",
        top_k=top_k,
        threshold=threshold,
        score=score,
        as_=as_,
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
    model: ModelPath,
    data: Records = None,
    out: Annotated[str, Option(metavar="FILE")] = "-",
    as_: NewColumn = None,
    fit: OtherData = None,
    settings: Settings = None,
    vectors: Vectors = None,
    rejects: File = None,
    **options: Unpack[TextOptions],
) -> None:
    """Add each text's vector, or each pair's similarity.

    \b
    Example:
      shallows embed model.safetensors new-tickets.csv --out vectors.npy
    """
    shallows.embed(
        model,
        data or "-",
        out=out,
        as_=as_,
        fit=fit,
        settings=settings or (),
        vectors=vectors,
        rejects=rejects,
        **options,
    )


def serve(
    model: ModelPath,
    host: Annotated[str, Option(metavar="ADDRESS")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535)] = 8000,
    max_body: Annotated[str, Option(metavar="SIZE")] = "8MB",
    max_batch: Annotated[int, Option(metavar="N", min=1)] = 1000,
    workers: Annotated[int, Option(metavar="N", min=0)] = 1,
    threads: Number = None,
    device: Name = None,
) -> None:
    """Answer HTTP requests with a model.

    It needs the serve extra. POST {"text": "..."} to /predict, or open /docs for every route. Set the environment
    variable SHALLOWS_TOKEN to require a bearer token.

    \b
    Example:
      shallows serve model.safetensors --port 8000
    """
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
    model: Annotated[str, Argument("MODEL", "A saved model, or fastText's .bin or .ftz.")],
    texts: Annotated[
        list[str] | None,
        Argument("[TEXT]...", "The texts, two at a time for pairs. By default, each line of standard input."),
    ] = None,
    data: Annotated[list[str] | None, Option(metavar="DATA", help="Explain each record of this file instead.")] = None,
    answer: Annotated[
        str | None, Option("--label", metavar="LABEL", help="The label to explain. By default, the likeliest.")
    ] = None,
    top: Annotated[int, Option(metavar="N", min=1, help="How many words and n-grams to list.")] = 12,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each text, with every part.")] = False,
    **options: Unpack[TextOptions],
) -> None:
    """Show which words and n-grams moved a model's score.

    \b
    Example:
      shallows explain model.safetensors "I was charged twice"
    """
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
            if number:
                print()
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
