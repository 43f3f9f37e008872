"""A classifier that was fine-tuned with Hugging Face's transformers, as a model that the board can score and time.

Its own class runs it, from safetensors weights. No code in the folder is run, and nothing is downloaded.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from shallows.base.clock import clock
from shallows.base.errors import DataError, SettingError
from shallows.base.phrases import counted, listed
from shallows.base.pytorch import choose_device, import_extra, require_extra, torch_threads
from shallows.base.spelling import spelt_as
from shallows.base.tasks import Form, Label
from shallows.data.examples import Examples
from shallows.data.positive import positive_place
from shallows.models.decision import Decision, ManyLabels, Number, OneLabel
from shallows.models.model import Model
from shallows.models.scorer import Scorer, Scores
from shallows.models.scorers.finetuned import texts_of
from shallows.models.scorers.padding import places_in_a_batch, similar_lengths

_UNNAMED = re.compile(r"LABEL_\d+")


def is_classifier_folder(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source, "config.json").is_file()


def weights_bytes(folder: Any) -> int:
    return sum(path.stat().st_size for path in Path(folder).glob("*.safetensors"))


def open_classifier(folder: Any, test: Examples, device: str | None) -> Model:
    """With its labels spelt as `test` spells them."""
    if test.targets.task == "tagging":
        raise SettingError(f"{folder}: only a classifier of whole texts can be run. Give a file of the model's tags.")
    require_extra("A Hugging Face folder in --predictions", "transformers")
    with clock.paused(), _without_progress_bars():
        tokeniser, network = _load(os.fspath(folder))
    scorer = _Classifier(tokeniser, network.to(choose_device(device)).eval(), test.inputs.form == "pair")
    return Model(scorer, _decision(os.fspath(folder), network.config, test), test.targets.task)


@contextmanager
def _without_progress_bars() -> Iterator[None]:
    settings = import_extra("transformers").logging
    was_enabled = settings.is_progress_bar_enabled()
    settings.disable_progress_bar()
    try:
        yield
    finally:
        if was_enabled:
            settings.enable_progress_bar()


def _load(folder: str) -> tuple[Any, Any]:
    torch, transformers = import_extra(), import_extra("transformers")
    local = {"local_files_only": True, "trust_remote_code": False}
    try:
        tokeniser = transformers.AutoTokenizer.from_pretrained(folder, **local)
        network, loading = transformers.AutoModelForSequenceClassification.from_pretrained(
            folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **local
        )
    except Exception as error:  # Each of the libraries below has its own, and tokenizers a bare one.
        raise DataError(
            f"{folder}: cannot open the classifier ({error!s:.200}). Save the model and its tokeniser there, "
            "each with save_pretrained."
        ) from error
    # transformers fills both of these gaps with defaults, which would give a score that means nothing.
    if len(tokeniser) <= len(tokeniser.all_special_ids):
        raise DataError(f"{folder}: it has no tokeniser. Add it with tokenizer.save_pretrained.")
    if missing := sorted(loading["missing_keys"]):
        raise DataError(
            f"{folder}: it is not a trained classifier, as it lacks {listed(missing, 2)}. "
            f"To train one from it, use --models finetuned --set finetuned.encoder={folder}."
        )
    return tokeniser, network


def _decision(folder: str, config: Any, test: Examples) -> Decision:
    targets, count = test.targets, config.num_labels
    if targets.task == "regression":
        if count != 1:
            raise DataError(f"{folder}: it has {counted(count, 'label')}, but this data's answers are numbers.")
        return Number(0.0)
    if count == 1 and targets.exclusive and len(targets.labels) == 2:  # A reranker's one score is for a match.
        positive = positive_place(targets)
        return OneLabel((targets.labels[1 - positive], targets.labels[positive]), np.full(2, 0.5))
    labels = _labels(folder, [config.id2label[place] for place in range(count)], test)
    prior = np.full(count, 1 / count)
    return OneLabel(labels, prior) if targets.exclusive else ManyLabels(labels, prior, np.full(count, 0.5))


def _labels(folder: str, names: list[str], test: Examples) -> tuple[Label, ...]:
    """A model that never got names calls its labels LABEL_0 and so on. Only numbered data says what those mean."""
    meant, known = spelt_as(test.targets.labels), test.targets.labels
    if not all(_UNNAMED.fullmatch(str(name)) and meant(name) not in known for name in names):
        return tuple(map(meant, names))
    classes = test.columns.classes if test.columns else ()
    labels = tuple(map(meant, classes if len(classes) == len(names) else range(len(names))))
    if not set(known) <= set(labels):
        raise DataError(
            f"{folder}: its labels are only numbered ({listed(names, 3)}), and this data's are {listed(known, 5)}. "
            "Name them under id2label in its config.json."
        )
    return labels


@dataclass(frozen=True, eq=False)
class _Classifier(Scorer):
    """It has no kind, as it is never saved."""

    tokeniser: Any
    network: Any
    paired: bool

    @property
    def form(self) -> Form:
        return "pair" if self.paired else "text"

    @property
    def outputs(self) -> int:
        return int(self.network.config.num_labels)

    def score_block(self, block: Any) -> Scores:
        """In batches like those of our own transformers, so that the speeds compare."""
        torch, device = import_extra(), self.network.device
        # RoBERTa and its kin leave their first two positions unused.
        positions = getattr(self.network.config, "max_position_embeddings", 512)
        longest = self.tokeniser.model_max_length if self.tokeniser.model_max_length <= positions else positions - 2
        pieces = self.tokeniser(*texts_of(block, self.paired), truncation=True, max_length=longest)
        lengths = np.array([len(ids) for ids in pieces["input_ids"]], np.int64)
        values = np.zeros((len(block), self.outputs), np.float32)
        with torch_threads(1), torch.no_grad():
            for batch in similar_lengths(lengths, places_in_a_batch(device)):
                rows = {name: [lists[row] for row in batch] for name, lists in pieces.items()}
                padded = self.tokeniser.pad(rows, return_tensors="pt").to(device)
                values[batch] = self.network(**padded).logits.cpu().numpy()
        return Scores(values, lengths > 0)
