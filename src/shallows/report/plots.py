"""Matplotlib figures as inline SVG. Labels stay text, which the browser draws in whatever font has the script."""

import importlib
import io
import re
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from shallows.base.wording import compact

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INK, MUTED, FAINT = "#1c2430", "#5f6b7a", "#dde2e8"
PALETTE = ("#0b6e99", "#c8551b", "#2a8a5b", "#8455b0", "#b08a00", "#c2437a", "#5f6b7a", "#39a9c4")

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9,
    "text.color": INK,
    "axes.edgecolor": FAINT,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": f"cycler(color={list(PALETTE)})",
    "grid.color": "#eef1f4",
    "legend.frameon": False,
    "lines.markersize": 4,
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
}
_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
# Matplotlib numbers its groups alike in every figure, and a page holds several.
_GROUP_ID = re.compile(r'(?<=<g) id="[^"]*"')


def plot(description: str, draw: Callable[["Axes"], object], size: tuple[float, float] = (4.8, 3.2)) -> Markup:
    """The SVG of what `draw` puts on fresh axes. `description` is for screen readers; `size` is in inches."""
    from matplotlib import rc_context, rcParamsDefault
    from matplotlib.figure import Figure

    # A user's own style must not reach the page: `text.usetex` would run labels through TeX.
    style = {name: value for name, value in rcParamsDefault.items() if not name.startswith("backend")}
    with rc_context(style | _STYLE | {"svg.hashsalt": description}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, buffer = Figure(size, layout="tight"), io.StringIO()
        draw(figure.subplots())
        figure.savefig(buffer, format="svg", metadata=_METADATA, transparent=True)
    drawing = _GROUP_ID.sub("", buffer.getvalue().partition("<svg")[2])
    return Markup('<svg class="plot" role="img" aria-label="{}"').format(description) + Markup(drawing)


def load_plotting() -> None:
    """Pay now for importing Matplotlib, which can take longer than all the drawing, and varies far more."""
    importlib.import_module("matplotlib.backends.backend_svg")
    importlib.import_module("matplotlib.figure")


def log_axis(axes: "Axes", unit: str = "") -> None:
    """A logarithmic x axis that reads 10k and 1M. Matplotlib's own labels for one are mathtext."""
    from matplotlib import ticker

    axes.set_xscale("log")
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1,) if high > 100 * low else (1, 2, 5)))
    axes.xaxis.set_major_formatter(lambda value, _: compact(value) + unit)
    axes.xaxis.set_minor_locator(ticker.NullLocator())
