"""From a text's vector to fastText's scores and its best labels."""

from typing import Annotated, NamedTuple

import numpy as np

from shallows.kernels.losses import softmax
from shallows.kernels.machinery.arena import allocate
from shallows.kernels.machinery.arrays import Floats, Ids, Matrix, OutFloats, OutIds, OutInts, OutMatrix
from shallows.kernels.machinery.compiler import helper, kernel
from shallows.kernels.machinery.pinning import record_type

SOFTMAX, STEPPED, TREE = range(3)
# fastText's sigmoid, in steps of 1/32 from -8 to 8.
SIGMOID_STEPS = (1 / (1 + np.exp(8 - np.arange(513) / 32))).astype(np.float32)
_OFFSET = 1e-5  # What fastText adds before each logarithm, and so to each score that it reports.


class PackedHead(NamedTuple):
    """Under TREE, node labels + i reads output[i] and has children[2i] and children[2i + 1]; the root is last."""

    output: Matrix
    children: Ids
    rule: int


AnyHead = Annotated[PackedHead, record_type(PackedHead)]


@helper
def _dot(output: Matrix, row: int, vector: Floats) -> np.float32:
    total = np.float32(0.0)
    for column in range(output.shape[1]):
        total += output[np.uint64(row), column] * vector[column]
    return total


@helper
def _stepped_sigmoid(score: np.float32) -> np.float32:
    if not -8 <= score <= 8:
        return np.float32(score > 0)
    return SIGMOID_STEPS[np.uint32((score + np.float32(8)) * np.float32(32))]


# The best labels so far are a heap, worst on top. It moves as GCC's does, so ties fall as in fastText.
@helper
def _rise(scores: OutFloats, labels: OutIds, hole: int, score: np.float32, label: int) -> None:
    while hole > 0 and scores[(hole - 1) >> 1] > score:
        parent = (hole - 1) >> 1
        scores[hole], labels[hole], hole = scores[parent], labels[parent], parent
    scores[hole], labels[hole] = score, label


@helper
def _move_worst_to(scores: OutFloats, labels: OutIds, last: int) -> None:
    score, label, hole = scores[last], labels[last], 0
    scores[last], labels[last] = scores[0], labels[0]
    while 2 * hole + 1 < last:
        child = 2 * hole + 2
        child -= child == last or scores[child] > scores[child - 1]
        scores[hole], labels[hole], hole = scores[child], labels[child], child
    _rise(scores, labels, hole, score, label)


@helper
def _offer(scores: OutFloats, labels: OutIds, size: int, k: int, score: np.float32, label: int) -> int:
    _rise(scores, labels, size, score, label)
    if size == k:
        _move_worst_to(scores, labels, k)
    return min(size + 1, k)


@helper
def _search_all(
    vector: Floats, head: PackedHead, k: int, threshold: np.float32, scores: OutFloats, labels: OutIds
) -> int:
    chances, size = scores[k + 1 :], 0
    for label in range(len(chances)):
        score = _dot(head.output, label, vector)
        chances[label] = score if head.rule == SOFTMAX else _stepped_sigmoid(score)
    if head.rule == SOFTMAX:
        softmax(chances, chances)
    for label in range(len(chances)):
        score = np.float32(chances[label] + _OFFSET)
        if chances[label] >= threshold and (size < k or score >= scores[0]):
            size = _offer(scores, labels, size, k, score, label)
    return size


@helper
def _search_tree(
    vector: Floats, head: PackedHead, k: int, threshold: np.float32, scores: OutFloats, labels: OutIds
) -> int:
    """Depth first and left first, abandoning a path once it is below the threshold or the k-th best."""
    leaves, size, waiting = len(head.output), 0, 1
    chances, nodes = scores[k + 1 :], labels[k + 1 :]
    chances[0], nodes[0] = 1.0, 2 * leaves - 2
    while waiting:
        waiting -= 1
        chance, node = chances[waiting], np.int64(nodes[waiting])
        if chance < threshold + _OFFSET or (size == k and chance < scores[0]):
            continue
        if node < leaves:
            size = _offer(scores, labels, size, k, chance, node)
            continue
        right = np.float32(1.0) / (np.float32(1.0) + np.exp(-_dot(head.output, node - leaves, vector)))
        chances[waiting], nodes[waiting] = chance * (right + _OFFSET), head.children[2 * (node - leaves) + 1]
        chances[waiting + 1], nodes[waiting + 1] = chance * (1 - right + _OFFSET), head.children[2 * (node - leaves)]
        waiting += 2
    return size


@kernel
def rank_labels(pooled: Matrix, head: AnyHead, k: int, threshold: float, arena: int) -> tuple[Ids, Floats, OutInts]:
    """Up to k labels for each row of `pool_rows`, best first; their scores; and where each text's begin."""
    texts, room = len(pooled), k + 1 + len(head.output)
    labels, scores = allocate(arena, texts * k + room, np.uint32), allocate(arena, texts * k + room, np.float32)
    offsets = allocate(arena, texts + 1, np.int64)
    offsets[0] = 0
    for text in range(texts):
        # Each search works in the space after the results so far.
        start, size = offsets[text], 0
        own_scores, own_labels = scores[start : start + room], labels[start : start + room]
        if pooled[text, -1] and head.rule == TREE:
            size = _search_tree(pooled[text], head, k, np.float32(threshold), own_scores, own_labels)
        elif pooled[text, -1]:
            size = _search_all(pooled[text], head, k, np.float32(threshold), own_scores, own_labels)
        for last in range(size - 1, 0, -1):
            _move_worst_to(own_scores, own_labels, last)
        offsets[text + 1] = start + size
    return labels[: offsets[texts]], scores[: offsets[texts]], offsets


@kernel
def score_labels(pooled: Matrix, head: AnyHead, columns: Ids, scores: OutMatrix) -> None:
    """Write label i's log odds (under TREE, its log probability) to column columns[i]."""
    leaves = len(head.output)
    totals = np.empty(2 * leaves - 1, np.float32)
    for text in range(len(pooled)):
        if head.rule == TREE:
            totals[-1] = 0.0
            for inner in range(leaves - 2, -1, -1):
                odds = _dot(head.output, inner, pooled[text])
                likelier = totals[leaves + inner] - np.log(np.float32(1.0) + np.exp(-abs(odds)))
                totals[head.children[2 * inner]] = likelier - max(odds, np.float32(0.0))
                totals[head.children[2 * inner + 1]] = likelier + min(odds, np.float32(0.0))
        for label in range(leaves):
            scores[text, columns[label]] = (
                totals[label] if head.rule == TREE else _dot(head.output, label, pooled[text])
            )
