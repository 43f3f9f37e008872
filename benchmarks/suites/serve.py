"""`shallows serve` on loopback: its rate beside an empty route's, and how long one heavy request holds the others.

The client shares the machine with the server.
"""

import asyncio
import json
import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import cycle, islice, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

import shallows
from benchmarks.harness import SHALLOWS, Bench, output

HOST = "127.0.0.1"
# Workers, connections, texts in a request, requests. With no texts, the request is for /health, which does nothing.
LOADS = ((1, 64, 0, 2000), (1, 64, 1, 2000), (1, 1, 1, 200), (1, 64, 100, 192), (2, 64, 1, 2000), (2, 64, 100, 192))
ROUNDS = 31  # Many short ones, as a shared machine's speed changes from one second to the next.
HEAVY_ROUNDS = 5
TIMEOUT = 30
PIECE = 1 << 16  # Copying a large reply whole would hold up the client's other connections.
MANY_LABELS = 2000
HEALTH = f"GET /health HTTP/1.1\r\nHost: {HOST}\r\n\r\n".encode()


def run(bench: Bench) -> None:
    for name in bench.sets("ag_news"):
        results = bench.measured(name, partial(_measure, bench, name))
        header = ["Workers", "Connections", "Texts a request", "Requests/s", "Time against the empty route (quartiles)"]
        header += ["p50 ms", "p99 ms"]
        rows = [
            [
                r["workers"],
                r["connections"],
                r["batch"] or "empty route",
                f"{r['rate']:,.0f}",
                "{median:.2f} ({low:.2f} to {high:.2f})".format_map(r),
                f"{r['p50']:.2f}",
                f"{r['p99']:.2f}",
            ]
            for r in results
        ]
        bench.table(f"Serving the default model of {name}: medians of {ROUNDS} rounds", header, rows)
    waits = bench.measured("heavy", partial(_measure_waits, bench))
    rows = [[name, w["status"], f"{1000 * w['own']:.0f}", f"{1000 * w['longest']:.0f}"] for name, w in waits.items()]
    header = ["Request", "Status", "Its own ms", "Longest wait of another, ms"]
    bench.table(f"One heavy request: the worst of {HEAVY_ROUNDS} rounds", header, rows)


def _measure(bench: Bench, name: str) -> list[dict[str, float]]:
    (train, test), model = bench.split(name), bench.scratch("model.safetensors")
    output([*SHALLOWS, "train", train, "--out", model, "--quiet"])
    texts = cycle(pq.read_table(test)["text"].to_pylist())

    def request(batch: int) -> bytes:
        if not batch:
            return HEALTH
        return _request({"text": next(texts)} if batch == 1 else {"texts": [*islice(texts, batch)]})

    with _server(model) as lone, _server(model, workers=2) as shared:
        loads = [
            (lone if workers == 1 else shared, [request(batch) for _ in range(count)], connections)
            for workers, connections, batch, count in LOADS
        ]
        rounds = np.array([[asyncio.run(_load(*load)) for load in loads] for _ in range(ROUNDS)])
    rates = rounds[:, :, 0]
    quartiles = np.percentile(rates[:, :1] / rates, [25, 50, 75], axis=0).T
    figures = np.hstack([np.median(rounds, axis=0), quartiles]).tolist()
    names = "workers", "connections", "batch", "requests", "rate", "p50", "p99", "low", "median", "high"
    return [dict(zip(names, (*load, *own), strict=True)) for load, own in zip(LOADS, figures, strict=True)]


def _measure_waits(bench: Bench) -> dict[str, dict[str, float]]:
    names, model = [f"w{number}" for number in range(MANY_LABELS)], bench.scratch("labels.safetensors")
    shallows.Classifier().fit(names * 2, names * 2).model_.save(model)
    heavy = {
        "7.6 MB of unknown keys": {f"k{number}": 0 for number in range(550_000)},
        "64 kB of unknown keys": {f"k{number}": 0 for number in range(5300)},
        f"1,000 texts with top_k={MANY_LABELS}": {"texts": names[:1000], "top_k": MANY_LABELS},
    }
    with _server(model) as port:
        return {name: _worst_beside(port, _request(body)) for name, body in heavy.items()}


def _worst_beside(port: int, heavy: bytes) -> dict[str, float]:
    return max((asyncio.run(_beside(port, heavy)) for _ in range(HEAVY_ROUNDS)), key=lambda waits: waits["longest"])


@contextmanager
def _server(model: Path, workers: int = 1) -> Iterator[int]:
    command = [*SHALLOWS, "serve", str(model), "--host", HOST, "--port", "0", "--workers", str(workers)]
    environment = {name: value for name, value in os.environ.items() if name != "SHALLOWS_TOKEN"}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            notices = (re.match(rf"Serving on http://{HOST}:(\d+)", line) for line in process.stderr)
            yield int(next(filter(None, notices))[1])
        finally:
            process.terminate()


def _request(body: dict[str, Any]) -> bytes:
    content = json.dumps(body)
    return f"POST /predict HTTP/1.1\r\nHost: {HOST}\r\nContent-Length: {len(content)}\r\n\r\n{content}".encode()


async def _converse(port: int, requests: Iterator[bytes]) -> list[tuple[int, float]]:
    """Each request's status and seconds, on one connection. A bare client leaves the processor to the server."""
    (reader, writer), replies = await asyncio.open_connection(HOST, port), []
    for request in requests:
        sent = time.perf_counter()
        writer.write(request)
        head = await reader.readuntil(b"\r\n\r\n")
        for left in range(int(re.search(rb"content-length: (\d+)", head)[1]), 0, -PIECE):
            await reader.readexactly(min(left, PIECE))
        replies.append((int(head[9:12]), time.perf_counter() - sent))
    writer.close()
    return replies


async def _load(port: int, requests: list[bytes], connections: int) -> list[float]:
    """Requests a second, and the median and 99th percentile of their milliseconds."""
    remaining, started = iter(requests), time.perf_counter()
    async with asyncio.timeout(TIMEOUT):
        conversations = await asyncio.gather(*(_converse(port, remaining) for _ in range(connections)))
    rate = len(requests) / (time.perf_counter() - started)
    statuses, seconds = zip(*(reply for replies in conversations for reply in replies), strict=True)
    if set(statuses) != {200}:
        raise RuntimeError(f"The server answered with the statuses {set(statuses)}.")
    return [rate, *1000 * np.percentile(seconds, [50, 99])]


async def _beside(port: int, heavy: bytes) -> dict[str, float]:
    """Ask about one short text again and again, for as long as the heavy request takes."""
    async with asyncio.timeout(TIMEOUT):
        task = asyncio.create_task(_converse(port, iter([heavy])))
        others = await _converse(port, takewhile(lambda _: not task.done(), cycle([_request({"text": "w1"})])))
    ((status, own),) = task.result()
    return {"status": status, "own": own, "longest": max(seconds for _, seconds in others)}
