"""What is rerun, most valuable first, with the published accuracies in percent."""

from dataclasses import dataclass
from functools import partial

from benchmarks.reproduction import models
from benchmarks.reproduction.data import is_cross_validated
from benchmarks.reproduction.effort import Effort


@dataclass(frozen=True)
class Experiment:
    """`published` has a figure, or None, for each of `sets`. Experiments with one `name` share their cells."""

    name: str
    protocol: str
    search: models.Search
    sets: tuple[str, ...]
    published: dict[str, tuple[float | None, ...]]

    def figure(self, model: str, name: str) -> float | None:
        return dict(zip(self.sets, self.published[model], strict=False)).get(name)

    def repeats(self, model: str, name: str, effort: Effort) -> int:
        if is_cross_validated(name):
            return effort.folds
        if self.protocol == "untuned":
            return 1
        if is_deep(model):
            return effort.deep_repeats
        return effort.document_repeats if self.name in ("documents", "sentiment", "chinese") else effort.repeats


def is_deep(model: str) -> bool:
    return model.startswith("LSTM")


_linear = partial(Experiment, "linear", "sampled", models.ehrenberg_iter)
_documents = partial(Experiment, "documents", "tuned", partial(models.shen, tables=(None,)))
_bags = partial(Experiment, "bags", "untuned", models.wang_manning)
_sentences = partial(Experiment, "sentences", "tuned", models.shen)

BAGS = _bags(
    ("mr", "subj", "imdb"),
    {
        "NBSVM, bigrams": (79.4, 93.18, 91.22),
        "NBSVM, unigrams": (78.1, 92.40, 88.29),
        "SVM, bigrams": (77.7, 91.74, 89.16),
        "SVM, unigrams": (76.2, 90.84, 86.95),
        "Naive Bayes, bigrams": (79.0, 93.56, 86.59),
        "Naive Bayes, unigrams": (77.9, 92.58, 83.55),
    },
)
SPACES = _bags(
    ("imdb",),
    {
        "NBSVM, unigrams, split at spaces": (88.29,),
        "SVM, unigrams, split at spaces": (86.95,),
        "Naive Bayes, unigrams, split at spaces": (83.55,),
    },
)
CENTRING = _linear(
    ("ag2", "amazon", "imdb"),
    {
        "Linear embedding": (97.74, 77.11, 75.07),
        "TTBB": (),
        "TTBB, centred": (65.84, 75.97, 75.06),
    },
)
TRUNCATION = _linear(
    ("imdb",),
    {
        "Sparse BoW": (87.76,),
        "Sparse BoW, cut": (),
        "fastText": (76.43,),
        "fastText, whole": (),
        "Linear embedding": (75.07,),
        "Linear embedding, whole": (),
    },
)
LINEAR = _linear(
    ("ag2", "amazon", "imdb"),
    {
        "Sparse BoW": (97.50, 81.99, 87.76),
        "TF-IDF BoW": (),
        "LSTM": (98.96, 80.91, 75.84),
        "Linear embedding": (97.74, 77.11, 75.07),
        "fastText": (97.13, 80.85, 76.43),
        "TTBB": (65.84, 75.97, 75.06),
        "Tuned TTBB": (98.32, 81.26, 77.33),
        "Lazy update": (),
        "Exact update": (55.13, 52.75, 53.08),
    },
)
SENTENCES = _sentences(
    ("trec", "sst2", "sst1", "mr", "subj"),
    {
        "SWEM-aver": (92.2, 83.9, 45.2, 77.6, 92.5),
        "SWEM-max": (89.0, 83.6, 44.1, 76.9, 91.2),
        "SWEM-concat": (91.8, 84.3, 46.1, 78.2, 93.0),
    },
)
CONTROLLED = "SWEM-aver", "SWEM-concat"
CONTROLS = "case marked", "refitted", "grid", "released settings", "other vectors", "in PyTorch"
TREC = _sentences(("trec",), {f"{model}, {control}": () for model in CONTROLLED for control in CONTROLS})
DOCUMENTS = _documents(
    ("yahoo", "ag", "yelp_p", "yelp_f", "dbpedia"),
    {
        "SWEM-aver": (73.14, 91.71, 93.59, 60.66, 98.42),
        "SWEM-max": (72.66, 91.79, 93.25, 59.63, 98.24),
        "SWEM-concat": (73.53, 92.66, 93.76, 61.11, 98.57),
        "SWEM-hier": (73.48, 92.48, 95.81, 63.79, 98.54),
    },
)
SENTIMENT = Experiment(
    "sentiment",
    "tuned",
    models.shen,
    ("yelp_p", "yelp_f"),
    {"SWEM-concat": (93.76, 61.11), "SWEM-hier": (95.81, 63.79)},
)
HEADS = _documents(("yahoo", "yelp_p"), {"SWEM-concat": (73.53, 93.76), "SWEM-concat, linear head": (73.18, 93.66)})
CHINESE = Experiment(
    "chinese",
    "tuned",
    partial(models.shen, tables=("random",)),
    ("chinese",),
    {"SWEM-concat": (91.3,), "SWEM-hier": (96.2,)},
)
ORDER = _documents(
    ("yahoo", "yelp_p", "snli"),
    {
        "LSTM": (72.78, 95.11, 78.02),
        "LSTM, shuffled": (72.89, 93.49, 77.68),
        "SWEM-hier": (),
        "SWEM-hier, shuffled": (),
    },
)
PAIRS = Experiment(
    "pairs",
    "tuned",
    partial(models.shen, pairing="signed"),
    ("mrpc", "wikiqa", "snli", "mnli", "quora"),
    {"SWEM-concat": (71.5, 67.88, 83.3, 67.9, 83.03)},
)
EXPERIMENTS = (
    BAGS,
    SPACES,
    CENTRING,
    TRUNCATION,
    LINEAR,
    SENTENCES,
    TREC,
    DOCUMENTS,
    SENTIMENT,
    HEADS,
    CHINESE,
    ORDER,
    PAIRS,
)

# For each set and kind of vectors: the dimensions, and each model's accuracies in them and then trained directly.
_FROZEN = 10, 100, 200, 500, 1000
SUBSPACES = {
    ("ag", "frozen"): (
        _FROZEN,
        {"swem-max": (41.97, 68.18, 76.61, 82.20, 85.12, 91.67), "cnn": (29.72, 60.26, 71.13, 80.46, 84.87, 91.57)},
    ),
    ("ag", "trained"): (
        (0, 1, 2, 5, 10),
        {"swem-max": (91.20, 91.76, 91.80, 91.82, 91.92, 91.67), "cnn": (87.96, 91.18, 90.63, 90.53, 90.88, 91.66)},
    ),
    ("yelp_p", "frozen"): (
        _FROZEN,
        {"swem-max": (57.57, 70.33, 74.82, 77.32, 78.46, 93.19), "cnn": (52.38, 66.63, 71.14, 78.53, 83.31, 93.84)},
    ),
}
