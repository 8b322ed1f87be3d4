"""One look for all figures: journal widths, a palette that color-blind readers can tell apart, and editable text."""

import io
import threading
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

# Okabe and Ito's colors, then Tol's.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#999933", "#882255", "#117733")
_FIXED_COLORS = {"high": PALETTE[1], "low": PALETTE[0]}
GRAY, LIGHT = "#666666", "#E9E9E9"
COLUMN, PAGE = 3.5, 7.2

_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "font.family": "sans-serif",
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": f"cycler('color', {list(PALETTE)})",
    "lines.linewidth": 1.2,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "figure.constrained_layout.use": True,
    "image.interpolation": "none",
    "svg.fonttype": "none",
    "svg.hashsalt": "hnsc-dist",
    # A dollar sign in a user's label is not mathematics.
    "text.parse_math": False,
}
# Matplotlib's settings are global, and steps draw from several threads.
_drawing = threading.Lock()


def colors(labels: Iterable[object]) -> dict[object, str]:
    return {label: _FIXED_COLORS.get(str(label), PALETTE[place % len(PALETTE)]) for place, label in enumerate(labels)}


def shorten(label: object, most: int = 42) -> str:
    text = str(label)
    return text if len(text) <= most else text[: most - 1] + "…"


def styled(draw: Callable[[], Figure]) -> Figure:
    with _drawing, mpl.rc_context(_STYLE):
        return draw()


def as_svg(draw: Callable[[], Figure]) -> bytes:
    svg = io.BytesIO()
    with _drawing, mpl.rc_context(_STYLE):
        # Text stays text, so the reader's own fonts draw it. Not catch_warnings, which is unsafe among threads.
        warnings.filterwarnings("ignore", message="Glyph .* missing from")
        draw().savefig(svg, format="svg", dpi=300, metadata={"Date": None, "Creator": None})
    return svg.getvalue()
