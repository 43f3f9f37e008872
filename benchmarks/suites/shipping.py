"""Whether a model answers the same once it has left us: as ONNX in ONNX Runtime, and as a .bin or .ftz in fastText."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow.parquet as pq

import shallows
from benchmarks.harness import Bench
from shallows.onnx.checking import TOLERANCE, Exported

SETS = ("banking77", "germeval2018", "zh_waimai")
TIMED_TEXTS = 1000


def run(bench: Bench) -> None:
    rows = []
    for name in bench.sets(*SETS):
        for preset in "quick", "fused":
            r = bench.measured(f"{name}-{preset}", partial(_measure_onnx, bench, name, preset))
            speed = bench.measured(f"{name}-{preset}-speed", partial(_time_onnx, bench, name, preset))
            sizes = [f"{r[side] / 1e6:.1f}" for side in ("bytes", "onnx_bytes")]
            times = [f"{1e6 * speed[side]:.0f}" for side in ("own", "onnx")]
            rows.append([name, preset, r["texts"], f"{r['close']:.2%}", f"{r['largest']:.1e}", *sizes, *times])
    header = ["Data", "Preset", "Texts", f"Within {TOLERANCE}", "Largest gap", "MB", "ONNX MB", "µs", "ONNX µs"]
    bench.table("ONNX Runtime on one thread, one text a call", header, rows)

    rows = []
    for name in bench.sets(*SETS):
        for suffix in ".bin", ".ftz":
            r = bench.measured(f"{name}{suffix}", partial(_measure_fasttext, bench, name, suffix))
            accuracies = [f"{100 * r[side]:.2f}" for side in ("reported", "fasttext")]
            rows.append([name, suffix, f"{r['bytes'] / 1e6:.1f}", *accuracies])
    bench.table("Accuracy on raw text", ["Data", "File", "MB", "shallows evaluate", "fasttext-community"], rows)


def _measure_onnx(bench: Bench, name: str, preset: str) -> dict[str, float]:
    (train, test), path = bench.split(name), bench.scratch(f"{name}-{preset}.safetensors")
    model, onnx = shallows.train(train, model=preset, out=path), path.with_suffix(".onnx")
    shallows.export(path, out=onnx)
    gaps = Exported(onnx.read_bytes()).differences(model, pq.read_table(test)["text"].to_pylist())
    sizes = {"bytes": path.stat().st_size, "onnx_bytes": onnx.stat().st_size}
    return {"texts": len(gaps), "close": float((gaps <= TOLERANCE).mean()), "largest": float(gaps.max()), **sizes}


def _time_onnx(bench: Bench, name: str, preset: str) -> dict[str, float]:
    path = bench.scratch(f"{name}-{preset}.safetensors")
    texts = pq.read_table(bench.split(name)[1])["text"].to_pylist()[:TIMED_TEXTS]

    def seconds_each(answer: Callable[[str], Any]) -> float:
        answer(texts[0])
        started = time.perf_counter()
        for text in texts:
            answer(text)
        return (time.perf_counter() - started) / len(texts)

    exported = Exported(path.with_suffix(".onnx").read_bytes())
    return {"own": seconds_each(shallows.load(path).predict_proba), "onnx": seconds_each(exported.outputs)}


def _measure_fasttext(bench: Bench, name: str, suffix: str) -> dict[str, float]:
    import fasttext

    (train, test), path = bench.split(name), bench.scratch(f"{name}{suffix}")
    shallows.train(train, out=path)
    table = pq.read_table(test)
    answers, _ = fasttext.load_model(str(path)).predict([text.replace("\n", " ") for text in table["text"].to_pylist()])
    right = [given == [f"__label__{label}"] for given, label in zip(answers, table["label"].to_pylist(), strict=True)]
    reported = shallows.evaluate(path, test)["accuracy"]
    return {"bytes": path.stat().st_size, "reported": reported, "fasttext": float(np.mean(right))}
