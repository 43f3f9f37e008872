"""A command's `--help`, with its options in groups."""

from typing import Any

from shallows.cli.declaring import DescribedArgument
from shallows.cli.parsing import StrictCommand

# By keyword. An option in none of these is a common one, and comes first.
_GROUPS = {
    "Columns": ("text", "one_document", "column", "label", "feature", "group", "time", "time_format", "weight", "task"),
    "Labels": ("label_cells", "label_separator", "exact_labels", "merge_labels", "verdict", "positive"),
    "Few labels": ("unlabelled", "teacher"),
    "Updating": ("like", "corrections", "to_label"),
    "Tuning": ("dev", "folds", "trials", "search", "seed"),
    "Filtering": ("also", "keep", "keep_above", "keep_top", "by", "per", "only"),
    "Large runs": ("rejects", "summary", "part"),
    "File format": ("format", "encoding", "delimiter", "quoting", "header", "descriptions_header", "merge_splits"),
    "Running": ("threads", "device", "ray", "quiet", "help"),
}


class GroupedCommand(StrictCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(str(argument.metavar) for argument in self.params if _is_argument(argument))]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        parameters = self.get_params(ctx)
        arguments = [(own.metavar, own.description) for own in parameters if isinstance(own, DescribedArgument)]
        options = {_keyword(own): own.get_help_record(ctx) for own in parameters if not _is_argument(own)}
        groups = {title: [options.pop(key) for key in keys if key in options] for title, keys in _GROUPS.items()}
        sections: dict[str, list[Any]] = {"Arguments": arguments, "Options": list(options.values()), **groups}
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


def _is_argument(parameter: Any) -> bool:
    return isinstance(parameter, DescribedArgument)


def _keyword(option: Any) -> str:
    return "help" if "--help" in option.opts else str(option.name)
