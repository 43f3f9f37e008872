"""Which rows of a board are deep models, and which two show whether depth is worth it."""

from shallows.base.pytorch import needs_pytorch
from shallows.models.recipes.ensemble import Ensemble
from shallows.models.recipes.neural import FineTuned, Transformer
from shallows.selection.presets import BASELINE, FUSED
from shallows.selection.results import Comparison, Entry


def is_deep(entry: Entry) -> bool:
    return entry.model is not None and needs_pytorch(entry.model)


def is_frozen(entry: Entry) -> bool:
    return _is_a(entry, Transformer)


def is_finetuned(entry: Entry) -> bool:
    return _is_a(entry, FineTuned)


def _is_a(entry: Entry, recipe: type) -> bool:
    return (entry.settings or {}).get("recipe") == recipe.__name__


def deep_and_shallow(comparison: Comparison) -> tuple[Entry, Entry] | None:
    """The cascade's deep model, or else the best on validation; and the table, or else the best shallow model."""
    own = [entry for entry in comparison.entries if entry.model and entry.name != BASELINE]
    partner = comparison.deferral and comparison.deferral.partner
    deep = [entry for entry in own if is_deep(entry) and not _is_a(entry, Ensemble)]
    shallow = [entry for entry in own if not is_deep(entry)]
    if not (deep and shallow):
        return None
    return min(deep, key=lambda entry: entry.name != partner), min(shallow, key=lambda entry: entry.name != FUSED)
