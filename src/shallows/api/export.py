"""`shallows.export`: a model as one ONNX file, tokeniser included."""

from importlib.util import find_spec
from pathlib import Path

from shallows.api.arguments import as_model, places_of, require_apart
from shallows.base.errors import MissingExtraError, SettingError
from shallows.base.files import StrPath, write_file
from shallows.base.progress import log
from shallows.data.places import Place
from shallows.models.model import Model


def export(model: Model | StrPath, *, out: StrPath) -> None:
    """Write a model, with its tokeniser, as one file that ONNX Runtime can run with nothing else.

    It needs the `onnx` extra. The file is kept only if it answers as the model does on a set of awkward texts.

    Parameters
    ----------
    model : Model or path
        A model of words and word n-grams that shallows trained, such as quick, fused, bow or nbsvm.
    out : path
        Where to save it. The name must end in .onnx.

    Examples
    --------
    >>> shallows.export("model.safetensors", out="model.onnx")
    """
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        raise MissingExtraError.naming("shallows export", "onnx")
    from shallows.onnx.checking import require_faithful
    from shallows.onnx.model import to_onnx

    if Path(out).suffix.lower() != ".onnx":
        raise SettingError(
            f"--out {out}: export writes ONNX, so end the name with .onnx. "
            "For fastText, use `shallows train DATA --out model.bin`."
        )
    require_apart(places_of(model), out=Place.parse(out))
    loaded = as_model(model)
    content = to_onnx(loaded)
    checked = require_faithful(content, loaded)
    write_file(out, content)
    log.info(f"Saved {out} ({len(content):,} bytes). It answers as the model does on {checked} awkward texts.")
