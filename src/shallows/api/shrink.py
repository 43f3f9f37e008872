"""What shrinking cost, on labelled rows."""

from typing import Any

import numpy as np

from shallows.base.progress import log
from shallows.data.examples import Examples
from shallows.models.metrics import metrics_for
from shallows.models.metrics.summary import summarise
from shallows.models.model import Model


def measure_loss(original: Model, shrunk: Model, examples: Examples, threads: int) -> dict[str, Any]:
    """The task's usual metric `before` and `after`, and how far the answers agree.

    That is the share of equal answers (for a tagger, of equal tags), or for a regression their correlation.
    """
    truth = examples.aligned(original.labels)
    old, new = (model.decision.outcome(model.scorer.score(truth.inputs, threads)) for model in (original, shrunk))
    before, after = (summarise(truth, outcome, len(original.labels)) for outcome in (old, new))
    if unseen := before.get("unseen_labels"):
        listed = ", ".join(list(unseen)[:5])
        log.warning(f"{examples.source}: the model lacks the labels {listed}. Both scores count them as wrong.")
    metric = next(name for name in metrics_for(original.task, original.labels) if name in before)
    same = (old.values == new.values).reshape(len(old.values), -1).all(axis=1)
    if old.abstained is not None and new.abstained is not None:
        same = np.where(old.abstained | new.abstained, old.abstained == new.abstained, same)
    agreement = same.mean()
    if original.task == "regression" and old.values.std() * new.values.std() > 0:
        agreement = np.corrcoef(old.values, new.values)[0, 1]
    scores = {"metric": metric, "before": before[metric], "after": after[metric]}
    return {"rows": len(truth), "agreement": float(agreement), **scores}
