"""Which presets take part in a comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from shallows.base.errors import MissingExtraError, SettingError, ShallowsError
from shallows.base.progress import log
from shallows.data.examples import Examples
from shallows.models.recipes import preset_named, presets
from shallows.models.recipes.base import Preset, Recipe
from shallows.models.recipes.ensemble import Ensemble
from shallows.text.vectors import DEFAULT_VECTORS
from shallows.text.vectors.loading import load_vectors
from shallows.training import require_support

ENSEMBLE = "ensemble"
BLEND = "blend"
CASCADE = "cascade"
BASELINE = "majority"
FUSED = "fused"


def choose_presets(
    names: Sequence[str] | None,
    examples: Examples,
    vectors: str | None,
    settings: Mapping[str, Any] | Sequence[str] = (),
) -> tuple[list[Preset], dict[str, str]]:
    """The presets to try, cheapest first, and why any is left out. Without `vectors`, their users are."""
    asked = [name for name in names or () if name != "all"]
    for name in asked:
        require_support(preset_named(name).recipe, examples)
    unasked, chosen, left_out = _joining_unasked(names), [], {}
    task, form = examples.targets.task, examples.inputs.form
    wanted = {
        name: preset
        for name, preset in presets().items()
        if name in asked
        or (preset.joins in unasked and not preset.recipe.costly and preset.recipe.supports(task, form))
    }
    # Only beside a table is the ensemble less than the full blend.
    if ENSEMBLE in wanted and FUSED in wanted and form == "text":
        wanted[BLEND] = preset_named(BLEND)
    elif BLEND not in asked:
        wanted.pop(BLEND, None)
    wanted |= _with_settings(wanted, settings)
    if any(map(_uses_vectors, wanted.values())):
        vectors = available_vectors(vectors)
    for name, preset in wanted.items():
        try:
            preset.recipe.require_installed()
            # With a random table these are other models: worth their time on request, or where bags cannot compete.
            chosen.append(_with_vectors(preset, vectors, name in asked or form != "text"))
        except MissingExtraError as error:
            left_out[name] = str(error)
            log.warning(str(error))
        except SettingError:
            left_out[name] = "It needs pretrained vectors."
    return chosen, left_out


def presets_of(recipe: Recipe, examples: Examples, vectors: str | None) -> list[Preset]:
    """What `train` validates: an ensemble's members, and last the recipe itself."""
    members: Sequence[Recipe] = ()
    if isinstance(recipe, Ensemble):
        members = recipe.members or [
            preset.recipe
            for preset in choose_presets([ENSEMBLE], examples, vectors)[0]
            if preset.name not in (ENSEMBLE, BLEND, BASELINE)
        ]
    weighted = {} if recipe.class_weight is None else {"class_weight": recipe.class_weight}
    members = [member.replace(taught=recipe.taught, **weighted) for member in members]
    return [Preset(repr(own), own, "") for own in (*members, recipe)]


def _with_settings(wanted: dict[str, Preset], settings: Mapping[str, Any] | Sequence[str]) -> dict[str, Preset]:
    """The presets that `settings` change. The search leaves those settings alone."""
    given: dict[str, dict[str, str]] = {}
    for item in settings:
        name, dot, setting = item.partition(".")
        if not dot or "=" in name:
            raise SettingError(f"--set {item}: name the preset too, as in bow.ngrams=3.")
        if name not in wanted:
            raise SettingError(f"--set {item}: {name} is not among the presets compared. Add it to --models.")
        given.setdefault(name, {})[setting] = item
    changed = {}
    for name, own in given.items():
        values = {key: settings[item] for key, item in own.items()} if isinstance(settings, Mapping) else list(own)
        fixed = frozenset(key.partition("=")[0].strip().replace("-", "_") for key in own)
        changed[name] = replace(wanted[name], recipe=wanted[name].recipe.assign(values), fixed=fixed)
    return changed


def _joining_unasked(names: Sequence[str] | None) -> tuple[str, ...]:
    if not names:
        return "first", "always", "spare"
    if "all" in names:
        return "first", "always", "spare", "named"
    return ("first", "always") if set(names) <= {ENSEMBLE, BLEND} else ()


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
