"""Text models that are simple, fast and hard to beat.

Names load on first use, so that predicting never imports what only training needs.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shallows.api import compare
    from shallows.errors import ShallowsError
    from shallows.estimators.classifier import Classifier
    from shallows.estimators.regressor import Regressor
    from shallows.formats import load
    from shallows.model.explanation import Explanation
    from shallows.model.model import Model
    from shallows.recipes.bags import NBSVM, BagOfWords, FastText, Majority
    from shallows.recipes.ensemble import Ensemble
    from shallows.report.board import Board

__version__ = "0.1.0"

_HOMES = {
    "api": ["compare"],
    "errors": ["ShallowsError"],
    "estimators.classifier": ["Classifier"],
    "estimators.embedder": ["Embedder"],
    "estimators.regressor": ["Regressor"],
    "estimators.tagger": ["Tagger"],
    "formats": ["load"],
    "model.explanation": ["Explanation"],
    "model.model": ["Model"],
    "recipes.bags": ["BagOfWords", "FastText", "Majority", "NBSVM"],
    "recipes.embeddings": ["SWEM", "TTBB"],
    "recipes.ensemble": ["Ensemble"],
    "recipes.neural": ["CNN", "LSTM", "Transformer"],
    "recipes.overlap": ["Overlap"],
    "recipes.tagging": ["CRF"],
    "report.board": ["Board"],
}
__all__ = [
    "NBSVM",
    "BagOfWords",
    "Board",
    "Classifier",
    "Ensemble",
    "Explanation",
    "FastText",
    "Majority",
    "Model",
    "Regressor",
    "ShallowsError",
    "compare",
    "load",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(importlib.import_module(f"shallows.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module 'shallows' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
