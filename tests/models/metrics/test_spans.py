import numpy as np
import pytest
from seqeval.metrics import classification_report, f1_score

from shallows.data.examples import Outcome
from shallows.data.values import as_examples
from shallows.models.metrics import metric_for
from shallows.models.metrics.summary import summarise


def tagged(true, predicted, labels):
    truth = as_examples([["w"] * len(tags) for tags in true], true, "tagging").aligned(labels)
    return truth, Outcome(np.array([labels.index(tag) for tags in predicted for tag in tags]))


@pytest.mark.parametrize("roles", ["BI", "IE", "BIES"])
def test_span_f1_agrees_with_seqeval_even_on_malformed_sequences(roles):
    random, labels = np.random.default_rng(0), ["O", *(f"{r}-{kind}" for r in roles for kind in ("PER", "work-of-art"))]
    true = [random.choice(labels, length).tolist() for length in random.integers(0, 9, 300)]
    predicted = [[tag if random.random() < 0.8 else str(random.choice(labels)) for tag in tags] for tags in true]
    summary = summarise(*tagged(true, predicted, labels), len(labels))
    assert summary["span_f1"] == pytest.approx(f1_score(true, predicted))
    theirs, ours = classification_report(true, predicted, output_dict=True)["PER"], summary["per_span_type"]["PER"]
    assert list(ours.values()) == pytest.approx(
        [theirs[name] for name in ("precision", "recall", "f1-score", "support")]
    )


def test_a_span_of_a_type_that_the_model_lacks_is_a_miss():
    truth, outcome = tagged([["B-PER", "O", "B-LOC"]], [["B-PER", "O", "O"]], ["B-PER", "O"])
    assert summarise(truth, outcome, 2)["span_f1"] == pytest.approx(2 / 3)


def test_plain_tags_get_token_accuracy_with_sentences_as_units():
    truth, outcome = tagged([["NOUN", "VERB", "NOUN"], [], ["X"]], [["NOUN"] * 3, [], ["X"]], ["NOUN", "VERB", "X"])
    metric = metric_for(truth.targets)
    assert (metric.name, metric(truth, outcome)) == ("accuracy", 0.75)
    assert metric.tally(truth, outcome).tolist() == [[2, 3], [0, 0], [1, 1]]
