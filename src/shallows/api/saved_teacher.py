"""A saved model as a teacher, where it reads other columns than its student does."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from shallows.api.arguments import mapping_in, read_options
from shallows.api.options import TeachingOptions
from shallows.data.examples import Examples
from shallows.data.other_columns import reads_otherwise, require_rereadable
from shallows.data.sources import find_sources
from shallows.models.model import Model
from shallows.scoring.reader import ChunkReader
from shallows.text.inputs import Inputs
from shallows.training.teaching.pseudo_labels import concatenated


class OwnColumns:
    """Asked about the student's text of a record, it answers from the model's own columns in that record."""

    def __init__(self, model: Model, texts: Sequence[str], inputs: Inputs) -> None:
        self.model_, self._inputs = model, inputs
        self._places = {text: place for place, text in enumerate(texts)}

    def predict_proba(self, texts: Sequence[str]) -> list[dict[Any, float] | None]:
        places = np.array([self._places.get(text, -1) for text in texts])
        rows = iter(self.model_.predict_proba(self._inputs.take(places[places >= 0])).tolist())
        return [None if place < 0 else dict(zip(self.model_.labels, next(rows), strict=True)) for place in places]


def with_own_columns(teacher: Any, train: Examples, dev: Examples | None, options: TeachingOptions) -> Any:
    """`teacher` as it is, unless it is a saved model that must read every source again for itself."""
    model = getattr(teacher, "model_", teacher)  # One of our estimators.
    if not isinstance(model, Model) or not reads_otherwise(model.columns, train):
        return teacher
    assert model.columns is not None and train.provenance is not None
    sources = [source for rows in (train, dev) if rows and rows.provenance for source, _ in rows.provenance.sources]
    for role in ("unlabelled", "test"):
        if (data := options.get(role)) is not None:
            sources += find_sources(data, replace(read_options(options), labelled=role == "test"))
    require_rereadable(sources, model.columns.fields)
    student, mapping = train.provenance.schema, mapping_in(options.get("column"))
    reader = ChunkReader((), student, {2 if student.paired else 1: ()}, mapping=mapping, also=(model.columns,))
    batches = [batch for source in sources for chunk in reader.chunks(source) if len((batch := chunk()).inputs)]
    texts = [text for batch in batches for text in batch.inputs.joined().array.to_pylist()]
    return OwnColumns(model, texts, concatenated(*(batch.also[0] for batch in batches)))
