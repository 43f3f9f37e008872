"""Reading a request's body, in such a way that no one body holds up the other requests."""

from typing import TypeVar

import numpy as np
from fastapi import HTTPException, Request
from pydantic import BaseModel, ValidationError

from shallows.base.phrases import listed

Message = TypeVar("Message", bound=BaseModel)


async def read_body(request: Request, limit: int) -> bytearray:
    body, size, more = bytearray(), int(request.headers.get("content-length", 0)), True
    while more and size <= limit:
        message = await request.receive()
        if message["type"] == "http.disconnect":
            raise HTTPException(400, "The request was cut short.")
        body += message.get("body", b"")
        size, more = len(body), message.get("more_body", False)  # A chunked request states no length.
    if size > limit:
        raise HTTPException(413, f"The body is past the limit of {limit:,} bytes. Send less at a time.")
    return body


def require_plain(body: bytearray, most_keys: int, most_values: int) -> None:
    """Refuse a body with more parts than a request has.

    The parser holds the interpreter's lock while it makes an object, or an error, for each. NumPy counts without it.
    """
    data = np.frombuffer(body.replace(b"\\\\", b"").replace(b'\\"', b""), np.uint8)
    outside_strings = ~np.logical_xor.accumulate(data == ord('"'))
    keys, commas = (np.count_nonzero(outside_strings & (data == mark)) for mark in b":,")
    if keys > most_keys:
        raise HTTPException(422, f"body: It has {keys:,} keys. Send only those that /docs lists.")
    if commas > most_values:
        raise HTTPException(413, f"It has about {commas + 1:,} values, too many for one request. Split it.")


def parsed(kind: type[Message], body: bytearray) -> Message:
    try:
        return kind.model_validate_json(body)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        where = ".".join(map(str, first["loc"])) or "body"
        problem = first["msg"].removeprefix("Value error, ").removesuffix(".")
        if first["type"] == "extra_forbidden":
            problem = f"a request has no such field. Its fields are {listed(kind.model_fields)}"
        raise HTTPException(422, f"{where:.80}: {problem}.") from None
