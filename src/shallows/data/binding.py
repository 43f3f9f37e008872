"""A model's schema, applied to a table.

Where every name is found, `predict` must start fast. So whatever looks for other columns is imported late.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

from shallows.base.errors import AmbiguityError, Choice, DataError, SettingError
from shallows.base.phrases import counted, listed
from shallows.base.progress import log
from shallows.base.schema import MissingColumnsError, Names, Schema, find_column
from shallows.data import names
from shallows.data.samples import Sample

_NOTHING = Schema()
_LABEL_OPTIONS = ("label_cells", "label_separator", "exact_labels", "merge_labels")


def bind_table(
    sample: Sample,
    known: Schema,
    mapping: Mapping[str, str],
    given: Schema = _NOTHING,
    *,
    unnamed: bool = False,
    stand_ins: bool = False,
) -> Schema:
    """`known`, with the table's own name for each field and label column, and "" for one that is left empty.

    `given` has the user's --text and --label, and `mapping` their --column. An `unnamed` model has never seen
    a column's name, so its `known` are only placeholders. With `stand_ins`, a lone text or label may have another name.
    """
    mapping = _mapped_by_place(sample, known, given, mapping) | _applicable(sample, mapping)
    if known.label and (label := _given_columns(sample, "--label", given.label, known.label, mapping)):
        known = replace(known, label=label, label_cells=None)
    has_moved = known.nameless and mapping.keys().isdisjoint(known.text) and _are_labels(sample, known.text)
    if not has_moved:
        with suppress(MissingColumnsError):
            return _by_name(sample, known, mapping)
    from shallows.data.exports import export_of
    from shallows.data.missing_columns import ask_for

    inferred = _mapped_by_role(sample, known, mapping, has_moved)
    goes_by_name = not (unnamed or known.nameless or sample.nameless or export_of(sample))
    if goes_by_name:
        alike = (pair for pair in inferred.items() if _stands_in(sample, known, given, *pair))
        inferred = dict(alike) if stand_ins else {}
    try:
        bound = _by_name(sample, known, inferred | mapping)
    except MissingColumnsError as error:
        raise ask_for(error.missing, sample, known, inferred, mapping) from None
    for name, column in inferred.items() if goes_by_name else ():
        log.warning(f"{sample.name}: there is no column {name!r}, so {column!r} is read. --column chooses another.")
    return bound


def bind_labelled(sample: Sample, known: Schema, given: Schema, mapping: Mapping[str, str]) -> Schema:
    """`bind_table`, with the optional columns that the table has, and with any option that reads labels otherwise."""
    from shallows.data.exports import export_of
    from shallows.data.missing_columns import MOST_CHOICES, shown_mapping

    named = replace(known, text=known.text or ("text",), label=known.label or ("label",))
    own = bind_table(sample, named, mapping, given, unnamed=not (known.text and known.label), stand_ins=True)
    export = export_of(sample, label_is_named=True)
    if export and export.verdict and export.labels not in ((), own.label) and not (given.label or mapping):
        # Prodigy keeps a record's old label beside the annotator's.
        choices = [
            Choice({"column": {own.label[0]: name}}, shown_mapping(sample, "label", name)) for name in export.labels
        ]
        choices.append(Choice({"label": list(own.label)}, shown_mapping(sample, "label", own.label[0])))
        raise AmbiguityError(f"{sample.name}: its annotations are not in the model's {listed(own.label)}.", choices)
    changes = {name: getattr(given, name) for name in _LABEL_OPTIONS if getattr(given, name) not in (None, False)}
    for role in ("group", "weight", "time", "verdict"):
        name, asked = getattr(known, role), getattr(given, role)
        if asked is not None and not (name and find_column(asked, [name])):
            changes[role] = asked and sample.columns_named(f"--{role}", [asked])[0]
        elif name:
            available = sample.available([name, mapping.get(name)])
            changes[role] = find_column(mapping.get(name, name), available) or find_column(name, available)
    if export and changes.get("verdict") is None:
        changes["verdict"] = export.verdict
    own = replace(own, **changes)
    if own.task == "ranking" and not own.group:
        problem = f"{sample.name}: ranking needs a column that says which rows compete."
        free = [name for name in sample.table.column_names if name not in (*own.text[1:], *own.label)]
        keywords = ({"column": {**mapping, known.group: name}} if known.group else {"group": name} for name in free)
        raise AmbiguityError(problem, list(map(Choice, keywords))[:MOST_CHOICES])
    return own


def require_known(mapping: Mapping[str, str], schemas: Iterable[Schema | None]) -> None:
    """A misspelt name in --column must not pass unnoticed. A model without a schema goes by the usual names."""
    named = [schema or Schema(("text",), ("label",)) for schema in schemas]
    known = [name for schema in named for name in (*schema.fields, *schema.label, *schema.optional)]
    if unknown := [name for name in mapping if name not in known]:
        raise SettingError(f"--column {unknown[0]}=: no model reads a column of that name. They read {listed(known)}.")


def _by_name(sample: Sample, known: Schema, mapping: Mapping[str, str]) -> Schema:
    """The label columns must be there too, so they are bound as if they were fields."""
    wanted = replace(known, features=known.features + known.label)
    available = sample.available([mapping.get(name, name) for name in wanted.fields])
    binding = wanted.bind(available, mapping)
    text, features, label = (
        tuple(binding[name] or "" for name in own) for own in (known.text, known.features, known.label)
    )
    if not any(text) or not all(label):
        raise SettingError("--column leaves no text, or no label, to read. Give it a column.")
    return replace(known, text=text, features=features, label=label)


def _applicable(sample: Sample, mapping: Mapping[str, str]) -> dict[str, str]:
    """Of several files, some may have the model's own names."""
    available = sample.available([*mapping, *mapping.values()])
    applicable = {}
    for name, column in mapping.items():
        if column and not find_column(column, available) and find_column(name, available):
            log.warning(f"{sample.name}: there is no column {column!r} for --column, so its own {name!r} is read.")
        else:
            applicable[name] = column and sample.columns_named("--column", [column])[0]
    return applicable


def _given_columns(sample: Sample, option: str, given: Names, known: Names, mapping: Mapping[str, str]) -> Names:
    """None where the option only repeats what training was told, since a test file may have other names."""
    repeats = len(given) == len(known) and all(find_column(name, [own]) for name, own in zip(given, known, strict=True))
    return () if repeats or (known and set(known) <= set(mapping)) else sample.columns_named(option, given)


def _mapped_by_place(sample: Sample, known: Schema, given: Schema, mapping: Mapping[str, str]) -> dict[str, str]:
    text = _given_columns(sample, "--text", given.text, known.text, mapping)
    if text and (len(text) > len(known.text) or (known.paired and len(text) == 1)):
        wanted = counted(len(known.text), "text column")
        raise DataError(f"{sample.name}: the model reads {wanted}, not {listed(text)}. Name each with --text.")
    return _as_texts(known, text) if text else {}


def _as_texts(known: Schema, columns: Names) -> dict[str, str]:
    """A pair goes by place. A document's fields go by name, and other columns stand for the last ones: the body."""
    same = () if known.paired else [name for name in columns if name in known.text]
    rest, others = [name for name in known.text if name not in same], [name for name in columns if name not in same]
    padded = [""] * (len(rest) - len(others)) + others
    return {name: name for name in same} | dict(zip(rest, padded, strict=True))


def _are_labels(sample: Sample, columns: Iterable[str]) -> bool:
    """Files without a header need not agree on the order of their columns."""
    contents = (sample.contents[name] for name in columns if name in sample.table.column_names)
    return any(content.variety <= 0.5 and content.words < 2.5 for content in contents)


def _mapped_by_role(sample: Sample, known: Schema, mapping: Mapping[str, str], has_moved: bool) -> dict[str, str]:
    """The columns that training would take for a role that the table lacks."""
    from shallows.data.exports import export_of
    from shallows.data.roles import find_label, find_text, text_fits

    def lacks(role: Names) -> bool:
        present = [find_column(name, sample.available(role)) for name in role]
        return mapping.keys().isdisjoint(role) and (has_moved or not (all if sample.nameless else any)(present))

    export, found = export_of(sample), {}
    if sample.nameless and sample.table.num_columns == 1:  # A line of text is a lone record.
        found = dict.fromkeys(known.features, "")
    present = (find_column(name, list(sample.contents)) for name in known.features + known.label * (not has_moved))
    taken = tuple(filter(None, (*present, *mapping.values())))
    with suppress(DataError):  # The caller asks for whatever stays unmapped.
        if lacks(known.text):
            text = text_fits(sample, taken) if len(known.text) > 1 and not known.paired else ()
            if len(text) != len(known.text):
                text, _ = find_text(sample, export, taken, 2 if known.paired else 1)
            found |= _as_texts(known, text)
        if len(known.label) == 1 and lacks(known.label):
            label = find_label(sample, export, taken + tuple(found.get(name, name) for name in known.text))
            found |= {known.label[0]: label[0]} if len(label) == 1 else {}
    return found


def _stands_in(sample: Sample, known: Schema, given: Schema, name: str, column: str) -> bool:
    """Whether it is plainly the same thing under another name. A heading is no body, and `status` may be anything."""
    from shallows.data.roles import text_fits

    if name in known.label:
        return not given.label and names.folded(column) in (*names.LABEL, *names.LIKELY_LABEL)
    is_alike = names.is_heading(column) == names.is_heading(name) and column in text_fits(sample, (), surely=True)
    return not given.text and len(known.text) == 1 and (is_alike or sample.table.num_columns == 1)
