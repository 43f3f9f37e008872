"""Small jobs that between them use the whole core. Run as a script, it prints a digest of each result.

Usage, from the repository's root: python tests/workload.py
"""

import hashlib
import json
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
from support import topics, write_vectors

import shallows
from shallows import CRF, NBSVM, SWEM, TTBB, BagOfWords, Classifier, FastText, Fused, Regressor, Tagger, core, fasttext

SAVED = Path(__file__).resolve().parent / "compatibility" / "models"
DEEP = "cnn", "lstm", "transformer", "fine-tuned"  # PyTorch runs these.
TEXTS, LABELS = topics(45, noise=0.2)
TEXTS = [f"{text} {'Café 中文 😀!' if label == 'food' else ''}" for text, label in zip(TEXTS, LABELS, strict=True)]
PAIRS = list(zip(TEXTS, TEXTS[:20] + TEXTS[20:][::-1], strict=True))
TAGS = [["B-LONG" if len(word) > 4 else "O" for word in text.split()] for text in TEXTS]
SMALL = {"vectors": "vectors.txt"}
FITS = {
    "bow": (Classifier(BagOfWords(chars=(2, 3))), TEXTS, LABELS),
    "many labels": (Classifier(BagOfWords(weighting="rarity")), TEXTS, [[label, label[0]] for label in LABELS]),
    "numbers": (Regressor(BagOfWords()), TEXTS, [len(label) for label in LABELS]),
    "nbsvm": (Classifier(NBSVM()), TEXTS, [label == "food" for label in LABELS]),
    "fused": (Classifier(Fused(**SMALL)), TEXTS, LABELS),
    "fasttext": (Classifier(FastText(dim=11, subwords=(3, 3), fold_head=False)), TEXTS, LABELS),
    "swem": (Classifier(SWEM(hidden=9, epochs=2, **SMALL)), TEXTS, LABELS),
    "swem-hier": (Classifier(SWEM(pooling="hier", hidden=4, epochs=2, quantise=False, **SMALL)), TEXTS, LABELS),
    "ttbb": (Classifier(TTBB(table="tuned", update="gradient", epochs=2, **SMALL)), TEXTS, LABELS),
    "overlap": (Classifier("overlap"), PAIRS, [first == second for first, second in PAIRS]),
    "crf": (Tagger(CRF(window=3, **SMALL)), TEXTS[:12], TAGS[:12]),
}


def fasttext_files(folder):
    """A model of each loss, one dense, one quantised and one pruned as well."""
    rows = folder / "rows.txt"
    rows.write_text("".join(f"__label__{label} {text}\n" for text, label in zip(TEXTS, LABELS, strict=True)), "utf-8")
    settings = {"dim": 5, "bucket": 300, "minn": 2, "maxn": 3, "wordNgrams": 2, "lr": 1.0, "thread": 1, "verbose": 0}
    for loss, quantising in [("softmax", None), ("ova", {}), ("hs", {"cutoff": 280, "qnorm": True})]:
        model = fasttext.train_supervised(rows, loss=loss, **settings)
        if quantising is not None:
            model.quantize(**quantising)
        model.save_model(path := folder / f"{loss}.bin")
        yield path


def answers(model, inputs):
    alone = model.predict(inputs[0]) if isinstance(inputs[0], str) else None
    scores = np.vstack(model.predict_proba(inputs)).tolist() if model.labels else None
    return repr([alone, model.predict(inputs), scores]).encode()


def results(folder):
    """Each job's name, and its result as bytes."""
    for path in sorted(SAVED.glob("*.safetensors")):
        if not path.name.startswith(DEEP):
            inputs = json.loads(path.with_suffix(".json").read_bytes())["inputs"]
            yield f"answers of the saved {path.stem}", answers(shallows.load(path), inputs)
    with chdir(folder):  # Settings hold the paths that they were given.
        write_vectors(Path("vectors.txt"), 11)
        for name, (estimator, inputs, targets) in FITS.items():
            model = estimator.set_params(n_jobs=1).fit(inputs, targets).model_
            yield f"trained {name}", model.to_bytes()
            yield f"answers of the trained {name}", answers(model, inputs)
    for path in fasttext_files(folder):
        model, lines = fasttext.load_model(path), TEXTS[:4]
        found = [model.predict(lines[0], 2), model.predict(lines), model["rainy"], model.get_subwords("rain")]
        found.append(model.f.predict(lines[0], 2, 0.0, "strict"))
        yield f"trained {path.name}", path.read_bytes()
        yield f"answers of the trained {path.name}", answers(shallows.load(path), lines) + repr(found).encode()


def digests():
    with tempfile.TemporaryDirectory() as folder:
        return {name: hashlib.sha256(result).hexdigest()[:16] for name, result in results(Path(folder))}


if __name__ == "__main__":
    print(json.dumps({"instruction set": core.INSTRUCTION_SET, **digests()}, indent=0))
