"""The usual way to curate a corpus with three fastText models, inside one build's own environment.

Usage: python curation_worker.py LANGUAGE QUALITY TOPIC OUT_FOLDER SHARD...
"""

import json
import multiprocessing
import sys
from pathlib import Path
from typing import Any

from fasttext_worker import fasttext
from timing import THREADS


def probability(model: Any, text: str, label: str) -> float:
    labels, probabilities = model.predict(text, k=-1)
    return float(probabilities[list(labels).index(label)])


def curate(shard: str) -> None:
    """Like ours, it runs no model on a record that is already dropped."""
    with Path(shard).open(encoding="utf-8") as lines, Path(folder, Path(shard).name).open("w") as out:
        for line in lines:
            record = json.loads(line)
            text = record["text"].replace("\n", " ")
            (lang,), (sureness,) = language.predict(text)
            if lang not in ("__label__en", "__label__de") or sureness < 0.65:
                continue
            if (good := probability(quality, text, "__label__good")) < 0.5:
                continue
            scores = {"lang_probability": float(sureness), "quality": good}
            scores["edu"] = probability(topic, text, "__label__good")
            out.write(json.dumps({"id": record["id"], "lang": lang, **scores}) + "\n")


if __name__ == "__main__":
    (language, quality, topic), folder = map(fasttext.load_model, sys.argv[1:4]), sys.argv[4]
    Path(folder).mkdir()
    with multiprocessing.get_context("fork").Pool(THREADS) as pool:  # Forked, so the models are loaded once.
        pool.map(curate, sys.argv[5:], chunksize=1)
