"""`shallows.study`: one of the papers' analyses, on anyone's data."""

from collections.abc import Sequence
from typing import Any, Unpack

from shallows.api.baselines import study_baselines
from shallows.api.labelled import held_out, reading_from
from shallows.api.options import TrainingOptions, checking_keywords, presets_in, vectors_in
from shallows.api.train import run_from
from shallows.base.errors import SettingError
from shallows.base.files import StrPath
from shallows.base.progress import log
from shallows.data.loading import load_examples
from shallows.data.positive import settle_positive
from shallows.studies import BASELINES, require_room, run_study, save_study, study_named


@checking_keywords
def study(
    name: str,
    data: Any,
    *,
    out_dir: StrPath | None = None,
    test: Any = None,
    models: str | Sequence[str] | None = None,
    rows: int | None = None,
    seeds: int | None = None,
    trials: int | None = None,
    **options: Unpack[TrainingOptions],
) -> dict[str, Any]:
    """Run an experiment on your data: a table of baselines for a paper, or an analysis of why simple models do well.

    Parameters
    ----------
    name : str
        The study. "baselines" tunes models on several data sets, under several seeds. "word-order" asks whether order
        matters, "subspace" how many parameters the task needs, "dimensions" what each dimension learns,
        "common-component" what TTBB removes, and "cost" how large and slow each model is.
    data : path, frame, or a list of them
        The labelled rows. For baselines, a folder for each data set, with files named train and test.
    out_dir : path, optional
        The folder for results.json and report.html.

        Without it, nothing is written.
    test : path, frame, or a list of them, optional
        Labelled rows to score on. By default, a fifth of `data` is held out.
    models : str or list of str, optional
        For baselines, word-order and cost: the presets to use, such as "bow,nbsvm".
    rows : int, optional
        Train on a sample of this many rows. By default, only a large file is sampled.
    seeds : int, optional
        For baselines: how many seeds to run. By default, 5.
    trials : int, optional
        For baselines: how many settings to try under each seed. By default, 5.
    **options
        Which columns to read (`text`, `label`), and how to read the files.

    Returns
    -------
    dict
        The content of results.json. Its `conclusion` is a list of sentences.

    Examples
    --------
    >>> results = shallows.study("word-order", "tickets.csv", models="bow")
    >>> results["train_rows"], results["test_rows"]
    (72, 18)
    """
    unsuited = {"test": test, "rows": rows} if name == BASELINES else {"seeds": seeds, "trials": trials}
    for option, value in unsuited.items():
        if value is not None:
            raise SettingError(f"--{option} does not apply to the {name} study. Leave it out.")
    if options.get("feature"):
        raise SettingError("A study is of the text alone. Leave out --feature.")
    if name == BASELINES:
        return study_baselines(data, out_dir, models, seeds, trials, options)
    if not hasattr(study_named(name), "MODELS") and models:
        raise SettingError(f"The {name} study has its own models. --models is for word-order, cost and baselines.")
    if out_dir is not None:
        require_room(out_dir)
    reading = reading_from(options)
    train = settle_positive(load_examples(data, reading), options.get("positive"))
    held = held_out(test, reading, train)
    chosen = {"models": presets_in(models)} if models else {}
    results = run_study(name, train, held, run_from(options), vectors=vectors_in(options), rows=rows, **chosen)
    if out_dir is not None:
        save_study(results, out_dir)
        log.info(f"Wrote results.json and report.html to {out_dir}.")
    return results
