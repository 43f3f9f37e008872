"""A datatrove filter for any classifier that `shallows.load` opens, fastText's included."""

import copy
import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from shallows.base.errors import MissingExtraError, SettingError
from shallows.base.files import StrPath
from shallows.base.schema import Schema
from shallows.base.tasks import LABEL_PREFIX, Label
from shallows.loading import load
from shallows.models.model import Model, form_of
from shallows.text.fields import inputs_for

try:
    from datatrove.pipeline.filters.base_filter import BaseFilter
except ImportError as error:
    raise MissingExtraError("DatatroveFilter needs datatrove. Install it with: pip install datatrove") from error

Thresholds = Mapping[Any, float] | tuple[Label, float] | Iterable[tuple[Label, float]]


class DatatroveFilter(BaseFilter):
    """A datatrove filter that keeps or drops whole documents by a classifier's probabilities.

    It takes the place of datatrove's `FastTextClassifierFilter`. A text in which the model knows no word has no
    probabilities, and so reaches none of those below.

    Parameters
    ----------
    model : Model or path
        A classifier, which may be fastText's. Each worker opens a path for itself.
    keep_labels : (label, float), list of them, or dict, optional
        Keep a document only if one of these labels reaches its probability.
    remove_labels : (label, float), list of them, or dict, optional
        Drop a document if one of these labels reaches its probability.
    save_labels_in_metadata : bool, default True
        Whether to put each label's probability in the document's metadata, as `__label__NAME`.
    exclusion_writer : datatrove writer, optional
        Where the dropped documents go.
    batch_size : int, default 256
        How many documents are scored together.

    Examples
    --------
    >>> from datatrove.data import Document
    >>> from shallows.integrations import DatatroveFilter
    >>> keep_billing = DatatroveFilter("model.safetensors", keep_labels=[("billing", 0.5)])
    >>> keep_billing.filter(Document("The invoice was charged twice", id="1"))
    True
    """

    name = "shallows"

    def __init__(
        self,
        model: Model | StrPath,
        keep_labels: Thresholds | None = None,
        remove_labels: Thresholds | None = None,
        *,
        save_labels_in_metadata: bool = True,
        exclusion_writer: Any = None,
        batch_size: int = 256,
    ) -> None:
        super().__init__(exclusion_writer, batch_size)
        self._source = model if isinstance(model, Model) else os.fspath(model)
        if form_of(self._model) != "text" or not self._model.labels:
            raise SettingError("DatatroveFilter needs a model that gives labels to one text. Train a classifier.")
        self._keep, self._remove = self._thresholds(keep_labels), self._thresholds(remove_labels)
        saved = self._model.labels if save_labels_in_metadata else []
        self._keys = [LABEL_PREFIX + str(label).removeprefix(LABEL_PREFIX) for label in saved]

    @cached_property
    def _model(self) -> Model:
        return self._source if isinstance(self._source, Model) else load(self._source)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_model"}

    def __deepcopy__(self, copies: dict[int, Any]) -> "DatatroveFilter":
        """An executor copies its pipeline for each task. The model never changes, so the copies share it."""
        copies[id(self._model)] = self._model
        twin = copies[id(self)] = object.__new__(type(self))
        twin.__dict__.update(copy.deepcopy(vars(self), copies))
        return twin

    def _thresholds(self, given: Any) -> dict[int, float]:
        lone = isinstance(given, tuple | list) and len(given) == 2 and not isinstance(given[0], tuple | list)
        try:
            pairs = {str(label): float(least) for label, least in dict([given] if lone else given or ()).items()}
        except (TypeError, ValueError) as error:
            raise SettingError(f"{given!r} is not labels with probabilities. Write it as [('en', 0.65)].") from error
        if not all(0 <= least <= 1 for least in pairs.values()):
            raise SettingError(f"{given!r} has a probability outside 0 to 1. Correct it.")
        return {self._model.decision.place(label): least for label, least in pairs.items()}

    def filter(self, doc: Any) -> bool:
        """Whether to keep one document.

        Parameters
        ----------
        doc : datatrove.data.Document
            Its metadata gains the probabilities.

        Returns
        -------
        bool
        """
        return self.filter_batch([doc])[0]

    def filter_batch(self, batch: list[Any]) -> list[bool]:
        """Whether to keep each of some documents.

        Parameters
        ----------
        batch : list of datatrove.data.Document
            Their metadata gains the probabilities.

        Returns
        -------
        list of bool
        """
        scores = self._model.scorer.score(_inputs(batch, self._model.columns))
        probabilities = self._model.decision.probabilities(scores)
        saved = probabilities[:, : len(self._keys)].tolist()
        for doc, row, known in zip(batch, saved, scores.known, strict=True):
            doc.metadata.update(zip(self._keys, row if known else [None] * len(row), strict=True))

        def reached(thresholds: dict[int, float]) -> np.ndarray:
            return scores.known & np.any(probabilities[:, list(thresholds)] >= list(thresholds.values()), axis=1)

        return list(((reached(self._keep) | (not self._keep)) & ~reached(self._remove)).tolist())


def _inputs(documents: list[Any], columns: Schema | None) -> Any:
    """A document's text is a record's last text field. Any others are in its metadata."""
    if columns is None or len(columns.fields) < 2:
        return [document.text for document in documents]
    return inputs_for([document.metadata | {columns.text[-1]: document.text} for document in documents], columns)
