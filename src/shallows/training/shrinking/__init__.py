"""Fitting a model into a number of bytes, by dropping the rows worth least and coding the rest."""

import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from shallows.base.errors import SettingError
from shallows.base.parts import Arrays, Part, describe
from shallows.base.progress import log
from shallows.base.threads import single_threaded_blas
from shallows.models.model import Model
from shallows.models.scorer import Scorer
from shallows.models.scorers.shrunk import Shrunk
from shallows.text.conversion import as_inputs
from shallows.text.inputs import Inputs
from shallows.training.shrinking.codes import LOST_VARIANCE, codebook_bytes, encode, row_bytes
from shallows.training.shrinking.tables import PrunableTable, reading_keys, tables_of, with_tables

_SLICES = 200  # The space is dealt out among the tables in this many parts.
_FEWEST_CODED = 2048  # Codes for fewer values would save less than their codebook costs.
_MOST_FOR_SKETCH = 0.1  # Of the size; the rest is better spent on weights.
_SLACK = 64  # The checksum's digits, and the padding after them, vary with the content.


class _Cut(NamedTuple):
    """Keep the best `rows`, with a byte for each `piece` values, in about `size` more bytes than one row takes.

    `loss` is the worth that goes.
    """

    loss: float
    piece: int
    rows: int
    size: int


def shrink_model(model: Model, size: int, inputs: Inputs | None = None) -> Model:
    """A model whose file takes at most `size` bytes: this one, if it fits already.

    `inputs` choose no rows. They only set the biases of a model that pools word vectors. A scope stays whole.
    """
    if model.scorer.kind == "fasttext":
        raise SettingError("This model is in fastText's format. Make it smaller with `shallows fasttext quantize`.")
    inputs = None if inputs is None else as_inputs(inputs, model.scorer.form)
    if (before := len(model.to_bytes())) <= size:
        return model
    if model.training_rows and model.training_rows.bits.nbytes > _MOST_FOR_SKETCH * size:
        shrunk = shrink_model(replace(model, training_rows=None), size, inputs)
        log.info("At this size the model has no room for its sketch, and will not recognise its training rows.")
        return shrunk
    scorer = model.scorer.scorer if isinstance(model.scorer, Shrunk) else model.scorer
    with single_threaded_blas():
        tables = tables_of(scorer)

        def bytes_with(cuts: list[_Cut]) -> int:
            return len(replace(model, scorer=_packed(scorer, tables, cuts)).to_bytes()) + _SLACK

        if (least := bytes_with(_deal(tables, 0))) > size:
            raise SettingError(
                f"This model cannot shrink below {min(least, before):,} bytes. Ask for more, or train a smaller one."
            )
        space, attempt = size - least, 0
        while (excess := bytes_with(cuts := _deal(tables, space)) - size) > 0:  # Sizes are estimates.
            space, attempt = max(sum(cut.size for cut in cuts) - ((excess + _SLACK) << attempt), 0), attempt + 1
        return replace(model, scorer=_centred(scorer, tables, cuts, inputs))


def _deal(tables: Sequence[PrunableTable], space: int) -> list[_Cut]:
    """The cuts that lose least in all, by dynamic programming over the slices that each table gets."""
    losses = np.zeros(_SLICES + 1)
    plans: list[list[_Cut]] = [[]] * (_SLICES + 1)
    for table in tables:
        kept = np.append(0, np.cumsum(table.importance[table.ranking]))
        cuts = [_best_cut(table, kept, space * slices // _SLICES) for slices in range(_SLICES + 1)]
        own_losses = np.array([cut.loss for cut in cuts])
        shares = np.array([(own_losses[: total + 1] + losses[total::-1]).argmin() for total in range(_SLICES + 1)])
        losses = own_losses[shares] + losses[np.arange(_SLICES + 1) - shares]
        plans = [[*plans[total - share], cuts[share]] for total, share in enumerate(shares)]
    return plans[-1]


def _best_cut(table: PrunableTable, kept: np.ndarray, space: int) -> _Cut:
    """Fewer rows in fine codes, or more in coarse ones. The best n rows are worth kept[n]."""
    cuts = []
    for piece, lost in LOST_VARIANCE.items():
        fixed, each = codebook_bytes(table.width, piece), table.other_bytes + row_bytes(table.width, piece)
        rows = min(1 + max(space - fixed, 0) // each, len(kept) - 1)
        size = fixed + (rows - 1) * each if rows > 1 else 0
        cuts.append(_Cut(kept[-1] - (1 - table.fragility * lost) * kept[rows], piece, rows, size))
    return min(cuts)


def _centred(scorer: Scorer, tables: Sequence[PrunableTable], cuts: Sequence[_Cut], inputs: Inputs | None) -> Shrunk:
    """The packed scorer, shifted so that its scores are on average what they were."""
    shrunk, texts = _packed(scorer, tables, cuts), [text for table in tables for text in table.made_up_texts()]
    if not texts or scorer.form == "tokens":
        return shrunk
    compared = [scorer, shrunk.scorer]
    if inputs is None:
        inputs = as_inputs(texts if scorer.form == "text" else list(pairwise(texts)))
        compared = list(map(reading_keys, compared))
    sample = inputs.take(np.random.default_rng(0).permutation(len(inputs))[: len(texts)])
    before, after = (each.score(sample).values for each in compared)
    return _packed(scorer.rescaled(1, (before - after).mean(axis=0)) or scorer, tables, cuts)


def _packed(scorer: Scorer, tables: Sequence[PrunableTable], cuts: Sequence[_Cut]) -> Shrunk:
    plans, pieces = zip(tables, cuts, strict=True), {}

    def prune(part: Part) -> Part:
        table, cut = next(plans)
        pruned, matrix = table.pruned(part, np.sort(table.ranking[: cut.rows]))
        pieces[id(matrix)] = cut.piece
        return pruned

    arrays: Arrays = {}
    layout = describe(with_tables(scorer, prune), "scorer", arrays)
    coded = {
        name: encode(array, pieces.get(id(array), 1))
        for name, array in arrays.items()
        if array.dtype == np.float32 and array.ndim == 2 and array.size >= _FEWEST_CODED
    }
    plain = {name: array for name, array in arrays.items() if name not in coded}
    return Shrunk(json.dumps(layout, separators=(",", ":")), plain, coded)
