"""One label, typed in several ways."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from shallows.base.errors import AmbiguityError, Choice
from shallows.base.phrases import listed
from shallows.base.schema import Schema
from shallows.base.spelling import canonical, spelt_as, tidy
from shallows.base.tasks import Label

_STRAY_ROWS, _STRAY_SHARE = 2, 0.1
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_SHOWN = 10


def respellings(files: Sequence[Counter[Any]], schema: Schema, known: Sequence[Label], where: str) -> dict[Any, Any]:
    """What to read in place of some spellings. `files` count those of each file, and `known` are a model's."""
    if schema.exact_labels:
        return {}
    meant, settled = spelt_as(known), set(map(str, known))
    chosen = {label: meant(label) for counts in files for label in sorted(counts, key=_by_use(counts))}
    forms = defaultdict(list)
    for label in chosen:
        if str(chosen[label]) not in settled:
            forms[canonical(label)].append(label)
    alike = {form: spellings for form, spellings in forms.items() if len(spellings) > 1}
    if not schema.merge_labels:
        alike = _surely_alike(alike, len(forms), _pooled(files), where)
    chosen |= {label: spellings[0] for spellings in alike.values() for label in spellings}
    if all(str(label) == str(new) for label, new in chosen.items()):
        return {}
    # All become text, so as to be of one type.
    return {label: str(new) for label, new in chosen.items() if label != str(new)}


def told(respelt: Mapping[Any, Any]) -> str:
    merged = defaultdict(list)
    for typed, chosen in respelt.items():
        if str(typed) != chosen:
            merged[chosen].append(typed)
    shown = [f"{listed(others, 4)} as {chosen!r:.60}" for chosen, others in merged.items()]
    more = f"; and {len(shown) - _SHOWN:,} more" if len(shown) > _SHOWN else ""
    return f"reading {'; '.join(shown[:_SHOWN])}{more}. To keep them apart, pass --exact-labels."


def _by_use(counts: Counter[Any]) -> Any:
    """The commonest first, but never one with spare spaces before one without."""
    return lambda label: (str(label) != str(label).strip(), -counts[label], len(str(label)), str(label))


def _pooled(files: Sequence[Counter[Any]]) -> list[Counter[Any]]:
    """A file that holds a single class shows no habit of spelling, so all such files count as one."""
    single = [len(set(map(canonical, counts))) == 1 for counts in files]
    together = sum((counts for counts, own in zip(files, single, strict=True) if own), Counter[Any]())
    return [together, *(counts for counts, own in zip(files, single, strict=True) if not own)]


def _surely_alike(
    alike: dict[str, list[Any]], labels: int, files: list[Counter[Any]], where: str
) -> dict[str, list[Any]]:
    """Those in which no file uses two spellings on purpose. A few numbers, such as 1 and 1.0, stay as typed."""
    clashes = {form: own for form, own in alike.items() if any(_clash(form, own, counts) for counts in files)}
    words = [own for form, own in clashes.items() if not _NUMBER.fullmatch(form)]
    if doubtful := words or (list(clashes.values()) if 2 * len(clashes) > labels else []):
        counts = ", ".join(f"{label!r:.40} {sum(own[label] for own in files):,.0f} times" for label in doubtful[0])
        choices = [Choice({"exact_labels": True}, "different labels"), Choice({"merge_labels": True}, "one label")]
        raise AmbiguityError(f"{where} holds {counts}, which could be one label or several.", choices)
    return {form: own for form, own in alike.items() if form not in clashes}


def _clash(form: str, spellings: list[Any], counts: Counter[Any]) -> bool:
    """Whether a second spelling is too common to be a slip. 1.10 is never a slip for 1.1."""
    uses: Counter[str] = Counter()
    for label in spellings:
        uses[tidy(label)] += counts[label]
    most, second, *_ = (*sorted(uses.values(), reverse=True), 0)
    is_fraction = "." in form and _NUMBER.fullmatch(form)
    return bool(second > (0 if is_fraction else max(_STRAY_ROWS, _STRAY_SHARE * most)))
