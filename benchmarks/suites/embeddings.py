"""SWEM and TTBB beside their published scores, and SIF on the STS benchmark."""

from functools import partial

import numpy as np
import pyarrow.parquet as pq

from benchmarks.harness import Bench, row_named
from shallows import Embedder

BUDGET = 60
SWEM_SCORES = {  # Our target, and Shen et al.'s figure.
    "sst2": (83.3, 84.3),
    "sst1": (44.6, 46.1),
    "trec": (89.8, 91.8),
    "mr": (77.2, 78.2),
    "subj": (92.0, 93.0),
}
SUBJ_TARGETS = {"linear-embedding": 89, "ttbb": 89, "ttbb-tuned": 92, "ttbb-lazy": "-", "ttbb-exact": "-"}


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
