"""Fitting `FineTuned`: every weight of a pretrained encoder trains, on the device, under a linear head."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from shallows.base.clock import clock
from shallows.base.errors import DataError, TrainingError
from shallows.base.memory import require_memory
from shallows.base.progress import Update, log, track
from shallows.base.pytorch import choose_device, torch_threads
from shallows.base.ragged import Indices, Ragged
from shallows.data.examples import Examples
from shallows.models.recipes.neural import FineTuned
from shallows.models.scorer import Float32, Scores
from shallows.models.scorers.finetuned import TransformerScorer, texts_of
from shallows.models.scorers.head import Dense, Head
from shallows.models.scorers.padding import shuffled_batches, similar_lengths
from shallows.models.scorers.transformer import SentenceEncoder, padded
from shallows.training.neural.losses import summed_loss
from shallows.training.neural.pretrained import build_encoder, read_encoder
from shallows.training.objective import Objective
from shallows.training.run import Fitted, Run, diverged, train_epochs

_USUAL_TOKENS = 512
_MOST_PLACES = 4096  # In one pass. A larger batch adds up several, so long texts need no more memory.
_LONGEST_GRADIENT = 1.0
_TIMED_STEPS = 8
_global_generator = threading.Lock()  # The encoder's dropout can draw from no other.


def fit(recipe: FineTuned, examples: Examples, run: Run) -> Fitted:
    assert recipe.epochs and recipe.batch_size
    epochs, random, device = recipe.epochs, run.random(), choose_device(run.device)
    learner = _Learner(recipe, examples, device, random)
    schedule = [shuffled_batches(learner.pieces.lengths, recipe.batch_size, random) for _ in range(epochs)]
    steps = sum(map(len, schedule))
    dev = None if run.dev is None else learner.split(run.dev)
    # Reading a piece takes about a third of the time that learning from it does.
    dev_work = 0 if dev is None else len(dev.ids) / 3
    subject = f"Fine-tuning {recipe.encoder} on {len(examples):,} rows for {epochs} epochs on {device}"

    def step(epoch: int) -> float:
        total = torch.zeros((), device=device)
        for number, batch in enumerate(schedule[epoch], epoch * len(schedule[0])):
            run.check()
            total += learner.learn(batch, rate_factor(number, steps, recipe.warmup))
            pace.advance(learner.pieces.lengths[batch].sum(), f"epoch {epoch + 1} of {epochs}")
        return float(total) / len(examples)

    def score_dev() -> Scores:
        assert dev is not None
        scores = learner.score(dev)
        pace.advance(dev_work, "validating")
        return scores

    work = epochs * (len(learner.pieces.ids) + dev_work)
    with track("Fine-tuning", work) as update, torch_threads(run.threads), _seeded(random, device):
        pace = _Pace(subject, work, update)
        try:
            # The rate falls until the last step, so a poor epoch is no reason to stop.
            limits: dict[str, Any] = {"epochs": epochs, "patience": epochs, "learning_rate": learner.rate}
            return train_epochs(examples, run, step, learner.snapshot, score_dev=score_dev, **limits)
        except torch.OutOfMemoryError as error:
            raise TrainingError(f"{device} ran out of memory. Lower max_tokens, or use a smaller encoder.") from error


def rate_factor(step: int, steps: int, warmup: float) -> float:
    """It rises to 1 over the first `warmup` share of the steps, and would reach 0 one step after the last."""
    rising = math.ceil(warmup * steps)
    return (step + 1) / rising if step < rising else (steps - step) / (steps - rising)


def usual_rate(width: int) -> float:
    """0.0001 for MiniLM, and for BERT's two sizes about the 0.00003 and 0.00002 that they are usually given."""
    return min(1e-4 * math.pow(384 / width, 1.5), 1e-3)


class _Learner:
    """The network, the head and their optimiser.

    Of the word table it holds only the rows that the examples use. That table is most of a small encoder's weights,
    and AdamW would otherwise visit all of it in every step.
    """

    def __init__(self, recipe: FineTuned, examples: Examples, device: Any, random: np.random.Generator) -> None:
        self._device, self._paired = device, examples.inputs.form == "pair"
        self._objective = Objective.of(examples, "log", recipe.class_weight)
        self._smoothing = recipe.label_smoothing if examples.targets.exclusive else 0.0
        with clock.paused():
            self._encoder = encoder = _starting_encoder(recipe, device)
        self._tokeniser, self._network = build_encoder(encoder, recipe.encoder, device)
        pieces = self.split(examples)
        if not len(pieces.ids):
            raise DataError(f"{examples.source}: every text is empty. Check the text column (--text).")
        used, places = np.unique(pieces.ids, return_inverse=True)
        self.pieces = pieces._replace(ids=places.astype(np.uint32))
        self._table = self._network.get_parameter(encoder.word_table).requires_grad_(False)
        self._used = torch.tensor(used, dtype=torch.int64, device=device)
        self._rows = self._table[self._used].requires_grad_()
        starts = random.normal(0, 0.02, (encoder.width, self._objective.outputs)), self._objective.prior_scores()
        self._head = [torch.tensor(own, dtype=torch.float32, device=device, requires_grad=True) for own in starts]
        self.rate = usual_rate(encoder.width) if recipe.learning_rate is None else recipe.learning_rate
        self._optimiser = self._adamw(recipe)

    def _adamw(self, recipe: FineTuned) -> torch.optim.AdamW:
        body = [self._rows, *(own for own in self._network.parameters() if own.requires_grad)]
        groups = [
            {"params": [own for own in body if own.ndim > 1], "peak": self.rate, "weight_decay": recipe.weight_decay},
            {"params": [own for own in body if own.ndim == 1], "peak": self.rate},
            {"params": self._head, "peak": recipe.head_learning_rate},
        ]
        return torch.optim.AdamW(groups, weight_decay=0.0, fused=self._device.type in ("cpu", "cuda"))

    def split(self, examples: Examples) -> Ragged:
        return self._encoder.split(self._tokeniser, *texts_of(examples.inputs, self._paired))

    def learn(self, batch: Indices, rate_factor: float) -> Tensor:
        """Take one step, and return the batch's summed loss."""
        self._network.train()
        total, (weights, bias) = torch.zeros((), device=self._device), self._head
        for part in similar_lengths(self.pieces.lengths[batch], _MOST_PLACES):
            places, segments, real = padded(self.pieces, batch[part], 0, self._device)
            words = torch.nn.functional.embedding(places, self._rows)
            pooled = self._encoder.forward(self._network, segments, real, inputs_embeds=words)
            loss = summed_loss(self._objective, pooled @ weights + bias, batch[part], self._smoothing)
            (loss / len(batch)).backward()  # type: ignore[no-untyped-call]
            total += loss.detach()
        groups = self._optimiser.param_groups
        torch.nn.utils.clip_grad_norm_([own for group in groups for own in group["params"]], _LONGEST_GRADIENT)
        for group in groups:
            group["lr"] = rate_factor * group["peak"]
        self._optimiser.step()
        self._optimiser.zero_grad()
        return total

    def score(self, pieces: Ragged) -> Scores:
        vectors = self._encoder.pooled(self._whole_network().eval(), pieces)
        return Scores(self._saved_head().apply(vectors), pieces.lengths > 0)

    def snapshot(self) -> TransformerScorer:
        weights = {name: self._array(own) for name, own in self._whole_network().state_dict().items()}
        encoder = replace(self._encoder, weights=weights).on(self._device)
        return TransformerScorer(encoder, self._saved_head(), self._paired)

    def _whole_network(self) -> Any:
        self._table[self._used] = self._rows.detach()
        return self._network

    def _saved_head(self) -> Head:
        return Head((Dense(*map(self._array, self._head)),)).rescaled(self._objective.scale, self._objective.centre)

    def _array(self, tensor: Tensor) -> Float32:
        array: Float32 = tensor.detach().cpu().numpy().copy()
        if not np.isfinite(array).all():
            raise diverged(self.rate)
        return array


def _starting_encoder(recipe: FineTuned, device: Any) -> SentenceEncoder:
    """Its dense layers shape vectors for comparing texts, and the head takes their place."""
    encoder = read_encoder(recipe)
    if device.type == "cpu":  # The weights, their gradients, AdamW's two moments and two snapshots.
        require_memory(24 * encoder.parameters, f"Fine-tuning {recipe.encoder}", "Use a smaller encoder.")
    length = encoder.max_tokens if recipe.max_tokens else min(encoder.max_tokens, _USUAL_TOKENS)
    return replace(encoder, max_tokens=length, layers=(), tanh_after=())


@contextmanager
def _seeded(random: np.random.Generator, device: Any) -> Iterator[None]:
    """Seed PyTorch's own generator, and leave it to the caller as it was."""
    cards = [device] if device.type == "cuda" else []
    with _global_generator, torch.random.fork_rng(cards):
        torch.manual_seed(int(random.integers(1 << 62)))
        yield


class _Pace:
    """Says how long the whole will take once a few steps have been timed, and keeps the time left on the bar."""

    def __init__(self, subject: str, work: float, update: Update) -> None:
        self._subject, self._work, self._update = subject, work, update
        self._steps, self._done, self._first_work, self._started = 0, 0.0, 0.0, 0.0

    def advance(self, work: float, note: str) -> None:
        self._steps += 1
        self._done += work
        if self._steps == 1:  # It also allocates, so it is not timed.
            self._first_work, self._started = work, time.perf_counter()
            return
        seconds_for_one = (time.perf_counter() - self._started) / (self._done - self._first_work)
        if self._steps == _TIMED_STEPS:
            log.info(f"{self._subject} will take about {_roughly(seconds_for_one * self._work)}.")
        self._update(self._done, f"{note}, {_roughly(seconds_for_one * (self._work - self._done))} left")


def _roughly(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} minutes" if seconds < 5400 else f"{seconds / 3600:.1f} hours"
