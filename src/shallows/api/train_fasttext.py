"""`shallows.train` for an `out` that ends in .bin or .ftz: a model that fastText itself opens."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from shallows.api.labelled import reading_from
from shallows.api.options import LabelOptions, TrainingOptions
from shallows.base.errors import SettingError
from shallows.base.files import StrPath
from shallows.base.progress import log
from shallows.base.threads import thread_count
from shallows.data.loading import load_examples
from shallows.fasttext.scorer import FastTextScorer
from shallows.fasttext.training.from_examples import fit_fasttext
from shallows.models.model import Model
from shallows.training.run import Run

_HONOURED = {*LabelOptions.__annotations__, "task", "seed"}
_IMPLIED = {"model": "fasttext", "vectors": "none"}


def train_fasttext(
    data: Any, out: StrPath, settings: Mapping[str, Any] | Sequence[str], options: TrainingOptions, **rest: Any
) -> Model:
    """`rest` is the remainder of `train`'s keywords. fastText's file has no place for any that is given."""
    for name, value in {**options, **rest}.items():
        asks_nothing = value is None or (isinstance(value, str) and value == _IMPLIED.get(name))
        if not (asks_nothing or name in _HONOURED):
            raise SettingError(
                f"--out {out} names a fastText file, to which --{name.replace('_', '-')} does not apply. "
                "Leave it out, or use --out NAME.safetensors."
            )
    reading, run = reading_from(options), Run(options.get("seed") or 0, thread_count(options.get("threads")))
    examples = load_examples(data, reading)
    model = fit_fasttext(examples, settings, run, small=Path(out).suffix.lower() == ".ftz")
    assert isinstance(model.scorer, FastTextScorer)
    model.scorer.save_fasttext(out)
    log.info(f"Saved {out} ({Path(out).stat().st_size:,} bytes). Give fastText raw text, with spaces for newlines.")
    return model
