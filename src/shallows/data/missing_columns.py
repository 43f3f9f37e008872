"""The error for a table that lacks some of a model's columns. It shows the options that map others to them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product

from shallows.base.errors import AmbiguityError, Choice, DataError
from shallows.base.phrases import listed
from shallows.base.schema import Names, Schema, find_column
from shallows.data.roles import free_columns, label_fits, text_fits
from shallows.data.samples import Sample

MOST_CHOICES = 8


def ask_for(
    missing: Names, sample: Sample, known: Schema, inferred: Mapping[str, str], mapping: Mapping[str, str]
) -> DataError:
    present = {name: own for name, own in (dict(inferred) | dict(mapping)).items() if name not in missing}
    problem = f"{sample.name}: there is no column {listed(missing)}, which the model reads."
    choices = [
        Choice({"column": dict(mapping) | columns}, "; ".join(shown_mapping(sample, *pair) for pair in columns.items()))
        for columns in islice(_ways_to_map(missing, sample, known, present), MOST_CHOICES)
    ]
    if choices:
        return AmbiguityError(problem, choices)
    pair = f" It reads two texts in each record ({listed(known.text)})." if known.paired else ""
    columns = listed(sample.table.column_names)
    return DataError(f"{problem}{pair} Add it, or choose one of {columns} with --column {missing[0]}=COLUMN.")


def _ways_to_map(missing: Names, sample: Sample, known: Schema, present: Mapping[str, str]) -> Iterator[dict[str, str]]:
    found = (present.get(name, name) for name in (*known.fields, *known.label) if name not in missing)
    taken = tuple(find_column(name, list(sample.contents)) or name for name in found if name)
    has_text = any(name not in missing for name in known.text)
    texts = text_fits(sample, taken, surely=has_text and not known.paired)
    others = [name for name in free_columns(sample, taken + texts) if sample.contents[name].cells]
    labels = label_fits(sample, taken + texts)
    features = (*labels, *(name for name in others if name not in labels))[:2]

    def fits(name: str) -> Sequence[str]:
        if name in known.text:
            is_heading = name != known.text[-1] and len(texts) < len(set(missing) & set(known.text))
            return texts if known.paired else ("", *texts) if is_heading else (*texts, "")
        return labels if name in known.label else (*features, "")

    for columns in islice(product(*map(fits, missing)), 10_000):
        ways, filled = dict(zip(missing, columns, strict=True)), list(filter(None, columns))
        if len(set(filled)) == len(filled) and (has_text or any(ways[name] for name in known.text)):
            yield ways


def shown_mapping(sample: Sample, name: str, column: str) -> str:
    return f"{name} from {column}: {sample.contents[column].shown()}" if column else f"{name} left empty"
