"""One text on each line: plain, or with fastText's labels."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from shallows.base.arrow import strings
from shallows.base.errors import AmbiguityError, Choice, DataError
from shallows.base.phrases import listed
from shallows.data.cells import column_of, table_of
from shallows.data.records import Records
from shallows.data.streams import TextStream, split_lines

# As in fastText, a label may stand anywhere in its line.
LABEL = re.compile(r"(?<!\S)__label__(\S+)")
_LABEL_BEFORE_TAB = re.compile(r"(?<!\S)__label__([^\t]+?(?= +__label__.*\t| *\t)|\S+)")
_SLIPS = {
    r"__label__\S+?__label__": "there is no space between the labels",
    r"__label__[:=]?\s|__label__[:=]": "a space or a mark follows the prefix",
    r'"__label__[^\s"]+ ': "the line is in quotes",
    r"(?!__label__)(?:(?i:_+labels?_+|label__)|__[a-z]+__)[^\W_]|(?!.*__label__).*\s(?i:_+labels?_+)[^\W_]\S*$": (
        "the prefix is not __label__, with two underscores on each side"
    ),
    r"""(?!__label__).*[^\s,;|"']__label__""": "there is no space before the label",
}
_NEARLY_A_PREFIX = re.compile(r"(?i)_label_|label__")
_FIRST_LABEL = re.compile(r"__label__([^\s,;:|]+)([,;:|]?)(\S*)")
_FORM = "Write each line as `__label__name text`"


def refuse_mistyped_labels(lines: list[str], source: str) -> None:
    """Where lines have a label that fastText's format would miss, or read as some other."""
    found = {problem: [line for line in lines if re.match(pattern, line)] for pattern, problem in _SLIPS.items()}
    usual = {problem: slips for problem, slips in found.items() if 2 * len(slips) > len(lines)}
    for problem, slips in (usual | {"there is no space after the label": _glued(lines)}).items():
        if slips:
            raise DataError(
                f"{source}: {problem} in {slips[0][:40]!r}. {_FORM}; or pass --format csv if it is a table, "
                "or --format fasttext if its labels are as meant."
            )


def _glued(lines: list[str]) -> list[str]:
    """Lines whose label runs into the text. `a,b` may be two labels, and `LOC:city` one, which then recurs."""
    matches = [match for match in map(_FIRST_LABEL.match, lines) if match]
    alone, uses = {match[1] for match in matches if not match[2]}, Counter(match[0] for match in matches)
    joined = [match for match in matches if match[3] and not set(re.split("[,;|]", match[3])) <= alone]
    commas = [match for match in joined if match[2] in ",;"]
    once = [match for match in joined if uses[match[0]] == 1]
    stems = {match[1] for match in joined}
    if 2 * len(commas) > len(lines):
        glued = commas
    elif 2 * len(joined) > len(lines) and len(once) > 0.2 * len(lines) and 1 < len(stems) < 0.1 * len(lines):
        glued = once
    else:
        glued = [match for match in once if match[2] in ",;" and match[1] in alone]
    return [match.string for match in glued]


def read_plain(stream: TextStream) -> Iterator[Records]:
    for first, lines in stream.numbered():
        yield Records(table_of({"text": strings(lines)}), np.arange(first, first + len(lines)))


def ask_if_labels_come_first(lines: list[str], source: str) -> None:
    """As in TREC and SST. Texts may also just begin alike, so this is never assumed."""
    first_words = Counter(line.split(" ", 1)[0] for line in lines)
    has_fields = any(all(re.search(rf"[{mark}]\S", line) for line in lines[:50]) for mark in ",;|\t")
    if 1 < len(first_words) <= len(lines) / 4 and all(" " in line for line in lines) and not has_fields:
        choices = [Choice({"format": "label-first"}, f"the labels are {listed(first_words, 4)}")]
        raise AmbiguityError(f"{source}: there is no label column, unless each line's first word is a label.", choices)


def read_label_first(stream: TextStream) -> Iterator[Records]:
    for first, lines in stream.numbered():
        if parts := {number: [*line.split(maxsplit=1), ""] for number, line in enumerate(lines, first) if line.strip()}:
            texts, labels = (strings(part[place] for part in parts.values()) for place in (1, 0))
            yield Records(table_of({"text": texts, "label": labels}), np.array(list(parts), np.int64))


def _label_pattern(lines: list[str]) -> re.Pattern[str]:
    """A label may hold spaces where a tab ends it. Words before the tab that do not recur are rather a title."""
    filled = [line for line in lines[:2000] if line.strip()]
    if not all(line.startswith("__label__") and "\t" in line for line in filled):
        return LABEL
    labels = [label for line in filled for label in _LABEL_BEFORE_TAB.findall(line)]
    recur = 2 * len(set(labels)) <= len(labels)
    return _LABEL_BEFORE_TAB if recur or any(re.match(r"\S+\t", line) for line in filled) else LABEL


def read_fasttext(stream: TextStream) -> Iterator[Records]:
    """`label` holds lists in a batch where any line has several. Blank lines are records only when predicting."""
    labelled, pattern = stream.source.options.labelled, _label_pattern(split_lines(stream.head))
    for first, lines in stream.numbered():
        numbers = [number for number, line in enumerate(lines, first) if line.strip() or not labelled]
        parts = [pattern.split(lines[number - first]) for number in numbers]
        texts = ["".join(part[::2]).strip() for part in parts]
        labels = [part[1] if len(part) == 3 else part[1::2] or None for part in parts]
        for number, text, label in zip(numbers, texts, labels, strict=True) if labelled and None in labels else ():
            if label is None and _NEARLY_A_PREFIX.search(text):
                where = f"{stream.source.name}, line {number}"
                raise DataError(f"{where}: the label in {text[:40]!r} is mistyped. {_FORM}.")
        if numbers:
            yield Records(table_of({"text": strings(texts), "label": column_of(labels)}), np.array(numbers, np.int64))
