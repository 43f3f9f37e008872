"""A model's replies, apart from HTTP."""

from contextlib import suppress
from dataclasses import asdict
from functools import lru_cache, partial
from typing import Any

from shallows.base.errors import SettingError
from shallows.models.model import Model
from shallows.scoring.answers import Answerer, Question
from shallows.scoring.serve.messages import ExplainRequest, PredictRequest

_SAMPLES = {"text": "a text", "pair": ("a text", "another"), "tokens": ["a", "text"]}


class Service:
    def __init__(self, model: Model, threads: int) -> None:
        self.model, self._threads = model, threads
        self._answerer = lru_cache(64)(partial(Answerer, model))

    def warm_up(self) -> None:
        """Compile and index now, so that no client waits for it."""
        sample = _SAMPLES[self.model.scorer.form]
        self.predict(PredictRequest(text=sample))
        with suppress(SettingError):  # Not every model can be explained.
            self.explain(ExplainRequest(text=sample))

    def predict(self, request: PredictRequest[Any]) -> dict[str, Any]:
        model = self.model
        if model.task in ("regression", "tagging") and (request.top_k, request.threshold) != (None, None):
            raise SettingError(f"top_k and threshold choose among labels, but this is a {model.task} model.")
        if request.texts == []:
            return {"results": []}
        scores = model.scorer.score(request.texts or [request.text], self._threads)
        columns = self._answerer(Question(request.top_k, request.threshold))(scores)
        rows = zip(*(column.to_pylist() for column in columns.values()), strict=True)
        results = [dict(zip(columns, row, strict=True)) for row in rows]
        return {"results": results} if request.texts else results[0]

    def explain(self, request: ExplainRequest[Any]) -> dict[str, Any]:
        return asdict(self.model.explain(request.text, label=request.label))
