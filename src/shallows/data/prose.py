"""Of a table's columns of prose, which are the document: judged by their names, and by their order and length."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shallows.base.errors import DataError
from shallows.base.phrases import listed
from shallows.base.progress import log
from shallows.data import names

_HEADING = frozenset(
    ("subject", "title", "headline", "heading", "summary", "betreff", "titel", "objet", "titre", "asunto", "titulo")
)
_BODY = frozenset((*names.LIKELY_TEXT, "text", "details", "narrative", "article", "request", "nachricht", "mensaje"))
# Words in the name of what may have been written once the label was known.
_LATER = frozenset(
    (
        *("reply", "replies", "response", "responses", "answer", "answers", "resolution", "solution", "outcome"),
        *("agent", "note", "notes", "comments", "remarks", "reason", "rationale", "explanation", "justification"),
        *("close", "closing", "closure", "resolved", "cause", "action", "completion", "output", "internal"),
        *("assistant", "antwort", "lösung", "réponse", "respuesta"),
    )
)
_OF_THE_LABEL = _LATER | {"label", "category", "class", "intent"}
_NAME_WORD = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z])")


class Prose(NamedTuple):
    """`words` is the mean number in a cell, `filled` that in a filled one, and `variety` the distinct share."""

    words: float
    filled: float
    variety: float

    @property
    def weight(self) -> float:
        return self.words * self.variety


def _is_heading(name: str, content: Prose) -> bool:
    """A `subject` with few values is a category, and a `title` of one word is Mr or Ms."""
    return _says(name, _HEADING) and not _says(name, _OF_THE_LABEL) and content.filled >= 1.5 and content.variety > 0.1


def is_heading_and_body(columns: Sequence[str]) -> bool:
    """Whether two columns, though named as a pair, are the parts of one document. A query is matched with a title."""
    if len(columns) != 2 or any(_says(name, _OF_THE_LABEL | {"query", "question"}) for name in columns):
        return False
    return any(_says(heading, _HEADING) and _says(body, _BODY) for heading, body in (columns, columns[::-1]))


def prose_among(columns: Mapping[str, Prose]) -> list[str]:
    heaviest = max(columns, key=lambda name: columns[name].weight)
    return [
        name
        for name, content in columns.items()
        if name == heaviest
        or (content.words >= 2.5 and content.variety > 0.05 and names.folded(name) not in names.LIKELY_LABEL)
    ]


def document_columns(columns: Mapping[str, Prose], source: str, settled: str | None = None) -> tuple[str, ...]:
    """`columns` are those that hold any words, in the table's order. One that is `settled` is known to be the text."""
    headings = [name for name, content in columns.items() if _is_heading(name, content)]
    prose = [name for name in columns if name in (settled, *headings, *prose_among(columns))]
    later = [name for name in prose if _says(name, _LATER)]
    bodies = [name for name in prose if _says(name, _BODY) and not _says(name, _OF_THE_LABEL) and name not in headings]
    if settled:
        chosen = [settled, *headings]
    elif len(prose) == 1:
        chosen = prose
    elif later:
        raise _after_the_label(source, later, [name for name in prose if name not in later])
    elif bodies:
        _longest({name: columns[name] for name in bodies}, source)
        chosen = [*headings, *bodies]
    else:
        chosen = _by_shape({name: columns[name] for name in prose}, headings, source)
    if others := [name for name in prose if name not in chosen and columns[name].variety > 0.5]:
        read = listed(name for name in prose if name in chosen)
        log.warning(f"{source}: reading the text in {read}, and not {listed(others)}. See --text.")
    return tuple(sorted((name for name in prose if name in chosen), key=lambda name: name not in headings))


def _by_shape(prose: Mapping[str, Prose], headings: list[str], source: str) -> list[str]:
    """Where no name says which is the body, it is far the longest, and any varied prose before it is its heading."""
    others = [name for name in prose if name not in headings] or headings[:1]
    body = _longest({name: prose[name] for name in others}, source)
    return [*headings, *(name for name in others[: others.index(body)] if prose[name].variety > 0.5), body]


def _longest(prose: Mapping[str, Prose], source: str) -> str:
    """Columns of much the same length may be versions of one text, or a pair."""
    longest = max(prose, key=lambda name: prose[name].weight)
    if len(rivals := [name for name in prose if 2 * prose[name].weight > prose[longest].weight]) > 1:
        raise DataError(f"{source}: {listed(rivals)} could each be the text. Give --text for each one to read.")
    return longest


def _after_the_label(source: str, later: list[str], earlier: list[str]) -> DataError:
    import shlex

    example = shlex.join(word for name in earlier or later[:1] for word in ("--text", name))
    return DataError(
        f"{source}: {listed(later)} may have been written after the label was given, and would then give it away. "
        f"Name each column to read, as in: {example}"
    )


def _says(name: str, words: frozenset[str]) -> bool:
    return names.folded(name) in words or any(word.casefold() in words for word in _NAME_WORD.findall(name))
