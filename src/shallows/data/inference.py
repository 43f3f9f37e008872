"""From a sample and the user's options, which are a partial schema, to a whole one. What they set is never changed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, TypeVar

import pyarrow as pa

from shallows.base.errors import AmbiguityError, Choice, DataError
from shallows.base.phrases import counted, listed
from shallows.base.progress import log
from shallows.base.schema import Schema, find_column
from shallows.data import names
from shallows.data.cells import is_list
from shallows.data.exports import Export, export_of
from shallows.data.labels import read_labels
from shallows.data.labels.cells import Cells, cells_of
from shallows.data.nesting import with_paths
from shallows.data.roles import find_group, find_label, find_text, label_fits
from shallows.data.samples import Sample
from shallows.data.texts import tokens_in

Result = TypeVar("Result")
_MOST_CHOICES = 12
# Each role, and what goes with its columns.
_INHERITED = {
    "text": ("one_document",),
    "label": ("label_separator", "exact_labels", "merge_labels", "classes"),
    "time": ("time_format",),
    **dict.fromkeys(("features", "group", "weight", "verdict"), ()),
}


def infer_columns(sample: Sample, given: Schema, paired: bool = False) -> Schema:
    """Each column's role. How the labels are written is left to `read_labels`, which sees every row."""

    def rehearse(partial: Schema) -> None:
        schema = _columns(sample, partial, paired)
        export = export_of(sample)
        table = with_paths(export.unwrapped(sample.table) if export else sample.table, schema.label)
        read_labels([table[name] for name in schema.label], schema, sample.name)

    return with_working_choices(lambda: _columns(sample, given, paired), given, rehearse)


def with_working_choices(attempt: Callable[[], Result], given: Schema, rehearse: Callable[[Schema], Any]) -> Result:
    """If the user must choose, each choice is rehearsed first, so that it answers every question and then works."""

    def working(choices: Sequence[Choice]) -> Iterator[Choice]:
        for keywords, outcome in choices:
            try:
                rehearse(given.updated(**keywords))
            except AmbiguityError as error:
                further = [own for own in error.choices if own.keywords.keys() - keywords.keys()]
                yield from working([Choice({**keywords, **more}, f"{outcome}; {then}") for more, then in further])
            except DataError:
                continue
            else:
                yield Choice(keywords, outcome)

    try:
        return attempt()
    except AmbiguityError as error:
        choices = list(islice(working(error.choices), _MOST_CHOICES))
        if not choices:  # Their own errors say more than the question does.
            rehearse(given.updated(**error.choices[0].keywords))
        raise AmbiguityError(error.problem, choices or error.choices) from None


def _columns(sample: Sample, given: Schema, paired: bool) -> Schema:
    schema, export = named_columns(sample, given), export_of(sample, bool(given.label))
    if schema.verdict is None and export:
        schema = replace(schema, verdict=export.verdict)
    count = 2 if paired or schema.task == "ranking" else 1 if schema.task == "tagging" else None
    schema = with_text(sample, schema, export, count)
    if not schema.label:
        schema = replace(schema, label=find_label(sample, export, schema.fields + schema.optional))
    _require_sound(schema, sample.name, count)
    if schema.task is None and _holds_tags(sample, schema):
        return replace(schema, task="tagging")
    # With the text and the label named, no other column counts unless the task needs it.
    may_rank = schema.task is None and not (paired or (given.text and given.label))
    if schema.task == "ranking" or (may_rank and _compares_with_two_labels(sample, schema)):
        schema = replace(schema, group=schema.group or find_group(sample, schema.fields + schema.label))
    if schema.task == "ranking" and not schema.group:
        raise _no_group(sample, schema)
    if schema.group and schema.task is None and not paired and _compares_with_two_labels(sample, schema):
        return replace(schema, task="ranking")
    return schema


def with_text(sample: Sample, schema: Schema, export: Export | None, count: int | None = None) -> Schema:
    if schema.text:
        return schema
    taken = (*schema.features, *schema.optional, *(schema.label or (export.labels if export else ())))
    text, one_document = find_text(sample, export, taken, count)
    return replace(schema, text=text, one_document=one_document or (schema.one_document and len(text) == 2))


def named_columns(sample: Sample, given: Schema) -> Schema:
    """`given`, with each column as the table spells it."""
    found: dict[str, Any] = {
        "text": sample.columns_named("--text", given.text),
        "label": sample.columns_named("--label", given.label),
        "features": tuple(dict.fromkeys(sample.columns_named("--feature", given.features))),
    }
    for role in ("group", "weight", "time", "verdict"):
        if name := getattr(given, role):
            (found[role],) = sample.columns_named(f"--{role}", [name])
    return replace(given, **found)


def inherited(sample: Sample, given: Schema, like: Schema, mapping: Mapping[str, str]) -> Schema:
    """`given`, with each part of an earlier schema that it leaves open and whose columns the table has."""
    for role, details in _INHERITED.items():
        own = getattr(like, role)
        wanted = [mapping.get(name, name) for name in (own if isinstance(own, tuple) else [own]) if name]
        if getattr(given, role) not in (None, ()) or not wanted or (role in ("text", "label") and like.nameless):
            continue
        found = tuple(find_column(name, sample.available(wanted)) for name in wanted)
        if None in found:
            log.warning(f"{sample.name}: training without {listed(wanted)}, as the table lacks what --like read.")
            continue
        kept = {name: getattr(like, name) for name in details if getattr(given, name) in (None, False, ())}
        kept[role] = found if isinstance(own, tuple) else found[0]
        given = replace(given, **kept)
    return given


def _require_sound(schema: Schema, source: str, count: int | None) -> None:
    if count not in (None, len(schema.text)):
        raise DataError(f"{source}: {schema.task or 'pair'} reads {counted(count or 1, 'text column')}. Check --text.")
    if schema.features and schema.task == "tagging":
        raise DataError(f"{source}: a tagger reads tokens alone. Leave out --feature.")
    roles = {"text": schema.text, "feature": schema.features, "label": schema.label}
    for one, other in (("text", "label"), ("feature", "label"), ("text", "feature")):
        if both := set(roles[one]) & set(roles[other]):
            raise DataError(f"{source}: {listed(both)} cannot be both {one} and {other}. Check --{one} and --{other}.")


def _holds_tags(sample: Sample, schema: Schema) -> bool:
    """Whether most rows have as many labels as tokens, in columns that suggest tagging."""
    if len(schema.fields + schema.label) > 2:
        return False
    (text,), (label,) = schema.text, schema.label
    table = with_paths(sample.table.slice(0, 200), (text, label))
    tokenised = is_list(table[text].type) or names.folded(text) in names.TOKENS
    if not (tokenised or names.folded(label) in (*names.TAGS, *names.LABEL[1:])):
        return False
    tags = _label_cells(table, label, sample.name).rows()
    rows = zip(tokens_in(table[text]), (own.split() if isinstance(own, str) else own for own in tags), strict=True)
    matched = [len(tokens) == len(own) for tokens, own in rows if len(tokens) > 1 and own and isinstance(own, Sequence)]
    return 2 * sum(matched) > len(matched)


def _compares_with_two_labels(sample: Sample, schema: Schema) -> bool:
    if not schema.paired or names.is_heading_and_body(schema.text) or len(schema.label) > 1:
        return False
    cells = _label_cells(with_paths(sample.table, schema.label), schema.label[0], sample.name)
    labels = [label for label in cells.values if label not in (None, "")]
    is_score = names.folded(schema.label[0]) in names.SCORE
    return len(labels) == 2 and not is_score and not any(isinstance(label, tuple | dict) for label in labels)


def _label_cells(table: pa.Table, name: str, source: str) -> Cells:
    return cells_of(table[name], f"{source}: {name!r}")


def _no_group(sample: Sample, schema: Schema) -> DataError:
    problem = f"{sample.name}: ranking needs a column that says which rows compete."
    fits = (schema.text[0], *label_fits(sample, schema.fields + schema.label))
    choices = [Choice({"text": list(schema.text), "group": name}, f"those with the same {name}") for name in fits]
    return AmbiguityError(problem, choices)
