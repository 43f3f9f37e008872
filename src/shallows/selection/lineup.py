"""Which presets take part in a comparison."""

from collections.abc import Sequence
from dataclasses import replace

from shallows.base.errors import MissingExtraError, SettingError, ShallowsError
from shallows.base.progress import log
from shallows.data.examples import Examples
from shallows.models.recipes import preset_named, presets
from shallows.models.recipes.base import Preset
from shallows.text.vectors import DEFAULT_VECTORS
from shallows.text.vectors.loading import load_vectors
from shallows.training import require_support

ENSEMBLE = "ensemble"
BASELINE = "majority"
FUSED = "fused"


def choose_presets(
    names: Sequence[str] | None, examples: Examples, vectors: str | None
) -> tuple[list[Preset], dict[str, str]]:
    """The presets to try, cheapest first, and why any is left out. Without `vectors`, their users are."""
    asked = [name for name in names or () if name != "all"]
    for name in asked:
        require_support(preset_named(name).recipe, examples)
    unasked, chosen, left_out = _joining_unasked(names), [], {}
    wanted = {
        name: preset
        for name, preset in presets().items()
        if name in asked
        or (preset.joins in unasked and preset.recipe.supports(examples.targets.task, examples.inputs.form))
    }
    if any(map(_uses_vectors, wanted.values())):
        vectors = available_vectors(vectors)
    for name, preset in wanted.items():
        try:
            preset.recipe.require_installed()
            # With a random table these are other models: worth their time on request, or where bags cannot compete.
            chosen.append(_with_vectors(preset, vectors, name in asked or examples.inputs.form != "text"))
        except MissingExtraError as error:
            left_out[name] = str(error)
            log.warning(str(error))
        except SettingError:
            left_out[name] = "It needs pretrained vectors."
    return chosen, left_out


def _joining_unasked(names: Sequence[str] | None) -> tuple[str, ...]:
    if not names:
        return "first", "always", "spare"
    if "all" in names:
        return "first", "always", "spare", "named"
    return ("first", "always") if set(names) == {ENSEMBLE} else ()


def _uses_vectors(preset: Preset) -> bool:
    return preset.recipe.settings().get("vectors") == DEFAULT_VECTORS


def available_vectors(vectors: str | None) -> str | None:
    """Vectors that the user named must load. The default table may be out of reach, and is then done without."""
    try:
        if vectors is not None:
            load_vectors(vectors)
    except ShallowsError as error:
        if vectors != DEFAULT_VECTORS:
            raise
        log.warning(str(error))
        return None
    return vectors


def _with_vectors(preset: Preset, vectors: str | None, may_be_random: bool) -> Preset:
    if not _uses_vectors(preset):
        return preset
    recipe = preset.recipe.replace(vectors=vectors)
    repeats_another = any(recipe == other.recipe for other in presets().values())
    if vectors is None and not recipe.vectors_optional and (repeats_another or not may_be_random):
        raise SettingError(f"{preset.name} needs pretrained vectors.")
    return replace(preset, recipe=recipe)
