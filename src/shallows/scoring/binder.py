"""Which of a source's columns each model of a run reads."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

import pyarrow as pa

from shallows.base.errors import AmbiguityError, DataError
from shallows.base.phrases import listed
from shallows.base.progress import log
from shallows.base.schema import Names, Schema, find_column
from shallows.data.binding import bind_table
from shallows.data.cells import table_of
from shallows.data.formats.json_files import parse_object, table_from
from shallows.data.records import Source
from shallows.data.samples import SAMPLE_BYTES, Sample
from shallows.data.streams import Lines
from shallows.text.records import MISSING, field_at

Bound = tuple[Schema, ...]  # Each model's schema, with one source's names for its columns.
_SAMPLED_RECORDS = 500


@dataclass(frozen=True)
class Binder:
    """`schemas` are the models'. The first has placeholders if it is `unnamed`, and a later one is then empty.

    `given` and `mapping` are the user's --text and --column. A run that `takes_either` welcomes texts or pairs.
    """

    schemas: Bound
    given: Names
    mapping: Mapping[str, str]
    unnamed: bool
    takes_either: bool

    @property
    def expected(self) -> Names:
        """The names to look for."""
        first, *also = self.schemas
        texts = dict(zip(first.text, self.given, strict=False)) if len(first.text) == len(self.given) else {}
        names = (*(self.given or first.text), *first.features, *(name for own in also for name in own.fields))
        return tuple(filter(None, ({**texts, **self.mapping}.get(name, name) for name in names)))

    def bind(self, sample: Sample, lone: bool = False, stand_ins: bool = True) -> Bound:
        """A `lone` record needs only one of a model's texts. A further model without names reads the first's texts."""
        known, *also = self.schemas
        mapping = dict(self.mapping)
        for schema in self.schemas if lone and not self.given else ():
            with suppress(DataError):
                binding = schema.bind(sample.available(schema.fields), self.mapping, lone=True)
                mapping |= {name: "" for name, column in binding.items() if column is None}
        first = self._other_kind(sample) or bind_table(
            sample, known, mapping, Schema(self.given), unnamed=self.unnamed, stand_ins=stand_ins
        )
        if first.text != known.text and not (self.given or lone) and sample.table.column_names != ["text"]:
            log.info(f"{sample.name}: text in {listed(filter(None, first.text))}.")
        if self.given or (len(known.text) == 1 and not self.unnamed):  # It holds for every model that has these names.
            mapping = dict(zip(known.text, first.text, strict=False)) | mapping
        whole = Schema(first.text, one_document=True)
        return first, *(bind_table(sample, own, mapping) if own.text else whole for own in also)

    def bind_lines(self, held: list[Lines], later: Iterator[Lines], source: Source) -> Bound | None:
        """Any record of JSON may lack a field, so blocks are `held` until each was seen. None if there is no record."""
        expected, seen, records, count = set(self.expected), set[str](), list[dict[str, Any]](), 0
        names_suffice = not (self.takes_either if self.unnamed else self.schemas[0].nameless)
        while True:
            sampled = len(records)
            for record in _records_in(held[-1]):
                keys = {*record, *(path for path in expected if field_at(record, path) is not MISSING)}
                if count < _SAMPLED_RECORDS or keys - seen:
                    records.append(record)
                seen, count = seen | keys, count + 1
                if names_suffice and expected <= seen:
                    return self.bind(Sample(source, "jsonl", table_of(dict.fromkeys(chain(record, seen), pa.nulls(1)))))
                if self.unnamed and count == _SAMPLED_RECORDS:
                    break
            if not seen:
                return None
            if len(records) > sampled:
                sample = Sample(source, "jsonl", table_from(records, source.name))
                with suppress(DataError):  # The model's own field may be yet to come.
                    return self.bind(sample, stand_ins=False)
            if source.place is None and not sampled and count < _SAMPLED_RECORDS:  # A live pipe would seem stuck.
                log.info(f"{source.name}: looking for a record with {listed(sorted(expected - seen))}. See --column.")
            if sum(len(block.data) for block in held) > SAMPLE_BYTES or (block := next(later, None)) is None:
                return self.bind(sample, lone=count == 1)
            held.append(block)

    def _other_kind(self, sample: Sample) -> Schema | None:
        """The columns, if the table holds pairs for a model of texts or the reverse, or the model is of neither."""
        known = self.schemas[0]
        if not self.takes_either or self.mapping or known.one_document or len(known.text) > 2:
            return None
        if self.given:
            return None if len(self.given) == len(known.text) else Schema(sample.columns_named("--text", self.given))
        if self.unnamed:
            return _inferred(sample)
        if not any(find_column(name, sample.available(known.text)) for name in known.text):
            with suppress(DataError):
                return own if (own := _inferred(sample)).paired != known.paired else None
        return None


def _inferred(sample: Sample) -> Schema:
    from shallows.data.exports import export_of
    from shallows.data.inference import with_text

    try:
        return with_text(sample, Schema(), export_of(sample))
    except AmbiguityError as error:  # Only training has --one-document.
        choices = [choice for choice in error.choices if "one_document" not in choice.keywords]
        raise AmbiguityError(error.problem, choices) from None


def _records_in(lines: Lines) -> Iterator[dict[str, Any]]:
    for index in range(len(lines)):
        with suppress(DataError):
            yield parse_object(lines[index])
