"""Text models that are simple, fast and hard to beat.

Names load on first use, so that predicting never imports what only training needs.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shallows.api import compare as compare
    from shallows.errors import ShallowsError as ShallowsError
    from shallows.estimators.classifier import Classifier as Classifier
    from shallows.estimators.embedder import Embedder as Embedder
    from shallows.estimators.regressor import Regressor as Regressor
    from shallows.estimators.tagger import Tagger as Tagger
    from shallows.formats import load as load
    from shallows.model.explanation import Explanation as Explanation
    from shallows.model.model import Model as Model
    from shallows.recipes.bags import NBSVM as NBSVM
    from shallows.recipes.bags import BagOfWords as BagOfWords
    from shallows.recipes.bags import FastText as FastText
    from shallows.recipes.bags import Fused as Fused
    from shallows.recipes.bags import Majority as Majority
    from shallows.recipes.embeddings import SWEM as SWEM
    from shallows.recipes.embeddings import TTBB as TTBB
    from shallows.recipes.ensemble import Ensemble as Ensemble
    from shallows.recipes.neural import CNN as CNN
    from shallows.recipes.neural import LSTM as LSTM
    from shallows.recipes.neural import Transformer as Transformer
    from shallows.recipes.overlap import Overlap as Overlap
    from shallows.recipes.tagging import CRF as CRF
    from shallows.report.board import Board as Board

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
    "recipes.bags": ["BagOfWords", "FastText", "Fused", "Majority", "NBSVM"],
    "recipes.embeddings": ["SWEM", "TTBB"],
    "recipes.ensemble": ["Ensemble"],
    "recipes.neural": ["CNN", "LSTM", "Transformer"],
    "recipes.overlap": ["Overlap"],
    "recipes.tagging": ["CRF"],
    "report.board": ["Board"],
}
__all__ = sorted(name for names in _HOMES.values() for name in names)


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(importlib.import_module(f"shallows.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module 'shallows' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
