"""An error's choices as whole commands, ready to run."""

import shlex
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from shallows.base.errors import AmbiguityError, ShallowsError
from shallows.base.phrases import as_options


def message_of(error: ShallowsError, arguments: Sequence[str]) -> str:
    return error.told_with(partial(_command, arguments)) if isinstance(error, AmbiguityError) else str(error)


def _command(arguments: Sequence[str], keywords: Mapping[str, Any]) -> str:
    """The user's command, with `keywords` in place of whatever it said about them."""
    end = arguments.index("--") if "--" in arguments else len(arguments)
    options = {name.replace("_", "-"): value for name, value in keywords.items()}
    switches = {f"--{no}{name}" for name, value in options.items() if isinstance(value, bool) for no in ("", "no-")}
    valued = {f"--{name}" for name in options} - switches
    kept, words = [], iter(arguments[:end])
    for word in words:
        if word in valued:
            next(words, None)
        elif word not in switches and word.partition("=")[0] not in valued:
            kept.append(word)
    return shlex.join(["shallows", *kept, *as_options(keywords), *arguments[end:]])
