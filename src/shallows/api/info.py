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

    Returns
    -------
    dict
        What `shallows info --json` prints. What an older release or fastText did not record is None or empty.

    Examples
    --------
    >>> shallows.info("model.safetensors")["validation"]
    {'rows': 770, 'accuracy': 0.84}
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
        "teacher": origin.get("options", {}).get("teacher"),
        "options": origin.get("options", {}),
        "data": origin.get("data", []),
        "release": origin.get("release"),
        "needs_pytorch": needs_pytorch(loaded),
    }
    return json.loads(json.dumps(facts))  # type: ignore[no-any-return]  # Lists, however the model came here.
