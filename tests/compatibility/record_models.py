"""Save a tiny model of each kind that `models/` lacks, with its predictions. Existing files are left alone.

Usage, from the repository's root: PYTHONPATH=tests python tests/compatibility/record_models.py
"""

import json
import os
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from support import topics, write_encoder, write_vectors

import shallows
from shallows import (
    CNN,
    CRF,
    LSTM,
    NBSVM,
    SWEM,
    TTBB,
    BagOfWords,
    Classifier,
    Ensemble,
    FastText,
    Fused,
    Regressor,
    Tagger,
    fasttext,
)
from shallows.base.schema import Schema
from shallows.data.loading import Reading, load_examples
from shallows.data.values import as_examples
from shallows.models.model import scores_of
from shallows.models.recipes.sides import FeatureValues, FieldWords
from shallows.models.scorers.blend import Cascade, margins
from shallows.models.scorers.fields import WithSides
from shallows.selection.one_model import train_model
from shallows.text.fields import inputs_for
from shallows.training import fit_model, fit_scorer
from shallows.training.run import Run
from shallows.training.shrinking import shrink_model

FOLDER = Path(__file__).resolve().with_name("models")
TEXTS, LABELS = topics(90, noise=0.2)
TEXTS = [f"{text} {'Café 中文 😀!' if label == 'food' else ''}" for text, label in zip(TEXTS, LABELS, strict=True)]
PROBES = [*topics(6, seed=1)[0], "CAFE\u0301 文, 😀 Rain", "unheard", ""]
DILUTED = [text + " zebra" * count for text in PROBES[:6] for count in range(4)]
PAIRS = list(zip(TEXTS, [*TEXTS[:45], *TEXTS[:45][::-1]], strict=True))
SAME = [int(first == second) for first, second in PAIRS]
TAGS = [["B-LONG" if len(word) > 4 else "O" for word in text.split()] for text in TEXTS]
INPUTS = {"text": PROBES, "pair": list(zip(PROBES, PROBES[:3] * 3, strict=True)), "tokens": [p.split() for p in PROBES]}
INPUTS["fields"] = list(zip(PROBES, PROBES[::-1], ["f", "s, w", "new"] * 3, [30, 41.5, None] * 3, strict=True))
SMALL = {"vectors": "vectors.txt"}


def fitted(recipe, inputs=TEXTS, answers=LABELS, estimator=Classifier):
    return estimator(recipe).fit(inputs, answers).model_


def from_file():
    Path("rows.csv").write_text(
        "text,label\n" + "".join(f"{t},{label}\n" for t, label in zip(TEXTS, LABELS, strict=True))
    )
    return train_model(BagOfWords(), load_examples("rows.csv", Reading()), Run(), precision=0.7)


def from_fasttext(loss, quantised=False):
    Path("rows.txt").write_text("".join(f"__label__{label} {t}\n" for t, label in zip(TEXTS, LABELS, strict=True)))
    model = fasttext.train_supervised(
        "rows.txt", loss=loss, dim=4, bucket=300, minn=2, maxn=3, wordNgrams=2, epoch=30, lr=1.0, thread=1, verbose=0
    )
    if quantised:
        model.quantize(qnorm=True, cutoff=300)
    model.save_model("model.bin")
    return shallows.load(Path("model.bin").read_bytes())


def imported_with_threshold():
    shallows.thresholds(from_fasttext("ns"), settings=0.8, out="imported.safetensors")
    return shallows.load("imported.safetensors")


def tiny_transformer():
    write_encoder(Path("encoder"))
    return fitted(shallows.Transformer(encoder="encoder"))


def fine_tuned_on_pairs():
    write_encoder(Path("modern"), "modernbert")
    return fitted(shallows.FineTuned(encoder="modern", epochs=3), PAIRS, SAME)


def cascade():
    table, other = fitted(Fused(**SMALL)), fitted(SWEM(hidden=4, **SMALL))
    margin = float(np.median(margins(table.scorer.score(PROBES).values))) + 0.05
    return replace(table, scorer=Cascade(table.scorer, 0.5, other.scorer, margin))


def of_records():
    """With the features and the first field's words as sides, whatever validation would say."""
    rows = [(*pair, label[0], len(pair[0])) for pair, label in zip(PAIRS[::-1], LABELS[::-1], strict=True)]
    columns = Schema(("title", "body"), features=("kind", "size"))
    examples = replace(as_examples(inputs_for(rows, columns), LABELS[::-1]), columns=columns)
    model = fit_model(BagOfWords(ngrams=1), examples, Run())
    sides = [fit_scorer(side, examples, Run()).scorer for side in (FeatureValues(), FieldWords())]
    return replace(model, scorer=WithSides((model.scorer, *sides), (0.6, 0.3, 0.4), np.float32([0.1, 0, -0.1])))


def with_goals():
    """It has an origin, and gives one of its two labels even where that is the less likely."""
    rows = [{"text": text, "label": label == "food"} for text, label in zip(TEXTS, LABELS, strict=True)]
    model = shallows.train(rows, model=BagOfWords(ngrams=1), precision={False: 0.7}, seed=1)
    shallows.thresholds(model, settings={True: 0.01}, out="goals.safetensors")
    return shallows.load("goals.safetensors")


MAKERS = {
    "bow-with-goals": with_goals,
    "records": of_records,
    "fused": lambda: fitted(Fused(**SMALL)),
    "fused-regression": lambda: fitted(
        Fused(vectors=None, counting="presence"), answers=[len(x) for x in LABELS], estimator=Regressor
    ),
    "cascade": cascade,
    "majority": lambda: fitted("majority"),
    "bow-abstaining": from_file,
    "bow-scoped": lambda: train_model(
        BagOfWords(ngrams=1), as_examples(TEXTS, [label == "food" for label in LABELS]), Run(), precision=0.7
    ),
    "scoped-three-labels": lambda: train_model(BagOfWords(ngrams=1), as_examples(TEXTS, LABELS), Run(), precision=0.6),
    "bow-multi-label": lambda: fitted(BagOfWords(weighting="rarity"), answers=[[label, label[0]] for label in LABELS]),
    "chars-regression": lambda: fitted(
        BagOfWords(ngrams=0, chars=(2, 3)), answers=[len(x) for x in LABELS], estimator=Regressor
    ),
    "nbsvm-binary": lambda: fitted(NBSVM(), answers=[label == "food" for label in LABELS]),
    "fasttext": lambda: fitted(FastText(dim=4, subwords=(3, 3), fold_head=False)),
    "swem-concat": lambda: fitted(SWEM(hidden=4, **SMALL)),
    "swem-hier-pairs": lambda: fitted(SWEM(pooling="hier", hidden=4, quantise=False, **SMALL), PAIRS, SAME),
    "ttbb": lambda: fitted(TTBB(table="tuned", update="gradient", **SMALL)),
    "overlap": lambda: fitted("overlap", PAIRS, SAME),
    "overlap-distinct-words": lambda: fitted(shallows.Overlap(ngrams=0), PAIRS, SAME),
    "ensemble": lambda: fitted(Ensemble(members=(NBSVM(ngrams=1), FastText(ngrams=1), SWEM(hidden=4, **SMALL)))),
    "shrunk": lambda: shrink_model(fitted(FastText(dim=8, ngrams=3, fold_head=False)), 16_000),
    "crf": lambda: fitted(CRF(window=3), TEXTS[:12], TAGS[:12], Tagger),
    "crf-vectors": lambda: fitted(CRF(window=3, vectors="vectors.txt"), TEXTS[:12], TAGS[:12], Tagger),
    "cnn": lambda: fitted(CNN(filters=4, hidden=4, **SMALL)),
    "lstm-tagger": lambda: fitted(LSTM(units=4, hidden=4, **SMALL), TEXTS, TAGS, Tagger),
    "transformer": tiny_transformer,
    "fine-tuned-pairs": fine_tuned_on_pairs,
    "imported-hs": lambda: from_fasttext("hs", quantised=True),
    "imported-ns": lambda: from_fasttext("ns"),
    "imported-ns-abstaining": imported_with_threshold,
    "imported-ova": lambda: from_fasttext("ova"),
}


def record(name, model):
    inputs = INPUTS[model.scorer.form]
    facts = {"task": model.task, "labels": model.labels, "settings": model.settings, "inputs": inputs}
    facts["predictions"] = model.predict(inputs)
    if model.labels:
        facts["probabilities"] = np.vstack(model.predict_proba(inputs)).astype(float).round(6).tolist()
    if model.scope:
        facts["unfamiliar"] = dict(zip(DILUTED, scores_of(model, DILUTED).unfamiliar.tolist(), strict=True))
    if model.training_rows and model.scorer.form == "text":
        facts["training_texts"] = TEXTS[:6]
    model.save(FOLDER / f"{name}.safetensors")
    (FOLDER / f"{name}.json").write_text(json.dumps(facts) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)  # Settings hold the paths they were given, so those stay relative.
        write_vectors(Path("vectors.txt"), 6)
        for name, make in MAKERS.items():
            if not (FOLDER / f"{name}.safetensors").exists():
                record(name, make())
