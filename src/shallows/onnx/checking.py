"""Running an exported file beside its model, on texts chosen to find where they might differ."""

from collections.abc import Iterator, Sequence
from itertools import chain, product
from string import ascii_lowercase
from typing import Any

import numpy as np
import onnxruntime

from shallows.base.errors import ModelFileError
from shallows.models.decision import Decision, ManyLabels, OneLabel
from shallows.models.model import Model, scores_of

Record = str | tuple[str, ...]  # One text, or one for each field.

TOLERANCE = 1e-3
_ROUNDING = 1e-5

_AWKWARD = (
    *("", " \t\r\n", "?", "a", "\0\x7f\x1b[0m", "\ufeff\u200b\u00ad", "\u0301\u0316", "\U0010ffff"),
    "I CAN’T log in — it’s the 2nd time, e.g. on 3/4 (see https://example.org/a_b?c=1)!",
    "Straße ÜBER u\u0308ber İstanbul ΟΔΟΣ ǅ ﬁle ｆｕｌｌ ½ ﷺ e\u0301\u0323 e\u0323\u0301",
    "这家店很好吃，送餐太慢了。ｶﾞラス 한국어 ไม่ใช่ नहीं لا שָׁלוֹם достопримечательность",
    "good👍🏽bad👩‍👩‍👧 ❤️ 🇩🇪 $5€",
    "z" + "\u0301\u0316" * 40,
    " ".join("x" * length for length in (15, 16, 17, 32, 33, 40, 41, 300)),
    " ".join(map(chr, range(0x3000))),
    "".join(map(chr, range(0x4E00, 0xA000))),
    "the the the and of to " * 300,
)
_SAMPLED_WORDS = 480
_WORDS_IN_A_TEXT = 12


class Exported:
    """An exported file, in ONNX Runtime on one thread."""

    def __init__(self, content: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        self.inputs = [given.name for given in self._session.get_inputs()]
        self._names = [output.name for output in self._session.get_outputs()]

    def outputs(self, text: Record) -> list[np.ndarray]:
        fields = (np.frombuffer(field.encode(), np.uint8) for field in ([text] if isinstance(text, str) else text))
        return list(self._session.run(None, dict(zip(self.inputs, fields, strict=True))))

    def named_outputs(self, text: Record) -> dict[str, np.ndarray]:
        return dict(zip(self._names, self.outputs(text), strict=True))

    def differences(self, model: Model, texts: Sequence[Record]) -> np.ndarray:
        """For each text, the largest gap in a probability, or the relative gap in a number; 1 if the answers differ."""
        decision, scores = model.decision, scores_of(model, texts)
        found = [self.named_outputs(text) for text in texts]
        if not decision.labels:
            numbers = decision.choose(scores)
            gaps = np.abs(np.concatenate([own["prediction"] for own in found]) - numbers)
            return gaps / max(np.abs(numbers).max(), 1)  # type: ignore[no-any-return]
        probabilities = decision.probabilities(scores)
        gaps = np.abs(np.stack([own["probabilities"] for own in found]) - probabilities).max(axis=1)
        differs = [not _gives(own, answer) for own, answer in zip(found, decision.answers(scores), strict=True)]
        return np.maximum(gaps, differs & ~_close_calls(decision, probabilities))  # type: ignore[no-any-return]


def _gives(outputs: dict[str, np.ndarray], answer: Any) -> bool:
    labels = [] if answer is None else answer if isinstance(answer, list) else [answer]
    if "abstains" in outputs and outputs["abstains"].tolist() != [answer is None]:
        return False
    return bool(outputs["prediction"].tolist() == [str(label).encode(errors="replace").decode() for label in labels])


def _close_calls(decision: Decision, probabilities: np.ndarray) -> np.ndarray:
    """Where rounding may tip an answer: at a threshold, or between the two likeliest labels."""
    assert isinstance(decision, OneLabel | ManyLabels)
    close = (np.abs(probabilities - decision.thresholds) < _ROUNDING * decision.thresholds).any(axis=1)
    if isinstance(decision, OneLabel):
        close |= (probabilities > probabilities.max(axis=1, keepdims=True) - _ROUNDING).sum(axis=1) > 1
    return close  # type: ignore[no-any-return]


def require_faithful(content: bytes, model: Model) -> int:
    """Returns how many texts were tried."""
    exported = Exported(content)
    fields = len(exported.inputs)
    texts = _records([*_AWKWARD, *_familiar_texts(model, fields)], fields)
    gaps = exported.differences(model, texts)
    if not gaps.max() <= TOLERANCE:
        raise ModelFileError(
            f"The exported model differs from the original by {gaps.max():.3g} on {texts[int(gaps.argmax())]!r:.60}, "
            f"so it was not kept. Upgrade onnxruntime (now {onnxruntime.__version__}), or report this."
        )
    return len(texts)


def _records(texts: list[str], fields: int) -> Sequence[Record]:
    """Each text comes in every field, beside its neighbours."""
    return texts if fields == 1 else list(zip(*(texts[shift:] + texts[:shift] for shift in range(fields)), strict=True))


def _familiar_texts(model: Model, fields: int) -> Iterator[str]:
    """Words that the model knows: alone, in pairs, in capitals and misspelt. It keeps no spellings, so we guess."""
    spellings = chain(*(product(ascii_lowercase, repeat=length) for length in (2, 3)), map(chr, range(0xD800)))
    guesses = np.array(list(map("".join, spellings)), object)
    known = guesses[scores_of(model, guesses if fields == 1 else np.column_stack([guesses] * fields)).known]
    sample = known[:: len(known) // _SAMPLED_WORDS + 1]
    for first in range(0, len(sample), _WORDS_IN_A_TEXT):
        words = sample[first : first + _WORDS_IN_A_TEXT].tolist()
        yield from (" ".join(words), ", ".join(words * 2).upper(), "ing ".join(words * 2))
        yield " ".join(chain(*product(words, repeat=2)))
