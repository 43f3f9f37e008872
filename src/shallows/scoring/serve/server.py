"""Listening, until interrupted."""

import ipaddress
import socket
from contextlib import suppress

import uvicorn
from fastapi import FastAPI

from shallows.base.errors import SettingError
from shallows.base.progress import log

_GRACE_SECONDS = 10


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
