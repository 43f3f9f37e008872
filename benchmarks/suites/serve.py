"""Requests per second and latency of `shallows serve` on loopback. The client shares the machine with it."""

import asyncio
import json
import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from benchmarks.harness import SHALLOWS, Bench, output

HOST = "127.0.0.1"
LOADS = ((1, 1, 4000), (64, 1, 12_000), (64, 100, 1500))  # Connections, texts in a request, requests.
TIMEOUT = 30


def run(bench: Bench) -> None:
    for name in bench.sets("ag_news"):
        results = bench.measured(name, partial(_measure, bench, name))
        header = ["Connections", "Texts a request", "Requests/s", "Texts/s", "p50 ms", "p99 ms", "Errors"]
        rows = [
            [
                r["connections"],
                r["batch"],
                f"{r['rate']:,.0f}",
                f"{r['rate'] * r['batch']:,.0f}",
                f"{r['p50']:.2f}",
                f"{r['p99']:.2f}",
                r["errors"],
            ]
            for r in results
        ]
        bench.table(f"Serving the default model of {name}", header, rows)


def _measure(bench: Bench, name: str) -> list[dict[str, float]]:
    (train, test), model = bench.split(name), bench.scratch("model.safetensors")
    output([*SHALLOWS, "train", train, "--out", model, "--quiet"])
    texts, results = cycle(pq.read_table(test)["text"].to_pylist()), []
    with _server(model) as port:
        for connections, batch, count in LOADS:
            bodies = [{"text": next(texts)} if batch == 1 else {"texts": [*islice(texts, batch)]} for _ in range(count)]
            measured = asyncio.run(_load(port, list(map(_request, bodies)), connections))
            results.append({"connections": connections, "batch": batch, **measured})
    return results


@contextmanager
def _server(model: Path) -> Iterator[int]:
    command = [*SHALLOWS, "serve", str(model), "--host", HOST, "--port", "0"]
    environment = {name: value for name, value in os.environ.items() if name != "SHALLOWS_TOKEN"}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            notices = (re.match(rf"Serving on http://{HOST}:(\d+)", line) for line in process.stderr)
            yield int(next(filter(None, notices))[1])
        finally:
            process.terminate()


def _request(body: dict[str, object]) -> bytes:
    content = json.dumps(body)
    return f"POST /predict HTTP/1.1\r\nHost: {HOST}\r\nContent-Length: {len(content)}\r\n\r\n{content}".encode()


async def _load(port: int, requests: list[bytes], connections: int) -> dict[str, float]:
    """Each connection sends its next request once answered. A bare client leaves the processor to the server."""
    remaining, latencies = iter(requests), []

    async def converse() -> None:
        reader, writer = await asyncio.open_connection(HOST, port)
        for request in remaining:
            sent = time.perf_counter()
            writer.write(request)
            async with asyncio.timeout(TIMEOUT):
                head = await reader.readuntil(b"\r\n\r\n")
                body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            if head.startswith(b"HTTP/1.1 200") and b'"prediction"' in body:
                latencies.append(time.perf_counter() - sent)
        writer.close()

    started = time.perf_counter()
    await asyncio.gather(*(converse() for _ in range(connections)), return_exceptions=True)
    rate, (p50, p99) = len(latencies) / (time.perf_counter() - started), 1000 * np.percentile(latencies, [50, 99])
    return {"rate": rate, "p50": p50, "p99": p99, "errors": len(requests) - len(latencies)}
