"""A model's requests and replies, apart from HTTP."""

from contextlib import suppress
from dataclasses import asdict
from functools import lru_cache, partial
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

import orjson
from pydantic import BaseModel, ConfigDict, Field, model_validator

from shallows.base.errors import SettingError
from shallows.base.tasks import Form, Task
from shallows.models.decision import Reason
from shallows.models.model import Model, scores_of
from shallows.scoring.answers import Answerer, Question
from shallows.scoring.serve.records import record_type

Input = TypeVar("Input")
Label = str | bool | int | float
Choice = tuple[int | None, float | None]  # A request's top_k and threshold.

_INPUTS: dict[Form, Any] = {
    "text": str,
    "pair": tuple[str, str],
    "tokens": Annotated[list[str], Field(fail_fast=True)] | str,
}
_SAMPLES = {"text": "a text", "pair": ("a text", "another"), "tokens": ["a", "text"]}
_SCORES_AT_ONCE = 1 << 13


class _Request(BaseModel):
    # A misspelt field must not be ignored, nor a number read as a text.
    model_config = ConfigDict(extra="forbid", strict=True)


class PredictRequest(_Request, Generic[Input]):
    """Give either `text` or `texts`."""

    text: Input | None = None
    texts: Annotated[list[Input], Field(fail_fast=True)] | None = None
    top_k: int | None = Field(default=None, ge=1, description="List this many of the likeliest labels.")
    threshold: float | None = Field(default=None, ge=0, le=1, description="Give only labels at least this likely.")

    @model_validator(mode="after")
    def _has_inputs(self) -> Self:
        if (self.text is None) == (self.texts is None):
            raise ValueError("give either text or texts")
        return self


class ExplainRequest(_Request, Generic[Input]):
    text: Input
    label: Label | None = Field(default=None, description="By default, the likeliest.")


class Answer(BaseModel):
    """Null where the model abstains or knows nothing in the text. A regression has no probability."""

    prediction: Label | list[Label] | None
    probability: float | list[float] | None = None
    abstention: Reason | None = Field(default=None, description="Why there is no answer, from a model that abstains.")
    guess: Label | None = Field(default=None, description="The label that it held back.")
    guess_probability: float | None = None


class BatchReply(BaseModel):
    results: list[Answer]


class Reasons(BaseModel):
    """`parts` pairs each word or n-gram with its effect on `score`, largest first."""

    label: Label | None
    score: float
    base: float
    parts: list[tuple[str, float]]
    method: Literal["exact", "omission"]
    abstention: Reason | None


class Limits(BaseModel):
    max_body: int = Field(description="Bytes in a request.")
    max_batch: int = Field(description="Texts in a request.")


class Description(BaseModel):
    task: Task
    input: Form
    fields: list[str] = Field(description="The names in a record, where the model reads several.")
    labels: list[Label]
    settings: dict[str, Any]
    limits: Limits


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Refusal(BaseModel):
    detail: str


class Service:
    def __init__(self, model: Model, threads: int) -> None:
        self.model, self._threads = model, threads
        self._answerer = lru_cache(64)(partial(Answerer, model))
        self.texts_at_once = _SCORES_AT_ONCE // model.scorer.outputs + 1
        if model.columns and len(model.columns.fields) > 1:
            self.fields, self.input_type = model.columns.fields, record_type(model.columns)
            self.form: Form = "pair" if model.columns.paired else "fields"
        else:
            self.fields, self.input_type, self.form = (), _INPUTS[model.scorer.form], model.scorer.form

    def warm_up(self) -> None:
        """Index the model now, so that no client waits for it."""
        sample = ("a text",) * len(self.fields) or _SAMPLES[self.form]
        self.predict((None, None), [sample])
        with suppress(SettingError):  # Not every model can be explained.
            self.explain(ExplainRequest(text=sample))

    def predict(self, choice: Choice, inputs: list[Any]) -> list[bytes]:
        """Each input's answer as JSON. Making those holds the interpreter's lock, so it goes a few at a time."""
        model = self.model
        if model.task in ("regression", "tagging") and choice != (None, None):
            raise SettingError(f"top_k and threshold choose among labels, but this is a {model.task} model.")
        if not inputs:
            return []
        columns, answers = self._answerer(Question(*choice))(scores_of(model, inputs, self._threads)), []
        for first in range(0, len(inputs), self.texts_at_once):
            rows = zip(
                *(column.slice(first, self.texts_at_once).to_pylist() for column in columns.values()), strict=True
            )
            answers += [orjson.dumps(dict(zip(columns, row, strict=True))) for row in rows]
        return answers

    def explain(self, request: ExplainRequest[Any]) -> dict[str, Any]:
        return asdict(self.model.explain(request.text, label=request.label))
