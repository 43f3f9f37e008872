"""Text models that are simple, fast and hard to beat.

`compare` tunes several kinds of model on labelled data and ranks them, and `train` makes just one. `load` opens a saved
`Model`, which predicts. Most other commands of the command line are functions too.

`Classifier`, `Regressor`, `Tagger` and `Embedder` are for scikit-learn. The classes such as `Fused` and `NBSVM` are
recipes: each describes one kind of model, and lists its settings. `shallows.fasttext` has fastText's own API.

The examples use tickets.csv and new-tickets.csv, which have the columns text and label; model.safetensors, which was
trained on the first; and vectors.txt, a file of word vectors.
"""

from typing import TYPE_CHECKING

from shallows.base.lazy import lazy_names

__version__ = "0.3.0"

# Names load on first use, so that predicting never imports what only training needs. Editors read the first branch.
if TYPE_CHECKING:
    from shallows.api.compare import compare as compare
    from shallows.api.embed import embed as embed
    from shallows.api.evaluate import evaluate as evaluate
    from shallows.api.export import export as export
    from shallows.api.info import info as info
    from shallows.api.predict import predict as predict
    from shallows.api.serve import serve as serve
    from shallows.api.shrink import shrink as shrink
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
else:
    _HOMES = {
        **{f"api.{name}": [name] for name in ("compare", "evaluate", "shrink", "study", "thresholds", "train")},
        **{f"api.{name}": [name] for name in ("embed", "export", "info", "predict", "serve")},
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
