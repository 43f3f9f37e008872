import numpy as np
import pytest
from sklearn.base import clone
from support import FILLER, topics

import shallows
from shallows.data.values import as_examples
from shallows.models.metrics.answers import clearly_misses
from shallows.models.model import scores_of
from shallows.models.recipes import as_recipe
from shallows.models.scope import known_shares
from shallows.selection import abstention
from shallows.selection.one_model import train_model
from shallows.training.run import Run

# One telling word makes every model sure, but nothing else here is like the training rows.
STRANGE = ["could you translate bread into portuguese for my brother", "who painted rain over paris in 1889", ""]


def trained(texts, labels, precision, preset="quick"):
    return train_model(as_recipe(preset), as_examples(texts, labels), Run(), precision=precision)


def rare(rows, seed):
    """A twentieth is fraud. Half of that shows a sure sign, and half a sign that is right two times in three."""
    random = np.random.default_rng(seed)
    kinds = random.choice(4, rows, p=[0.025, 0.025, 0.0125, 0.9375])
    signs = np.array(["stolen", "unusual", "unusual", "fine"])[kinds]
    texts = [" ".join([sign, *random.choice(FILLER, 6)]) for sign in signs]
    return texts, np.where(kinds < 2, "fraud", "ok")


@pytest.mark.parametrize("preset", ["quick", shallows.Fused(vectors=None)])
@pytest.mark.parametrize("labels", [2, 3])
def test_text_unlike_the_training_rows_is_refused(preset, labels):
    model = shallows.load(trained(*topics(900, labels), 0.9, preset).to_bytes())
    assert model.predict(STRANGE) == [model.predict(text) for text in STRANGE] == [None] * 3
    assert model.predict_proba(STRANGE[0]).max() > np.max(model.decision.abstain_below)
    refused = np.mean([answer is None for answer in model.predict(topics(900, labels, seed=1)[0])])
    assert refused < 0.08 and refused == pytest.approx(model.tuning["abstained"], abs=0.03)


def test_without_a_target_there_is_no_scope_to_check():
    model = trained(*topics(90), None)
    assert model.scope is None and scores_of(model, STRANGE).unfamiliar is None


def test_a_rare_label_meets_the_target_by_itself():
    model, (texts, labels) = trained(*rare(5000, 0), 0.95, shallows.BagOfWords(ngrams=1)), rare(20_000, 1)
    answers = np.array(model.predict(texts))
    assert (labels[answers == "fraud"] == "fraud").mean() >= 0.95
    assert (answers[labels == "fraud"] == "fraud").mean() > 0.3
    assert (answers == "ok").mean() > 0.9


def test_too_few_rows_of_a_label_silence_that_label_alone(caplog):
    model = shallows.Classifier(precision=0.95).fit(*rare(600, 0))
    assert set(model.predict(rare(600, 1)[0])) == {"ok", None}
    assert "'fraud'" in caplog.text and "never given" in caplog.text


def test_a_sample_of_the_words_keeps_those_of_a_rare_label(monkeypatch):
    monkeypatch.setattr(abstention, "_MOST_TOKENS", 100)
    examples = as_examples([f"word{row}" for row in range(1000)], ["common"] * 980 + ["rare"] * 20)
    known = known_shares(abstention.learn_entries(examples), examples.inputs) == 1
    assert known[980:].all() and known[:980].mean() < 0.15


def test_a_label_is_named_only_when_chance_cannot_explain_its_errors():
    figures = {"few": (10, 0.9), "many": (1000, 0.9), "worst": (20, 0.5), "good": (1000, 0.95), "none": (0, None)}
    figures["one in four"] = (4, 0.75)  # At 95%, nearly a fifth of such labels have an error.
    per_answer = {label: {"answers": count, "precision": share} for label, (count, share) in figures.items()}
    short = [label for label, own in per_answer.items() if clearly_misses(own, "precision", 0.95)]
    assert short == ["many", "worst"]


def test_the_classifier_abstains_but_scores_every_row():
    texts, labels = topics(600)
    classifier = clone(shallows.Classifier(precision=0.9)).fit(texts, [len(label) for label in labels])
    assert classifier.predict([texts[0], *STRANGE]).tolist() == [4, None, None, None]
    assert classifier.score(STRANGE[:2], [4, 7]) == 1
