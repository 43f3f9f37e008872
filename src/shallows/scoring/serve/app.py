"""The routes. They read their own bodies, so that the token and the size are checked before any parsing."""

import ipaddress
import json
import os
import secrets
import socket
from contextlib import suppress
from typing import Any, TypeVar

import orjson
import uvicorn
from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ValidationError
from starlette.requests import ClientDisconnect, HTTPConnection

from shallows import __version__
from shallows.base.errors import DataError, SettingError
from shallows.base.progress import log
from shallows.scoring.serve.service import (
    INPUTS,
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

Message = TypeVar("Message", bound=BaseModel)

_MOST_INLINE_BYTES = 1 << 13  # Scoring less than this takes less time than handing it to a thread.
_REFUSALS: dict[int | str, dict[str, Any]] = {
    413: {"model": Refusal, "description": "The body or the batch is past its limit"},
    422: {"model": Refusal, "description": "The request is malformed, or does not suit this model"},
}
_GRACE_SECONDS = 10


def build_app(service: Service, limits: Limits, token: str | None) -> FastAPI:
    model, form = service.model, service.model.scorer.form
    predict_request: Any = PredictRequest.__class_getitem__(INPUTS[form])
    explain_request: Any = ExplainRequest.__class_getitem__(INPUTS[form])
    guard = [] if token is None else [Depends(_Bearer(token))]
    app = FastAPI(title="shallows", version=__version__, redoc_url=None)

    def taking(request: type[BaseModel]) -> dict[str, Any]:
        body = {"required": True, "content": {"application/json": {"schema": request.model_json_schema()}}}
        return {"dependencies": guard, "responses": _REFUSALS, "openapi_extra": {"requestBody": body}}

    @app.post("/predict", response_model=Answer | BatchReply, **taking(predict_request))
    async def predict(request: Request) -> Response:
        """The answer to `text`, or `results` with one for each of `texts`."""
        body = await _body(request, limits.max_body)

        def answer() -> bytes:
            asked = _parsed(predict_request, body)
            if (count := len(asked.texts or ())) > limits.max_batch:
                raise HTTPException(413, f"It has {count:,} texts, past the limit of {limits.max_batch:,}. Split it.")
            return orjson.dumps(service.predict(asked))

        return _json(answer() if len(body) <= _MOST_INLINE_BYTES else await run_in_threadpool(answer))

    @app.post("/explain", response_model=Reasons, **taking(explain_request))
    async def explain(request: Request) -> Response:
        """What moved one label's score for one text."""
        body = await _body(request, limits.max_body)
        return _json(await run_in_threadpool(lambda: json.dumps(service.explain(_parsed(explain_request, body)))))

    @app.get("/model", response_model=Description, dependencies=guard)
    async def describe() -> Response:
        """What the model reads and answers, and the server's limits."""
        facts = {"task": model.task, "input": form, "labels": model.labels, "settings": model.settings}
        return _json(json.dumps(facts | {"limits": limits.model_dump()}))

    @app.get("/health")
    async def health() -> Health:
        """Needs no token."""
        return Health()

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


def run_server(app: FastAPI, host: str, port: int, *, guarded: bool) -> None:
    with _listener(host, port) as listener:
        address, port = listener.getsockname()[:2]
        if not guarded and not ipaddress.ip_address(address).is_loopback:
            log.warning(f"Anyone who can reach {address} can use this model. Set SHALLOWS_TOKEN to require a token.")
        url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        log.info(f"Serving on {url} (routes: {url}/docs). Stop with Ctrl-C.")
        config = uvicorn.Config(app, log_level="warning", access_log=False, timeout_graceful_shutdown=_GRACE_SECONDS)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listener(host: str, port: int) -> socket.socket:
    """Bound here rather than by uvicorn, to give one clear error and to learn which port 0 became."""
    if not host:  # It would mean every address, and is more likely a variable left unset.
        raise SettingError("--host is empty. Give an address, such as 127.0.0.1.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise SettingError(f"Cannot listen on {host}:{port} ({reason}). Choose another --port or --host.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
