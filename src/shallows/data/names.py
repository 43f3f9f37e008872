"""What people call their columns, and which names are the same."""

import re
from collections.abc import Iterable, Sequence

from shallows.base.spelling import folded as folded
from shallows.base.spelling import is_positional as is_positional
from shallows.base.spelling import plain as plain
from shallows.base.spelling import positional as positional

TEXT = ("text",)
PAIRS = (
    ("texta", "textb"),
    ("text1", "text2"),
    ("sentence1", "sentence2"),
    ("sentencea", "sentenceb"),
    ("premise", "hypothesis"),
    ("question1", "question2"),
)
TOKENS = ("tokens", "words")
LIKELY_TEXT = (
    *("message", "body", "content", "sentence", "review", "comment", "tweet", "document", "utterance", "description"),
    *("texts", "commenttext", "reviewtext", "tweettext", "fulltext", "phrase", "abstract", "query", "question"),
)
LABEL = ("label", "labels")
TAGS = ("tags", "nertags", "upos")
PLURAL_LABEL = ("labels", "tags", "categories", "classes", "topics", "intents", "genres")
SCORE = ("score", "similarity", "relatednessscore", "similarityscore")
LIKELY_LABEL = (
    *("class", "category", "target", "intent", "sentiment", "topic", "tag", "goldlabel", "polarity", "y"),
    *PLURAL_LABEL,
    *SCORE,
)
SUBFOLDER = "subfolder"  # Not in any file: it is added where the files lie in several folders.
GROUP = ("group", "qid", "queryid", "questionid")
_IDENTIFIER = re.compile(
    r"(?i:^(id|idx|index|no|key|uuid|guid|row|#)$|[ _.-]id$|^unnamed: \d+$|^__index_level)|[a-z]I[dD]$"
)
_KNOWN = frozenset((*TEXT, *sum(PAIRS, ()), *TOKENS, *LIKELY_TEXT, *LABEL, *TAGS, *LIKELY_LABEL, "id")) - {"y"}


def known_places(row: Sequence[str], expected: Iterable[str]) -> list[int]:
    """Which cells of `row` are likely column names. Of two alike, the last."""
    known = _KNOWN | {folded(name) for name in expected if not name.isdigit()}
    places = {folded(cell): place for place, cell in enumerate(row) if len(cell) < 200}
    return [place for name, place in places.items() if name in known]


def count_known(row: Sequence[str], expected: Iterable[str]) -> int:
    return len(known_places(row, expected))


def is_identifier(name: str) -> bool:
    return _IDENTIFIER.search(name.strip()) is not None


def distinct(names: Iterable[str]) -> list[str]:
    """Blank names become positional, and repeats are numbered."""
    found: dict[str, None] = {}
    repeats: dict[str, int] = {}
    for place, typed in enumerate(names):
        name = stem = typed.strip() or positional(place)
        while name in found:
            repeats[stem] = repeats.get(stem, 1) + 1
            name = f"{stem} ({repeats[stem]})"
        found[name] = None
    return list(found)
