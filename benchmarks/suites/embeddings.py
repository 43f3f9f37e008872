"""SWEM and TTBB beside their published scores, SIF on the STS benchmark, and an epoch beside PyTorch's."""

import time
from functools import partial
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from benchmarks.harness import Bench, row_named
from shallows import SWEM, Embedder
from shallows.data.values import as_examples
from shallows.training import fit_model
from shallows.training.embeddings.lexicon import build_lexicon
from shallows.training.run import Run

BUDGET = 60
SWEM_SCORES = {  # Our target, and Shen et al.'s figure.
    "sst2": (83.3, 84.3),
    "sst1": (44.6, 46.1),
    "trec": (89.8, 91.8),
    "mr": (77.2, 78.2),
    "subj": (92.0, 93.0),
}
SUBJ_TARGETS = {"linear-embedding": 89, "ttbb": 89, "ttbb-tuned": 92, "ttbb-lazy": "-", "ttbb-exact": "-"}
# Our epoch includes standardising and averaging, which PyTorch's is spared. Neither knows words outside training.
RACED = SWEM(table="tuned", learning_rate=0.001, batch_size=128, epochs=5, extra_words=0)


def run(bench: Bench) -> None:
    if bench.vectors is None:
        print("embeddings: skipped, since its targets are for spaCy's en_core_web_lg. Pass --vectors.")
        return
    rows = [[name, *_searched(bench, name, "swem-concat"), *SWEM_SCORES[name]] for name in bench.sets(*SWEM_SCORES)]
    header = ["Set", "Test accuracy", "Table", "Target", "Published"]
    bench.table(f"swem-concat after a {BUDGET} s search", header, rows)
    if bench.sets("subj"):
        rows = [[preset, *_searched(bench, "subj", preset), target] for preset, target in SUBJ_TARGETS.items()]
        bench.table(f"Subj, each after a {BUDGET} s search", ["Preset", "Test accuracy", "Table", "Target"], rows)
    if bench.sets("stsb"):
        pearsons = bench.measured("stsb", partial(_similarity, bench))
        rows = [[preset, f"{pearson:.3f}"] for preset, pearson in pearsons.items()]
        bench.table("Cosine on the STS benchmark's test set (target for ttbb: 0.65)", ["Preset", "Pearson"], rows)
    rows = []
    for name in bench.sets("sst2", "ag_news"):
        for threads in (1, 2):
            ours, theirs = bench.measured(f"{name}-epoch-{threads}", partial(_race, bench, name, threads))
            times = f"{ours[0]:.2f}", f"{theirs[0]:.2f}", f"{theirs[0] / ours[0]:.1f}"
            rows.append([name, threads, *times, f"{100 * ours[1]:.1f}", f"{100 * theirs[1]:.1f}"])
    header = ["Set", "Threads", "Ours, s", "PyTorch, s", "Ratio", "Our accuracy", "PyTorch's accuracy"]
    if rows:
        bench.table("The quickest epoch of swem-concat with a tuned table (target ratio: 5)", header, rows)


def _searched(bench: Bench, name: str, preset: str) -> tuple[str, str]:
    flags = "--models", preset, "--budget", BUDGET, "--vectors", bench.vectors
    row = row_named(bench.compare(f"{name}-{preset}", *bench.split(name), *flags), preset)
    return f"{100 * row['test']:.1f}", row["settings"]["table"] if row["settings"]["vectors"] else "random"


def _similarity(bench: Bench) -> dict[str, float]:
    """Fitted on the training sentences, without their scores."""
    train, test = (pq.read_table(path) for path in bench.split("stsb"))
    pearsons = {}
    for preset in ("swem-aver", "ttbb"):
        embedder = Embedder(preset).set_params(recipe__vectors=bench.vectors).fit(train.select(["text_a", "text_b"]))
        cosines = embedder.similarity(test.select(["text_a", "text_b"]))
        pearsons[preset] = float(np.corrcoef(cosines, test["score"])[0, 1])
    return pearsons


def _race(bench: Bench, name: str, threads: int) -> list[Any]:
    """Seconds and test accuracy, ours and then PyTorch's, from the same ids and pretrained rows."""
    import torch

    from benchmarks import torch_swem

    train, test = (as_examples(table["text"], table["label"]) for table in map(pq.read_table, bench.split(name)))
    recipe, test, ends = (
        RACED.replace(vectors=bench.vectors).resolved(train.profile),
        test.aligned(train.targets.labels),
        [],
    )
    model = fit_model(recipe, train, Run(threads=threads, on_epoch=lambda epoch: ends.append(time.perf_counter())))
    ours = model.decision.choose(model.scorer.score(test.inputs))
    torch.set_num_threads(threads)
    lexicon = build_lexicon(recipe, train.inputs, threads)
    table = lexicon.pretrained
    table[~lexicon.found] = np.random.default_rng(0).uniform(-0.01, 0.01, table[~lexicon.found].shape)
    test_ids = lexicon.vocabulary.encode(test.inputs.joined())
    seconds, theirs = torch_swem.train(recipe, table, lexicon.entries, train.targets.values, test_ids)
    results = (np.diff(ends), ours), (seconds, theirs)
    return [(float(min(times)), float(np.mean(answers == test.targets.values))) for times, answers in results]
