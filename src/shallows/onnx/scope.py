"""`models/scope.py` and its filter, in whole-array steps."""

import numpy as np

from shallows import core
from shallows.models.key_filter import KeyFilter
from shallows.models.scope import ALLOWANCE, WORDS_AND_PAIRS, Scope
from shallows.onnx.entries import mix, ngram_keys
from shallows.onnx.graph import Value, joined

_MASKS = 1 << np.arange(8)


def unfamiliar(scope: Scope, words: Value, scores: Value, labels: int) -> Value:
    keys = joined(*ngram_keys(words, WORDS_AND_PAIRS.ngrams))
    share = (_has(scope.entries, keys).sum() + ALLOWANCE) / (keys.size().astype(np.float32) + ALLOWANCE)
    familiarity = share * share
    if labels > 2:
        lead = (scores.max() - scores.sum() / labels).at_least(0)
        familiarity = familiarity * lead.apply("Pow", np.float32(1 - 2 / labels))
    return familiarity < scope.least


def _has(known: KeyFilter, keys: Value) -> Value:
    """1 or 0 for each key."""
    bits, present = keys.graph.constant(known.bits), keys.filled(True, np.bool_)
    for step in (np.arange(known.probes, dtype=np.uint64) * np.uint64(core.FILTER_STEP)).tolist():
        scrambled = mix(keys + step, core.FILTER_SALT)
        byte = bits[((scrambled >> 32) * len(known.bits) >> 32).astype(np.int64)]
        present &= (byte.astype(np.int64) & (scrambled & 7).astype(np.int64).pick(_MASKS)) > 0
    return present.astype(np.float32)
