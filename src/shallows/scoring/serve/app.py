"""The routes. They read their own bodies, so that the token and the size are checked before any parsing."""

import json
import os
import secrets
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic import BaseModel
from starlette.requests import HTTPConnection

from shallows import __version__
from shallows.base.errors import DataError, SettingError
from shallows.scoring.serve.bodies import parsed, read_body, require_plain
from shallows.scoring.serve.gathering import Gatherer
from shallows.scoring.serve.service import (
    Answer,
    BatchReply,
    Description,
    ExplainRequest,
    Health,
    Limits,
    PredictRequest,
    Reasons,
    Refusal,
    Service,
)

_MOST_UNCOUNTED_BYTES = 1 << 16  # However many parts a smaller body has, it is parsed in a few milliseconds.
_MOST_INLINE_BYTES = 1 << 13  # Scoring less than this takes less time than handing it to a thread.
_MOST_KEYS = 16
_VALUES_IN_A_TEXT = {"text": 1, "pair": 3}  # A list of tokens may have `_MOST_ITEMS`.
_MOST_ITEMS = 1000
_MOST_FIELDS = 100  # Tags, and columns that the model does not read, in a record.
_REFUSALS: dict[int | str, dict[str, Any]] = {
    413: {"model": Refusal, "description": "The body or the batch is past its limit"},
    422: {"model": Refusal, "description": "The request is malformed, or does not suit this model"},
}


def build_app(service: Service, limits: Limits, token: str | None) -> FastAPI:
    model, form = service.model, service.form
    predict_request: Any = PredictRequest.__class_getitem__(service.input_type)
    explain_request: Any = ExplainRequest.__class_getitem__(service.input_type)
    guard = [] if token is None else [Depends(_Bearer(token))]
    app = FastAPI(title="shallows", version=__version__, redoc_url=None)
    app.router.route_class = _DirectRoute
    gatherer = Gatherer(service.predict)
    in_a_text = _MOST_FIELDS + len(service.fields) if service.fields else _VALUES_IN_A_TEXT.get(form, _MOST_ITEMS)
    most_values = limits.max_batch * in_a_text + _MOST_KEYS
    most_keys = most_values if service.fields else _MOST_KEYS

    def taking(request: type[BaseModel]) -> dict[str, Any]:
        body = {"required": True, "content": {"application/json": {"schema": request.model_json_schema()}}}
        return {"dependencies": guard, "responses": _REFUSALS, "openapi_extra": {"requestBody": body}}

    async def parse(kind: Any, body: bytearray) -> Any:
        if len(body) > _MOST_UNCOUNTED_BYTES:
            await run_in_threadpool(require_plain, body, most_keys, most_values)
        return parsed(kind, body)

    @app.post("/predict", response_model=Answer | BatchReply, **taking(predict_request))
    async def predict(request: Request) -> Response:
        """The answer to `text`, or `results` with one for each of `texts`."""
        body = await read_body(request, limits.max_body)
        asked = await parse(predict_request, body)
        inputs, choice = [asked.text] if asked.texts is None else asked.texts, (asked.top_k, asked.threshold)
        if len(inputs) > limits.max_batch:
            raise HTTPException(413, f"It has {len(inputs):,} texts, past the limit of {limits.max_batch:,}. Split it.")
        reply = _only_answer if asked.texts is None else _results
        if len(body) <= _MOST_INLINE_BYTES and len(inputs) <= service.texts_at_once:
            return reply(await gatherer.answer(choice, inputs))
        return await run_in_threadpool(lambda: reply(service.predict(choice, inputs)))

    @app.post("/explain", response_model=Reasons, **taking(explain_request))
    async def explain(request: Request) -> Response:
        """What moved one label's score for one text."""
        asked = await parse(explain_request, await read_body(request, limits.max_body))
        return _json(await run_in_threadpool(lambda: json.dumps(service.explain(asked))))

    @app.get("/model", response_model=Description, dependencies=guard)
    async def describe(_: Request) -> Response:
        """What the model reads and answers, and the server's limits."""
        facts = {"task": model.task, "input": form, "fields": service.fields, "labels": model.labels}
        return _json(json.dumps(facts | {"settings": model.settings, "limits": limits.model_dump()}))

    @app.get("/health", response_model=Health)
    async def health(_: Request) -> Response:
        """Needs no token."""
        return _json(b'{"status":"ok"}')

    for unsuitable in (DataError, SettingError):
        app.add_exception_handler(unsuitable, _unprocessable)
    return app


class _DirectRoute(APIRoute):
    """Hands the request to its guards and its endpoint. Solving their parameters costs more than scoring a text."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        guards: list[Any] = [depends.dependency for depends in self.dependencies]

        async def handle(request: Request) -> Any:
            for guard in guards:
                await guard(request)
            return await self.endpoint(request)

        return handle


class _Bearer(HTTPBearer):
    def __init__(self, token: str) -> None:
        super().__init__(scheme_name="bearer", auto_error=False)
        self._token = os.fsencode(token)

    async def __call__(self, request: HTTPConnection) -> None:
        given = await super().__call__(request)
        if given is None or not secrets.compare_digest(given.credentials.encode("latin-1"), self._token):
            raise HTTPException(401, "Send the header Authorization: Bearer TOKEN.", {"WWW-Authenticate": "Bearer"})


def _only_answer(answers: list[bytes]) -> Response:
    return _json(answers[0])


def _results(answers: list[bytes]) -> Response:
    """Unlike formatting, a large join lets go of the interpreter's lock."""
    return _json(b"".join([b'{"results":[', b",".join(answers), b"]}"]))


def _json(content: bytes | str) -> Response:
    return Response(content, media_type="application/json")


async def _unprocessable(_: Request, error: Exception) -> Response:
    return JSONResponse({"detail": str(error).encode(errors="replace").decode()}, 422)
