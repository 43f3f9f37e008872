"""A fastText file as an ordinary `Model`."""

import dataclasses

import numpy as np

from shallows.errors import ModelFileError
from shallows.model.decision import OneLabel
from shallows.model.fasttext import FastTextScorer, SteppedLabel, SteppedLabels
from shallows.model.model import Model
from shallows.storage.fasttext import END_OF_LINE, LABEL_PREFIX, Weights
from shallows.text.fasttext import Reader


def as_model(weights: Weights, source: str) -> Model:
    """Labels are sorted and lose their prefix. One-vs-all becomes multi-label, and the other losses single-label."""
    header, dictionary = weights.header, weights.dictionary
    if not weights.supervised:
        raise ModelFileError(f"{source}: it holds word vectors, and has no labels to predict. Pass it as --vectors.")
    names = [
        name.decode(errors="backslashreplace").removeprefix(LABEL_PREFIX)
        for name in dictionary.entries(dictionary.words)
    ]
    order = np.array(sorted(range(len(names)), key=names.__getitem__))
    labels, counts = tuple(names[place] for place in order), dictionary.counts[dictionary.words + order].astype(float)
    scorer = FastTextScorer(weights, np.argsort(order).astype(np.uint32))
    settings = {"recipe": "fastText", **dataclasses.asdict(header)}
    if header.loss == "ova":
        (end,) = Reader(header, dictionary).entries([END_OF_LINE])
        lines = max(dictionary.counts[end] if end >= 0 else counts.sum(), counts.max(), 1)
        return Model(scorer, SteppedLabels(labels, counts / lines, np.full(len(labels), 0.5)), "multi-label", settings)
    if len(labels) == 1:
        raise ModelFileError(
            f"{source}: its only label is {labels[0]!r}, so it decides nothing. Train it on two or more."
        )
    decision = SteppedLabel if header.loss == "ns" else OneLabel
    return Model(scorer, decision(labels, counts / max(counts.sum(), 1)), "single-label", settings)
