"""Controls that tell our tokeniser and our trainer apart from the models themselves."""

import hashlib
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from shallows.data.examples import Examples
from shallows.text.inputs import Texts
from shallows.text.vectors.loading import load_vectors

_HIDDEN, _DROPOUT, _RATE, _BATCH, _PATIENCE = 300, 0.2, 1e-3, 128, 3


def rewritten(examples: Examples, rewrite: Callable[[str], str]) -> Examples:
    return replace(examples, inputs=Texts(pa.array(map(rewrite, _texts(examples)), pa.large_string())))


def split_at_spaces(text: str) -> str:
    """Spells each run between spaces as one word, so that the tokeniser leaves its punctuation attached."""
    return " ".join(hashlib.blake2s(run.encode(), digest_size=8).hexdigest() for run in text.lower().split())


def case_marked(text: str) -> str:
    """Follows each word in capitals, and each capitalised word but the first, with a word that says so."""
    return " ".join(
        word + (" xxupper" if len(word) > 1 and word.isupper() else " xxtitle" if at and word[0].isupper() else "")
        for at, word in enumerate(text.split())
    )


def swem_in_pytorch(
    concat: bool, parts: tuple[Examples, Examples, Examples], vectors: str, epochs: int, seed: int
) -> tuple[float, float]:
    """The development and test accuracies of a SWEM with a tuned table, which shares only the vectors with ours."""
    import torch
    from torch import nn

    torch.set_num_threads(1)
    torch.manual_seed(seed)
    places, ids = {"": 0}, []
    for part in parts:
        texts = [[places.setdefault(word, len(places)) for word in text.lower().split()] for text in _texts(part)]
        ids.append(nn.utils.rnn.pad_sequence([torch.tensor(text, dtype=torch.long) for text in texts], True))
    labels = [torch.tensor(part.targets.values) for part in parts]
    rows = torch.tensor(_starting_rows(list(places), vectors, seed), requires_grad=True)
    head = nn.Sequential(
        nn.Dropout(_DROPOUT),
        nn.Linear(rows.shape[1] * (1 + concat), _HIDDEN),
        nn.ReLU(),
        nn.Dropout(_DROPOUT),
        nn.Linear(_HIDDEN, len(parts[0].targets.labels)),
    )
    optimisers = torch.optim.SparseAdam([rows], _RATE), torch.optim.Adam(head.parameters(), _RATE)

    def scores(texts: torch.Tensor) -> torch.Tensor:
        distinct, own = torch.unique(texts[texts > 0], return_inverse=True)
        used, lengths = nn.functional.embedding(distinct, rows, sparse=True), (texts > 0).sum(1)
        modes, starts = ("mean", "max")[: 1 + concat], lengths.cumsum(0) - lengths
        return head(torch.cat([nn.functional.embedding_bag(own, used, starts, mode=mode) for mode in modes], 1))

    @torch.no_grad()
    def accuracy(part: int) -> float:
        return 100 * float((scores(ids[part]).argmax(1) == labels[part]).double().mean())

    best, best_epoch = (-1.0, 0.0), 0
    for epoch in range(epochs):
        head.train()
        for batch in torch.randperm(len(ids[0])).split(_BATCH):
            nn.functional.cross_entropy(scores(ids[0][batch]), labels[0][batch]).backward()
            for optimiser in optimisers:
                optimiser.step()
                optimiser.zero_grad()
        head.eval()
        if (dev := accuracy(1)) > best[0]:
            best, best_epoch = (dev, accuracy(2)), epoch
        elif epoch - best_epoch >= _PATIENCE:
            break
    return best


def _starting_rows(words: list[str], vectors: str, seed: int) -> np.ndarray:
    """A word that the vectors hold in pieces, such as "u.s.", starts at their mean."""
    table = load_vectors(vectors)
    rows = np.random.default_rng(seed).uniform(-0.01, 0.01, (len(words), table.dim)).astype(np.float32)
    found = table.vocabulary.encode(Texts(pa.array(words, pa.large_string())))
    for row, pieces in zip(rows, np.split(found.ids, found.offsets[1:-1]), strict=True):
        if len(pieces):
            row[:] = table.take(pieces).mean(axis=0)
    return rows


def _texts(examples: Examples) -> list[str]:
    return examples.inputs.joined().array.to_pylist()
