"""`shallows.info`: what a saved model is, and what made it."""

import json
from dataclasses import asdict
from typing import Any

from shallows.api.arguments import as_model
from shallows.base.files import StrPath
from shallows.base.pytorch import needs_pytorch
from shallows.models.model import Model
from shallows.selection.model_thresholds import describe_thresholds


def info(model: Model | StrPath) -> dict[str, Any]:
    """Say what a model reads and answers, and what it was made from.

    Parameters
    ----------
    model : Model or path
        A saved model, or fastText's .bin or .ftz.

    Returns
    -------
    dict
        Its `task`, `columns`, `labels`, `thresholds`, `settings`, `validation` scores, training `data` and more. What
        the model's file does not record is None or empty.

    Examples
    --------
    >>> facts = shallows.info("model.safetensors")
    >>> facts["labels"], facts["data"][0]["name"]
    (['billing', 'delivery', 'login'], 'tickets.csv')
    """
    loaded = as_model(model)
    origin, columns = loaded.origin, asdict(loaded.columns) if loaded.columns else {}
    facts = {
        "task": loaded.task,
        "columns": {role: given for role, given in columns.items() if given},
        "labels": loaded.labels,
        **describe_thresholds(loaded),
        "settings": loaded.settings,
        "validation": origin.get("validation"),
        "teacher": _teacher_of(loaded),
        "options": origin.get("options", {}),
        "data": origin.get("data", []),
        "release": origin.get("release"),
        "needs_pytorch": needs_pytorch(loaded),
    }
    return json.loads(json.dumps(facts))  # type: ignore[no-any-return]  # Lists, however the model came here.


def _teacher_of(model: Model) -> str | None:
    """The one that was named, or else what stood in for it."""
    options = model.origin.get("options", {})
    if "teacher" in options:
        return str(options["teacher"])
    if "descriptions" in options:
        return "descriptions"
    return "self" if model.settings.get("taught") else None
