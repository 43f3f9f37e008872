"""A command's `--help`: the Python function's own words for each option, in groups."""

import re
from typing import Any

from shallows.api.options import described_keywords
from shallows.base.docstrings import described_parameters
from shallows.cli.declaring import DescribedArgument
from shallows.cli.parsing import StrictCommand

# By keyword. An option in none of these, or alone in its group, is a common one and comes first.
_GROUPS = {
    "Columns": ("text", "one_document", "column", "label", "feature", "group", "time", "time_format", "weight", "task"),
    "Labels": ("label_cells", "label_separator", "exact_labels", "merge_labels", "verdict", "corrections", "positive"),
    "Few labels": ("unlabelled", "descriptions", "descriptions_header", "teacher", "instructions", "max_asks"),
    "Updating": ("like", "to_label"),
    "Tuning": ("dev", "folds", "trials", "search", "metric", "seed"),
    "Filtering": ("also", "keep", "keep_above", "keep_top", "by", "per", "only"),
    "Large runs": ("summary", "part"),
    "File format": ("format", "encoding", "delimiter", "quoting", "header", "merge_splits", "rejects"),
    "Running": ("threads", "device", "ray", "quiet", "help"),
}


class GroupedCommand(StrictCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(str(argument.metavar) for argument in self.params if _is_argument(argument))]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        words = self._words_of_function()
        parameters: list[Any] = self.get_params(ctx)
        positional = filter(_is_argument, parameters)
        arguments = [(own.metavar, own.description or words.get(own.name, "")) for own in positional]
        options = {_keyword(own): _row(own, words, ctx) for own in parameters if not _is_argument(own)}
        present = {title: [key for key in keys if key in options] for title, keys in _GROUPS.items()}
        groups = {title: [options.pop(key) for key in keys] for title, keys in present.items() if len(keys) > 1}
        sections: dict[str, list[Any]] = {"Arguments": arguments, "Options": list(options.values()), **groups}
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows, col_max=24)

    def _words_of_function(self) -> dict[str, str]:
        """The first paragraph on each keyword, with other keywords spelt as options. Read only for --help."""
        described = described_keywords() | described_parameters(f"shallows.api.{self.name}", str(self.name))
        spellings = {own.name: _spelling(own) for own in self.params}

        def respelt(code: re.Match[str]) -> str:
            return spellings.get(code[1]) or code[1]

        return {name: re.sub("`(.+?)`", respelt, own.text.partition("\n\n")[0]) for name, own in described.items()}


def _row(option: Any, words: dict[str, str], ctx: Any) -> tuple[str, str]:
    option.help = option.help or words.get(option.name, "") + (" Repeatable." if option.multiple else "")
    return option.get_help_record(ctx)  # type: ignore[no-any-return]


def _is_argument(parameter: Any) -> bool:
    return isinstance(parameter, DescribedArgument)


def _spelling(parameter: Any) -> str:
    return str(parameter.metavar.strip("[.]") if _is_argument(parameter) else parameter.opts[0])


def _keyword(option: Any) -> str:
    return "help" if "--help" in option.opts else str(option.name)
