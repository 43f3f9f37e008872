"""A field inside a record, named by a dotted path. Chats and Label Studio's annotations show as plain fields."""

import ast
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

Record = dict[str, Any]
MISSING: Any = object()

_SPEAKERS = {"human": "user"} | dict.fromkeys(("gpt", "model", "ai", "bot", "chatbot"), "assistant")
_ANSWER_KINDS = ("choices", "taxonomy", "rating", "number")
_SPAN_STARTS = ("start", "start_offset", "startOffset")


def field_at(record: Any, path: str) -> Any:
    """The value, or MISSING. A real name with a dot in it always wins."""
    if (record := fields_of(record)) is None:
        return MISSING
    if path in record:
        return record[path]
    if isinstance(record, _Submitted):
        return []
    found = (field_at(record[name], rest) for name, rest in splits_of(path) if name in record)
    return next((value for value in found if value is not MISSING), MISSING)


def splits_of(path: str) -> Iterator[tuple[str, str]]:
    """Each way to read `path` as a name and what lies below it, the longest name first."""
    dots = [place for place, character in enumerate(path) if character == "."]
    return ((path[:dot], path[dot + 1 :]) for dot in reversed(dots))


def fields_of(cell: Any) -> Record | None:
    """An object's own fields, or those that a list of objects stands for. None for anything else."""
    if isinstance(cell := parsed(cell), dict):
        return cell
    if not (items := objects_of(cell)):
        return None
    keys = {key for item in items for key in item}
    return next(read for signature, read in _LISTS if signature <= keys)(items)


def objects_of(cell: Any) -> list[Record]:
    """The object or the list of objects in a cell, without the nulls that Arrow fills them with."""
    items = _listed(parsed(cell))
    if not items or not isinstance(parsed(items[0]), dict):
        return []
    objects = (item for item in map(parsed, items) if isinstance(item, dict))
    return [{key: value for key, value in item.items() if value is not None} for item in objects]


def is_span(fields: Record) -> bool:
    return any(key in fields and key.replace("start", "end") in fields for key in _SPAN_STARTS)


def parsed(cell: Any) -> Any:
    """An object, or a list of them, may be written out, as in a CSV cell."""
    return literal(cell) if isinstance(cell, str) and cell.startswith(("{", "[{")) else cell


def literal(cell: str) -> Any:
    """The list or object that JSON or pandas wrote into a cell, or else the cell."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return found if isinstance(found := parse(cell), dict | list) else cell
    return cell


def _chat(turns: list[Record]) -> Record:
    """All that the user said, and the last turn of any other speaker. A turn of weight 0 is not to be learnt."""
    said = [(_speaker(turn), _content(turn), turn.get("weight") != 0) for turn in turns]
    answers = [place for place, (speaker, _, learnt) in enumerate(said) if speaker == "assistant" and learnt]
    if answers and not said[-1][2]:
        del said[answers[-1] + 1 :]  # The answer is not about what was asked after it.
    fields = {speaker: content for speaker, content, learnt in said if learnt}
    asked = [content for speaker, content, _ in said if speaker == "user"]
    return fields | ({"user": "\n".join(asked)} if asked else {})


def _speaker(turn: Record) -> str:
    speaker = str(turn.get("role", turn.get("from"))).lower()
    return _SPEAKERS.get(speaker, speaker)


def _content(turn: Record) -> str:
    content = next((turn[key] for key in ("content", "value", "parts") if key in turn), "")
    parts = (fields_of(content) or {}).get("text", "") if isinstance(content, list) else content
    return "\n".join(map(str, _listed(parts)))


class _Submitted(dict[str, Any]):
    """The answers of a task that somebody finished. To any other question, they said that nothing applies."""


def _annotations(annotations: list[Record]) -> Record:
    """Label Studio's: for each question the ground truth, or else the commonest answer. A tie gives none."""
    submitted = [annotation for annotation in annotations if not annotation.get("was_cancelled")]
    counted = [annotation for annotation in submitted if annotation.get("ground_truth")] or submitted
    ballots = list(map(_answers, counted))
    questions = dict.fromkeys(question for ballot in ballots for question in ballot)
    winners = {question: _winner([ballot.get(question, []) for ballot in ballots]) for question in questions}
    return _Submitted(winners) if ballots else {}


def _answers(annotation: Record) -> Record:
    """A choice that was made for one span says nothing about the whole text."""
    answers = {}
    for result in objects_of(annotation.get("result")):
        question = str(result.get("from_name")).replace(".", "_")  # A dot would make it a path.
        for value in objects_of(result.get("value")):
            for kind in () if is_span(value) else value.keys() & _ANSWER_KINDS:
                # A choice in a taxonomy is a path from its root.
                choices = ["/".join(map(str, own)) if isinstance(own, list) else own for own in _listed(value[kind])]
                answers[question] = _alone(sorted(choices, key=str))
    return answers


def _winner(answers: list[Any]) -> Any:
    (answer, most), *others = Counter(json.dumps(answer, default=str) for answer in answers).most_common(2)
    return None if others and others[0][1] == most else json.loads(answer)


def _columns(items: list[Record]) -> Record:
    """A span's label is not its text's."""
    values = defaultdict(list)
    for item in items:
        for key, value in () if is_span(item) else item.items():
            values[key].append(value)
    return {key: _alone(found) for key, found in values.items()}


# The keys that mark a list's objects, and how the list is read.
_LISTS: tuple[tuple[set[str], Callable[[list[Record]], Record]], ...] = (
    ({"role", "content"}, _chat),
    ({"role", "parts"}, _chat),
    ({"from", "value"}, _chat),
    ({"result"}, _annotations),
    (set(), _columns),
)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _alone(value: Any) -> Any:
    return value[0] if isinstance(value, list) and len(value) == 1 else value
