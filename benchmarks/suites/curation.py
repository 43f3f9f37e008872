"""Three models and three conditions over a corpus: in one pass, in three, and in a Python loop over fastText.

The corpus repeats English, German and Chinese sets. The "quality" and "edu" models stand in for real ones: they
know IMDB's good reviews and AG News's science. Each figure is whole processes.
"""

import json
import os
import resource
import shutil
import time
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

import shallows
from benchmarks.harness import FASTTEXT_BUILDS, SHALLOWS, Bench, output
from benchmarks.peer_data import read_shuffled
from benchmarks.suites.scoring import WORKER as TRAINER
from benchmarks.timing import THREADS

MEGABYTES = int(os.environ.get("SHALLOWS_BENCH_MB", "200"))
SHARDS = 20
SETS = ("ag_news", "imdb", "germeval2018", "zh_shopping")
GOOD = {"quality": ("imdb", "positive"), "edu": ("ag_news", "Sci/Tech")}
KINDS = {"fastText's": ".bin", "ours": ".safetensors"}
WORKER = Path(__file__).parents[1] / "curation_worker.py"

LANGUAGE = ["--as", "lang"]
KEEP_LANGUAGE = ["--keep", "lang=en,de", "--keep", "lang_probability>=0.65"]
KEEP_QUALITY = ["--keep", "quality>=0.5"]

Command = Sequence[object]
Seconds = dict[str, float]


def run(bench: Bench) -> None:
    if len(bench.sets(*SETS)) < len(SETS):
        return
    records = bench.measured(f"{MEGABYTES}-mb-corpus", partial(prepare, bench))
    passes = {kind: bench.measured(f"{MEGABYTES}-mb{end}", partial(_passes, bench, end)) for kind, end in KINDS.items()}
    rows = []
    for kind, found in passes.items():
        for name, own in found["times"].items():
            times = f"{own['wall']:.1f}", f"{own['cpu']:.1f}", f"{found['times']['One']['cpu'] / own['cpu']:.0%}"
            rows.append([kind, name, *times, f"{found['kept']:,}", "yes" if found["same"][name] else "NO"])
    header = ["Quality models", "Passes", "Seconds", "CPU seconds", "One pass's share of the CPU", "Kept", "Same"]
    bench.table(f"{MEGABYTES} MB, {records:,} records, on {THREADS} cores", header, rows)

    found = bench.measured(f"{MEGABYTES}-mb-loop", partial(_loop, bench))
    rows = [[f"Python loop, {found['build']}", "fastText's", f"{found['loop']:.1f}", "1.0"]]
    rows += [["One pass", kind, f"{own:.1f}", f"{found['loop'] / own:.1f}"] for kind, own in found["ours"].items()]
    bench.table("Beside fastText", ["Program", "Quality models", "Seconds", "Times the loop's speed"], rows)
    print(f"With the same models, {found['both']:,} records are kept by both, of {found['either']:,} by either.")


def _passes(bench: Bench, suffix: str) -> dict[str, Any]:
    """Three passes may each drop what it can, or each add a column to the whole corpus and the last choose."""
    (language, quality, edu), corpus = _models(bench, suffix), bench.scratch("corpus")
    first, second, out = map(bench.scratch, ("first", "second", "out"))

    def three(*keeps: list[str]) -> list[Command]:
        only = [word for name in ("id", "lang", "lang_probability", "quality") for word in ("--only", name)]
        return [
            _predict(language, corpus, first, *LANGUAGE, *keeps[0]),
            _predict(quality, first, second, "--score", "good", "--as", "quality", *keeps[1]),
            _predict(edu, second, out, "--score", "good", "--as", "edu", *only, *keeps[2]),
        ]

    ways = {
        "One": [_one_pass(bench, suffix, corpus, out)],
        "Three, each filtering": three(KEEP_LANGUAGE, KEEP_QUALITY, []),
        "Three, the last filtering": three([], [], KEEP_LANGUAGE + KEEP_QUALITY),
    }
    _timed([_one_pass(bench, suffix, corpus / "00.jsonl", out)], out)  # Warms the file cache.
    times, records = {}, {}
    for name, commands in ways.items():
        times[name], records[name] = _timed(commands, first, second, out), list(_records_in(out))
    same = {name: own == records["One"] for name, own in records.items()}
    return {"times": times, "same": same, "kept": len(records["One"])}


def _loop(bench: Bench) -> dict[str, Any]:
    """With whichever build is the fastest on one shard for each core."""
    corpus, out, theirs = map(bench.scratch, ("corpus", "out", "theirs"))
    shards = sorted(corpus.iterdir())

    def loop(build: str, shards: Sequence[Path]) -> float:
        return _timed([[bench.peer_python(build), WORKER, *_models(bench, ".bin"), theirs, *shards]], theirs)["wall"]

    trials = {build: loop(build, shards[:THREADS]) for build in FASTTEXT_BUILDS}
    build = min(trials, key=trials.__getitem__)
    found: dict[str, Any] = {"trials": trials, "build": build, "loop": loop(build, shards), "ours": {}}
    for kind, suffix in KINDS.items():
        found["ours"][kind] = _timed([_one_pass(bench, suffix, corpus, out)], out)["wall"]
        if suffix == ".bin":
            own, other = ({record["id"] for record in _records_in(folder)} for folder in (out, theirs))
            found |= {"both": len(own & other), "either": len(own | other)}
    return found


def _one_pass(bench: Bench, suffix: str, data: Path, out: Path) -> Command:
    language, quality, edu = _models(bench, suffix)
    also = ["--also", f"quality={quality}:good", "--also", f"edu={edu}:good"]
    return _predict(language, data, out, *LANGUAGE, *also, *KEEP_LANGUAGE, *KEEP_QUALITY, "--only", "id")


def _predict(model: Path, data: Path, out: Path, *options: str) -> Command:
    return [*SHALLOWS, "predict", model, data, *options, "--out-dir", out, "--threads", THREADS, "--quiet"]


def _models(bench: Bench, suffix: str) -> list[Path]:
    return [bench.data / "models" / "lid.176.ftz", *(bench.scratch(name + suffix) for name in GOOD)]


def _timed(commands: Sequence[Command], *folders: Path) -> Seconds:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    os.sync()  # Or this run would pay for writing out the last one's files.
    started, spent = time.perf_counter(), _cpu_seconds()
    for command in commands:
        output(command)
    return {"wall": time.perf_counter() - started, "cpu": _cpu_seconds() - spent}


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _records_in(folder: Path) -> Iterator[dict[str, Any]]:
    for shard in sorted(folder.glob("*.jsonl")):
        yield from map(json.loads, shard.read_bytes().splitlines())


def prepare(bench: Bench) -> int:
    """Train on test files, and fill the corpus from training files. Returns how many records it has."""
    for name, (data, good) in GOOD.items():
        texts, labels = read_shuffled(bench.split(data)[1])
        assert good in labels
        texts, labels = texts[:7600], ["good" if label == good else "other" for label in labels[:7600]]
        shallows.train({"text": texts, "label": labels}, out=bench.scratch(f"{name}.safetensors"))
        lines = [f"__label__{label} {' '.join(text.split())}\n" for text, label in zip(texts, labels, strict=True)]
        (train := bench.scratch("train.txt")).write_text("".join(lines), "utf-8")
        output([bench.peer_python(FASTTEXT_BUILDS[0]), TRAINER, "train", train, bench.scratch(f"{name}.bin")])
    texts = [text for name in SETS for text in pq.read_table(bench.split(name)[0])["text"].to_pylist()]
    order = np.random.default_rng(0).permutation(len(texts))
    endless = enumerate(cycle(json.dumps(texts[row], ensure_ascii=False) for row in order), 1)
    for shard in range(SHARDS):
        with bench.scratch(f"corpus/{shard:02}.jsonl").open("wb") as file:
            while file.tell() < MEGABYTES * 1e6 / SHARDS:
                number, text = next(endless)
                file.write(f'{{"id": {number}, "url": "https://example.org/{number}", "text": {text}}}\n'.encode())
    return number
