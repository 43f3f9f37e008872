"""The fitted model that users hold."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from shallows import core
from shallows.base.addresses import StrPath
from shallows.base.lazy import naming_missing_libraries
from shallows.base.parts import Part, require
from shallows.base.schema import Schema
from shallows.base.tasks import Form, Label, Task
from shallows.base.threads import computed_once, thread_count
from shallows.models.container import names_fasttext, serialise
from shallows.models.decision import Decision
from shallows.models.key_filter import KeyFilter
from shallows.models.predictor import compile_predictor
from shallows.models.scope import Scope
from shallows.models.scorer import Scorer, Scores
from shallows.text.conversion import as_inputs, map_blocks, map_tables
from shallows.text.fields import inputs_for, is_one_input
from shallows.text.inputs import Inputs

if TYPE_CHECKING:
    from shallows.models.explanation import Explanation


@dataclass(frozen=True, eq=False, repr=False)
class Model(Part, kind="model"):
    """A trained model. Get one from `train`, `load`, `compare`, or an estimator's `model_`.

    It never changes, so threads can share it. A shallow one predicts with no library but NumPy.

    Attributes
    ----------
    task : str
        "single-label", "multi-label", "regression", "ranking" or "tagging".
    settings : dict
        The recipe's name, and every setting that it was trained with.

    Examples
    --------
    >>> model = shallows.load("model.safetensors")
    >>> model.task, model.labels
    ('single-label', ['billing', 'delivery', 'login'])
    """

    scorer: Scorer
    decision: Decision
    task: Task
    settings: dict[str, Any] = field(default_factory=dict)
    columns: Schema | None = None
    tuning: dict[str, Any] = field(default_factory=dict)
    scope: Scope | None = None
    training_rows: KeyFilter | None = None
    origin: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require(self.decision.accepts(self.scorer.outputs), "one score for each label")
        require((self.task == "tagging") == (self.scorer.form == "tokens"), "a scorer that suits the task")

    @property
    def labels(self) -> list[Label]:
        """The labels, in the order of `predict_proba`'s columns."""
        return list(self.decision.labels)

    def predict(self, texts: Any, *, threads: int | None = None) -> Any:
        """The answer for one text, or for each of many.

        Parameters
        ----------
        texts : str, record, or a collection of them
            A collection may be a list, a generator, an array, a Series or a data frame. A record is a dict or a named
            tuple, whose fields are matched to the training columns by name. A model of pairs takes two texts for each
            row, and a tagger a list of tokens. None and NaN count as empty texts.
        threads : int, optional
            How many threads to use. By default, one for each core.

        Returns
        -------
        answer or list of answers
            An answer is a label, a list of labels or tags, or a number. It is None where the model abstains, as one
            trained with `precision` does when it is unsure.

        Examples
        --------
        >>> model = shallows.load("model.safetensors")
        >>> model.predict("Where is my parcel?")
        'delivery'
        >>> model.predict([{"text": "I was charged twice"}, {"text": "I lost my password"}])
        ['billing', 'login']
        """
        if isinstance(texts, str) and self._text_predictor is not None:
            with suppress(OverflowError):  # A batch says which text is too long.
                return core.answer_one(self._text_predictor, texts)
        if is_one_input(texts, self.columns):
            return self.predict([texts])[0]
        if self._predictor is None:
            return self.decision.answers(scores_of(self, texts, thread_count(threads)))
        answer = partial(core.answer_all, self._predictor)
        parts = map_tables(answer, inputs_for(texts, self.columns), self.scorer.form, thread_count(threads))
        return parts[0] if len(parts) == 1 else list(chain.from_iterable(parts))

    def predict_proba(self, texts: Any, *, threads: int | None = None) -> Any:
        """Each label's probability, for one text or for each of many.

        Parameters
        ----------
        texts : str, record, or a collection of them
            As for `predict`.
        threads : int, optional
            How many threads to use. By default, one for each core.

        Returns
        -------
        ndarray of shape (texts, labels)
            The columns are in the order of `labels`. One text gets one row. A tagger gives a list instead, with an
            array of shape (tokens, tags) for each sentence.

        Examples
        --------
        >>> model = shallows.load("model.safetensors")
        >>> model.labels[model.predict_proba("Where is my parcel?").argmax()]
        'delivery'
        """
        if is_one_input(texts, self.columns):
            return self.predict_proba([texts])[0]
        scores = self.scorer.score(inputs_for(texts, self.columns), thread_count(threads))
        probabilities = self.decision.probabilities(scores)
        if scores.offsets is None:
            return probabilities
        return [probabilities[start:stop] for start, stop in pairwise(scores.offsets)]

    @naming_missing_libraries("Model.embed")
    def embed(self, texts: Any, *, threads: int | None = None) -> np.ndarray:
        """The vector that the model's last layers read. A linear model's has one value for each score.

        Parameters
        ----------
        texts : str, record, or a collection of them
            As for `predict`.
        threads : int, optional
            How many threads to use. By default, one for each core.

        Returns
        -------
        ndarray of shape (texts, width)
            One text gets one row.
        """
        if is_one_input(texts, self.columns):
            return self.embed([texts])[0]
        texts = inputs_for(texts, self.columns)
        return np.concatenate(map_blocks(self.scorer.embed_block, texts, self.scorer.form, thread_count(threads)))

    @naming_missing_libraries("Model.explain")
    def explain(self, text: Any, *, label: Label | None = None) -> "Explanation":
        """Which words and n-grams moved a label's score.

        Parameters
        ----------
        text : str, pair or record
            One input, as for `predict`.
        label : label, optional
            The label to explain. By default, the likeliest.

        Returns
        -------
        Explanation

        Examples
        --------
        >>> explanation = shallows.load("model.safetensors").explain("Where is my parcel?")
        >>> word, effect = explanation.parts[0]
        >>> explanation.label, word
        ('delivery', 'parcel')
        """
        from shallows.models.explanation import explain

        record = as_inputs(inputs_for([text], self.columns), self.scorer.form)
        exclusive = self.task in ("single-label", "ranking")
        return explain(self.scorer, self.decision, exclusive, record, label, scope=self.scope)

    def save(self, path: StrPath) -> None:
        """Write the model's file. Any file that is there is replaced only once the new one is whole.

        Parameters
        ----------
        path : path
            By custom it ends in .safetensors. A name that ends in .bin or .ftz gets fastText's format, which only a
            fastText model has.
        """
        from shallows.base.files import write_file

        if names_fasttext(path):
            self.scorer.save_fasttext(path)
        else:
            write_file(path, self.to_bytes())

    @naming_missing_libraries("Saving a model")
    def to_bytes(self) -> bytes:
        """The content of the model's file, which `load` also accepts.

        Returns
        -------
        bytes
        """
        return serialise(self)

    @computed_once
    def _predictor(self) -> "core.Predictor | None":
        return compile_predictor(self.scorer, self.decision, self.scope)

    @computed_once
    def _text_predictor(self) -> "core.Predictor | None":
        """The predictor, if a lone `str` is all that the model reads."""
        return self._predictor if self.scorer.form == "text" and form_of(self) == "text" else None

    def __repr__(self) -> str:
        labels = f", {len(self.labels)} labels" if self.labels else ""
        return f"<Model {self.settings.get('recipe', self.scorer.kind)}: {self.task}{labels}>"


# Once a model has its predictor, `predict` on one string runs no Python at all.
_DESCRIPTION = f"predict($self, /, texts, *, threads=None)\n--\n\n{Model.predict.__doc__}"
Model.predict = core.shortcut(Model, Model.predict, "_text_predictor", _DESCRIPTION)  # type: ignore[method-assign]


def form_of(model: Model) -> Form:
    """What a caller gives it: "text" for one text or one document's fields, however its scorer reads them."""
    if model.columns and model.columns.paired:
        return "pair"
    return "text" if model.scorer.form == "fields" else model.scorer.form


def scores_of(model: Model, inputs: Any, threads: int = 1) -> Scores:
    """The scorer's scores, with the unfamiliar inputs marked. Whatever lets a model abstain must score by this."""
    inputs = inputs_for(inputs, model.columns)
    if (scope := model.scope) is None:
        return model.scorer.score(inputs, threads)

    def marked(block: Inputs) -> Scores:
        scores = model.scorer.score_block(block)
        return scores._replace(unfamiliar=scope.unfamiliar(block, scores.values))

    return Scores.join(map_blocks(marked, inputs, model.scorer.form, threads))
