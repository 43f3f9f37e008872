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
    """Answer HTTP requests until stopped, in `workers` processes (0: one for each core).

    A deep model runs on `device`: by default a GPU, if there is one and only one process.
    Set SHALLOWS_TOKEN to require a bearer token.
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
