"""The figures of the baselines study as one table, and the files that show it."""

from pathlib import Path
from typing import Any

from shallows.base import wording
from shallows.base.phrases import counted
from shallows.report.folder import RESULTS, write_results
from shallows.report.page import render
from shallows.report.tables import Table, latex, markdown

FILES = ("board.md", "board.tex", "report.html", RESULTS)


def baselines_table(results: dict[str, Any]) -> Table:
    """A row for each model. A set whose test rows overlap its training rows has a second column, without them."""
    cells, bold = [["model"], *([model] for model in results["models"])], set()
    for data in results["sets"]:
        for key, mark in (("test", ""), ("test_new", " (new)")):
            scores = {model: row[key] for model, row in data["models"].items() if row[key]}
            if mark and not scores:
                continue
            cells[0].append(data["name"] + mark)
            means = {model: wording.score(data["metric"], score["mean"]) for model, score in scores.items()}
            best = (max if data["higher_is_better"] else min)(scores, key=lambda m: scores[m]["mean"], default="")
            for row, model in enumerate(results["models"], 1):
                cells[row].append(_figure(data["metric"], scores[model]) if model in scores else "–")
                if model in means and means[model] == means[best]:
                    bold.add((row, len(cells[0]) - 1))
    return Table(cells, bold, _caption(results))


def save_baselines(results: dict[str, Any], folder: Path) -> None:
    table = baselines_table(results)
    contents = (
        markdown(table),
        latex(table, "tab:baselines"),
        render("studies/templates/baselines.html", title="Baselines", table=table, results=results),
    )
    write_results(folder, results, dict(zip(FILES[:-1], contents, strict=True)))


def _figure(metric: str, score: dict[str, Any]) -> str:
    figures = [score["mean"]] if score["deviation"] is None else [score["mean"], score["deviation"]]
    return " ± ".join(wording.score(metric, figure) for figure in figures)


def _caption(results: dict[str, Any]) -> str:
    sets, seeds = results["sets"], len(results["seeds"])
    by_metric: dict[str, list[str]] = {}
    for data in sets:
        name = wording.metric_name(data["metric"]) + " in %" * wording.is_share(data["metric"])
        by_metric.setdefault(name + " (lower is better)" * (not data["higher_is_better"]), []).append(data["name"])
    metrics = [name + f" for {', '.join(names)}" * (len(by_metric) > 1) for name, names in by_metric.items()]
    spread = f"the mean ± standard deviation over {seeds} seeds" if seeds > 1 else "with one seed"
    sentences = [
        f"Test {'; '.join(metrics)}: {spread}, and the best in bold.",
        f"Settings are the best of up to {counted(results['trials'], 'trial')} on validation rows.",
    ]
    if folded := [data for data in sets if data["folds"]]:
        names = ", ".join(data["name"] for data in folded)
        order = ", each fold trained on earlier rows" * bool(results["time"])
        sentences.append(f"Scores for {names} are by {folded[0]['folds']}-fold cross-validation{order}.")
    if shares := [
        f"{data['name']} {data['test_rows_in_train']:,} of {data['rows']['test']:,}"
        for data in sets
        if data["test_rows_in_train"]
    ]:
        sentences.append(
            f"(new) leaves out the test rows that resemble a training or development row: {', '.join(shares)}."
        )
    return " ".join(sentences)
