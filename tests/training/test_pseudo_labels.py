"""What an encoder makes of unlabelled rows, on vectors whose truth is known; and which rows are worth a label."""

import numpy as np
import pytest
from support import topics

import shallows
from shallows.data.values import as_examples
from shallows.selection.to_label import rows_to_label
from shallows.text.conversion import as_texts
from shallows.training.run import Run
from shallows.training.teaching.encoder import EncoderTeacher
from shallows.training.teaching.pseudo_labels import label_matrix
from shallows.training.teaching.second_opinion import SecondOpinion


def clustered(inputs):
    """The text "c n" lies near the c-th axis."""
    rows = [list(map(int, text.split())) for text in inputs.array.to_pylist()]
    vectors = np.array([np.eye(16)[row[0]] + np.random.default_rng(row).normal(0, 0.15, 16) for row in rows])
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def taught(*counts):
    """Ten labels in each of three clusters, and so many unlabelled rows of each cluster."""
    clusters, labels = np.repeat(np.arange(len(counts)), counts), [0, 1, 2] * 10
    labelled = as_examples([f"{label} {row}" for row, label in enumerate(labels)], labels, None, None, None)
    unlabelled = as_texts([f"{cluster} {100 + row}" for row, cluster in enumerate(clusters)])
    teacher = EncoderTeacher(clustered, unlabelled, SecondOpinion(None, Run()))
    pseudo = teacher.pseudo_labels(labelled)
    return clusters, pseudo, teacher.joined(labelled, pseudo)


def test_a_skewed_set_is_labelled_rightly_and_weighed_evenly():
    clusters, pseudo, examples = taught(400, 120, 40)
    assert len(pseudo.rows) > 0.9 * len(clusters) and (pseudo.targets.values == clusters[pseudo.rows]).mean() > 0.98
    shares = np.average(label_matrix(examples.targets.take(np.arange(len(examples)))), axis=0, weights=examples.weights)
    assert shares == pytest.approx([1 / 3] * 3, abs=0.06)


def test_rows_of_no_class_are_left_out():
    clusters, pseudo, _ = taught(100, 100, 100, 100)
    kept = np.isin(np.arange(400), pseudo.rows)
    assert kept[clusters == 3].mean() < 0.05 and kept[clusters < 3].mean() > 0.9


@pytest.mark.parametrize("task", ["two labels", "three labels"])
def test_a_table_supplies_the_word_that_an_encoder_misses(task):
    """The label follows the last word, of which the vectors know nothing."""

    def rows(first, count):
        labels = np.random.default_rng(first).integers(0, 2 if task == "two labels" else 3, count)
        return [f"{row % 3} {first + row} {9000 + 111 * label}" for row, label in enumerate(labels)], labels

    (texts, labels), (unlabelled, truth) = rows(0, 30), rows(100, 300)
    labelled = as_examples(texts, labels.tolist(), None, None, None)
    pseudo = EncoderTeacher(clustered, as_texts(unlabelled), SecondOpinion(None, Run())).pseudo_labels(labelled)
    assert (pseudo.targets.values == truth[pseudo.rows]).mean() > 0.8


def test_the_rows_to_label_are_doubtful_and_varied():
    model = shallows.Classifier().fit(*topics(300)).model_
    torn, alike = ["bread goal", "rain soup", "tennis fog"], [f"zebra crossing ahead{' zebra' * n}" for n in range(150)]
    wanted = rows_to_label(model, as_texts(topics(1000, seed=1)[0] + alike + torn), Run())
    chosen = wanted.inputs.take(np.flatnonzero(wanted.is_hard)).array.to_pylist()
    assert len(chosen) == 80 and set(torn) <= set(chosen[:10]) and len(set(chosen) & set(alike)) == 1
