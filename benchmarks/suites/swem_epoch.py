"""An epoch of SWEM with a tuned table, beside PyTorch's. The table starts from --vectors, or the default ones."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow.parquet as pq

from benchmarks.harness import Bench
from shallows import SWEM
from shallows.data.values import as_examples
from shallows.training import fit_model
from shallows.training.embeddings.lexicon import build_lexicon
from shallows.training.run import Run

# Our epoch includes standardising and averaging, which PyTorch's is spared. Neither knows words outside training.
RACED = SWEM(table="tuned", learning_rate=0.001, batch_size=128, epochs=3, extra_words=0)


def run(bench: Bench) -> None:
    rows = []
    for name in bench.sets("sst2", "ag_news"):
        for threads in (1, 2):
            ours, theirs = bench.measured(f"{name}-{threads}", partial(_race, bench, name, threads))
            times = f"{ours[0]:.2f}", f"{theirs[0]:.2f}", f"{theirs[0] / ours[0]:.1f}"
            rows.append([name, threads, *times, f"{100 * ours[1]:.1f}", f"{100 * theirs[1]:.1f}"])
    header = ["Set", "Threads", "Ours, s", "PyTorch, s", "Ratio", "Our accuracy", "PyTorch's accuracy"]
    bench.table("The quickest epoch of swem-concat with a tuned table (target on one thread: 5)", header, rows)


def _race(bench: Bench, name: str, threads: int) -> list[tuple[float, float]]:
    """Seconds and test accuracy, ours and then PyTorch's, from the same ids and pretrained rows."""
    import torch

    from benchmarks import torch_swem

    train, test = (as_examples(table["text"], table["label"]) for table in map(pq.read_table, bench.split(name)))
    test = test.aligned(train.targets.labels)
    recipe = RACED.replace(vectors=bench.vectors or RACED.vectors).resolved(train.profile)
    # On one thread, CPU time is the time on the wall less what other processes took.
    clock: Callable[[], float] = time.process_time if threads == 1 else time.perf_counter
    ends: list[float] = []
    model = fit_model(recipe, train, Run(threads=threads, on_epoch=lambda epoch: ends.append(clock())))
    ours = model.decision.choose(model.scorer.score(test.inputs))
    torch.set_num_threads(threads)
    lexicon = build_lexicon(recipe, train.inputs, threads)
    table = lexicon.pretrained
    table[~lexicon.found] = np.random.default_rng(0).uniform(-0.01, 0.01, table[~lexicon.found].shape)
    test_ids = lexicon.vocabulary.encode(test.inputs.joined())
    seconds, theirs = torch_swem.train(recipe, table, lexicon.entries, train.targets.values, test_ids, clock)
    results = (np.diff(ends), ours), (seconds, theirs)
    return [(float(min(times)), float(np.mean(answers == test.targets.values))) for times, answers in results]
