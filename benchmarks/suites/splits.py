"""Whether the board's score is the score on later rows, on tickets generated so that the truth is known."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

import shallows
from benchmarks.harness import Bench
from shallows.data.values import as_examples
from shallows.selection.copies import text_hashes, units_of
from shallows.selection.splits import split_off_test

SOURCES = ("ag_news", "banking77", "yahoo_titles")
CLEAN = ("banking77", "mr", "sst2", "trec", "zh_waimai")
COPIED = ("ag_news", "mr", "banking77")
SEEDS, CLEAN_SEEDS, RUNS = range(5), range(20), 100
ROWS, RESAMPLED_ROWS, LATER_ROWS = 10_000, 3_000, 20_000
BOILERPLATE_SHARE, EDITED_SHARE = 0.2, 0.1
# Each one's share of the boilerplate, and how often it has its usual label and not a random one.
STOCK_TEXTS = {
    "I am out of the office until Monday and will reply when I return.": (0.4, 1.0),
    "Please call me back.": (0.25, 0.5),
    "Sent from the contact form on your website. No message was entered.": (0.15, 0.9),
    "Delivery Status Notification (Failure): your message could not be delivered.": (0.12, 1.0),
    "See attached.": (0.08, 0.0),
}
FOLLOW_UPS = ("Any news?", "I am still waiting.", "Could someone look at this, please?", "Hello again,", "See below.")
Generator = Callable[[pd.DataFrame, np.random.Generator], pd.DataFrame]


def plain(pool: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    return pool


def with_boilerplate(pool: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    shares, purities = np.array(list(STOCK_TEXTS.values())).T
    labels, stock = np.unique(pool.label), random.choice(len(shares), len(pool), p=shares)
    usual = random.random(len(pool)) < purities[stock]
    label = np.where(usual, labels[stock % len(labels)], random.choice(labels, len(pool)))
    replaced = random.random(len(pool)) < BOILERPLATE_SHARE
    text = np.array(list(STOCK_TEXTS), object)[stock]
    return pd.DataFrame({"text": np.where(replaced, text, pool.text), "label": np.where(replaced, label, pool.label)})


def with_replies(pool: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """Each message has up to three follow-ups that quote it. There are as many rows as in `pool`."""
    messages = random.integers(1, 5, len(pool))
    threads = np.repeat(np.arange(len(pool)), messages)[: len(pool)]
    turns = np.arange(len(pool)) - (np.cumsum(messages) - messages)[threads]
    openings = random.choice(FOLLOW_UPS, len(pool)).tolist()
    days = random.integers(1, 29, len(pool)).tolist()
    texts = [
        f"{opening}\n\nOn {day} May you wrote:\n> {text}" if turn else text
        for text, turn, opening, day in zip(pool.text.to_numpy()[threads], turns, openings, days, strict=True)
    ]
    return pd.DataFrame({"text": texts, "label": pool.label.to_numpy()[threads], "thread": threads})


def run(bench: Bench) -> None:
    def each(title: str, names: tuple[str, ...], measure: Callable[[Bench, str], dict[str, list[float]]]) -> None:
        rows = []
        for name in bench.sets(*names):
            figures = bench.measured(f"{measure.__name__}-{name}", partial(measure, bench, name))
            rows.append([name, *(", ".join(f"{100 * score:.1f}" for score in scores) for scores in figures.values())])
        if rows:
            bench.table(title, ["Set", *figures], rows)

    each("Boilerplate", SOURCES, boilerplate)
    each("Quoted replies", SOURCES, replies)
    each("Clean sets", CLEAN, clean)
    each("Coin-flip labels: test, new", COPIED, coin_flips)
    rows = []
    for name in bench.sets("ag_news", "yahoo_titles"):
        kinds = plain, with_boilerplate, with_replies
        covered = (bench.measured(f"{kind.__name__}-{name}", partial(coverage, bench, name, kind)) for kind in kinds)
        rows.append([name, *covered])
    bench.table(f"Intervals that cover the true score, of {RUNS}", ["Set", "Plain", "Boilerplate", "Replies"], rows)
    if bench.sets("ag_news"):
        bench.table("Finding copies", ["Texts", "Microseconds for each"], bench.measured("time", lambda: growth(bench)))


def boilerplate(bench: Bench, name: str) -> dict[str, list[float]]:
    data, later = _drawn(_pool(bench, name), with_boilerplate, ROWS, 0)
    boards = [_board(data, seed) for seed in SEEDS]
    scores, truths = list(map(_score, boards)), [_truth(board, later) for board in boards]
    return {
        "Board, by seed": scores,
        "Later rows": truths,
        "Largest gap": [_largest_gap(scores, truths)],
        "Equal texts together": [_score(_equal_texts_together(data, seed)) for seed in SEEDS],
    }


def replies(bench: Bench, name: str) -> dict[str, list[float]]:
    data, later = _drawn(_pool(bench, name), with_replies, ROWS, 0)
    boards = [_board(data, seed) for seed in SEEDS]
    scores, grouped = list(map(_score, boards)), [_score(_board(data, seed, group="thread")) for seed in SEEDS]
    leaky = _equal_texts_together(data, 0).results["models"][0]
    return {
        "Board, by seed": scores,
        "`--group thread`": grouped,
        "Largest gap from its mean": [_largest_gap(scores, np.mean(grouped))],
        "Gap between means": [np.mean(scores) - np.mean(grouped)],
        "Later rows": [np.mean([_truth(board, later) for board in boards])],
        "Leaky `--test`: all, new": [leaky["test"], leaky["test_new"]],
    }


def clean(bench: Bench, name: str) -> dict[str, list[float]]:
    data = _pool(bench, name)
    now = [_score(_board(data, seed)) for seed in CLEAN_SEEDS]
    before = [_score(_equal_texts_together(data, seed)) for seed in CLEAN_SEEDS]
    error = np.sqrt((np.var(now, ddof=1) + np.var(before, ddof=1)) / len(CLEAN_SEEDS))
    means = {"Board": np.mean(now), "Equal texts together": np.mean(before), "Standard error of the gap": error}
    return {heading: [figure] for heading, figure in means.items()}


def coin_flips(bench: Bench, name: str) -> dict[str, list[float]]:
    """Each original text has a random label, which its copies share. Anything above a half is a leak."""
    texts = _pool(bench, name).text.drop_duplicates().to_numpy()
    words = np.array(" ".join(texts[::10]).split())
    kinds = {
        "A third, six times": ([6, 1, 1] * 500, 0.0),
        "4 variants": ([4] * 1500, EDITED_SHARE),
        "40 variants": ([40] * 300, EDITED_SHARE),
    }
    figures = {}
    for kind, (copies, share) in kinds.items():
        scores = []
        for seed in SEEDS:
            random = np.random.default_rng(seed)
            originals = np.repeat(random.choice(texts, len(copies), replace=False), copies)
            labels = np.repeat(random.choice(["heads", "tails"], len(copies)), copies)
            data = pd.DataFrame({"text": [_edited(text, share, words, random) for text in originals], "label": labels})
            row = _board(data, seed).results["models"][0]
            scores.append([row["test"], row["test"] if row["test_new"] is None else row["test_new"]])
        figures[kind] = np.mean(scores, axis=0).tolist()
    return figures


def _edited(text: str, share: float, words: np.ndarray, random: np.random.Generator) -> str:
    """Of this `share` of its words, half are dropped and half replaced by any of `words`."""
    own = np.array(text.split(), object)
    draws = random.random(len(own))
    own = np.where(draws < share, random.choice(words, len(own)), own)
    return " ".join(own[draws >= share / 2])


def coverage(bench: Bench, name: str, generate: Generator) -> int:
    pool, covered = _pool(bench, name), 0
    for seed in range(RUNS):
        data, later = _drawn(pool, generate, RESAMPLED_ROWS, seed)
        board = _board(data, seed)
        low, high = board.results["models"][0]["interval"]
        covered += low <= _truth(board, later) <= high
    return covered


def growth(bench: Bench) -> list[tuple[str, str]]:
    """Texts of 40 words drawn from the set, each with one quotation. The time is one thread's, on the processor."""
    words, rows = np.array(" ".join(_pool(bench, "ag_news").text[:5000]).split(), object), []
    for count in (100, 25_000, 100_000, 400_000):
        texts = [" ".join(row) for row in np.random.default_rng(0).choice(words, (count // 2, 40))]
        examples = as_examples(texts + [f"Any news? > {text}" for text in texts], np.arange(count) % 2)
        started = time.process_time()
        units_of(examples)
        rows.append((f"{count:,}", f"{1e6 * (time.process_time() - started) / count:.1f}"))
    return rows[1:]  # The first loads SciPy.


def _pool(bench: Bench, name: str) -> pd.DataFrame:
    files = [path for split in ("train", "test", "all") if (path := bench.data / name / f"{split}.parquet").exists()]
    return pd.concat([pd.read_parquet(path, columns=["text", "label"]) for path in files], ignore_index=True)


def _drawn(pool: pd.DataFrame, generate: Generator, rows: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Today's tickets and later ones, generated alike from different rows of `pool`."""
    random = np.random.default_rng(seed)
    order = random.permutation(len(pool))
    return generate(pool.iloc[order[:rows]], random), generate(pool.iloc[order[rows : rows + LATER_ROWS]], random)


def _board(data: pd.DataFrame, seed: int, **options: object) -> shallows.Board:
    """Without `group`, the threads' column is withheld."""
    data = data if "group" in options else data[["text", "label"]]
    return shallows.compare(data, models="quick", trials=1, folds=2, seed=seed, threads=1, **options)


def _equal_texts_together(data: pd.DataFrame, seed: int) -> shallows.Board:
    """The control: a stratified split that knows neither boilerplate nor near copies."""
    examples = as_examples(data.text, data.label)
    units = np.unique(text_hashes(examples.inputs), return_inverse=True)[1]
    train, test = (data.iloc[part.source_rows - 1] for part in split_off_test(replace(examples, units=units), seed))
    return _board(train, seed, test=test)


def _score(board: shallows.Board) -> float:
    return board.results["models"][0]["test"]


def _truth(board: shallows.Board, later: pd.DataFrame) -> float:
    return float(np.mean(np.asarray(board.best.predict(later.text.tolist())) == later.label.to_numpy()))


def _largest_gap(scores: list[float], truths: list[float] | float) -> float:
    return float(np.abs(np.subtract(scores, truths)).max())
