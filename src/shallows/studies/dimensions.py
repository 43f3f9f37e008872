"""What each dimension of SWEM-max stands for, and whether max pooling makes its vectors sparse (Shen et al. 2018)."""

from dataclasses import replace
from typing import Any

import numpy as np

from shallows.base import wording
from shallows.models.recipes.base import TEXT_TASKS, Recipe
from shallows.models.scorer import Float32
from shallows.models.scorers.encoder import Encoder
from shallows.models.scorers.pooled import Pooled
from shallows.studies.page import Figure, Page, PageTable, Section
from shallows.studies.setup import Setup
from shallows.text.vectors.loading import load_vectors
from shallows.training import fit_scorer
from shallows.training.run import Run

TASKS = TEXT_TASKS | {"ranking"}
MOST_TOKENS = 5_000_000
_TOP_WORDS = 5
_FREQUENT_WORDS = 500
_EDGES = np.linspace(-4, 4, 82)
_NEAR_ZERO = 0.1
_CLEAR_GAP = 0.03  # In mean sparsity; less than this cannot be seen in a histogram.


def sparsity(vectors: Float32) -> np.ndarray:
    """Hoyer's measure of each row: 0 if all its values are of one size, 1 if one alone is not zero."""
    root = np.sqrt(vectors.shape[1])
    return (root - np.abs(vectors).sum(axis=1) / np.linalg.norm(vectors, axis=1)) / max(root - 1, 1e-9)


def measure(setup: Setup, *, dim: int = 100) -> dict[str, Any]:
    """Both models start from random vectors, so that training alone shapes them."""
    names = "swem-max", "swem-aver"
    recipes = [setup.recipe(name, table="random", dim=dim, quantise=False) for name in names]
    pretrained = load_vectors(setup.vectors) if setup.vectors else None

    def train(recipe: Recipe, run: Run) -> tuple[Encoder, float]:
        scorer = fit_scorer(recipe, setup.train, replace(run, trial=True)).scorer  # A trial keeps its spellings.
        assert isinstance(scorer, Pooled) and isinstance(scorer.encoder, Encoder)
        return scorer.encoder, setup.score(scorer, setup.test)

    trained = dict(zip(names, setup.in_parallel(train, recipes), strict=True))
    vocabulary = trained["swem-max"][0].vocabulary
    table = trained["swem-max"][0].vectors()
    ids = np.concatenate([vocabulary.encode(block).ids for block in setup.train.inputs.joined().blocks()])
    frequent = np.argsort(-np.bincount(ids, minlength=len(vocabulary)), kind="stable")[:_FREQUENT_WORDS]
    tables = [
        {"name": name, "test": score, **_distribution(encoder.vectors(), frequent)}
        for name, (encoder, score) in trained.items()
    ]
    if pretrained and (rows := pretrained.lookup(vocabulary)[0])[frequent].any():
        tables.append({"name": "pretrained", "test": None, **_distribution(rows, frequent)})
    words = vocabulary.spell()
    tops = np.argsort(-table, axis=0, kind="stable")[:_TOP_WORDS].T
    dimensions = [
        {"dimension": place, "words": [words[row] for row in top], "values": table[top, place].tolist()}
        for place, top in enumerate(tops)
    ]
    return {
        "words": len(vocabulary),
        "frequent_words": len(frequent),
        "edges": _EDGES.tolist(),
        "tables": tables,
        "dimensions": dimensions,
        "settings": recipes[0].to_json(),
    }


def _distribution(table: Float32, frequent: np.ndarray) -> dict[str, Any]:
    """The whole table in units of its root mean square, and each frequent word in units of its own.

    The head's bias absorbs a shift of any dimension, so zero is arbitrary: frequent words start from their median.
    """
    whole, common = (rows[rows.any(axis=1)] for rows in (table, table[frequent]))
    about_zero = float(sparsity(common).mean())
    common = common - np.median(common, axis=0) if len(common) > 1 else common
    common = common[common.any(axis=1)]
    whole = whole / np.sqrt(np.mean(whole**2))
    common = common / np.sqrt(np.mean(common**2, axis=1, keepdims=True))
    return {
        "histogram": (np.histogram(whole, _EDGES)[0] / whole.size).tolist(),
        "frequent_histogram": (np.histogram(common, _EDGES)[0] / common.size).tolist(),
        "near_zero": float(np.mean(np.abs(whole) < _NEAR_ZERO)),
        "sparsity": float(sparsity(common).mean()),
        "sparsity_about_zero": about_zero,
    }


def present(results: dict[str, Any]) -> Page:
    def histogram(caption: str, key: str, unit: str) -> Figure:
        def draw(axes: Any) -> None:
            for table in results["tables"]:
                axes.stairs(100 * np.array(table[key]), results["edges"], label=table["name"], linewidth=1.5)
            axes.set(xlabel=f"value ÷ the {unit}'s root mean square", ylabel="% of values")
            axes.legend()

        return Figure(caption, draw)

    metric = results["metric"]
    rows = [
        [
            t["name"],
            f"{t['near_zero']:.0%}",
            f"{t['sparsity']:.2f}",
            f"{t['sparsity_about_zero']:.2f}",
            "–" if t["test"] is None else wording.score(metric, t["test"]),
        ]
        for t in results["tables"]
    ]
    values = Section(
        "The values",
        "A value that is seldom updated keeps its tiny random start, so a peak at zero proves little. The control "
        "takes frequent words alone, each on its own scale, beside swem-aver: about zero, as the paper looks, and "
        "about each dimension's median, since the head absorbs any shift. Each table is from one training. "
        "Sparsity is Hoyer's measure: about 0.22 for normal values, and 1 where a word uses one dimension. "
        f"Near zero is within {_NEAR_ZERO} units.",
        [
            histogram(f"All {results['words']:,} words.", "histogram", "table"),
            histogram(
                f"The {results['frequent_words']:,} most frequent words, less their median.",
                "frequent_histogram",
                "word",
            ),
        ],
        PageTable(
            [
                "Vectors",
                "Near zero, all words",
                "Sparsity about the median",
                "About zero",
                f"Test {wording.metric_name(metric)}",
            ],
            rows,
        ),
    )
    strongest = sorted(results["dimensions"], key=lambda dimension: -dimension["values"][0])
    rows = [
        [str(d["dimension"]), wording.clipped(" · ".join(d["words"]), 300), f"{d['values'][0]:.2f}"] for d in strongest
    ]
    words = Section(
        "The top words of each dimension",
        "The words with the largest values in swem-max, which decide that dimension's maximum. Strongest first.",
        table=PageTable(["Dimension", "Words", "Largest value"], rows, ["Words"], 20),
    )
    return Page("What do the dimensions of SWEM-max mean?", _conclusion(results, strongest[0]), [values, words])


def _conclusion(results: dict[str, Any], strongest: dict[str, Any]) -> list[str]:
    maximum, mean, *pretrained = results["tables"]
    centred, plain = (
        maximum[key] - max(table[key] for table in (mean, *pretrained)) > _CLEAR_GAP
        for key in ("sparsity", "sparsity_about_zero")
    )
    if centred and plain:
        headline = "Max pooling learns sparser vectors here: a frequent word concentrates on fewer dimensions."
    elif centred or plain:
        centres = ("the median", "zero") if centred else ("zero", "the median")
        headline = "The evidence is mixed: max pooling is clearly sparsest about {}, but not about {}.".format(*centres)
    else:
        headline = "Max pooling does not learn clearly sparser vectors here, once rare words are set aside."

    def figures(key: str, style: str) -> str:
        others = f", and {pretrained[0][key]:{style}} for the pretrained table" if pretrained else ""
        return f"{maximum[key]:{style}} for swem-max, against {mean[key]:{style}} for swem-aver{others}"

    return [
        headline,
        f"The sparsity of frequent words, about each dimension's median, is {figures('sparsity', '.2f')}.",
        f"Taken about zero instead, it is {figures('sparsity_about_zero', '.2f')}.",
        f"Over all words, the share of values near zero is {figures('near_zero', '.0%')}.",
        f"The strongest dimension is led by: {wording.clipped(' · '.join(strongest['words']), 200)}",
    ]
