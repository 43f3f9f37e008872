import os
from importlib.util import find_spec
from typing import Annotated

from typer import Option

from shallows.base.errors import MissingExtraError, SettingError
from shallows.base.phrases import parse_size
from shallows.cli import options
from shallows.cli.terminal import start_reporting

TOKEN_VARIABLE = "SHALLOWS_TOKEN"


def serve(
    model: options.ModelPath,
    host: Annotated[str, Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 picks a free one.")] = 8000,
    max_body: Annotated[str, Option(metavar="SIZE", help="The largest request.")] = "8MB",
    max_batch: Annotated[int, Option(metavar="N", min=1, help="The most texts in a request.")] = 1000,
    threads: options.Threads = None,
    quiet: options.Quiet = False,
) -> None:
    """Answer HTTP requests with a model. Set SHALLOWS_TOKEN to require a bearer token."""
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise MissingExtraError.naming("shallows serve", "serve")
    from shallows.base.threads import thread_count
    from shallows.loading import load
    from shallows.scoring.serve.app import build_app
    from shallows.scoring.serve.messages import Limits
    from shallows.scoring.serve.server import run_server
    from shallows.scoring.serve.service import Service

    start_reporting(quiet)
    limits = Limits(max_body=parse_size(max_body, "--max-body"), max_batch=max_batch)
    token = os.environ.get(TOKEN_VARIABLE)
    if token is not None and not (token := token.strip()):
        raise SettingError(f"{TOKEN_VARIABLE} is empty. Give it a secret, or unset it to serve without one.")
    service = Service(load(model), thread_count(threads))
    service.warm_up()
    run_server(build_app(service, limits, token), host, port, guarded=token is not None)
