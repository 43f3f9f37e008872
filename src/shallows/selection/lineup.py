"""Which presets take part in a comparison."""

from collections.abc import Sequence
from dataclasses import replace

from shallows.errors import SettingError
from shallows.examples import Examples
from shallows.recipes import preset_named, presets
from shallows.recipes.base import DEFAULT_VECTORS
from shallows.recipes.preset import Preset
from shallows.training import require_support

ENSEMBLE = "ensemble"
BASELINE = "majority"


def choose_presets(
    names: Sequence[str] | None, examples: Examples, vectors: str | None
) -> tuple[list[Preset], dict[str, str]]:
    """The presets to try, cheapest first, and why any is left out. Without `vectors`, their users are."""
    suitable = [p for p in presets().values() if p.recipe.supports(examples.targets.task, examples.inputs.form)]
    asked = {preset_named(name).name for name in names or () if name != "all"}
    for name in asked:
        require_support(presets()[name].recipe, examples)
    unasked: tuple[str, ...] = (
        ("always", "spare", "named") if "all" in (names or ()) else () if names else ("always", "spare")
    )
    if asked == {ENSEMBLE} and not unasked:
        unasked = ("always",)
    chosen, left_out = [], {}
    for preset in suitable:
        if preset.name not in asked and preset.joins not in unasked:
            continue
        if preset.recipe.settings().get("vectors") != DEFAULT_VECTORS:
            chosen.append(preset)
            continue
        try:
            recipe = preset.recipe.replace(vectors=vectors)
        except SettingError:
            recipe = None
        # Without pretrained vectors these are other models, worth their time only on request.
        if recipe is None or (vectors is None and preset.name not in asked and examples.inputs.form == "text"):
            left_out[preset.name] = "It needs pretrained vectors."
        else:
            chosen.append(replace(preset, recipe=recipe))
    return chosen, left_out
