"""benchmarks/results/reproduction.md, from the cache alone."""

from pathlib import Path

from jinja2 import Environment, StrictUndefined

from benchmarks.reproduction import experiments, findings, tables
from benchmarks.reproduction.cells import all_cells, cached
from benchmarks.reproduction.figures import Cache

PAGE = Path(__file__).parents[1] / "results" / "reproduction.md"


def render(cache: Cache) -> str:
    cells = [cached(cache.work, "reproduction", cell.key) for cell in all_cells(cache.effort)]
    done = [cell for cell in cells if cell]
    markdown = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    return markdown.from_string(Path(__file__).with_name("page.md.jinja").read_text(encoding="utf-8")).render(
        cache=cache,
        effort=cache.effort,
        of=experiments,
        findings=findings,
        tables=tables,
        planned=len(cells),
        done=len(done),
        vectors=" and ".join(sorted({f"`{cell['vectors']}`" for cell in done})) or "those given to `--vectors`",
    )
