"""`shallows.embed`: each record with its text's vector, or with its pair's cosine."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from shallows.api.arguments import (
    files_in,
    mapping_in,
    model_to_run,
    output_place,
    places_of,
    read_options,
    require_apart,
)
from shallows.api.options import TextOptions, checking_keywords, names_in
from shallows.base.arrow import lists, numbers
from shallows.base.errors import SettingError
from shallows.base.files import StrPath
from shallows.base.progress import log
from shallows.base.pytorch import on_device
from shallows.base.schema import Schema
from shallows.base.threads import thread_count
from shallows.data.binding import require_known
from shallows.data.content import rereadable
from shallows.data.rejects import open_rejects, rejects_place
from shallows.data.sources import find_sources
from shallows.models.model import Model
from shallows.models.recipes import as_recipe, presets
from shallows.models.text_vectors import TextVectors
from shallows.scoring.batches import Added
from shallows.scoring.job import Job
from shallows.scoring.pipeline import Annotator, Pipeline
from shallows.scoring.reader import ChunkReader
from shallows.scoring.single import layout_of, score_into_one, score_into_table
from shallows.scoring.writing import Layout
from shallows.text.inputs import Inputs, Pairs

_MOST_RECORDS = 1024  # At a time, since vectors far outweigh their texts.


@checking_keywords
def embed(
    model: Model | StrPath,
    data: Any,
    *,
    out: StrPath | None = None,
    as_: str | None = None,
    fit: Any = None,
    settings: Mapping[str, Any] | Sequence[str] = (),
    vectors: StrPath | None = None,
    rejects: StrPath | None = None,
    **options: Unpack[TextOptions],
) -> pa.Table | None:
    """Add each text's vector to its record, or each pair's cosine similarity.

    Two `text` columns are a pair, unless the model was trained to read them as one text.

    Parameters
    ----------
    model : Model, path or str
        A saved model, or a preset that needs no labels, such as ttbb.
    data : path, frame, or a list of them
        The records: files, patterns, folders, URIs, or "-" for standard input.
    out : path, optional
        One file for all the records: .jsonl, .csv or .parquet, or .npy for the numbers alone. "-" prints JSON Lines.
    as_ : str, optional
        The name of the new column, in place of embedding or similarity. "a.b" puts b inside the object a.
    fit : path, frame, or a list of them, optional
        The texts from which a preset learns how common each word is. By default, `data`. Vectors from two runs can be
        compared only if this is the same.
    settings : dict or list of str, optional
        A change to the preset's settings, such as "smoothing=0.01".
    vectors : path or str, optional
        The preset's pretrained word vectors: a file, a folder or a Hugging Face name.
    rejects : path, optional
        A file for the records that cannot be read. Without it, such a record is an error.
    **options
        Which columns to read (`text`, `column`), and how to read the files.

    Returns
    -------
    pyarrow.Table or None
        The records with the new column, unless they went to `out`.

    Examples
    --------
    >>> shallows.embed("ttbb", "tickets.csv", vectors="vectors.txt").column_names
    ['text', 'label', 'embedding']
    """
    target, threads = output_place(out), thread_count(options.get("threads"))
    layout = Layout("npy") if target and target.path.lower().endswith(".npy") else layout_of(target)
    bad = rejects_place(rejects)
    require_apart([*files_in(data, fit), *places_of(model, vectors)], out=target, rejects=bad)
    added = {1: (as_ or "embedding",), 2: (as_ or "similarity",)}
    mapping = mapping_in(options.get("column"))
    reader_with = partial(ChunkReader, names_in(options.get("text")), most_records=_MOST_RECORDS, mapping=mapping)
    with ExitStack() as stack:
        on_bad = stack.enter_context(open_rejects(bad))
        sources = find_sources(data, read_options(options))
        if isinstance(model, str) and model in presets() and not Path(model).is_file():
            from shallows.training.embeddings.unlabelled import fit_encoder

            recipe = as_recipe(model).assign(settings)
            if vectors:
                recipe = recipe.replace(vectors=None if vectors == "none" else str(vectors))
            if fit is None:
                sources = [stack.enter_context(rereadable(source)) for source in sources]
            fitted_on = sources if fit is None else find_sources(fit, read_options(options))
            fitted = fit_encoder(recipe, reader_with(Schema(), {1: (), 2: ()}).inputs(fitted_on), threads)
            encoder = TextVectors(on_device(fitted, options.get("device")))
            remembered = Schema()
            require_known(mapping, [Schema(("text",))])
        elif fit is not None or settings or vectors:
            raise SettingError("--fit, --set and --vectors apply to a preset such as ttbb, and not to a saved model.")
        else:
            loaded = model_to_run(model, options.get("device"))
            encoder, remembered = TextVectors.of(loaded.scorer), replace(loaded.columns or Schema(), features=())
            require_known(mapping, [loaded.columns or Schema(("text",))])
            if len(remembered.text) > 1 and not encoder.of_pairs:
                remembered = replace(remembered, one_document=True)
        reader = reader_with(remembered, {1: (), 2: ()} if layout.format == "npy" else added)
        job = Job(Pipeline([Annotator(partial(_vectors, encoder, added))]), reader, threads)
        if out is None:
            return score_into_table(job, sources, on_bad)[0]
        score_into_one(job, sources, layout, target, on_bad)
    if target:
        log.info(f"Wrote {target.name}.")
    return None


def _vectors(encoder: TextVectors, names: Mapping[int, tuple[str]], inputs: Inputs) -> Added:
    values = encoder(inputs, threads=1)
    if isinstance(inputs, Pairs):
        return {names[2][0]: numbers(values)}
    offsets = np.arange(len(values) + 1) * values.shape[1]
    return {names[1][0]: lists(numbers(values.ravel()), offsets, np.ones(len(values), np.bool_))}
