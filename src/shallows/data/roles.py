"""Which columns hold the text and the label, where the user has not said.

A column fits a role by its content. One fit wins, and so does a column that is called just `text` or `label`.
Between several, the user chooses.
"""

import re
from collections.abc import Sequence
from itertools import combinations

import pyarrow as pa

from shallows.base.arrow import strings
from shallows.base.errors import AmbiguityError, Choice, DataError
from shallows.base.phrases import listed
from shallows.base.schema import Names
from shallows.data import names
from shallows.data.cells import decoded
from shallows.data.dates import holds_dates
from shallows.data.exports import Export, holds_spans
from shallows.data.labels.cells import SPANS
from shallows.data.labels.scores import TICKS
from shallows.data.samples import Content, Sample

Contents = dict[str, Content]

_CLOCK = re.compile(r"\d\d?:\d\d")
_YEAR = re.compile(r"(19|20)\d\d")
_PROSE_WORDS = 2.5  # In a row, on average.
_MOST_TEXTS_TO_JOIN = 4


def find_text(sample: Sample, export: Export | None, taken: Names, count: int | None = None) -> tuple[Names, bool]:
    """The columns, and whether two are one document. `count` asks for one text, or for a pair."""
    free = free_columns(sample, taken)
    named_text, tokens = _called(free, names.TEXT) or (export.text if export else ()), _called(free, names.TOKENS)
    if count != 2 and len(tokens) == 1 and (_called(free, names.TAGS) or len(free) == 1):
        return tokens, False
    may_be_pair = count == 2 or (count is None and not named_text)
    if may_be_pair and (pair := _usual_pair(free)):
        return pair, False
    fits = text_fits(sample, taken)
    if count == 2:
        return _pair(sample, fits), False
    without_headings = tuple(name for name in fits if not names.is_heading(name))
    body = named_text if len(named_text) == 1 else without_headings or fits
    others = [name for name in fits if name not in body]
    if len(body) == 1 and count:
        return body, False
    headings = tuple(name for name in others if names.is_heading_and_body((name, *body)))
    has_no_rival = bool(named_text) or len(headings) == len(others)
    if len(body) == 1 and len(headings) < 2 and has_no_rival:
        return headings + body, bool(headings)
    if not fits:
        raise DataError(f"{sample.name}: there is no text column among {listed(free)}. Name it with --text.")
    raise _which_text(sample, fits, count)


def _usual_pair(free: Contents) -> Names:
    pairs = (_called(free, [first]) + _called(free, [second]) for first, second in names.PAIRS)
    return next((pair for pair in pairs if len(pair) == 2), ())


def _which_text(sample: Sample, fits: Names, count: int | None) -> AmbiguityError:
    choices = [Choice({"text": name}, f"{name}: {sample.contents[name].shown()}") for name in fits]
    if count is None and len(fits) == 2:
        choices.append(Choice({"text": list(fits), "one_document": True}, "both, as one document"))
        choices.append(Choice({"text": list(fits)}, "both, as a pair to compare"))
    elif count is None and len(fits) <= _MOST_TEXTS_TO_JOIN:
        choices.append(Choice({"text": list(fits)}, "all, as one document"))
    return AmbiguityError(f"{sample.name}: {listed(fits)} could each be the text.", choices)


def text_fits(sample: Sample, taken: Names, *, surely: bool = False) -> Names:
    """The columns of prose. Failing those, of varied words; of recurring phrases; or the only column there is."""
    free = free_columns(sample, taken)
    labels = [name for name in _called(free, names.LIKELY_LABEL) if free[name].variety <= 0.5]
    labels += _called(free, (*names.LABEL, *names.TAGS))
    free = {name: content for name, content in free.items() if name not in (*labels, names.SUBFOLDER)}
    worded = {name: content for name, content in free.items() if content.words and not names.is_identifier(name)}
    if (prose := tuple(name for name, content in worded.items() if _is_prose(name, content))) or surely:
        return prose
    return (
        tuple(name for name, content in worded.items() if content.variety > 0.5)
        or tuple(name for name, content in worded.items() if content.words >= _PROSE_WORDS)
        or (tuple(free) if len(free) == 1 and not labels else ())
    )


def _is_prose(name: str, content: Content) -> bool:
    """Phrases that recur are labels, unless they are long, as a question is beside each of its answers."""
    if names.is_heading(name):  # A `subject` with few values is a category, and a `title` of one word is Mr or Ms.
        return content.words >= 1.5 and content.variety > 0.1
    if _called([name], (*names.TEXT, *names.LIKELY_TEXT)):
        return len(content.values) > 1 or content.variety > 0.5
    varied = content.variety > 0.5 or (content.words >= 6 and len(content.values) > 10)
    return varied and content.words * content.filled >= _PROSE_WORDS


def _pair(sample: Sample, fits: Names) -> Names:
    if len(fits) < 2:
        raise DataError(f"{sample.name}: pairs need two of {listed(sample.table.column_names)}. Pass --text twice.")
    if len(fits) > 2:
        choices = [Choice({"text": list(pair)}) for pair in combinations(fits, 2)]
        raise AmbiguityError(f"{sample.name}: any two of {listed(fits)} could be the pair.", choices)
    return fits


def find_label(sample: Sample, export: Export | None, taken: Names) -> Names:
    """One column, or one of 0 and 1 for each label."""
    free, spans = free_columns(sample, taken), ()
    if export and export.labels:
        fits = export.labels
    elif named := _named_label(free, taken):
        fits = named + _slots(sample, named[0], label_fits(sample, taken + named))
    else:
        fits = label_fits(sample, taken)
        if not _called(fits, names.LIKELY_LABEL):
            columns = [name for name in sample.table.column_names if name not in taken]
            spans = tuple(name for name in columns if any(map(holds_spans, sample.contents[name].cells[:50])))
    flags = tuple(name for name in fits if _is_flag(sample, name))
    if fits and not spans and (len(fits) == 1 or (flags == fits and not (export and export.labels))):
        return fits
    problem = f"{listed(spans)} {SPANS}" if spans else f"{listed(fits)} could each be the label."
    if not fits:
        columns = sample.table.column_names
        missing = f"there is no label column among {listed(columns)}. Add one, or name it with --label."
        missing += " To train without labels, give --descriptions."
        raise DataError(f"{sample.name}: {problem if spans else missing}")
    choices = [Choice({"label": name}, f"{name}: {sample.contents[name].shown()}") for name in fits]
    for several in dict.fromkeys((flags, (fits[0], *_slots(sample, fits[0], fits[1:])))):
        if len(several) > 1:
            choices.append(Choice({"label": list(several)}, "several labels for each row"))
    raise AmbiguityError(f"{sample.name}: {problem}", choices)


def _named_label(free: Contents, taken: Names) -> Names:
    tags = _called(free, names.TAGS) if _called(taken, names.TOKENS) else ()
    named = tags or _called(free, names.LABEL[:1]) or _called(free, names.LABEL)
    # Rows may well lack their `label`, but a mostly empty `Labels` is as likely a note beside the real one.
    return tuple(name for name in named if _called([name], names.LABEL[:1]) or free[name].filled >= 0.5)


def label_fits(sample: Sample, taken: Names) -> Names:
    """The columns whose values recur, or that have a label's name. Failing those, the only one of short values."""
    free = {
        name: content
        for name, content in free_columns(sample, taken).items()
        if content.cells and not names.is_identifier(name) and not _is_date(name, content)
    }
    fullest = max((content.filled for content in free.values()), default=0)
    # Texts with stray commas spill into columns that have no name.
    free = {name: own for name, own in free.items() if not names.is_positional(name) or own.filled >= 0.25 * fullest}
    # The sample has only the first of the subfolders. Those named for dates hold exports, not classes.
    subfolder = free.pop(names.SUBFOLDER, None)
    folders = (names.SUBFOLDER,) if subfolder and not _YEAR.search(subfolder.cells[0]) else ()
    familiar = [name for name in free if _called([name], (*names.LIKELY_LABEL, *names.TAGS))]
    if folders and sample.source.in_class_folder:
        return (*familiar, *folders)
    fits = (*(name for name, content in free.items() if name in familiar or _recurs(content)), *folders)
    flags = tuple(name for name in free if name in fits or _is_flag(sample, name))
    if len(flags) > 1 and all(_is_flag(sample, name) for name in fits):  # A rare label is one of them all the same.
        return flags
    return fits or tuple(name for name, content in free.items() if len(free) == 1 and content.words < 4)


def _is_date(name: str, content: Content) -> bool:
    """A `category` such as 1.2.10 is a code, and `n/a` may stand among dates."""
    dated = [value for value in content.values if any(map(str.isdigit, value))]
    if 2 * len(dated) <= len(content.values) or _called([name], names.LIKELY_LABEL):
        return False
    return all(map(_CLOCK.match, dated)) or holds_dates(pa.chunked_array([strings(dated)]))


def _is_flag(sample: Sample, name: str) -> bool:
    """Whether it holds only 0, 1, ticks and blanks, and not the same in every row."""
    content = sample.contents[name]
    if not {value.lower() for value in content.values} <= TICKS.keys():
        return False
    is_whole = name in sample.table.column_names and not pa.types.is_nested(sample.table[name].type)
    return len(decoded(sample.table[name]).unique() if is_whole else content.values) > 1


def _recurs(content: Content) -> bool:
    """One odd cell does not make a constant column a label."""
    if content.values.total() - max(content.values.values()) < 2:
        return False
    return content.variety <= 0.5 or (len(content.values) == 2 and content.filled > 0.1)


def _slots(sample: Sample, first: str, others: Names) -> Names:
    """Columns of further labels: they hold the first one's values, but hardly ever the one in their own row."""
    known = sample.contents[first].values
    if len(known) < 3:
        return ()
    slots = []
    for name in others:
        values = sample.contents[name].values
        if 2 * sum(values[value] for value in known) > values.total():
            rows = zip(sample.first_cells(first), sample.first_cells(name), strict=True)
            repeats = [own == other for own, other in rows if other not in (None, "")]
            if sum(repeats) <= 0.02 * len(repeats):
                slots.append(name)
    return tuple(slots)


def find_group(sample: Sample, taken: Names) -> str | None:
    """The column that says which pairs compete in a ranking, if its name tells."""
    return next(iter(_called(free_columns(sample, taken), names.GROUP)), None)


def free_columns(sample: Sample, taken: Names) -> Contents:
    """An object stands for its fields, unless it has a label's name: then it wraps a label, or scores each."""
    paths = list(sample.contents)
    closed = (*taken, *_called(paths, (*names.LABEL, *names.LIKELY_LABEL, *names.SCORES), anywhere=True))
    outer = {path.rpartition(".")[0] for path in paths if path not in sample.table.column_names}
    inner = tuple(f"{name}." for name in closed if name in outer)
    return {
        path: sample.contents[path]
        for path in paths
        if path not in taken and not path.startswith(inner) and (path in closed or path not in outer)
    }


def _called(paths: Sequence[str] | Contents, choices: Sequence[str], *, anywhere: bool = False) -> Names:
    """By their whole names, or else by the last part of a dotted path."""
    whole = tuple(path for path in paths if names.folded(path) in choices)
    nested = tuple(path for path in paths if names.folded(path.rpartition(".")[2]) in choices)
    return whole + nested if anywhere else whole or nested
