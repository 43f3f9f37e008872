"""Where examples came from. Each row that was read is an example, or was set aside for a reason."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from shallows.base.arrow import numbers
from shallows.base.phrases import counted, listed
from shallows.base.progress import log
from shallows.base.ragged import Indices
from shallows.base.schema import Schema
from shallows.data import names
from shallows.data.cells import decoded, is_text
from shallows.data.records import Records, Source

_NUMBERED = re.compile(r"(?i)(^|[ _.-])(number|no\.?|nr\.?|#|ref|reference|key|uuid|hash)$|\w#$")


@dataclass(eq=False)
class Provenance:
    """`sources` has the records read from each. `skipped` counts those set aside by reason, such as "without text".

    `left_out` are the columns without a role, and `advice` names the options that they call for.
    `schema` is the one that the sources were bound to, with the user's `mapping`.
    """

    left_out: tuple[str, ...] = ()
    id_column: str | None = None
    advice: tuple[str, ...] = ()
    sources: list[tuple[Source, int]] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    ids: Records | None = None
    schema: Schema = field(default_factory=Schema)
    mapping: Mapping[str, str] = field(default_factory=dict)

    @property
    def read(self) -> int:
        return sum(count for _, count in self.sources)

    def set_aside(self, lines: Indices, reason: str, source: str) -> None:
        if len(lines):
            self.skipped[reason] += len(lines)
            log.warning(f"{source}: set aside {counted(len(lines), 'row')} {reason} (at {listed(lines.tolist(), 5)}).")

    def ids_at(self, source_rows: Indices) -> dict[str, pa.ChunkedArray]:
        """The id column under its own name, if there is one."""
        if not (self.id_column and self.ids):
            return {}
        return {self.id_column: decoded(self.ids.table[0]).take(numbers(np.searchsorted(self.ids.lines, source_rows)))}


def find_id_column(table: pa.Table, taken: tuple[str | None, ...]) -> str | None:
    """`id`, or else the first with an id's name that is nearly unique, which a customer's is not."""
    usable = [
        name
        for name, kind in zip(table.column_names, table.schema.types, strict=True)
        if name not in taken and (is_text(kind) or pa.types.is_integer(kind) or pa.types.is_floating(kind))
    ]
    likely = [name for name in usable if names.is_identifier(name) or _NUMBERED.search(name)]
    unique = [name for name in likely if len(decoded(table[name]).unique()) > 0.9 * len(table)]
    unique.sort(key=lambda name: not names.folded(name).endswith("id"))
    return next(iter([name for name in usable if names.folded(name) == "id"] + unique), None)
