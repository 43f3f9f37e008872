"""The usual way to score a corpus with fastText, inside one build's own environment.

Usage: python scoring_worker.py train TRAIN MODEL, or: score MODEL OUT_FOLDER SHARD...
"""

import json
import multiprocessing
import sys
from pathlib import Path

from fasttext_worker import fasttext
from timing import FASTTEXT_SETTINGS, THREADS


def score(shard: str) -> None:
    with Path(shard).open(encoding="utf-8") as lines, Path(folder, Path(shard).name).open("w") as out:
        for line in lines:
            record = json.loads(line)
            labels, probabilities = model.predict(record["text"].replace("\n", " "))
            record["prediction"], record["probability"] = labels[0], float(probabilities[0])
            out.write(json.dumps(record) + "\n")


if __name__ == "__main__":
    if sys.argv[1] == "train":
        fasttext.train_supervised(sys.argv[2], thread=THREADS, verbose=0, **FASTTEXT_SETTINGS).save_model(sys.argv[3])
    else:
        model, folder = fasttext.load_model(sys.argv[2]), sys.argv[3]
        Path(folder).mkdir()
        with multiprocessing.get_context("fork").Pool(THREADS) as pool:  # Forked, so the model is loaded once.
            pool.map(score, sys.argv[4:], chunksize=1)
