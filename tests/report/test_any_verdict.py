"""Under any mix of options, what `compare` prints applies to this run, and is said once.

SHALLOWS_DRAWS asks for more draws.
"""

import json
import os
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import TOPICS, topics

import shallows
from shallows.base import wording

DRAWS = int(os.environ.get("SHALLOWS_DRAWS", 24))
TASKS = ["single-label"] * 4 + ["binary", "multi-label", "regression", "pair", "ranking", "tagging"]
# Words that mean something only to one who gave one of these options, or has one of these tasks.
JARGON = {
    r"\bgroups?\b": {"--group"},
    r"\bquer(y|ies)\b": {"ranking"},
    r"\bpair(s|ed)?\b": {"pair", "ranking"},
    r"\bteacher\b": {"--teacher"},
    r"\b(target|threshold|abstains?|never answers)\b": {"--precision"},
    r"\blatest\b": {"--time"},
    r"\boutside\b": {"--teacher", "--predictions"},
    r"to_label": {"--unlabelled"},
    r"PyTorch|out-of-fold|\bfolds\b": set(),
}


def table(task, rows, seed, noise):
    """Twelve labels, some of them rare, unless the task needs something else."""
    random = np.random.default_rng(seed)
    (texts, names), others = topics(rows, seed=seed, noise=noise), topics(rows, seed=seed + 1)[0]
    kinds = random.choice(4, rows, p=[0.7, 0.2, 0.07, 0.03])
    texts = [f"{text} kind{kind * (random.random() < 0.7)}" for text, kind in zip(texts, kinds, strict=True)]
    labels = {
        "binary": [name == "food" for name in names],
        "multi-label": [[name, f"kind{kind}"] for name, kind in zip(names, kinds, strict=True)],
        "regression": [len(name) + random.random() for name in names],
        "ranking": [int(name == "food") for name in names],
        "tagging": [["B-food" if word in TOPICS["food"] else "O" for word in text.split()] for text in texts],
    }.get(task, [f"{name}{kind}" for name, kind in zip(names, kinds, strict=True)])
    columns = {"text": [text.split() for text in texts] if task == "tagging" else texts, "label": labels}
    return pa.table(columns | {"other": others, "shop": np.arange(rows) // 6, "day": np.arange(rows)})


def drawn(seed):
    """The task, and the options with their values. The files that they name are written."""
    random = np.random.default_rng(seed)
    task, noise = TASKS[seed % len(TASKS)], random.choice([0.05, 0.2, 1], p=[0.45, 0.45, 0.1])
    pq.write_table(table(task, 480, seed, noise), "data.parquet")
    pq.write_table(table(task, 150, seed + 100, noise), "test.parquet")
    pq.write_table(table(task, 200, seed + 200, noise).select(["text"]), "more.parquet")
    is_plain = task in ("single-label", "binary")
    lineups = ["bow", "majority,bow,fasttext", "majority,fused,bow,chars,ensemble"]
    options = {"--models": {"ranking": "majority,overlap", "tagging": "majority,crf"}.get(task, random.choice(lineups))}
    options |= {"--group": "shop"} if task == "ranking" else {}
    possible = [
        {"--test": "test.parquet"},
        {"--save": random.choice(["best", "fastest"])},
        {} if task == "ranking" else random.choice([{"--group": "shop"}, {"--time": "day"}]),
        {"--metric": random.choice(["macro_f1", "accuracy"])} if is_plain else {},
        {"--precision": random.choice([0.7, 0.9, 0.999])} if is_plain or task == "multi-label" else {},
        {"--unlabelled": "more.parquet", "--teacher": "old"} if is_plain else {},
        {"--predictions": "earlier=old"} if is_plain else {},
    ]
    for some in possible:
        options |= some if random.random() < 0.4 else {}
    if is_plain:
        shallows.train(table(task, 200, seed + 300, 0), text="text", label="label", model="bow", out="old")
    return task, options


def sentences(text):
    return [own for block in text.split("\n\n") for own in re.split(r"(?<=\.) ", " ".join(block.split())) if own]


@pytest.mark.parametrize("seed", range(DRAWS))
def test_it_says_what_applies_and_says_it_once(cli, seed):
    task, options = drawn(seed)
    columns = ["--text", "text", *["--text", "other"] * (task in ("pair", "ranking")), "--label", "label"]
    fixed = ["--task", task.replace("binary", "single-label"), "--trials", 1, "--vectors", "none", "--threads", 1]
    given = [word for item in options.items() for word in item]
    done = cli("compare", "data.parquet", *columns, *fixed, *given, "--out-dir", "out")
    assert done.code == 0, done.err
    results, shown = json.loads(Path("out/results.json").read_text()), " ".join(done.out.split())
    verdict, steps = results["verdict"], results["next_steps"]
    assert all(part in shown for part in (*verdict, *steps))

    said = Counter([*sentences(done.out), *done.err.removeprefix("Warning: ").splitlines()])
    assert max(said.values()) == 1, said.most_common(1)
    assert len(steps) <= 3
    assert not set(re.findall(r"--[a-z-]+", " ".join([*steps, *results["warnings"]]))) & options.keys()
    assert f"--save {options.get('--save')}" not in shown
    for words, occasions in JARGON.items():
        assert occasions & {task, *options} or not re.search(words, shown), (words, done.out)
    assert not re.search(r"[+-]0\.0+(?!\d)", shown)

    # Its opening is about the file that was saved.
    row = next(row for row in results["models"] if row["name"] == results["saved"])
    model = shallows.load("out/model.safetensors")
    assert verdict[0].startswith(f"The chosen model, {row['name']},")
    assert re.search(rf"^>. {row['name']} ", done.out, re.MULTILINE)
    is_silent = set(shallows.thresholds(model)["thresholds"].values()) == {None} if "--precision" in options else False
    assert ("never answers" in shown) == is_silent
    if "--precision" not in options:
        assert wording.score_with_unit(results["metric"], row["test"]) in verdict[0]
    elif row["metrics"].get("coverage"):
        assert f"answers {row['metrics']['coverage']:.1%} of" in verdict[0]
        assert f"{row['metrics']['precision']:.1%} of its answers are right" in verdict[0]
    assert f"its file is {wording.size(row['bytes'])}" in " ".join(verdict)
    if results["saved"] != results["best"]:
        assert re.search(rf"{results['best']} (scored best|ignores the text)", shown)

    # Every label with an unmet target is named or counted.
    if unmet := model.tuning.get("unmet"):
        (sentence,) = (own for own in sentences(done.out) if "never given" in own)
        counted = sum(map(int, re.findall(r"and (\d+) more\.", sentence)))
        assert sentence.count("(") + counted == len(unmet)
