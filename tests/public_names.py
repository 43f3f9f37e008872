"""The Python objects that the manual makes public."""

import inspect

import shallows
import shallows.fasttext
import shallows.integrations
from shallows.fasttext.meter import Meter
from shallows.models.recipes.base import Recipe

PACKAGES = shallows, shallows.fasttext, shallows.integrations
BUILT_BY_THE_PACKAGE = {"Model", "Explanation", "Board", "Meter"}
# The rest of these classes' attributes serve the package itself.
_ATTRIBUTES = {
    "Model": {"labels", "task", "settings", "predict", "predict_proba", "embed", "explain", "save", "to_bytes"},
    "Explanation": {"label", "score", "base", "parts", "method", "abstention"},
    "Meter": {"score_vs_true", "precision_recall_curve", "precision_at_recall", "recall_at_precision"},
}


def public_objects():
    """By full name, with the members of each class. A field without a default is None."""
    found = {f"{package.__name__}.{name}": getattr(package, name) for package in PACKAGES for name in package.__all__}
    for name in "test", "find_nearest_neighbor", "reduce_model":
        found[f"shallows.fasttext.util.{name}"] = getattr(shallows.fasttext.util, name)
    found["shallows.fasttext.FastText._FastText"] = shallows.fasttext.FastText._FastText
    found["shallows.fasttext.meter.Meter"] = Meter
    members = {f"{name}.{key}": getattr(own, key, None) for name, own in found.items() for key in _attributes(own)}
    return found | members


def _attributes(value):
    if not inspect.isclass(value) or issubclass(value, Exception | Recipe):
        return set()
    ours = {key for base in value.__mro__ if base.__module__.startswith("shallows") for key in vars(base)}
    public = {key for key in ours if not key.startswith(("_", "set_fit", "set_score"))}
    return _ATTRIBUTES.get(value.__name__, public)
