"""Under any mix of options, a run works or gives one clear error, and its scores are honest.

Most draws have coin-flip labels, which can be remembered but not learnt, and copies of each message wherever
they might leak. The others name the label in the text, so a low score shows labels that were mixed up.
SHALLOWS_DRAWS asks for more draws.
"""

import os
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pytest

import shallows
from shallows.base.errors import DataError, SettingError, TrainingError

DRAWS = int(os.environ.get("SHALLOWS_DRAWS", 30))
MESSAGES = 500
SIDES = np.array(["heads", "tails"])
TASKS = {"single-label": 0.55, "multi-label": 0.15, "regression": 0.1, "pair": 0.1, "ranking": 0.05, "tagging": 0.05}
# For each metric: what guessing scores at best, a bound on its standard deviation for one row, and a good score.
CHANCE = {
    "accuracy": (0.5, 0.5, 0.8),
    "micro_f1": (2 / 3, 0.4, 0.8),
    "pearson": (0, 1, 0.7),
    "roc_auc": (0.5, 0.6, 0.8),
}
METRICS = {"multi-label": "micro_f1", "regression": "pearson", "ranking": "roc_auc"}
# One who asks for these may be refused. Any other error is a fault.
REFUSALS = "this task is", "--precision", "every group in the latest rows", "tagging", "ranking"


class Draw(NamedTuple):
    task: str = "single-label"
    models: str = "bow"
    teacher: str | None = None
    learnable: bool = False
    soft: bool = False
    fields: bool = False
    feature: bool = False
    group: bool = False
    time: bool = False
    late_label: bool = False
    dev: bool = False
    precision: bool = False
    unlabelled: bool = False


def drawn(seed):
    random = np.random.default_rng(seed)
    task, flags = str(random.choice(list(TASKS), p=list(TASKS.values()))), random.random(10) < 0.4
    teacher = random.choice([None, "oracle", "saved"]) if flags[-1] else None
    models = {"ranking": "overlap", "tagging": "crf"}.get(task) or random.choice(["bow", "fused,bow,ensemble"])
    return Draw(task, str(models), teacher, *flags.tolist())


# Chance seldom draws these.
RARE = [Draw(learnable=True, soft=True, time=True), Draw(learnable=True, time=True, feature=True, late_label=True)]


class World:
    """Messages in order of time. Each has two coins, which decide its label under every task."""

    def __init__(self, draw, random):
        self.draw, self.random = draw, random
        self.coins = random.integers(0, 2, (2 * MESSAGES, 2))
        words = [[f"w{n}" for n in row] for row in random.integers(0, 100_000, (2 * MESSAGES, 12))]
        hints = [[f"first{first}", f"second{second}"] * draw.learnable for first, second in self.coins]
        self.texts = [" ".join([f"id{n}", *hints[n], *words[n]]) for n in range(2 * MESSAGES)]

    def with_copies(self, messages):
        """Those messages, and for some of them a copy or a follow-up that quotes it."""
        again = self.random.choice(messages, len(messages) // 2)
        prefixes = [""] * len(messages) + self.random.choice(["", "Any news? > "], len(again)).tolist()
        return self.table(np.concatenate([messages, again]), prefixes)

    def table(self, messages, prefixes):
        draw, random, rows = self.draw, self.random, len(messages)
        texts = [prefix + self.texts[message] for prefix, message in zip(prefixes, messages, strict=True)]
        if draw.task == "tagging":
            texts = [text.split() for text in texts]
        labels = [self.label(message, text) for message, text in zip(messages, texts, strict=True)]
        customers = messages // 5 if draw.task == "ranking" else messages // 8 + random.integers(0, 2, rows)
        columns = {"text": texts, "label": labels, "customer": customers, "amount": random.random(rows)}
        columns["subject"] = [f"topic{message // 5} matter" for message in messages]
        columns["day"] = messages + random.integers(0, 60, rows)
        return pa.table(columns)

    def label(self, message, text):
        draw, (first, second) = self.draw, self.coins[message].tolist()
        if draw.task in ("regression", "ranking"):
            return first + (second / 2 if draw.task == "regression" else 0)
        if draw.task == "tagging":
            return SIDES[[int(word[-1] in "13579") if draw.learnable else first for word in text]].tolist()
        if draw.task == "multi-label":
            shares = {"first": 0.1 + 0.8 * first, "second": 0.1 + 0.8 * second}
            return shares if draw.soft else [name for name, share in shares.items() if share > 0.5]
        if draw.soft:  # One label is never the likeliest.
            return {"unsure": 0.1, "heads": 0.7 - 0.5 * first, "tails": 0.2 + 0.5 * first}
        return "edge" if draw.late_label and MESSAGES - 6 <= message < MESSAGES else SIDES[first]

    def oracle(self, texts):
        """It knows every coin, so it would give away the label of any copy that it was asked about."""
        messages = [int(word[2:]) for text in texts for word in text.split() if word.startswith("id")]
        if self.draw.task == "multi-label":
            return [np.array(["first", "second"])[coins == 1].tolist() for coins in self.coins[messages]]
        return SIDES[self.coins[messages, 0]].tolist()

    def options(self):
        draw, labelled = self.draw, np.arange(MESSAGES)
        paired = draw.task in ("pair", "ranking")
        options = {
            "text": ["subject", "text"] if draw.fields or paired else "text",
            "label": "label",
            "task": draw.task,
        }
        options |= {"feature": "amount"} if draw.feature else {}
        options |= {"group": "customer"} if draw.group or draw.task == "ranking" else {}
        options |= {"time": "day"} if draw.time else {}
        options |= {"precision": 0.8} if draw.precision else {}
        options |= {"dev": self.with_copies(np.arange(MESSAGES - 50, MESSAGES + 150))} if draw.dev else {}
        if draw.unlabelled:
            # It quotes half of the labelled messages, so that some test rows leak and the others stay new.
            quoted = np.concatenate([labelled[::2], labelled + MESSAGES])
            options["unlabelled"] = self.table(quoted, ["See below. > "] * len(quoted)).drop_columns("label")
        if draw.teacher == "saved":
            texts = self.texts[: MESSAGES // 3]
            options["teacher"] = shallows.Classifier("bow").fit(texts, self.oracle(texts)).model_
        elif draw.teacher:
            options["teacher"] = self.oracle
        return self.with_copies(labelled), options | {"vectors": None, "threads": 1}


def refusal_of(action):
    """The result, and None; or else None and an error that says what to do."""
    try:
        return action(), None
    except (DataError, SettingError, TrainingError) as error:
        assert any(reason in str(error) for reason in REFUSALS) and "\n" not in str(error), error
        return None, str(error)


@pytest.mark.parametrize(("seed", "draw"), list(enumerate([*RARE, *map(drawn, range(DRAWS))])))
def test_a_run_is_honest_or_clearly_refused(seed, draw):
    data, options = World(draw, np.random.default_rng(seed)).options()
    metric, preset = METRICS.get(draw.task, "accuracy"), draw.models.split(",")[0]
    model, _ = refusal_of(lambda: shallows.train(data, model=preset, **options))
    if model:
        assert len(shallows.load(model.to_bytes()).predict(data.slice(0, 3))) == 3
    board, refusal = refusal_of(lambda: shallows.compare(data, models=draw.models, trials=1, metric=metric, **options))
    if draw.task == "single-label" and not (draw.group and draw.time):
        assert refusal is None, draw
    if refusal:
        return
    results, (chance, deviation, good) = board.results, CHANCE[metric]
    new_rows = results["rows"]["test"] - results["audit"]["test_rows_in_train"]
    for row in results["models"]:
        score = row["test"] if row["test_new"] is None else row["test_new"]
        if draw.learnable and row["name"] == results["recommended"] and draw.task != "ranking":
            assert score > good, (draw, row)
        if not draw.learnable and row["name"] != "teacher":
            # Copies among the new rows err together, so they count as half as many.
            assert new_rows >= 10 and score < chance + 3 * deviation / np.sqrt(new_rows / 2), (draw, row)
