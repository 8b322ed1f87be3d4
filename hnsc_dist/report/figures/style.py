"""One look for all figures: journal widths, a palette that color-blind readers can tell apart, and editable text."""

import io
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

# Okabe and Ito's colors, then Tol's.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#999933", "#882255", "#117733")
_FIXED_COLORS = {"high": PALETTE[1], "low": PALETTE[0]}
GRAY, LIGHT = "#666666", "#E9E9E9"
_MM_AN_INCH = 25.4
COLUMN, PAGE = 85 / _MM_AN_INCH, 180 / _MM_AN_INCH
# Stretched to a page, a figure of one column would be a flat strip.
_TALLER_WHEN_WIDENED = 1.4
_LEGEND_KEY_INCHES, _LEGEND_LETTER_INCHES = 0.3, 0.056

_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "font.family": "sans-serif",
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    # Left to itself, matplotlib measures every tick again to place each title.
    "axes.titley": 1.0,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": f"cycler('color', {list(PALETTE)})",
    "lines.linewidth": 1.2,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "figure.constrained_layout.use": True,
    "image.interpolation": "none",
    "savefig.dpi": 300,
    "svg.fonttype": "none",
    "svg.hashsalt": "hnsc-dist",
    # TrueType. Journals refuse the default, Type 3.
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    # A dollar sign in a user's label is not mathematics.
    "text.parse_math": False,
}
# Without a date, the same figure gives the same bytes.
_METADATA: dict[str, dict[str, None]] = {
    "svg": {"Date": None, "Creator": None},
    "pdf": {"CreationDate": None},
    "png": {},
}
# Matplotlib's settings are global, and steps draw from several threads.
_drawing = threading.RLock()
_asked_width: ContextVar[float | None] = ContextVar("asked_width", default=None)


def colors(labels: Iterable[object]) -> dict[object, str]:
    return {label: _FIXED_COLORS.get(str(label), PALETTE[place % len(PALETTE)]) for place, label in enumerate(labels)}


def shorten(label: object, most: int = 42) -> str:
    text = str(label)
    return text if len(text) <= most else text[: most - 1] + "…"


def is_narrow() -> bool:
    """Whether the figure being drawn was asked to fit one column. A wide one should then stack its panels."""
    return (_asked_width.get() or PAGE) < (COLUMN + PAGE) / 2


def legend_below(figure: Figure, handles: Sequence[Artist]) -> None:
    """In as many columns as fit."""
    if handles:
        longest = max(len(str(handle.get_label())) for handle in handles)
        room = _asked_width.get() or figure.get_figwidth()
        columns = max(1, int(room / (_LEGEND_KEY_INCHES + _LEGEND_LETTER_INCHES * longest)))
        figure.legend(handles=handles, loc="outside lower center", ncols=columns, handlelength=1, columnspacing=1.2)
        figure.set_figheight(figure.get_figheight() + 0.14 * ((len(handles) - 1) // columns))


@contextmanager
def _in_style() -> Iterator[None]:
    with _drawing, mpl.rc_context(_STYLE):
        # Not catch_warnings, which is unsafe among threads.
        warnings.filterwarnings("ignore", message="Glyph .* missing from")
        yield


class _StyledFigure(Figure):
    """Fonts are chosen when a figure is saved, which its user does long after it was drawn."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with _in_style():
            super().savefig(*args, **kwargs)


def styled(draw: Callable[[], Figure], millimeters: float | None = None) -> Figure:
    """At another width than its own, a figure is laid out anew, and its text keeps its size."""
    width = millimeters / _MM_AN_INCH if millimeters else None
    asked = _asked_width.set(width)
    try:
        with _in_style():
            figure = draw()
    finally:
        _asked_width.reset(asked)
    if width:
        taller = min(max(width / figure.get_figwidth(), 1), _TALLER_WHEN_WIDENED)
        figure.set_size_inches(width, taller * figure.get_figheight())
    figure.__class__ = _StyledFigure
    return figure


def as_file(draw: Callable[[], Figure], file_format: str = "svg", millimeters: float | None = None) -> bytes:
    figure, file = styled(draw, millimeters), io.BytesIO()
    FigureCanvasSVG(figure)
    with _in_style(), mpl.rc_context({"figure.constrained_layout.use": False}):
        # While a figure has a layout engine, savefig draws all of it twice.
        if engine := figure.get_layout_engine():
            engine.execute(figure)
        figure.set_layout_engine(None)
        figure.savefig(file, format=file_format, metadata=_METADATA[file_format])
    return file.getvalue()
