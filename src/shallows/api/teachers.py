"""From `--teacher` and `--descriptions` to the teacher that labels the unlabelled rows."""

import os
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path

import numpy as np

from shallows.api.arguments import model_to_run
from shallows.api.options import DEFAULTS, TeachingOptions
from shallows.api.saved_teacher import with_own_columns
from shallows.api.teaching import asks_for_teaching
from shallows.base import wording
from shallows.base.errors import DataError, SettingError
from shallows.base.phrases import counted, listed
from shallows.base.progress import log
from shallows.data.descriptions import Descriptions, read_descriptions
from shallows.data.examples import Examples
from shallows.data.positive import looking_for
from shallows.models.metrics import metric_for
from shallows.models.model import Model, scores_of
from shallows.models.recipes import as_recipe
from shallows.models.recipes.bags import Fused
from shallows.models.recipes.base import Recipe
from shallows.models.recipes.neural import Transformer
from shallows.report.spreadsheets import model_labelled_csv
from shallows.selection.asking import MOST_ASKS, LanguageModelTeacher, ask_language_model
from shallows.selection.presets import available_vectors
from shallows.selection.significance import estimates
from shallows.text.inputs import Inputs
from shallows.training.run import Run
from shallows.training.teaching.callers import callers_teacher
from shallows.training.teaching.descriptions import DescriptionRows
from shallows.training.teaching.language_model.answers import Answers
from shallows.training.teaching.language_model.question import question_for
from shallows.training.teaching.language_model.server import ChatServer
from shallows.training.teaching.preset import RecipeTeacher
from shallows.training.teaching.pseudo_labels import Teacher
from shallows.training.teaching.second_opinion import SecondOpinion
from shallows.training.teaching.self_training import SelfTeacher

_FEWEST_ROWS = 20
_LANGUAGE_MODEL = "openai:"
_LEAST_ENGLISH_SHARE = 0.75  # Of words that the default encoder has whole: 0.9 in English, and up to 0.67 elsewhere.


def descriptions_in(options: TeachingOptions) -> Descriptions | None:
    given = options.get("descriptions")
    return None if given is None else read_descriptions(given, options.get("descriptions_header"))


def names_language_model(options: TeachingOptions) -> bool:
    given = options.get("teacher")
    return isinstance(given, str) and given.startswith(_LANGUAGE_MODEL)


def with_described_labels(examples: Examples, descriptions: Descriptions | None, known: Examples) -> Examples:
    """Numbered by the labels of the `known` rows, and then by any that are only described."""
    if descriptions is None or known.targets.task == "regression":
        return examples
    labels = descriptions.beside(known.targets.labels).labels
    return looking_for(examples.aligned(labels), examples.targets.positive if len(labels) == 2 else None)


def require_labels_for(precision: object, train: Examples, dev: Examples | None) -> None:
    if precision is not None and not len(train) and dev is None:
        raise SettingError(
            "--precision is a promise of right answers, which only true labels can back. "
            "Give some labelled rows with --dev, or leave it out."
        )


def answers_csv(teacher: LanguageModelTeacher, train: Examples) -> bytes:
    """Without any for test rows, so that the file is safe to train on."""
    parts = [teacher.taught] if teacher.has_test else [teacher.taught, teacher.apart]
    rows, values = np.concatenate([own.rows for own in parts]), np.concatenate([own.targets.values for own in parts])
    order, answers = np.argsort(rows), replace(teacher.taught.targets, values=values)
    assert train.columns is not None
    inputs, model = teacher.unlabelled.take(rows[order]), teacher.answers.server.model
    return model_labelled_csv(inputs, answers.take(order), train.columns, model)


def closing_words(teacher: LanguageModelTeacher, model: Model, threads: int) -> str:
    """The model's agreement on the rows that were kept apart, and then what was spent."""
    rows, answers = teacher.apart
    if len(rows) < 2:
        return teacher.summary
    apart, metric = Examples(teacher.unlabelled.take(rows), answers), metric_for(answers)
    outcome = model.decision.outcome(scores_of(model, apart.inputs, threads))
    (found,) = estimates(metric, apart, [outcome], seed=0)
    score, bounds = wording.score_with_unit(metric.name, found.score), found.interval
    measure = "" if metric.name == "accuracy" else f", as {wording.metric_name(metric.name)}"
    agreement = f"agreement with the teacher is {score} (95% interval {wording.span(metric.name, bounds)}){measure}"
    return f"On {len(rows):,} texts that were kept apart, {agreement}.\n{teacher.summary}"


def teacher_for(
    options: TeachingOptions,
    descriptions: Descriptions | None,
    unlabelled: Inputs | None,
    train: Examples,
    vectors: str | None,
    run: Run,
    test: Examples | None = None,
) -> Teacher | None:
    """`vectors` are for the table that self-trains, chooses what to ask, or gives an encoder a second opinion."""
    given, rows = options.get("teacher"), 0 if unlabelled is None else len(unlabelled)
    for name in ("instructions", "max_asks") if not names_language_model(options) else ():
        if options.get(name) not in (None, DEFAULTS.get(name)):
            log.warning(f"--{name.replace('_', '-')} has no effect without --teacher openai:MODEL.")
    if not asks_for_teaching(options):
        blank = 0 if train.unlabelled is None else len(train.unlabelled)
        if train.targets.task == "single-label" and blank > max(len(train), _FEWEST_ROWS):
            log.info(f"To learn from the {blank:,} rows without a label too, add --teacher default or --teacher self.")
        return None
    if descriptions and train.targets.labels:
        descriptions = descriptions.beside(train.targets.labels)
    if unlabelled is not None and rows >= _FEWEST_ROWS:
        teacher = _Choice(options, descriptions, unlabelled, train, vectors, run).teacher(test)
    elif given is not None or not len(train):
        raise DataError(
            f"The teacher has {counted(rows, 'unlabelled row')} to label, and needs {_FEWEST_ROWS} or more. "
            "Give --unlabelled a file of more texts that are unlike the labelled ones."
        )
    elif descriptions:
        _require_labels(train, "--descriptions without --teacher openai:MODEL")
        teacher = DescriptionRows(descriptions, train)
    else:
        log.warning(f"--unlabelled has {counted(rows, 'new text')}, which is too few to learn from.")
        return None
    if descriptions and len(train) and train.targets.labels:
        new = [label for label, count in zip(train.targets.labels, train.targets.counts(), strict=True) if not count]
        if new:
            teacher.has_new_labels = True
            log.info(f"No labelled row has {listed(new)} yet, so validation cannot judge those.")
    return teacher


@dataclass(frozen=True)
class _Choice:
    options: TeachingOptions
    descriptions: Descriptions | None
    unlabelled: Inputs
    train: Examples
    vectors: str | None
    run: Run

    def teacher(self, test: Examples | None) -> Teacher:
        given = self.options.get("teacher")
        if len(self.train.targets.labels) == 1 and self.train.targets.exclusive:
            raise DataError("--descriptions has one label, and at least two are needed. Describe the other texts too.")
        if names_language_model(self.options):
            return self._language_model(str(given).removeprefix(_LANGUAGE_MODEL), test)
        _require_labels(self.train, "Any teacher but openai:MODEL")
        if (given is None and not self.descriptions) or (isinstance(given, str) and given == "self"):
            self._require_only_labels("Self-training")
            return SelfTeacher(self.unlabelled, available_vectors(self.vectors), self.run)
        if isinstance(given, Recipe) or (isinstance(given, str) and given == "finetuned"):
            self._require_only_labels("A teacher that is trained")
            return RecipeTeacher(as_recipe(given), self.unlabelled, self.run)
        if isinstance(given, str | os.PathLike) and Path(given).is_file():
            given = model_to_run(given, self.run.device)
        if isinstance(given, str | os.PathLike | None):
            return self._encoder(None if given is None else os.fspath(given))
        return callers_teacher(with_own_columns(given, self.train, self.run.dev, self.options), self.unlabelled)

    def _require_only_labels(self, teacher: str) -> None:
        if self.descriptions:
            raise SettingError(f"{teacher} cannot read --descriptions. Leave them out, or use --teacher default.")
        if not self.train.targets.exclusive:
            raise SettingError(f"{teacher} needs one label for each row. For several, use --teacher default.")

    def _encoder(self, name: str | None) -> Teacher:
        from shallows.training.teaching.encoder import EncoderTeacher
        from shallows.training.teaching.sentence_cache import CachedVectors

        if descriptions := self.descriptions:
            is_bare = zip(self.train.targets.labels, self.train.targets.counts() == 0, strict=True)
            if mute := [label for label, bare in is_bare if bare and not descriptions.has_words(label)]:
                raise DataError(f"{descriptions.source}: nothing says what {listed(mute)} means. Add a description.")
        is_default = name in (None, "default")
        vectors = CachedVectors(Transformer() if is_default else Transformer(encoder=str(name)), self.run)
        if is_default and (share := vectors.known_share(self.unlabelled)) < _LEAST_ENGLISH_SHARE:
            finding = f"The default teacher reads English, and knows {share:.0%} of these words"
            if name is None:
                log.info(f"{finding}, so --teacher multilingual is used.")
                vectors = CachedVectors(Transformer(encoder="multilingual"), self.run)
            else:
                log.warning(f"{finding}. For another language, --teacher multilingual does far better.")
        second = SecondOpinion(available_vectors(self.vectors), self.run)
        return EncoderTeacher(vectors, self.unlabelled, second, self.descriptions)

    def _language_model(self, model: str, test: Examples | None) -> Teacher:
        asks = MOST_ASKS if (given := self.options.get("max_asks")) is None else given
        if not isinstance(asks, Integral) or asks < _FEWEST_ROWS:
            raise SettingError(f"--max-asks is {asks!r}. Give a whole number, {_FEWEST_ROWS} or more.")
        if not model:
            raise SettingError("--teacher openai: names no model. Give the server's name for it, as in openai:MODEL.")
        metric_for(self.train.targets, self.run.metric)  # Fail before anything is paid for.
        descriptions = self.descriptions or Descriptions(dict.fromkeys(self.train.targets.labels, ""), "--descriptions")
        question = question_for(self.train.targets.task, descriptions, self.options.get("instructions"))
        answers, recipe = Answers(ChatServer(model), question), Fused(vectors=available_vectors(self.vectors))
        tested = None if test is None else test.inputs
        return ask_language_model(
            answers, self.unlabelled, self.train, tested, asks, recipe, replace(self.run, dev=None)
        )


def _require_labels(train: Examples, subject: str) -> None:
    if train.targets.task == "regression":
        raise SettingError(
            f"{subject} needs labels, but this task is regression. Only a language model teaches scores."
        )
