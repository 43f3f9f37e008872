"""The comparison of a pair, as in `models/scorers/overlap.py`, in whole-array steps."""

from typing import NamedTuple

import numpy as np

from shallows.models.scorers.overlap import MEASURES, OverlapMeasures, PairOverlap
from shallows.onnx.entries import Index, Text, character_keys, mix, ngram_keys
from shallows.onnx.graph import Value, joined

# Saved models hold keys that are mixed with these, so they never change.
_SHARED, _FIRST_ONLY, _SECOND_ONLY = 0x4B33A62ED433D4A3, 0x4D5A2DA51DE1AA47, 0xD6E8FEB86659FD93


class _Side(NamedTuple):
    """One text's distinct keys, where each first occurs, and which of them the other text has too."""

    keys: Value
    firsts: Value
    shared: Value

    @property
    def size(self) -> Value:
        return self.keys.size().astype(np.float32)

    @property
    def share(self) -> Value:
        return self.shared.astype(np.float32).sum() / self.size.at_least(1)


def overlap_scores(scorer: PairOverlap, first: Text, second: Text) -> Value:
    measured = _measures(scorer.measures, first, second) @ scorer.table[:MEASURES] + scorer.bias
    if not len(scorer.keys):
        return measured
    index = Index(measured.graph, scorer.keys)
    _, places = index.find(_marked_keys(first, second, scorer.ngrams))
    rows = places.pick(scorer.table[MEASURES:][index.order])
    length = places.size().astype(np.float32).at_least(1).apply("Sqrt")
    return measured + rows.apply("ReduceSum", [0], keepdims=0) / length


def _match(first: Value, second: Value) -> tuple[_Side, _Side]:
    (one, one_firsts, _, _), (other, other_firsts, _, _) = first.unique(), second.unique()
    _, _, places, counts = joined(one, other).unique()
    shared, graph = counts[places] > 1, first.graph
    return (
        _Side(one, one_firsts, shared[graph.range(one.size())]),
        _Side(other, other_firsts, shared[graph.range(other.size()) + one.size()]),
    )


def _match_ngrams(first: Text, second: Text, longest: int) -> tuple[_Side, _Side]:
    return _match(joined(*ngram_keys(first.words, longest)), joined(*ngram_keys(second.words, longest)))


def _marked_keys(first: Text, second: Text, longest: int) -> Value:
    one, other = _match_ngrams(first, second, longest)
    signed_marks = np.array([_FIRST_ONLY, _SHARED], np.uint64).view(np.int64)
    marks = one.shared.astype(np.int64).pick(signed_marks).astype(np.uint64)
    own = mix(other.keys[~other.shared], _SECOND_ONLY)
    opening = joined(first.words, [_SHARED])[:1]
    return joined(mix(one.keys, marks), own, mix(own, opening))


def _measures(measures: OverlapMeasures, first: Text, second: Text) -> Value:
    units = [_match_ngrams(first, second, longest) for longest in (1, 2, 4)]
    units.append(_match(character_keys(first.tokens, 3), character_keys(second.tokens, 3)))
    index = Index(first.words.graph, measures.words.keys) if len(measures.words) else None
    columns, weights, lengths = [], [], []
    for place, text in enumerate((first, second)):
        side = units[0][place]
        rarity = side.keys.filled(measures.rarity[-1], np.float32)
        if index:
            found, places = index.find(side.keys)
            rarity = rarity.apply("ScatterElements", found, places.pick(measures.rarity[index.order]))
        initials = text.tokens.data[text.tokens.data_spaces[side.firsts] + 1]
        numbers = (initials > ord("0") - 1) & (initials < ord("9") + 1)
        common, weight = (rarity * side.shared.astype(np.float32)).sum(), rarity.sum()
        lengths.append(_log1p(text.words.size().astype(np.float32) if measures.counts_repeats else side.size))
        columns += [*(unit[place].share for unit in units), common / weight.at_least(1e-9)]
        columns += [lengths[-1], _log1p((weight - common).apply("Abs")), _any(numbers & ~side.shared)]
        weights.append(weight)
    cosine = common / (weights[0] * weights[1]).apply("Sqrt").at_least(1e-9)
    columns += [cosine, _log1p(common), (lengths[0] - lengths[1]).apply("Abs"), _any(numbers & side.shared)]
    return joined(*(column.flat() for column in columns))


def _log1p(value: Value) -> Value:
    return (value + 1).apply("Log")


def _any(mask: Value) -> Value:
    return mask.astype(np.float32).sum().at_most(1)
