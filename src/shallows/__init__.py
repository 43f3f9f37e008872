"""Text models that are simple, fast and hard to beat.

Names load on first use, so that predicting never imports what only training needs.
"""

from typing import TYPE_CHECKING

from shallows.base.lazy import lazy_names

if TYPE_CHECKING:
    from shallows.api.compare import compare as compare
    from shallows.api.embed import embed as embed
    from shallows.api.evaluate import evaluate as evaluate
    from shallows.api.evaluate import shrink as shrink
    from shallows.api.export import export as export
    from shallows.api.info import info as info
    from shallows.api.predict import predict as predict
    from shallows.api.serve import serve as serve
    from shallows.api.study import study as study
    from shallows.api.thresholds import thresholds as thresholds
    from shallows.api.train import train as train
    from shallows.base.errors import ShallowsError as ShallowsError
    from shallows.estimators import Classifier as Classifier
    from shallows.estimators import Embedder as Embedder
    from shallows.estimators import Regressor as Regressor
    from shallows.estimators import Tagger as Tagger
    from shallows.loading import load as load
    from shallows.models.explanation import Explanation as Explanation
    from shallows.models.model import Model as Model
    from shallows.models.recipes.bags import NBSVM as NBSVM
    from shallows.models.recipes.bags import BagOfWords as BagOfWords
    from shallows.models.recipes.bags import FastText as FastText
    from shallows.models.recipes.bags import Fused as Fused
    from shallows.models.recipes.bags import Majority as Majority
    from shallows.models.recipes.embeddings import SWEM as SWEM
    from shallows.models.recipes.embeddings import TTBB as TTBB
    from shallows.models.recipes.ensemble import Ensemble as Ensemble
    from shallows.models.recipes.neural import CNN as CNN
    from shallows.models.recipes.neural import LSTM as LSTM
    from shallows.models.recipes.neural import FineTuned as FineTuned
    from shallows.models.recipes.neural import Transformer as Transformer
    from shallows.models.recipes.overlap import Overlap as Overlap
    from shallows.models.recipes.tagging import CRF as CRF
    from shallows.report.board import Board as Board

__version__ = "0.3.0"

_HOMES = {
    **{f"api.{name}": [name] for name in ("compare", "embed", "export", "predict", "serve", "study", "train")},
    **{f"api.{name}": [name] for name in ("info", "thresholds")},
    "api.evaluate": ["evaluate", "shrink"],
    "base.errors": ["ShallowsError"],
    "estimators": ["Classifier", "Embedder", "Regressor", "Tagger"],
    "loading": ["load"],
    "models.explanation": ["Explanation"],
    "models.model": ["Model"],
    "models.recipes.bags": ["BagOfWords", "FastText", "Fused", "Majority", "NBSVM"],
    "models.recipes.embeddings": ["SWEM", "TTBB"],
    "models.recipes.ensemble": ["Ensemble"],
    "models.recipes.neural": ["CNN", "FineTuned", "LSTM", "Transformer"],
    "models.recipes.overlap": ["Overlap"],
    "models.recipes.tagging": ["CRF"],
    "report.board": ["Board"],
}
__getattr__, __dir__, __all__ = lazy_names(__name__, _HOMES)
