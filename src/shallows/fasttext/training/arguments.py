"""fastText's arguments, under its names and with its supervised defaults."""

import dataclasses
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from shallows.base.annotations import Between
from shallows.base.errors import SettingError
from shallows.base.tasks import LABEL_PREFIX
from shallows.fasttext.weights import LONGEST_NGRAM, Header, Loss
from shallows.models.recipes.base import NonNegative, Recipe

# The file keeps whole numbers in 32 bits.
Count = Annotated[int, Between(1, 2**31 - 1)]
Natural = Annotated[int, Between(0, 2**31 - 1)]
Length = Annotated[int, Between(0, LONGEST_NGRAM)]

# A file does not keep its learning rate. fastText retrains a loaded model at this one, its unsupervised default.
LOADED_RATE = 0.05


@dataclass(frozen=True, kw_only=True)
class Arguments(Recipe):
    """`ws`, `t` and `lrUpdateRate` are only recorded: the first two are unsupervised, and our rate falls smoothly."""

    input: str = ""
    lr: NonNegative = 0.1
    dim: Count = 100
    ws: Natural = 5
    epoch: Natural = 5
    minCount: Natural = 1
    minCountLabel: Natural = 0
    minn: Length = 0
    maxn: Length = 0
    neg: Natural = 5
    wordNgrams: Length = 1
    loss: Loss = "softmax"
    bucket: Natural = 2_000_000
    thread: int = 0
    lrUpdateRate: Natural = 100
    t: NonNegative = 1e-4
    label: str = LABEL_PREFIX
    verbose: int = 2
    pretrainedVectors: str = ""
    seed: int = 0
    autotuneValidationFile: str = ""
    autotuneMetric: str = "f1"
    autotunePredictions: int = 1
    autotuneDuration: NonNegative = 300.0
    autotuneModelSize: str = ""
    cutoff: Natural = 0
    dsub: Count = 2
    retrain: bool = False
    qnorm: bool = False
    qout: bool = False

    class_weight: ClassVar[None] = None  # type: ignore[misc]

    def header(self) -> Header:
        hashed = self.wordNgrams > 1 or self.maxn > 0
        if hashed and not self.bucket:
            raise SettingError("bucket is 0, which leaves no rows for word n-grams or subwords. Raise it.")
        values: dict[str, Any] = self.settings() | {"model": "supervised", "bucket": self.bucket if hashed else 0}
        return Header(**{field.name: values[field.name] for field in dataclasses.fields(Header)})
