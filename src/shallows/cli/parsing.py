"""Where Click's parser would lose a value, or print a secret."""

from typing import Any

import click

from shallows.base.addresses import redacted
from shallows.base.errors import SettingError

_ADVICE = {
    "--score": "To keep several labels, use --keep prediction=A,B; for a second score, --also NAME=MODEL:LABEL.",
    "--models": "Put commas between the presets.",
}


class StrictCommand(click.Command):
    """Click keeps the last value of a repeated option and drops the others without a word. This refuses instead."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, extra, given = self.make_parser(ctx).parse_args(args.copy())
        for place, parameter in enumerate(given):
            is_switch = getattr(parameter, "is_flag", False) and not parameter.secondary_opts
            if parameter in given[:place] and not parameter.multiple and not is_switch:
                flags = "/".join([*parameter.opts, *parameter.secondary_opts])
                advice = _ADVICE.get(flags, "Give it once.")
                raise SettingError(f"{flags} is given more than once, and it takes one value. {advice}")
        if extra:
            ctx.fail(redacted(f"Got unexpected extra arguments ({' '.join(extra)})"))
        return super().parse_args(ctx, args)
