"""Training holds no float for each row and label."""

import tracemalloc

import numpy as np
import pytest
from support import topics

from shallows import NBSVM, BagOfWords, Classifier, Fused
from shallows.training.bags import dual

TEXTS = [f"{text} w{row % 400}" for row, text in enumerate(topics(6000)[0])]
LABELS = np.arange(6000) % 400


@pytest.mark.parametrize(
    "recipe",
    [BagOfWords(epochs=1), BagOfWords(epochs=3), NBSVM(epochs=2), Fused(vectors=None, subwords=None, epochs=2)],
    ids=str,
)
def test_the_model_is_the_same_without_the_memory(recipe, monkeypatch):
    def train():
        tracemalloc.start()
        try:
            model = Classifier(recipe.replace(ngrams=1), n_jobs=1).fit(TEXTS, LABELS).model_
            return model.to_bytes(), tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    Classifier(recipe).fit(*topics(200))  # The first fit's imports take memory too.
    held, peak = train()
    monkeypatch.setattr(dual, "_MOST_HELD_DUALS", 1000)
    monkeypatch.setattr(dual, "_DUALS_IN_PIECE", 400 * 70)
    spilled, smaller_peak = train()
    assert spilled == held and peak - smaller_peak > 0.8 * 4 * 6000 * 400
