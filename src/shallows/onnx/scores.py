"""The scorers that are word-level tables, as graphs; `core/scorers/bag.hpp` in whole-array steps."""

from collections.abc import Sequence
from functools import cached_property, reduce
from operator import add, or_
from typing import NamedTuple

import numpy as np

from shallows.base.errors import SettingError
from shallows.core import LONGEST_WORD, VARIETY_SLOTS
from shallows.models.scorer import Scorer
from shallows.models.scorers.bag import Bag, Counting, Scaling
from shallows.models.scorers.blend import Blend, Cascade
from shallows.models.scorers.fields import FieldScorer
from shallows.models.scorers.overlap import PairOverlap
from shallows.models.scorers.shrunk import Shrunk
from shallows.onnx.entries import Index, Text, ngram_keys, subword_keys, word_keys
from shallows.onnx.graph import Value, joined
from shallows.onnx.overlap import overlap_scores
from shallows.onnx.tokens import tokenise
from shallows.text.tokeniser import Tokeniser


class Scores(NamedTuple):
    values: Value
    known: Value


def refusal(what: str) -> SettingError:
    return SettingError(
        f"ONNX export covers word-level tables, but this model {what}. "
        "Export one from `shallows train --model fused` with no --feature; quick, bow, nbsvm and fasttext work too."
    )


class Scoring:
    """Adds scorers to one graph, where they share the tokens of a record's fields."""

    def __init__(self, fields: Sequence[Value]) -> None:
        self._fields = fields

    @cached_property
    def text(self) -> Text:
        """The fields as one."""
        tokens = tokenise(reduce(lambda text, field: joined(text, [ord("\n")], field), self._fields), Tokeniser())
        return Text(tokens, word_keys(tokens))

    @cached_property
    def _apart(self) -> list["Scoring"]:
        return [Scoring([field]) for field in self._fields]

    def scores(self, scorer: Scorer) -> Scores:
        if type(scorer) is Bag:
            return self._bag(scorer)
        if type(scorer) is Shrunk:
            return self.scores(scorer.scorer)
        if isinstance(scorer, Blend):
            members = [self.scores(member) for member in scorer.members]
            values = [member.values * weight for member, weight in zip(members, scorer.weights, strict=True)]
            return Scores(reduce(add, values) + scorer.shift, reduce(or_, (member.known for member in members)))
        if type(scorer) is Cascade:
            table, others = self.scores(scorer.table), self.scores(scorer.others)
            doubtful = _margin(table.values, scorer.outputs) < scorer.least_margin
            values = doubtful.choose(table.values * scorer.table_weight + others.values, table.values)
            return Scores(values, table.known | doubtful & others.known)
        if type(scorer) is FieldScorer:
            return self._apart[scorer.place].scores(scorer.scorer)
        if type(scorer) is PairOverlap:
            first, second = (field.text for field in self._apart)
            return Scores(overlap_scores(scorer, first, second), first.words.size() + second.words.size() > 0)
        if scorer.kind == "feature-table":
            raise refusal("also reads columns named by --feature")
        if scorer.kind == "fasttext":
            raise refusal("is a .bin or .ftz file, and not from one of our presets")
        raise refusal(f"has a scorer of the kind {scorer.kind!r}")

    def _bag(self, bag: Bag) -> Scores:
        if bag.vocabulary.features.chars:
            raise refusal("reads character n-grams")
        if not len(bag.vocabulary):
            raise refusal("has no entries")
        index = Index(self.text.words.graph, bag.vocabulary.keys)
        places, counts = self._entries(bag, index)
        sums = []
        for panel, weighting in enumerate(bag.weightings):
            weights = _weighed(weighting.counting, counts)
            if weighting.scaling == "variety":
                scale = _variety_scale(weights, places.pick((index.order % VARIETY_SLOTS).astype(np.uint16)))
            else:
                sizes = weights * places.pick(bag.sizes[panel, index.order]) if bag.sizes.size else weights
                scale = _scale(weighting.scaling, sizes)
            rows = places.pick(bag.table[index.order, panel * bag.width : (panel + 1) * bag.width])
            sums.append((rows * (weights * scale).column()).sum())
        pooled = reduce(add, sums)
        return Scores((pooled @ bag.head if len(bag.head) else pooled) + bag.bias, places.size() > 0)

    def _entries(self, bag: Bag, index: Index) -> tuple[Value, Value]:
        """The text's places in the index, and their counts: its own entries, then its unseen words' subwords."""
        features, words = bag.vocabulary.features, self.text.words
        keys = ngram_keys(words, features.ngrams)
        if features.subwords:
            keys.append(subword_keys(self.text.tokens, words.filled(True, np.bool_), *features.subwords)[0])
        found, places = index.find(joined(*keys))
        counts = places.filled(1, np.float32)
        if bag._distinct:
            places, _, _, counts = places.unique()
            counts = counts.astype(np.float32)
        if not (bag.subwords and features.ngrams):
            return places, counts

        lengths = self.text.tokens.data_spaces[1:] - self.text.tokens.data_spaces[:-1] - 1
        unseen = ~(_tally(found[found < words.size()], words) > 0) & ~(lengths > LONGEST_WORD)
        if bag._distinct:
            unseen &= _tally(words.unique()[1], words) > 0
        subwords, owners = subword_keys(self.text.tokens, unseen, *bag.subwords)
        found, more = index.find(subwords)
        weights = _tally(owners, words)[owners[found]].apply("Sqrt").apply("Reciprocal")
        return joined(places, more), joined(counts, weights)


def _tally(positions: Value, vector: Value) -> Value:
    """How often each position of `vector` is named."""
    ones = positions.filled(1, np.float32)
    return vector.filled(0, np.float32).apply("ScatterElements", positions, ones, reduction="add")


def _weighed(counting: Counting, counts: Value) -> Value:
    if counting == "log":
        return counts.apply("Log") + 1
    return counts if counting == "count" else counts.at_most(1)


def _scale(scaling: Scaling, sizes: Value) -> Value:
    if scaling == "none":
        return sizes.graph.constant(1, np.float32)
    total = (sizes * sizes if scaling == "unit" else sizes).sum()
    return (total > 0).choose((total if scaling == "mean" else total.apply("Sqrt")).apply("Reciprocal"), 0)


def _variety_scale(weights: Value, slots: Value) -> Value:
    share_distinct = slots.unique()[0].size().astype(np.float32) / slots.size().astype(np.float32)
    total, once = weights.sum(), weights.at_most(1).sum()
    return (total > 0).choose((once * share_distinct).apply("Sqrt") / total, 0)


def _margin(values: Value, outputs: int) -> Value:
    if outputs == 1:
        return values[0].apply("Abs")
    leaders: Value = values.graph.several("TopK", [values, [2]], [np.float32, np.int64])[0]
    return leaders[0] - leaders[1]
