"""Listening on a port, in this process or in several forked from it."""

import ipaddress
import multiprocessing
import signal
import socket
import threading
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

import uvicorn
from fastapi import FastAPI

from shallows.base.errors import SettingError
from shallows.base.progress import log

_STOP_REQUESTS = signal.SIGINT, signal.SIGTERM
_GRACE_SECONDS = 10
_RESTART_SECONDS = 1  # So that a worker that cannot start does not spin.


def run_server(app: FastAPI, host: str, port: int, *, workers: int, guarded: bool) -> None:
    if workers > 1 and "fork" not in multiprocessing.get_all_start_methods():
        raise SettingError("--workers needs a system that can fork. Here, run several servers behind a proxy.")
    with _listener(host, port) as listener:
        address, port = listener.getsockname()[:2]
        if not guarded and not ipaddress.ip_address(address).is_loopback:
            log.warning(f"Anyone who can reach {address} can use this model. Set SHALLOWS_TOKEN to require a token.")
        url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        log.info(f"Serving on {url} (routes: {url}/docs). Stop with Ctrl-C.")
        config = uvicorn.Config(
            app, lifespan="off", log_level="warning", access_log=False, timeout_graceful_shutdown=_GRACE_SECONDS
        )
        with suppress(KeyboardInterrupt):
            if workers == 1:
                uvicorn.Server(config).run([listener])
            else:
                _supervise(config, listener, workers)


def _supervise(config: uvicorn.Config, listener: socket.socket, count: int) -> None:
    """Forked workers share the loaded model and its kernels, where uvicorn's own would each load them again.

    A signal can be lost during a fork, so the word to stop goes in a pipe, which all watch and none reads.
    """
    stopping, order = multiprocessing.Pipe(duplex=False)

    def start() -> BaseProcess:
        worker = multiprocessing.get_context("fork").Process(target=_work, args=(config, listener, stopping))
        worker.start()
        return worker

    workers: list[BaseProcess] = []
    before = {request: signal.signal(request, lambda *_: order.send(None)) for request in _STOP_REQUESTS}
    try:
        workers.extend(start() for _ in range(count))
        while wait([stopping, *(worker.sentinel for worker in workers)]) and not stopping.poll(_RESTART_SECONDS):
            for place, worker in enumerate(workers):
                if not worker.is_alive():
                    log.warning(f"A worker stopped with status {worker.exitcode}. Starting another.")
                    workers[place] = start()
    finally:
        order.send(None)
        for worker in workers:
            worker.join()
        for request, handler in before.items():
            signal.signal(request, handler)


def _work(config: uvicorn.Config, listener: socket.socket, stopping: Connection) -> None:
    server, parent = uvicorn.Server(config), multiprocessing.parent_process()
    assert parent is not None

    def stop(*_: object) -> None:
        server.should_exit = True

    def stop_with_parent() -> None:
        wait([stopping, parent.sentinel])
        stop()

    for request in _STOP_REQUESTS:  # Uvicorn handles them only once its loop has started.
        signal.signal(request, stop)
    threading.Thread(target=stop_with_parent, daemon=True).start()
    server.run([listener])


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
