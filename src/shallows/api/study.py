"""`shallows.study`: one of the papers' analyses, on anyone's data."""

from collections.abc import Sequence
from typing import Any, Unpack

from shallows.api.baselines import study_baselines
from shallows.api.inputs import held_out, reading_from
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
    """The content of `results.json`. With `out_dir`, that and `report.html` are written.

    The `baselines` study takes folders as `data`, and `seeds` and `trials`. It also writes `board.md` and `board.tex`.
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
    held, chosen = held_out(test, reading, train), {"models": presets_in(models)} if models else {}
    results = run_study(name, train, held, run_from(options), vectors=vectors_in(options), rows=rows, **chosen)
    if out_dir is not None:
        save_study(results, out_dir)
        log.info(f"Wrote results.json and report.html to {out_dir}.")
    return results
