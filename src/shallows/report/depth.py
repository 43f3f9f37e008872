"""Whether a deep model is worth it: what it gains on the test rows, and at what price."""

from collections.abc import Iterator

from shallows.base import wording
from shallows.base.pytorch import needs_pytorch
from shallows.models.recipes.ensemble import Ensemble
from shallows.models.recipes.neural import FineTuned, Transformer
from shallows.selection.lineup import BASELINE, CASCADE, FUSED
from shallows.selection.results import Comparison, Entry
from shallows.selection.significance import includes_zero

NEEDS_PYTORCH = "It needs PyTorch, even to predict: pip install 'shallows[torch]'."


def is_deep(entry: Entry) -> bool:
    return entry.model is not None and needs_pytorch(entry.model)


def is_frozen(entry: Entry) -> bool:
    return _is_a(entry, Transformer)


def _is_a(entry: Entry, recipe: type) -> bool:
    return (entry.settings or {}).get("recipe") == recipe.__name__


def depth_caption(comparison: Comparison) -> str:
    """For under the board."""
    deep = [entry.name for entry in comparison.entries if is_deep(entry)]
    frozen = " Of a frozen encoder, only the head is trained." * any(map(is_frozen, comparison.entries))
    return f"{frozen} PyTorch is needed to run {', '.join(deep)}." if deep else ""


def deep_and_shallow(comparison: Comparison) -> tuple[Entry, Entry] | None:
    """The cascade's deep model, or else the best on validation; and the table, or else the best shallow model."""
    own = [entry for entry in comparison.entries if entry.model and entry.name != BASELINE]
    partner = comparison.deferral and comparison.deferral.partner
    deep = [entry for entry in own if is_deep(entry) and not _is_a(entry, Ensemble)]
    shallow = [entry for entry in own if not is_deep(entry)]
    if not (deep and shallow):
        return None
    return min(deep, key=lambda entry: entry.name != partner), min(shallow, key=lambda entry: entry.name != FUSED)


def depth_in_words(comparison: Comparison) -> Iterator[str]:
    own = [entry for entry in comparison.entries if entry.model]
    if pair := deep_and_shallow(comparison):
        deep, shallow = pair
        name = f"{deep.name}, a frozen encoder," if is_frozen(deep) else deep.name
        yield f"On the test rows, {name} {_gain(deep, shallow, comparison)}, for {price(deep, shallow)}."
        cascade = next((entry for entry in own if entry.name == CASCADE), None)
        if cascade and comparison.deferral:
            yield (
                f"{CASCADE} asks {deep.name} about the {comparison.deferral.share:.0%} of them that {shallow.name} is "
                f"least sure of. It {_gain(cascade, shallow, comparison)}, for {price(cascade, shallow)}."
            )
    if any(map(is_frozen, own)) and not any(_is_a(entry, FineTuned) for entry in own):
        yield "transformer is frozen: only its head is trained. To train the whole encoder, add finetuned to --models."


def _gain(entry: Entry, other: Entry, comparison: Comparison) -> str:
    metric, paired = comparison.metric, entry.against(other)
    difference, bounds = paired.difference, paired.difference_interval
    size = wording.gap(metric.name, difference)
    lead = f"gains {size} on" if metric.merit(difference) > 0 else f"loses {size} to" if difference else "is level with"
    doubt = ", so it could be chance" if difference and includes_zero(bounds) else ""
    return f"{lead} {other.name} (95% interval {wording.span(metric.name, bounds, '+')}{doubt})"


def price(entry: Entry, other: Entry) -> str:
    """Both must have been timed and sized."""
    assert entry.texts_per_second and other.texts_per_second and entry.bytes and other.bytes
    time, size = other.texts_per_second / entry.texts_per_second, entry.bytes / other.bytes
    return f"{_multiple(time)} time per text and {_multiple(size)} size"


def _multiple(ratio: float) -> str:
    if ratio < 0.1:
        return f"1/{_two_figures(1 / ratio)} of the"
    figure = _two_figures(ratio)
    return "the same" if figure == "1" else f"{figure} times the"


def _two_figures(ratio: float) -> str:
    """A timing has no more."""
    return f"{float(f'{ratio:.2g}'):,.10g}"
