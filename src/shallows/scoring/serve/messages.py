"""What the routes take and give. These classes validate requests and make the OpenAPI description."""

from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, model_validator

from shallows.base.tasks import Form, Task

Input = TypeVar("Input")
Label = str | bool | int | float

INPUTS: dict[Form, Any] = {"text": str, "pair": tuple[str, str], "tokens": list[str] | str}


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


class BatchReply(BaseModel):
    results: list[Answer]


class Reasons(BaseModel):
    """`parts` pairs each word or n-gram with its effect on `score`, largest first."""

    label: Label | None
    score: float
    base: float
    parts: list[tuple[str, float]]
    method: Literal["exact", "omission"]


class Limits(BaseModel):
    max_body: int = Field(description="Bytes in a request.")
    max_batch: int = Field(description="Texts in a request.")


class Description(BaseModel):
    task: Task
    input: Form
    labels: list[Label]
    settings: dict[str, Any]
    limits: Limits


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Refusal(BaseModel):
    detail: str
