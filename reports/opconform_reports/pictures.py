"""Charts of error, as SVG that takes the colour of the page's text. All share one scale."""

import io
import math
import re
from typing import Any

from markupsafe import Markup

from opconform_reports import wording
from opconform_reports.model import Axis, Chart, figure_of

BANDS = (
    (0.001, "#dcebf5"),
    (0.01, "#b3d4ea"),
    (0.1, "#7db3d8"),
    (1.0, "#3f88bd"),
    (10.0, "#fbc55f"),
    (1000.0, "#ec7a35"),
    (math.inf, "#b3261e"),
)
"""The largest error of each colour, as a share of the limit."""

_INK = "#010203"
_LOWEST, _HIGHEST = 1e-4, 1e4
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "opconform",
    "text.parse_math": False,
    "font.size": 8.5,
    **dict.fromkeys(("axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"), _INK),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right"), False),
    "axes.linewidth": 0.5,
}


def svg(chart: Chart) -> Markup:
    """A map over two axes, or the error along one."""
    import matplotlib  # Slow to import, and a gate draws nothing.
    from matplotlib.colors import BoundaryNorm, ListedColormap
    from matplotlib.figure import Figure

    errors = [
        [min(max(figure_of(level), _LOWEST), _HIGHEST) if level else math.nan for level in row]
        for row in chart.levels
    ]
    # A level is rounded, and one that stands for the limit itself has passed.
    edges = [0, *(min(most * 1.05, 2 * _HIGHEST) for most, _ in BANDS)]
    colours: dict[str, Any] = {
        "cmap": ListedColormap([colour for _, colour in BANDS]),
        "norm": BoundaryNorm(edges, len(BANDS)),
    }
    with matplotlib.rc_context(_STYLE):
        figure = Figure((3.5, 2.3))
        axes = figure.add_axes((0.2, 0.19, 0.74, 0.78))
        if chart.up:
            axes.imshow(errors, origin="lower", aspect="auto", interpolation="none", **colours)
            _label(axes.yaxis, chart.up)
        else:
            heights = [math.log10(error) for error in errors[0]]
            axes.scatter(range(len(heights)), heights, 9, errors[0], linewidths=0, **colours)
            axes.axhline(0, color=_INK, linewidth=0.5, linestyle="--")
            axes.set(xlim=(-2, len(heights) + 1), ylim=(-4.3, 4.3), ylabel="error / limit")
            axes.set_yticks([-4, -2, 0, 2, 4], ["≤1e-4", "0.01", "1", "100", "≥1e4"])
        _label(axes.xaxis, chart.across)
        text = io.StringIO()
        figure.savefig(text, format="svg", transparent=True, metadata={"Date": None})
    picture = text.getvalue().partition("<svg")[2].replace(_INK, "currentColor")
    # Its style sheet would apply to the whole page.
    picture = re.sub(r"(?s)<(style|metadata)\b.*?</\1>|; font-family: [^;\"]*", "", picture)
    return Markup(f"<svg {' '.join(picture.split())}")


def _label(line: Any, axis: Axis) -> None:
    last = len(axis.values) - 1
    places = range(last + 1) if last < 7 else sorted({round(last * n / 4) for n in range(5)})
    if axis.values[0] < 0 < axis.values[-1]:
        places = sorted({round(last * n / 5) for n in range(6)})
    line.set_ticks(places, [wording.number(axis.values[place]) for place in places])
    line.set_label_text(wording.printable(axis.name[:40]))
