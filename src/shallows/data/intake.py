"""What became of a table's columns and rows on the way to examples."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from shallows.base.arrow import numbers
from shallows.base.errors import DataError
from shallows.base.phrases import counted
from shallows.base.progress import log
from shallows.base.ragged import Indices
from shallows.data import names
from shallows.data.cells import decoded, is_text, joined
from shallows.data.records import Records

# Columns that travel with a batch, under names that no file has. The reason is empty for a row that is kept.
ID, SKIP_REASON = "\0id", "\0skip"

_NUMBERED = re.compile(r"(?i)(^|[ _.-])(number|no\.?|nr\.?|#|ref|reference|key|uuid|hash)$|\w#$")


@dataclass(eq=False)
class Intake:
    """It fills as the batches pass. `skipped` counts rows by the reason, such as "without text".

    `advice` names the options that columns which were left out call for.
    """

    left_out: tuple[str, ...] = ()
    id_column: str | None = None
    advice: tuple[str, ...] = ()
    skipped: Counter[str] = field(default_factory=Counter)
    _ids: list[Records] = field(default_factory=list)

    def screened(self, batches: Iterable[Records], source: str) -> Iterator[Records]:
        """Without the rows that have a reason to be skipped."""
        any_kept = False
        for table, lines in batches:
            if self.id_column:
                self._ids.append(Records(table.select([ID]), lines))
            if SKIP_REASON in table.column_names:
                reasons = table[SKIP_REASON].to_pylist()
                self.skipped.update(filter(None, reasons))
                kept = np.array([not reason for reason in reasons])
                table, lines = table.filter(numbers(kept)), lines[kept]
            if len(lines):
                any_kept = True
                yield Records(table, lines)
        told = " and ".join(f"{counted(count, 'row')} {reason}" for reason, count in self.skipped.items())
        if not any_kept:
            raise DataError(f"{source}: it holds only {told}. Export the accepted rows too.")
        if told:
            log.warning(f"{source}: skipped {told}.")

    def ids_at(self, source_rows: Indices) -> dict[str, pa.ChunkedArray]:
        """The id column under its own name, if there is one."""
        if not self.id_column:
            return {}
        ids, lines = joined([batch.table for batch in self._ids]), np.concatenate([batch.lines for batch in self._ids])
        return {self.id_column: decoded(ids[ID]).take(numbers(np.searchsorted(lines, source_rows)))}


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
