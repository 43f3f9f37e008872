"""Examples from values in memory."""

from typing import Any

import numpy as np

from shallows.data.targets import as_groups, as_targets, as_weights
from shallows.errors import DataError
from shallows.examples import Examples
from shallows.tasks import Task
from shallows.text.conversion import as_inputs
from shallows.text.inputs import Sentences


def as_examples(
    texts: Any, answers: Any, task: Task | None = None, weights: Any = None, groups: Any = None
) -> Examples:
    examples = Examples(
        as_inputs(texts, "tokens" if task == "tagging" else None),
        as_targets(answers, task),
        None if weights is None else as_weights(weights),
        None if groups is None else as_groups(groups),
    )
    targets = examples.targets
    answered = targets.values if targets.offsets is None else targets.offsets[1:]
    for name, column in (("targets", answered), ("weights", examples.weights), ("groups", examples.groups)):
        if column is not None and len(column) != len(examples):
            raise DataError(f"There are {len(examples):,} inputs but {len(column):,} {name}. Give one for each.")
    if isinstance(examples.inputs, Sentences) and targets.offsets is not None:
        tokens, tags = np.diff(examples.inputs.bounds), np.diff(targets.offsets)
        for row in np.flatnonzero(tokens != tags)[:1]:
            raise DataError(f"Sentence {row + 1} has {tokens[row]} tokens but {tags[row]} tags. Give one for each.")
    return examples
