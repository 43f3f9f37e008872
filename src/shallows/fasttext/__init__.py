"""All compatibility with fastText: its files, its arithmetic, its command line and its Python API.

The API, `from shallows import fasttext`, loads on first use, so that opening a model does not pay for it.
"""

import importlib
from typing import Any

_MODULES = ("FastText", "util")
__all__ = ["BOW", "EOS", "EOW", "FastText", "cbow", "load_model", "skipgram", "supervised", "tokenize"]
__all__ += ["train_supervised", "train_unsupervised", "util"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name in _MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    globals()[name] = getattr(importlib.import_module(f"{__name__}.FastText"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
