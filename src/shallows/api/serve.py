"""`shallows.serve`: a model behind HTTP."""

import os
from importlib.util import find_spec

from shallows.api.arguments import model_to_run
from shallows.base.errors import MissingExtraError, SettingError
from shallows.base.files import StrPath
from shallows.base.phrases import parse_size
from shallows.base.pytorch import needs_pytorch
from shallows.base.threads import thread_count
from shallows.models.model import Model

TOKEN_VARIABLE = "SHALLOWS_TOKEN"


def serve(
    model: Model | StrPath,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    max_body: int | str = "8MB",
    max_batch: int = 1000,
    workers: int = 1,
    threads: int | None = None,
    device: str | None = None,
) -> None:
    """Answer HTTP requests with a model, until the process is stopped.

    It needs the `serve` extra. POST {"text": "..."} to /predict, or open /docs for every route. Set the environment
    variable SHALLOWS_TOKEN to require a bearer token.

    Parameters
    ----------
    model : Model or path
        A saved model, or fastText's .bin or .ftz.
    host : str, default "127.0.0.1"
        The address to listen on. "0.0.0.0" lets other machines connect.
    port : int, default 8000
        The port to listen on. 0 picks a free one.
    max_body : int or str, default "8MB"
        The size of the largest request that is accepted.
    max_batch : int, default 1000
        The most texts in one request.
    workers : int, default 1
        How many processes answer. 0 starts one for each core.
    threads : int, optional
        How many threads each process uses. By default, the processes share out the cores.
    device : str, optional
        Where PyTorch runs a deep model, such as cpu or cuda:1. By default, a single process uses a GPU if there is one.
    """
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise MissingExtraError.naming("shallows serve", "serve")
    from shallows.scoring.serve.app import build_app
    from shallows.scoring.serve.running import run_server
    from shallows.scoring.serve.service import Limits, Service

    limits = Limits(max_body=parse_size(str(max_body), "--max-body"), max_batch=max_batch)
    token = os.environ.get(TOKEN_VARIABLE)
    if token is not None and not (token := token.strip()):
        raise SettingError(f"{TOKEN_VARIABLE} is empty. Give it a secret, or unset it to serve without one.")
    workers = thread_count(workers)
    served = model_to_run(model, device or ("cpu" if workers > 1 else None))
    if workers > 1 and device not in (None, "cpu") and needs_pytorch(served):
        raise SettingError(f"Several --workers cannot share --device {device}. Leave out one of the two.")
    service = Service(served, thread_count(threads or max(thread_count(None) // workers, 1)))
    service.warm_up()
    run_server(build_app(service, limits, token), host, port, workers=workers, guarded=token is not None)
