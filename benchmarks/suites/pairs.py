"""Pairs and ranking under `compare`, beside the best figure of Shen et al. (2018) for any SWEM."""

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from benchmarks.harness import Bench

# The files to train and test on, the budget in seconds, the metrics and the published scores.
SETS = {
    "mrpc": ("train", "test", 60, ("accuracy", "f1"), "71.5 / 81.3"),
    "wikiqa": ("train", "test", 60, ("map", "mrr"), "68.1 / 69.2"),
    "sick": ("train", "test", 20, ("accuracy",), ""),
    "stsb": ("train", "test", 20, ("pearson",), ""),
    "snli": ("dev", "test", 20, ("accuracy",), "83.8, trained on the full set"),
    "mnli": ("train", "dev", 20, ("accuracy",), "68.2, trained on the full set"),
    "quora": ("dev", "test", 20, ("accuracy",), "83.0, trained on the full set"),
}


def run(bench: Bench) -> None:
    rows = []
    for name in bench.sets(*SETS):
        train_split, test_split, budget, metrics, published = SETS[name]
        train, test = (_shuffled(bench, name, split) for split in (train_split, test_split))
        vectors = ("--vectors", bench.vectors) if bench.vectors else ()
        results = bench.compare(name, train, test, "--budget", budget, *vectors)
        alone = next(f"{100 * row['test']:.1f}" for row in results["models"] if row["name"] == "overlap")
        scores = " / ".join(f"{100 * results['evaluate'][metric]:.1f}" for metric in metrics)
        sizes = (
            f"{pq.read_metadata(train).num_rows:,} ({train_split})",
            f"{results['evaluate']['rows']:,} ({test_split})",
        )
        rows.append((name, *sizes, " / ".join(metrics), results["saved"], scores, alone, published, f"{budget} s"))
    header = ("Set", "Trained on", "Tested on", "Metric", "Saved", "Score", "`overlap` alone", "Published", "Budget")
    bench.table("Pairs and ranking", header, rows)


def _shuffled(bench: Bench, name: str, split: str) -> Path:
    """WikiQA's early candidates are more often correct. With the rows shuffled, nothing can gain by that."""
    table, path = pq.read_table(bench.data / name / f"{split}.parquet"), bench.scratch(f"{name}-{split}.parquet")
    pq.write_table(table.take(np.random.default_rng(0).permutation(len(table))), path)
    return path
