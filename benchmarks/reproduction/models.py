"""The papers' models as recipes. Each function gives the candidates of one search."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np

from benchmarks.reproduction.effort import Effort
from shallows import LSTM, NBSVM, SWEM, TTBB, BagOfWords
from shallows.models.recipes.base import Recipe
from shallows.models.recipes.embeddings import Pairing

Search = Callable[[str, Effort, str, int], list[Recipe]]

_MEAN = SWEM(pooling="aver", hidden=0, dropout=0.0)
_FIXED = {"table": "fixed", "max_tokens": 120}
_TUNED = {"table": "tuned", "ngrams": 2, "max_tokens": 60, "extra_words": 0}
_LINEAR_FAMILY = {
    "Linear embedding": _MEAN.replace(**_FIXED),
    "fastText": _MEAN.replace(**_TUNED),
    "TTBB": TTBB(**_FIXED),
    "Tuned TTBB": TTBB(update="gradient", **_TUNED),
    "Lazy update": TTBB(update="lazy", **_TUNED),
    "Exact update": TTBB(update="exact", **_TUNED),
    "LSTM": LSTM(table="tuned", hidden=0, dropout=0.0, token_dropout=0.0, max_tokens=120),
}
_QUICK_SNAPSHOTS: dict[str, Any] = {"extra_words": 20_000, "quantise": False}
# A projection costs several tuned tables, chiefly for each distinct word of a batch and each row of a snapshot.
_BRIEF_PROJECTION = {"epochs": 6, "patience": 2, "batch_size": 128, **_QUICK_SNAPSHOTS}
# The settings of Shen et al.'s script for Yahoo.
_RELEASED = {"hidden": 300, "dropout": 0.2, "token_dropout": 0.2, "learning_rate": 3e-4, "batch_size": 128}
_VARIANTS = {"": {}, "centred": {"centre": True}, "whole": {"max_tokens": None}}


def wang_manning(model: str, effort: Effort, vectors: str, seed: int) -> list[Recipe]:
    """Without the SVM's share, NBSVM's sign is naive Bayes's, given classes of one size."""
    name, grams, *_ = model.split(", ")
    recipe = {
        "Naive Bayes": NBSVM(beta=0.0, epochs=1),
        "SVM": BagOfWords(weighting="presence", normalise=False, c=0.1),
        "NBSVM": NBSVM(beta=0.25, c=1.0),
    }[name]
    return [recipe.replace(ngrams=2 if grams == "bigrams" else 1, min_count=1)]


def ehrenberg_iter(model: str, effort: Effort, vectors: str, seed: int) -> list[Recipe]:
    name, _, variant = model.partition(", ")
    grid = {"loss": ("log", "hinge"), "l2": (1e-5, 1e-4, 1e-3, 0.01, 0.1, 1.0, 10.0)}
    if name == "TF-IDF BoW":
        return [BagOfWords()]
    if name == "Sparse BoW":
        bag = BagOfWords(weighting="counts", normalise=False, min_count=1, patience=0)
        return [bag.replace(loss=draw["loss"], c=1 / (5000 * draw["l2"])) for draw in _draws(grid, effort.draws, seed)]
    recipe = _LINEAR_FAMILY[name].replace(vectors=vectors, **_VARIANTS[variant])
    grid["learning_rate"] = 0.001, 0.005, 0.01, 0.05, 0.1
    draws, epochs = effort.draws, 50
    if name == "LSTM":
        recipe, draws, epochs = recipe.replace(units=effort.lstm_units), effort.deep_draws, effort.deep_epochs
    elif recipe.table == "tuned":
        draws, epochs = effort.tuned_draws, effort.tuned_epochs
    schedule = {
        "epochs": epochs,
        "batch_size": 256,
        "validate_every": 5,
        "patience": 10,
        "min_count": 1,
        "max_rows": 10**7,
    }
    if recipe.table == "tuned" and not effort.whole_grids:
        schedule = {"epochs": epochs, "batch_size": 64 if name == "LSTM" else 256, "patience": 2}
        grid = {"l2": (1e-4,), "learning_rate": (0.005, 0.01)[:draws]}
    return [recipe.replace(**schedule, **draw) for draw in _draws(grid, draws, seed)]


def shen(
    model: str,
    effort: Effort,
    vectors: str,
    seed: int,
    tables: Sequence[str | None] = ("tuned", "projected"),
    pairing: Pairing | None = None,
) -> list[Recipe]:
    """Short of the whole grid, the default settings, once with each of `tables`."""
    name, _, variant = model.partition(", ")
    if name == "LSTM":
        lstm = LSTM(vectors=vectors, units=effort.lstm_units, epochs=effort.deep_epochs)
        return [lstm if effort.whole_grids else lstm.replace(max_tokens=120, token_dropout=0.0)]
    recipe = SWEM(pooling=name.removeprefix("SWEM-"), vectors=vectors, pairing=pairing)
    epochs = 2 if effort.file_rows else 50
    if variant == "released settings":
        unaided = recipe.replace(epochs=epochs, patience=epochs, standardise=False, average=False)
        return [unaided.replace(table=table, **_RELEASED, **_QUICK_SNAPSHOTS) for table in tables]
    if effort.whole_grids or variant == "grid":
        grid = {
            "table": ("random",) if tables == ("random",) else ("tuned", "projected"),
            "hidden": (100, 300, 500, 1000),
            "dropout": (0.2, 0.5, 0.7),
            "learning_rate": (1e-3, 3e-4, 2e-4, 1e-5),
            "batch_size": (2, 8, 32, 128, 512),
        }
        paper = recipe.replace(epochs=epochs, dim=300, pairing="signed")
        if not effort.whole_grids:  # The smallest batches would take most of the time.
            paper, grid["batch_size"] = paper.replace(**_QUICK_SNAPSHOTS), (32, 128, 512)
        recipes = [paper.replace(token_dropout=draw["dropout"], **draw) for draw in _draws(grid, effort.draws, seed)]
    else:
        recipes = [recipe.replace(table=table, **_BRIEF_PROJECTION if table == "projected" else {}) for table in tables]
        recipes = [each.replace(epochs=2) for each in recipes] if effort.file_rows else recipes
    return [each.replace(hidden=0) for each in recipes] if variant == "linear head" else recipes


def _draws(grid: dict[str, Sequence[Any]], count: int, seed: int) -> list[dict[str, Any]]:
    points = list(product(*grid.values()))
    return [
        dict(zip(grid, points[at], strict=True)) for at in np.random.default_rng(seed).permutation(len(points))[:count]
    ]
