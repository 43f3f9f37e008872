"""Descriptions as training rows, for when there is no unlabelled row for an encoder to label."""

from dataclasses import replace

import numpy as np

from shallows.data.descriptions import Descriptions
from shallows.data.examples import Examples
from shallows.text.conversion import as_texts
from shallows.text.inputs import Fields, Inputs
from shallows.training.teaching.pseudo_labels import PseudoLabels, Teacher, label_matrix

_MOST_WEIGHT = 30.0


class DescriptionRows(Teacher):
    """Its `unlabelled` rows are the descriptions themselves, in the order of the labels."""

    rows_name = "descriptions"
    caveat = "With no unlabelled rows, each description is one training row. --unlabelled FILE would teach far more."

    def __init__(self, descriptions: Descriptions, labelled: Examples) -> None:
        words = [descriptions.in_words(label) for label in labelled.targets.labels]
        self.unlabelled = _shaped_like(labelled.inputs, words)

    def pseudo_labels(self, labelled: Examples) -> PseudoLabels:
        rows = np.arange(len(self.unlabelled))
        values = rows if labelled.targets.exclusive else np.eye(len(rows), dtype=np.bool_)
        return PseudoLabels(rows, replace(labelled.targets, values=values, soft=None))

    def joined(self, labelled: Examples, pseudo: PseudoLabels) -> Examples:
        """The description of a label without rows stands for many."""
        examples = super().joined(labelled, pseudo)
        counts = label_matrix(labelled.targets).sum(axis=0)
        assert examples.weights is not None
        own = np.where(counts > 0, 1, np.clip(np.median(counts), 1, _MOST_WEIGHT))
        examples.weights[len(labelled) :] = own[pseudo.rows]
        return examples


def _shaped_like(inputs: Inputs, words: list[str]) -> Inputs:
    """In the last field of text, which is a document's body."""
    if not isinstance(inputs, Fields):
        return as_texts(words)
    blank = as_texts([""] * len(words))
    texts = [*[blank] * (len(inputs.texts) - 1), as_texts(words)]
    return type(inputs)(*texts, features=[blank] * len(inputs.features), names=inputs.names)
