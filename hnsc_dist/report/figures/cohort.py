"""The figures that open a paper: who was left out, the oncoplot, and which genes are mutated together."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from hnsc_dist.annotation.landscape import CLASSES, Landscape
from hnsc_dist.report.figures.heatmaps import bare, draw_tracks
from hnsc_dist.report.figures.style import COLUMN, GRAY, LIGHT, PAGE, is_narrow, legend_below, shorten

_CLASS_COLORS = dict(
    zip(CLASSES, ("#009E73", "#E69F00", "#D55E00", "#332288", "#CC79A7", "#666666", "#000000"), strict=True)
)
_COPY_COLORS = {2: ("amplified", "#F4A5A0"), -2: ("deleted", "#9ECAE1")}
_LINE_INCHES = 0.125
_LEAST_EXPECTED = 2


def flow(stages: list[tuple[str, list[str]]]) -> Figure:
    """Each stage is a box, with the lines of a box for those who leave before the next."""
    wrapped = [[textwrap.fill(line, 36, subsequent_indent="  ") for line in leaving] for _, leaving in stages]
    texts = [(text, "\n".join(lines)) for (text, _), lines in zip(stages, wrapped, strict=True)]
    heights = [[_LINE_INCHES * len(text.splitlines()) + 0.22 for text in pair] for pair in texts]
    total = float(np.sum(heights)) - 0.15
    figure = Figure(figsize=(COLUMN, total))
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, 1), ylim=(total, 0))
    axes.set_axis_off()
    arrow = {"arrowstyle": "-|>", "color": GRAY, "linewidth": 0.7, "shrinkA": 0, "shrinkB": 0}
    top = 0.1
    for number, ((staying, leaving), (box, gap)) in enumerate(zip(texts, heights, strict=True)):
        frame = {"boxstyle": "square,pad=0.5", "facecolor": "#E8F1F8", "edgecolor": GRAY, "linewidth": 0.6}
        axes.text(0.04, top, staying, va="top", fontsize=7, linespacing=1.3, bbox=frame)
        if number < len(texts) - 1:
            axes.annotate("", (0.14, top + box + gap - 0.06), (0.14, top), arrowprops=arrow, zorder=0)
        if leaving:
            middle = top + box + gap / 2 - 0.11
            axes.annotate("", (0.28, middle), (0.14, middle), arrowprops=arrow)
            axes.text(0.3, middle, leaving, va="center", fontsize=7, bbox=frame | {"facecolor": "w"})
        top += box + gap
    return figure


def _cells(classes: np.ndarray, copies: np.ndarray, assayed: np.ndarray) -> np.ndarray:
    """Each gene is ten pixels high: copy number fills the cell, and a mutation is a bar across its middle."""
    image = np.ones((len(classes), 10, classes.shape[1], 3))
    rows, columns = np.nonzero(assayed)
    image[rows, 1:9, columns] = to_rgb(LIGHT)
    for call, (_, color) in _COPY_COLORS.items():
        rows, columns = np.nonzero(copies == call)
        image[rows, 1:9, columns] = to_rgb(color)
    for code, color in enumerate(_CLASS_COLORS.values(), 1):
        rows, columns = np.nonzero(classes == code)
        image[rows, 3:7, columns] = to_rgb(color)
    return image.reshape(-1, classes.shape[1], 3)


def oncoplot(landscape: Landscape, tracks: pd.DataFrame) -> Figure:
    altered, tracks = landscape.altered.to_numpy(), tracks.dropna(axis=1, how="all")
    order = np.lexsort(~altered.T[::-1])
    patients, genes = landscape.altered.index[order], landscape.altered.columns
    classes, copies = (table.to_numpy()[order].T for table in (landscape.classes, landscape.copies))
    heights = {
        "burden": 0.6 * landscape.burden.notna().any(),
        "genes": 0.15 * len(genes),
        "tracks": 0.14 * tracks.shape[1],
    }
    heights = {name: height for name, height in heights.items() if height}
    figure = Figure(figsize=(PAGE, sum(heights.values()) + 0.9))
    rows = figure.subplots(len(heights), height_ratios=list(heights.values()), squeeze=False)[:, 0]
    panels = dict(zip(heights, rows, strict=True))
    cells = _cells(classes, copies, landscape.assayed.to_numpy()[order].T)
    panels["genes"].imshow(cells, aspect="auto", extent=(0, len(patients), len(genes) - 0.5, -0.5))
    names = [f"{shorten(gene, 12)} {share:4.0%}" for gene, share in landscape.shares.items()]
    panels["genes"].set_yticks(range(len(genes)), names, fontsize=7)
    bare(panels["genes"])
    legend = [
        Patch(color=color, label=name) for code, (name, color) in enumerate(_CLASS_COLORS.items(), 1) if code in classes
    ]
    legend += [Patch(color=color, label=name) for call, (name, color) in _COPY_COLORS.items() if call in copies]
    if axes := panels.get("burden"):
        burden = np.log10(landscape.burden[patients].fillna(0).clip(lower=1))
        axes.stairs(burden, fill=True, color=GRAY, linewidth=0)
        decades = range(int(burden.max()) + 1)
        axes.set_yticks(decades, [f"{10**decade:,}" for decade in decades], fontsize=6)
        axes.set(xlim=(0, len(patients)), xticks=[])
        axes.set_ylabel("Variants", fontsize=7)
    if axes := panels.get("tracks"):
        legend += draw_tracks(axes, tracks.loc[patients])
    rows[-1].set_xlabel(f"{len(patients):,} tumors")
    legend_below(figure, legend)
    return figure


def cooccurrence(pairs: pd.DataFrame, genes: list[str], fdr: float) -> Figure:
    """The lower triangle of log odds ratios, with a dot where `q` passes."""
    place = {gene: number for number, gene in enumerate(genes)}
    ends = np.sort(pairs[["gene_a", "gene_b"]].map(place.get).to_numpy(int))
    columns, rows = ends[:, 0], ends[:, 1] - 1
    values = np.full((len(genes) - 1, len(genes) - 1), np.nan)
    # Two rare genes seldom meet by chance, and their odds ratio is then 0 or huge.
    telling = (pairs["expected"] >= _LEAST_EXPECTED) | (pairs["q"] <= fdr)
    values[rows, columns] = np.log2(pairs["odds_ratio"].clip(1 / 8, 8)).where(telling, 0)
    figure = Figure(figsize=(COLUMN, COLUMN))
    axes = figure.subplots()
    image = axes.imshow(values, cmap="BrBG", vmin=-4, vmax=4, aspect="auto")
    found = (pairs["q"] <= fdr).to_numpy()
    axes.plot(columns[found], rows[found], "o", color="k", markersize=2.5, markeredgecolor="w", markeredgewidth=0.4)
    bare(axes)
    names = [shorten(gene, 10 if is_narrow() else 14) for gene in genes]
    axes.set_yticks(range(len(values)), names[1:], fontsize=6.5)
    axes.set_xticks(range(len(values)), names[:-1], fontsize=6.5, rotation=90)
    bar = figure.colorbar(image, cax=axes.inset_axes((0.66, 0.62, 0.035, 0.36)))
    bar.set_ticks([-3, 0, 3], labels=["1/8, apart", "odds ratio 1", "8, together"], fontsize=6.5)
    return figure
