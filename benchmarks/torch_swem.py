"""SWEM-concat in PyTorch, as the peer for training speed."""

from collections.abc import Callable

import numpy as np
import torch
from torch.nn import functional

from shallows import SWEM
from shallows.base.ragged import Ragged


def train(
    recipe: SWEM, table: np.ndarray, texts: Ragged, labels: np.ndarray, test: Ragged, clock: Callable[[], float]
) -> tuple[list[float], np.ndarray]:
    """The seconds of each epoch, without the cutting of batches, and the classes predicted for `test`."""
    torch.manual_seed(0)
    random, rows = np.random.default_rng(0), torch.tensor(table, requires_grad=True)
    head = torch.nn.Sequential(
        torch.nn.Dropout(recipe.dropout),
        torch.nn.Linear(2 * table.shape[1], recipe.hidden),
        torch.nn.ReLU(inplace=True),
        torch.nn.Dropout(recipe.dropout),
        torch.nn.Linear(recipe.hidden, int(labels.max()) + 1),
    )
    optimisers = (
        torch.optim.SparseAdam([rows], recipe.learning_rate),
        torch.optim.Adam(head.parameters(), recipe.learning_rate, fused=True),
    )

    def scores(ids: torch.Tensor, starts: torch.Tensor) -> torch.Tensor:
        # Max pooling has no sparse gradient of its own. Gathering distinct rows first gives it one, with no repeats.
        distinct, places = torch.unique(ids, return_inverse=True)
        used = functional.embedding(distinct, rows, sparse=True)
        return head(torch.cat([functional.embedding_bag(places, used, starts, mode=m) for m in ("mean", "max")], 1))

    seconds = []
    for _ in range(recipe.epochs):
        order = np.split(random.permutation(len(labels)), range(recipe.batch_size, len(labels), recipe.batch_size))
        batches = [(_tensors(texts.take(batch)), torch.tensor(labels[batch])) for batch in order]
        started = clock()
        for inputs, answers in batches:
            functional.cross_entropy(scores(*inputs), answers).backward()
            for optimiser in optimisers:
                optimiser.step()
                optimiser.zero_grad()
        seconds.append(clock() - started)
    head.eval()
    with torch.no_grad():
        return seconds, scores(*_tensors(test)).argmax(1).numpy()


def _tensors(texts: Ragged) -> tuple[torch.Tensor, torch.Tensor]:
    return torch.tensor(texts.ids.astype(np.int64)), torch.tensor(texts.offsets[:-1])
