"""The lists and objects that labelling tools write, seen as plain fields and labels."""

import ast
import json
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any

Fields = dict[str, Any]

_SPEAKERS = {"human": "user"} | dict.fromkeys(("gpt", "model", "ai", "bot", "chatbot"), "assistant")
_ANSWER_KINDS = ("choices", "taxonomy", "rating", "number")
_LABEL_KEYS = ("choices", "label", "labels", "category", "name", "displayName", "value")
_SPAN = {"start", "end"}
_SCORE_KEYS = ("score", "probability", "confidence")


def literal(cell: str) -> Any:
    """The list or object that JSON or pandas wrote into a cell, or else the cell."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return found if isinstance(found := parse(cell), dict | list) else cell
    return cell


def parsed(cell: Any) -> Any:
    """An object, or a list of them, may be written out, as in a CSV cell."""
    return literal(cell) if isinstance(cell, str) and cell.startswith(("{", "[{")) else cell


def fields_of(cell: Any) -> Fields | None:
    """An object's own fields, or those that a list of objects stands for. None for anything else."""
    cell = parsed(cell)
    if isinstance(cell, dict):
        return cell
    if not isinstance(cell, list) or not cell or not isinstance(parsed(cell[0]), dict):
        return None
    items = [_present(item) for item in map(parsed, cell) if isinstance(item, dict)]
    keys = {key for item in items for key in item}
    return next(read for marks, read in _LISTS if marks <= keys)(items)


def label_in(cell: Any) -> Any:
    """What `{"choices": ["a"]}` or `[{"name": "a"}]` wraps. Any other cell stays as it is."""
    found = parsed(cell)
    if isinstance(found, dict) and not _present(found).keys() >= _SPAN:
        wrapped = (found[key] for key in _LABEL_KEYS if isinstance(found.get(key), str | list))
        return _alone(next(wrapped, cell))
    if not isinstance(found, list):
        return cell
    items = list(map(parsed, found))
    labels = list(map(label_in, items))
    if labels == items:
        return cell
    scores = list(map(_score_in, items))
    return labels if None in scores else dict(zip(map(str, labels), scores, strict=True))


def _score_in(item: Any) -> Any:
    """A classifier's list has every label, each with its score."""
    fields = _present(fields_of(item) or {})
    return next((fields[key] for key in _SCORE_KEYS if key in fields), None)


def _turns(items: list[Fields]) -> Fields:
    """A chat: all that the user said, and the last turn of any other speaker."""
    said = defaultdict(list)
    for turn in items:
        speaker = str(turn.get("role", turn.get("from"))).lower()
        content = next((turn[key] for key in ("content", "value", "parts") if key in turn), "")
        parts = (fields_of(content) or {}).get("text", "") if isinstance(content, list) else content
        said[_SPEAKERS.get(speaker, speaker)].append("\n".join(map(str, _listed(parts))))
    return {speaker: "\n".join(turns) if speaker == "user" else turns[-1] for speaker, turns in said.items()}


def _annotations(items: list[Fields]) -> Fields:
    """Label Studio's: for each question, the commonest answer. A tie gives none."""
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for annotation in items:
        for result in [] if annotation.get("was_cancelled") else _listed(annotation.get("result", [])):
            own = fields_of(result) or {}
            value = _present(fields_of(own.get("value")) or {})
            question = str(own.get("from_name")).replace(".", "_")  # A dot would make it a path.
            for kind in value.keys() & _ANSWER_KINDS:
                votes[question][json.dumps(_answer(value[kind]), default=str)] += 1
    return {question: _winner(counts) for question, counts in votes.items()}


def _answer(value: Any) -> Any:
    """A choice in a taxonomy is a path from its root."""
    choices = ["/".join(map(str, choice)) if isinstance(choice, list) else choice for choice in _listed(value)]
    return _alone(sorted(choices, key=str))


def _winner(counts: Counter[str]) -> Any:
    (answer, most), *others = counts.most_common(2)
    return None if others and others[0][1] == most else json.loads(answer)


def _columns(items: list[Fields]) -> Fields:
    values = defaultdict(list)
    for item in items:
        for key, value in item.items():
            values[key].append(value)
    return {key: _alone(found) for key, found in values.items()}


# The keys that mark a list's objects, and how the list is read. A span's label is not its text's.
_LISTS: tuple[tuple[set[str], Callable[[list[Fields]], Fields]], ...] = (
    ({"role", "content"}, _turns),
    ({"role", "parts"}, _turns),
    ({"from", "value"}, _turns),
    ({"result"}, _annotations),
    (_SPAN, lambda spans: {}),
    (set(), _columns),
)


def _present(fields: Fields) -> Fields:
    """Arrow gives each object the keys of all the others."""
    return {key: value for key, value in fields.items() if value is not None}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _alone(value: Any) -> Any:
    return value[0] if isinstance(value, list) and len(value) == 1 else value
