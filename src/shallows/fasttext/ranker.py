"""fastText's own predictions: the best labels with the scores that it reports."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallows import core
from shallows.base.errors import SettingError
from shallows.base.ragged import Ragged, offsets_of
from shallows.base.tasks import LABEL_PREFIX
from shallows.base.threads import computed_once
from shallows.fasttext.reading import LineEncoder, Lists, PackedLines
from shallows.fasttext.weights import Weights

_RULES: dict[str, Literal["softmax", "stepped", "tree"]] = {
    "softmax": "softmax",
    "ova": "stepped",
    "ns": "stepped",
    "hs": "tree",
}


def huffman_children(counts: np.ndarray) -> NDArray[np.uint32]:
    """The left and right child of each inner node, built as fastText does from labels that come commonest first."""
    totals, children = counts.tolist(), []
    leaf, inner = len(totals) - 1, len(totals)
    for _ in range(len(counts) - 1):
        for _side in range(2):
            if leaf >= 0 and (inner == len(totals) or totals[leaf] < totals[inner]):
                children.append(leaf)
                leaf -= 1
            else:
                children.append(inner)
                inner += 1
        totals.append(totals[children[-2]] + totals[children[-1]])
    return np.array(children, np.uint32)


def tree_paths(children: NDArray[np.uint32]) -> Ragged:
    """For each label, the output rows between it and the root, with 1 where its path goes right."""
    leaves, places = len(children) // 2 + 1, np.argsort(children).tolist()
    steps: list[int] = []
    lengths = []
    for node in range(leaves):
        before = len(steps)
        while node < len(places):
            steps.append(places[node])
            node = leaves + places[node] // 2
        lengths.append(len(steps) - before)
    rows, sides = np.divmod(np.array(steps, np.uint32), 2)
    return Ragged(rows, sides.astype(np.float32), offsets_of(lengths))


class Ranking(NamedTuple):
    """For some texts: the labels predicted with their scores, the labels written in them, and which have rows."""

    predicted: Ragged
    written: Lists
    readable: NDArray[np.bool_]


class Head(NamedTuple):
    """Under the tree rule, node labels + i reads output[i] and has children[2i] and children[2i + 1]."""

    output: NDArray[np.float32]
    children: NDArray[np.uint32]
    rule: Literal["softmax", "stepped", "tree"]


class Ranker:
    def __init__(self, weights: Weights, label_prefix: str = LABEL_PREFIX) -> None:
        self.weights, self.encoder = weights, LineEncoder(weights, label_prefix)

    @computed_once
    def head(self) -> Head:
        weights, rule = self.weights, _RULES[self.weights.header.loss]
        if not weights.supervised:
            raise SettingError("Model needs to be supervised for prediction! This one holds word vectors only.")
        counts = weights.dictionary.counts[weights.dictionary.words :]
        children = huffman_children(counts) if rule == "tree" else np.empty(0, np.uint32)
        return Head(np.require(weights.output[:], requirements="A"), children, rule)

    @computed_once
    def compiled(self) -> "core.LineClassifier":
        head = self.head  # First, so that an unsupervised model is refused at once.
        return core.line_classifier(self.encoder.compiled, head.output, head.children.reshape(-1, 2), head.rule)

    def places(self, k: int) -> int:
        """How many labels a request for `k` can give."""
        if k < 1 and k != -1:
            raise SettingError(f"k needs to be 1 or higher! It is {k}; -1 asks for every label.")
        labels = len(self.head.output)
        return labels if k == -1 else min(k, labels)

    def rank(self, lines: PackedLines, k: int, threshold: float) -> Ranking:
        pooled, written = self.encoder.pool(lines)
        predicted = Ragged(*core.rank_labels(self.compiled, pooled, self.places(k), threshold))
        return Ranking(predicted, written, pooled[:, -1] > 0)
