"""The compiled loops, from the C++ in `core/`.

Arrays must be contiguous, and of exactly the type named. Every function checks types, shapes and ids first, and lets
other threads run while it works. Arguments go by place.
"""

from typing import Any, Final, Literal, TypeAlias, final, type_check_only

import numpy as np
from numpy.typing import NDArray

_Bytes: TypeAlias = NDArray[np.uint8]
_Codes: TypeAlias = NDArray[np.int8]
_Doubles: TypeAlias = NDArray[np.float64]
_Floats: TypeAlias = NDArray[np.float32]
_Ids: TypeAlias = NDArray[np.uint32]
_Ints: TypeAlias = NDArray[np.int64]
_Keys: TypeAlias = NDArray[np.uint64]

# Lists end to end, with the offsets of each one's start and of the last one's end.
_IdLists: TypeAlias = tuple[_Ids, _Ints]
_KeyLists: TypeAlias = tuple[_Keys, _Ints]
_Ragged: TypeAlias = tuple[_Ids, _Floats, _Ints]
_Texts: TypeAlias = list[Any] | tuple[_Bytes, _Ints]
_Table: TypeAlias = tuple[tuple[_Texts, ...], tuple[_Texts, ...]]  # Fields of text, and features.

_Lengths: TypeAlias = tuple[int, int]
_Features: TypeAlias = tuple[int, _Lengths, _Lengths]  # Word n-grams, character n-grams and subwords.
_Vocabulary: TypeAlias = tuple[Index, _Features, _Lengths]  # Last, the subwords of words that have no row.
_Weighting: TypeAlias = tuple[str, str, _Floats]  # Counting, scaling, and each row's size.
_KeyFilter: TypeAlias = tuple[_Bytes, int]  # Bits and probes.
_Pooling: TypeAlias = tuple[int, _Floats, float, _Floats]  # Window; and SIF's probabilities, smoothing and component.
_Encoder: TypeAlias = tuple[_Vocabulary, tuple[tuple[Any, _Floats], ...], tuple[_Pooling, ...], int]
_Layers: TypeAlias = tuple[tuple[_Floats, _Floats], ...]
_FeatureCode: TypeAlias = tuple[Index, _Doubles, _Floats]  # Tags, knots and centres.
_Measures: TypeAlias = tuple[Index, _Floats, bool]  # Common words, their rarity, and whether repeats count.
_Loss: TypeAlias = Literal["softmax", "logistic", "hinge", "squared-hinge", "squared-error", "listed"]
_Rates: TypeAlias = tuple[float, float]  # The first and the last.
_TokenFeatures: TypeAlias = tuple[_IdLists, _Floats, int]  # Sparse features, vectors, and how far those reach.
_Tagged: TypeAlias = tuple[_Ints, _Ints, _Floats]  # Sentences' offsets, tokens' tags and sentences' weights.

INSTRUCTION_SET: Final[Literal["avx2", "sse2", "neon"]]
LONGEST_TEXT: Final[int]
LONGEST_NGRAM: Final[int]
LONGEST_WORD: Final[int]
BUCKET_WORDS: Final[int]
DROPPED: Final[int]
CENTROIDS: Final[int]
LANES: Final[int]
OVERLAP_MEASURES: Final[int]
FARTHEST_REACH: Final[int]
WORD_TRAIT: Final[int]
SHAPE_TRAIT: Final[int]
PREFIX_TRAIT: Final[int]
SUFFIX_TRAIT: Final[int]
TRAITS: Final[int]
SCAN_PADDING: Final[int]
NO_QUOTE: Final[int]
PAGE_BITS: Final[int]
LOW_BITS: Final[int]
ALONE: Final[int]
MARK: Final[int]
EXPANDS: Final[int]
MOST_MARKS: Final[int]
LOW_SALT: Final[int]
HIGH_SALT: Final[int]
FINISH_SALT: Final[int]
LEFT_SALT: Final[int]
RIGHT_SALT: Final[int]
SUBWORDS_SEED: Final[int]
FILTER_STEP: Final[int]
FILTER_SALT: Final[int]
VARIETY_SLOTS: Final[int]
ADAM_FIRST_DECAY: Final[float]
ADAM_SECOND_DECAY: Final[float]
SCOPE_ALLOWANCE: Final[float]

# What the core builds and Python only holds. Each keeps alive all that it was built from.
@final
@type_check_only
class Index: ...

@final
@type_check_only
class Scorer: ...

@final
@type_check_only
class Predictor: ...

@final
@type_check_only
class Lexicon: ...

@final
@type_check_only
class LineEncoder: ...

@final
@type_check_only
class LineClassifier: ...

# Text
def pack_texts(texts: _Texts, /) -> tuple[_Bytes, _Ints]: ...
def tokenise(texts: _Texts, /) -> tuple[_Bytes, _Ids, _Keys, _Ints]: ...
def entry_keys(
    texts: _Texts, features: _Features, distinct: bool, spelled: bool, /
) -> tuple[_Keys, _Floats, _Ints, _Keys, _Bytes]: ...
def subword_keys(texts: _Texts, lengths: _Lengths, /) -> tuple[_Keys, _Floats, _Ints]: ...
def spell_entries(extents: _Keys, token_bytes: _Bytes, /) -> _Bytes: ...
def index_keys(keys: _Keys, memory: _Ids, /) -> Index: ...
def assign_rows(index: Index, keys: _Keys, rows: _Ids, row_keys: _Keys, /) -> int: ...
def find_rows(index: Index, keys: _KeyLists, counts: _Floats, /) -> _Ragged: ...
def tally_rows(ids: _Ids, tally: _Ids, enough: int, /) -> _Ints: ...
def renumber_rows(new_rows: _Ids, ids: _Ids, values: _Floats, offsets: _Ints, /) -> None: ...
def distinct_rows(ids: _Ids, table_rows: int, /) -> tuple[_Ids, _Ids]: ...
def add_keys(key_filter: _KeyFilter, keys: _Keys, /) -> None: ...
def count_found(key_filter: _KeyFilter, keys: _KeyLists, /) -> _Ints: ...
def text_keys(texts: _Texts, /) -> _Keys: ...
def shingles(texts: _Texts, /) -> _KeyLists: ...
def join_sets(firsts: _Ints, seconds: _Ints, items: int, most: int, /) -> _Ids: ...

# Scorers
def bag(
    vocabulary: _Vocabulary, table: _Floats, panels: tuple[_Weighting, ...], head: _Floats, bias: _Floats, /
) -> Scorer: ...
def pooled_floats(encoder: _Encoder, pairing: str, layers: _Layers, /) -> Scorer: ...
def pooled_codes(encoder: _Encoder, pairing: str, layers: _Layers, /) -> Scorer: ...
def blend(members: tuple[tuple[Scorer, float], ...], shift: _Floats, /) -> Scorer: ...
def cascade(table: tuple[Scorer, float], others: Scorer, least_margin: float, /) -> Scorer: ...
def field_scorer(scorer: Scorer, place: int, /) -> Scorer: ...
def feature_table(codes: tuple[_FeatureCode, ...], table: _Floats, bias: _Floats, /) -> Scorer: ...
def pair_overlap(measures: _Measures, ngrams: int, marked: Index, table: _Floats, bias: _Floats, /) -> Scorer: ...
def text_rows(vocabulary: _Vocabulary, texts: _Texts, distinct: bool, /) -> _Ragged: ...
def weigh_entries(counts: _Ragged, weighting: _Weighting, gains: _Floats, weights: _Floats, /) -> None: ...
def margins(scores: _Floats, /) -> _Doubles: ...
def read_numbers(cells: _Texts, /) -> _Doubles: ...
def tag_keys(cells: _Texts, numbers: _Doubles, /) -> _KeyLists: ...
def feature_entries(code: _FeatureCode, cells: _Texts, /) -> _Ragged: ...
def measure_overlap(measures: _Measures, firsts: _Texts, seconds: _Texts, /) -> _Floats: ...
def marked_ngrams(firsts: _Texts, seconds: _Texts, ngrams: int, /) -> _KeyLists: ...

# Answers
def predictor(
    scorer: Scorer,
    task: Literal["one-label", "many-labels", "number"],
    labels: tuple[Any, ...],
    thresholds: _Doubles,
    scopes: tuple[tuple[_KeyFilter, float], ...],
    when_unknown: Any,
    /,
) -> Predictor: ...
def score(scorer: Scorer, table: _Table, values: _Floats, known: NDArray[np.bool_], /) -> None: ...
def answer_all(predictor: Predictor, table: _Table, /) -> list[Any]: ...
def answer_one(predictor: Predictor, text: str, /) -> Any: ...
def familiarities(known_shares: _Floats, scores: _Floats, /) -> _Floats: ...

# Training
def append_lists(first: _Ragged, second: _Ragged, /) -> _Ragged: ...
def multiply_lists(lists: _Ragged, rows: _Ragged, columns: int, /) -> _Ragged: ...
def weighted_sums(lists: _Ragged, table: _Floats, sums: _Floats, /) -> None: ...
def spread_sums(lists: _Ragged, gradient: _Floats, table_gradient: _Floats, /) -> None: ...
def multiply(inputs: _Floats, weights: _Floats, outputs: _Floats, /) -> None: ...
def pool_windows(texts: _IdLists, table: _Floats, window: int, pooled: _Floats, winners: _Ids, /) -> None: ...
def spread_windows(
    texts: _IdLists, window: int, winners: _Ids, gradient: _Floats, table_gradient: _Floats, /
) -> None: ...
def batch_gradient(loss: _Loss, scores: _Floats, targets: _Ragged, weights: _Floats, gradient: _Floats, /) -> float: ...
def dual_epoch(
    problem: tuple[_Ragged, _Ragged, _Floats, _Loss, _Floats],  # Features, targets, costs, loss and gains.
    order: _Ints,
    state: tuple[_Floats, _Floats, _Floats],  # Table, bias and duals.
    last_scores: _Floats,
    /,
) -> float: ...
def class_frequencies(
    examples: _IdLists, targets: _Ragged, weights: _Floats, inside: _Floats, total: _Floats, /
) -> None: ...
def sgd_epoch(
    problem: tuple[_IdLists, _Floats, _Ragged, _Floats, _Loss, float],  # Texts, counts, targets, weights, loss and l2.
    order: _Ints,
    rates: _Rates,
    table: _Floats,
    head: _Floats,
    /,
) -> float: ...
def drop_out(values: _Floats, rate: float, seed: int, /) -> None: ...
def adam_rows(rows: _Ids, gradient: _Floats, rate: float, values: _Floats, moments: _Floats, /) -> None: ...
def encode_rows(values: _Floats, scales: _Floats, codes: _Codes, /) -> None: ...
def decode_rows(codes: _Codes, scales: _Floats, rows: _Ids, first: int, vectors: _Floats, /) -> None: ...
def nearest_centroids(points: _Floats, by_dimension: _Floats, /) -> _Bytes: ...

# Tagging
def template_keys(
    words: _Texts, sentences: _Ints, classes: _Bytes, templates: tuple[tuple[int, int, int, int], ...], /
) -> _Keys: ...
def score_tokens(features: _TokenFeatures, sentences: _Ints, table: _Floats, emissions: _Floats, /) -> None: ...
def decode_chains(emissions: _Floats, sentences: _Ints, transitions: _Floats, decoded: _Floats, /) -> None: ...
def chain_gradient(
    emissions: _Floats,
    sentences: _Tagged,
    transitions: _Floats,
    emission_gradient: _Floats,
    transition_gradient: _Floats,
    /,
) -> float: ...
def crf_epoch(
    features: _TokenFeatures,
    sentences: _Tagged,
    order: _Ints,
    mask: _Floats,
    margin: float,
    rates: _Rates,
    state: tuple[_Floats, _Floats, _Floats, _Floats],  # The table and the transitions, each with its AdaGrad sums.
    /,
) -> float: ...

# fastText
def lexicon(
    reading: tuple[int, int, int, int, int, bytes],  # Words, buckets, minn, maxn, wordNgrams and the label prefix.
    spellings: _Bytes,
    is_pruned: bool,
    kept: NDArray[np.int32],
    /,
) -> Lexicon: ...
def line_encoder(
    lexicon: Lexicon,
    dense: _Floats,
    coded: tuple[_Bytes, _Floats, _Floats, int],  # Codes, centroids, norms and the width of a piece.
    summed: int,
    /,
) -> LineEncoder: ...
def line_classifier(
    encoder: LineEncoder, output: _Floats, children: _Ids, rule: Literal["softmax", "stepped", "tree"], /
) -> LineClassifier: ...
def fasttext_scorer(classifier: LineClassifier, columns: _Ids, /) -> Scorer: ...
def read_lines(lexicon: Lexicon, lines: _Texts, are_ended: bool, /) -> tuple[_IdLists, _IdLists]: ...
def read_words(lexicon: Lexicon, words: _Texts, /) -> tuple[_IdLists, _Ints]: ...
def pool_lines(encoder: LineEncoder, lines: _Texts, are_ended: bool, pooled: _Floats, /) -> _IdLists: ...
def pool_words(encoder: LineEncoder, words: _Texts, pooled: _Floats, /) -> None: ...
def rank_labels(classifier: LineClassifier, pooled: _Floats, k: int, threshold: float, /) -> _Ragged: ...
def rank_line(
    classifier: LineClassifier, line: bytes, k: int, threshold: float, names: tuple[str, ...], /
) -> tuple[tuple[str, ...], _Doubles]: ...
def hash_word(word: bytes, /) -> int: ...
def scan_entries(data: _Bytes, tail_size: int, tails: _Ints, /) -> int: ...

# Scans
def split_cells(
    padded: _Bytes,
    delimiter: int,
    quote: int,
    width: int,
    last_name: _Bytes,
    cells: _Bytes,
    ends: _Ints,
    lines: _Ints,
    /,
) -> tuple[int, int, int, bool]: ...
def find_fields(padded: _Bytes, starts: _Ints, paths: _Texts, notes: _Ints, contents: _Bytes, /) -> _Ints: ...
