"""The routes. They read their own bodies, so that the token and the size are checked before any parsing."""

import json
import os
import secrets
from typing import Any, TypeVar

import orjson
from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ValidationError
from starlette.requests import ClientDisconnect, HTTPConnection

from shallows import __version__
from shallows.base.errors import DataError, SettingError
from shallows.scoring.serve import messages
from shallows.scoring.serve.service import Service

Message = TypeVar("Message", bound=BaseModel)

_MOST_INLINE_BYTES = 1 << 13  # Scoring less than this takes less time than handing it to a thread.
_REFUSALS: dict[int | str, dict[str, Any]] = {
    413: {"model": messages.Refusal, "description": "The body or the batch is past its limit"},
    422: {"model": messages.Refusal, "description": "The request is malformed, or does not suit this model"},
}


def build_app(service: Service, limits: messages.Limits, token: str | None) -> FastAPI:
    model, form = service.model, service.model.scorer.form
    predict_request: Any = messages.PredictRequest.__class_getitem__(messages.INPUTS[form])
    explain_request: Any = messages.ExplainRequest.__class_getitem__(messages.INPUTS[form])
    guard = [] if token is None else [Depends(_Bearer(token))]
    app = FastAPI(title="shallows", version=__version__, redoc_url=None)

    def taking(request: type[BaseModel]) -> dict[str, Any]:
        body = {"required": True, "content": {"application/json": {"schema": request.model_json_schema()}}}
        return {"dependencies": guard, "responses": _REFUSALS, "openapi_extra": {"requestBody": body}}

    @app.post("/predict", response_model=messages.Answer | messages.BatchReply, **taking(predict_request))
    async def predict(request: Request) -> Response:
        """The answer to `text`, or `results` with one for each of `texts`."""
        body = await _body(request, limits.max_body)

        def answer() -> bytes:
            asked = _parsed(predict_request, body)
            if (count := len(asked.texts or ())) > limits.max_batch:
                raise HTTPException(413, f"It has {count:,} texts, past the limit of {limits.max_batch:,}. Split it.")
            return orjson.dumps(service.predict(asked))

        return _json(answer() if len(body) <= _MOST_INLINE_BYTES else await run_in_threadpool(answer))

    @app.post("/explain", response_model=messages.Reasons, **taking(explain_request))
    async def explain(request: Request) -> Response:
        """What moved one label's score for one text."""
        body = await _body(request, limits.max_body)
        return _json(await run_in_threadpool(lambda: json.dumps(service.explain(_parsed(explain_request, body)))))

    @app.get("/model", response_model=messages.Description, dependencies=guard)
    async def describe() -> Response:
        """What the model reads and answers, and the server's limits."""
        facts = {"task": model.task, "input": form, "labels": model.labels, "settings": model.settings}
        return _json(json.dumps(facts | {"limits": limits.model_dump()}))

    @app.get("/health")
    async def health() -> messages.Health:
        """Needs no token."""
        return messages.Health()

    for unsuitable in (DataError, SettingError):
        app.add_exception_handler(unsuitable, _unprocessable)
    return app


class _Bearer(HTTPBearer):
    def __init__(self, token: str) -> None:
        super().__init__(scheme_name="bearer", auto_error=False)
        self._token = os.fsencode(token)

    async def __call__(self, request: HTTPConnection) -> None:
        given = await super().__call__(request)
        if given is None or not secrets.compare_digest(given.credentials.encode("latin-1"), self._token):
            raise HTTPException(401, "Send the header Authorization: Bearer TOKEN.", {"WWW-Authenticate": "Bearer"})


async def _body(request: Request, limit: int) -> bytearray:
    body, size = bytearray(), int(request.headers.get("content-length", 0))
    try:
        if size <= limit:
            async for chunk in request.stream():  # A chunked request states no length.
                body += chunk
                if (size := len(body)) > limit:
                    break
    except ClientDisconnect:
        raise HTTPException(400, "The request was cut short.") from None
    if size > limit:
        raise HTTPException(413, f"The body is past the limit of {limit:,} bytes. Send less at a time.")
    return body


def _parsed(kind: type[Message], body: bytearray) -> Message:
    try:
        return kind.model_validate_json(body)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        raise HTTPException(422, f"{'.'.join(map(str, first['loc'])) or 'body':.80}: {first['msg']}.") from None


def _json(content: bytes | str) -> Response:
    return Response(content, media_type="application/json")


async def _unprocessable(_: Request, error: Exception) -> Response:
    return JSONResponse({"detail": str(error).encode(errors="replace").decode()}, 422)
