"""Small models that fastText itself trained, of every loss and in every form."""

from functools import cache

import fasttext as reference
import numpy as np
import pytest

SYLLABLES = ["ka", "to", "Mi", "ré", "中", "文", "😀", "ß", "да", "x", "<", "longish"]
SMALL = {
    "dim": 7,
    "minn": 2,
    "maxn": 4,
    "wordNgrams": 3,
    "bucket": 997,
    "epoch": 8,
    "lr": 0.5,
    "thread": 1,
    "verbose": 0,
}
FORMS = {"dense": None, "coded": {"dsub": 3}, "pruned": {"cutoff": 400, "qnorm": True}}


def _lines(count, labels, seed):
    """Each label favours five words. Every fifth line has a second label."""
    words = ["".join(np.random.default_rng(word).choice(SYLLABLES, 1 + word % 5)) for word in range(5 * labels + 40)]
    random, shares = np.random.default_rng(seed), 1 / np.arange(3, labels + 3)
    for line in range(count):
        own = random.choice(labels, 1 + (line % 5 == 0), replace=False, p=shares / shares.sum())
        text = [words[5 * label + step] for label in own for step in random.integers(5, size=3)]
        text += random.choice(words[-40:], random.integers(1, 5)).tolist()
        yield " ".join([*(f"__label__{label}" for label in own), *random.permutation(text)]) + "\n"


class Lab:
    """Files in one folder, each made once."""

    def __init__(self, folder):
        self.folder = folder
        self.train, self.test = self.file("train", 1200, 9, 0), self.file("test", 400, 9, 1)
        self.texts = [line.rpartition("__label__")[2].partition(" ")[2] for line in self.lines(self.test)]
        self.model = cache(self._model)

    def file(self, name, count, labels, seed):
        path = self.folder / f"{name}.txt"
        path.write_text("".join(_lines(count, labels, seed)), "utf-8")
        return str(path)

    def lines(self, path):
        return (self.folder / path).read_text("utf-8").splitlines()

    def _model(self, loss="softmax", form="dense", **settings):
        model = reference.train_supervised(self.train, loss=loss, **SMALL | settings)
        if FORMS[form]:
            model.quantize(**FORMS[form])
        path = str(self.folder / f"{loss}-{form}-{self.model.cache_info().misses}.bin")
        model.save_model(path)
        return path

    @staticmethod
    def assert_same_scores(ours, theirs, texts, stepped=False):
        """A score may land one step of the sigmoid table away, but rarely; a tree may cut off another 1e-5."""
        gaps = []
        for text in texts:
            mine, wanted = (dict(zip(*model.predict(text, k=-1), strict=True)) for model in (ours, theirs))
            assert bool(mine) == bool(wanted)
            gaps += [abs(mine.get(label, 0) - wanted.get(label, 0)) for label in mine.keys() | wanted.keys()]
        assert max(gaps, default=0) < (1 / 120 if stepped else 1e-4)
        assert sum(gap >= 1e-4 for gap in gaps) <= len(gaps) // 500 + 1


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    return Lab(tmp_path_factory.mktemp("fasttext"))


@pytest.fixture
def small():
    return dict(SMALL)
