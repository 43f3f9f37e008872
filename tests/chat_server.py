"""A stand-in for a server with OpenAI's chat interface, on this machine. The benchmarks use it too."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

TOKENS_IN, TOKENS_OUT = 50, 5


class Response(NamedTuple):
    status: int
    body: object
    headers: tuple = ()


def completion(content, refusal=None):
    message = {"role": "assistant", "content": content, "refusal": refusal}
    usage = {"prompt_tokens": TOKENS_IN, "completion_tokens": TOKENS_OUT, "total_tokens": TOKENS_IN + TOKENS_OUT}
    choices = [{"index": 0, "finish_reason": "stop", "message": message}]
    return Response(200, {"id": "1", "object": "chat.completion", "model": "m", "choices": choices, "usage": usage})


def error(status, message="No.", code=None, retry_after=None):
    headers = () if retry_after is None else (("Retry-After", str(retry_after)),)
    return Response(status, {"error": {"message": message, "type": "error", "param": None, "code": code}}, headers)


class StandIn(ThreadingHTTPServer):
    """`answer(text)` gives a `Response`, a reply's content, or an object to send as JSON content."""

    request_queue_size = 64

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.requests, self.keys = answer, [], set()
        self.address = f"http://127.0.0.1:{self.server_port}/v1"

    @property
    def texts(self):
        return [_text_in(request) for request in self.requests]


def _text_in(request):
    return json.loads(request["messages"][-1]["content"])["text"]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.keys.add(self.headers["Authorization"])
        response = self.server.answer(_text_in(request)) if self.path == "/v1/chat/completions" else error(404)
        if not isinstance(response, Response):
            response = completion(response if isinstance(response, str) else json.dumps(response))
        body = json.dumps(response.body).encode()
        with suppress(ConnectionError):  # The client may have given up.
            self.send_response(response.status)
            for name, value in (("Content-Type", "application/json"), ("Content-Length", len(body)), *response.headers):
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(answer):
    with StandIn(answer) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
