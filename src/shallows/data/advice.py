"""Columns that were left out, but that should perhaps have a role: dates, threads, customers and verdicts."""

import re
from collections.abc import Iterator

import pyarrow as pa

from shallows.base.schema import Schema
from shallows.data import names
from shallows.data.cells import decoded, is_text
from shallows.data.dates import holds_dates
from shallows.data.exports import export_of
from shallows.data.samples import Sample

_SHARED_ORIGIN = re.compile(
    "(group|q|query|question|thread|conversation|conv|dialog(ue)?|session|chat|case|ticket|issue|order|parent|doc(ument)?"
    "|customer|client|user|account|author|sender|from|requester|reviewer|speaker|patient)"
    "(id|key|no|nr|number|ref|name|email|#)?"
)
_TIME = re.compile("timestamp|date|(created|updated|opened)(at|on|utc)?")  # Of a column of numbers.
_FEWEST_GROUPS = 10
_REPEATED_SHARE = 0.05


def advice_on(sample: Sample, left_out: tuple[str, ...], columns: Schema) -> Iterator[str]:
    """At most one sentence for each option that was not given.

    --time and --group are offered as alternatives, since together they hold out very few rows.
    """
    table = sample.table
    dated = (name for name in left_out if _is_time(name, decoded(table[name])))
    if time := not columns.time and next(dated, None):
        yield (
            f"{time!r} holds dates. If texts or labels change with time, a random split flatters every score: "
            f"--time {time!r} holds out the latest rows."
        )
    shared = (name for name in left_out if _is_group(name, decoded(table[name])))
    if not (columns.group or columns.time) and (name := next(shared, None)):
        yield (
            f"{name!r} looks like a thread or a customer, whose rows resemble each other. "
            f"To score on new ones, keep each on one side of every split with --group {name!r}"
            f"{', in place of --time' if time else ''}."
        )
    export = export_of(sample)
    if export and export.verdict in left_out and columns.verdict is None:
        yield f"{export.verdict!r} looks like a verdict on each label. --verdict {export.verdict} obeys it."


def _is_time(name: str, column: pa.ChunkedArray) -> bool:
    return bool(_TIME.fullmatch(names.folded(name))) if pa.types.is_integer(column.type) else holds_dates(column)


def _is_group(name: str, column: pa.ChunkedArray) -> bool:
    plain = is_text(column.type) or pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    if not (plain and _SHARED_ORIGIN.fullmatch(names.folded(name))):
        return False
    return _FEWEST_GROUPS <= len(column.unique()) <= (1 - _REPEATED_SHARE) * (len(column) - column.null_count)
