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
SCORES = ("cats", "scores", "probs", "probabilities")  # Of an object with a number for each label.
SUBFOLDER = "subfolder"  # Not in any file: it is added where the files lie in several folders.
GROUP = ("group", "qid", "queryid", "questionid")
_HEADING = (
    "subject",
    "title",
    "headline",
    "heading",
    "summary",
    "betreff",
    "titel",
    "objet",
    "titre",
    "asunto",
    "titulo",
)
_BODY = {*TEXT, *LIKELY_TEXT, "details", "narrative", "article", "request", "nachricht", "mensaje"} - {
    "query",
    "question",
}
_NAME_WORD = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z])")
_IDENTIFIER = re.compile(
    r"(?i:^(id|idx|index|no|key|uuid|guid|row|#|annotator)$|[ _.-]id$|^unnamed: \d+$|^__index_level)|[a-z]I[dD]$"
)
_KNOWN = frozenset((*TEXT, *sum(PAIRS, ()), *TOKENS, *LIKELY_TEXT, *LABEL, *TAGS, *LIKELY_LABEL, "id")) - {"y"}


def known_places(row: Sequence[str], expected: Iterable[str]) -> list[int]:
    """Which cells of `row` are likely column names. Of two alike, the last."""
    known = _KNOWN | {folded(name) for name in expected if not name.isdigit()}
    places = {folded(cell): place for place, cell in enumerate(row) if len(cell) < 200}
    return [place for name, place in places.items() if name in known]


def count_known(row: Sequence[str], expected: Iterable[str]) -> int:
    return len(known_places(row, expected))


def is_heading(name: str) -> bool:
    return any(word in _HEADING for word in _words(name)[-1:])


def is_heading_and_body(columns: Sequence[str]) -> bool:
    """Whether two names are those of one document's parts, such as `ticket_title` and `ticket_text`.

    A `resolution_summary` is not the heading of a `description`.
    """
    if len(columns) != 2:
        return False
    heading, body = sorted(columns, key=is_heading, reverse=True)
    of_what = [set(_words(name)[:-1]) - _BODY for name in (heading, body)]
    return is_heading(heading) and not _BODY.isdisjoint(_words(body)[-1:]) and of_what[0] == of_what[1]


def _words(name: str) -> list[str]:
    return [word.casefold() for word in _NAME_WORD.findall(name)]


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
