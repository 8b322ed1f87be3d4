"""Matrices of patients: the oncoprint, the consensus, and any values under clinical tracks."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from hnsc_dist.report.figures.style import COLUMN, GRAY, LIGHT, PAGE, PALETTE, colors, is_narrow, legend_below, shorten
from hnsc_dist.stats.subtypes import Subtypes

_ROW_INCHES = 0.14
_TRACK_COLORS = {
    "HPV": {"positive": "#882255", "negative": "#DDCC77"},
    "stage": {"0": "#EEEEEE", "I": "#D0D0D0", "II": "#9A9A9A", "III": "#5E5E5E", "IV": "#1A1A1A"},
    "sex": {"female": "#EEBBCC", "male": "#BBCCEE"},
}
# For any other track below the groups, so that its labels are not taken for theirs. Tol's muted colors.
_OTHER_COLORS = (
    "#332288",
    "#88CCEE",
    "#999933",
    "#AA4499",
    "#44AA99",
    "#CC6677",
    "#117733",
    "#661100",
    "#6699CC",
    "#FFAABB",
)
_ALTERATIONS = {
    "mutated": (1, "#3F3F3F"),
    "amplified": (2, "#F4A5A0"),
    "deleted": (4, "#9ECAE1"),
}


def bare(axes: Axes) -> None:
    axes.set_xticks([])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def draw_tracks(axes: Axes, tracks: pd.DataFrame) -> list[Patch]:
    image, legend = np.ones((tracks.shape[1], len(tracks), 3)), []
    for row, (name, values) in enumerate(tracks.items()):
        levels = sorted(values.dropna().unique())
        palette = dict(zip(levels, cycle(_OTHER_COLORS))) if row else colors(levels)
        for value in levels:
            color = _TRACK_COLORS.get(name, {}).get(value, palette[value])
            image[row, (values == value).to_numpy()] = to_rgb(color)
            legend.append(Patch(color=color, label=shorten(f"{name} {value}" if len(name) < 8 else value, 20)))
    axes.imshow(image, aspect="auto")
    axes.set_yticks(range(tracks.shape[1]), [shorten(name, 20) for name in tracks.columns])
    bare(axes)
    return legend


def _under_tracks(tracks: pd.DataFrame, height: float) -> tuple[Figure, Axes, list[Patch]]:
    tracks = tracks.dropna(axis=1, how="all")
    figure = Figure(figsize=(PAGE, height + _ROW_INCHES * tracks.shape[1] + 0.75))
    if not tracks.shape[1]:
        return figure, figure.subplots(), []
    top, main = figure.subplots(2, height_ratios=[_ROW_INCHES * tracks.shape[1], height])
    return figure, main, draw_tracks(top, tracks)


def oncoprint(codes: pd.DataFrame, tracks: pd.DataFrame) -> Figure:
    """`codes` is patient by driver. Patients are ordered by the first track, then by their alterations."""
    codes = codes[(codes > 0).sum().sort_values(ascending=False, kind="stable").index]
    keys = [*(-codes.to_numpy().T[::-1]), *(codes.to_numpy().T[::-1] == 0)]
    order = np.lexsort(keys + [pd.factorize(tracks[name], sort=True)[0] for name in tracks.columns[:1]])
    values = codes.to_numpy()[order].T
    # Each driver is ten pixels high: copy number fills the cell, and a mutation is a bar across its middle.
    image = np.ones((len(values), 10, values.shape[1], 3))
    image[:, 1:9] = to_rgb(LIGHT)
    for name, (code, color) in reversed(_ALTERATIONS.items()):
        rows, columns = np.nonzero(values & code)
        image[rows, slice(3, 7) if name == "mutated" else slice(1, 9), columns] = to_rgb(color)
    figure, axes, legend = _under_tracks(tracks.iloc[order], 1.3 * _ROW_INCHES * len(values))
    axes.imshow(
        image.reshape(-1, values.shape[1], 3), aspect="auto", extent=(0, values.shape[1], len(values) - 0.5, -0.5)
    )
    shares = (codes > 0).mean()
    axes.set_yticks(range(len(values)), [f"{shorten(name, 16)} {share:4.0%}" for name, share in shares.items()])
    axes.set_xlabel(f"{len(codes):,} tumors")
    bare(axes)
    legend_below(figure, [*(Patch(color=color, label=name) for name, (_, color) in _ALTERATIONS.items()), *legend])
    return figure


def tracked_heatmap(values: pd.DataFrame, tracks: pd.DataFrame, *, label: str, limits: tuple[float, float]) -> Figure:
    """`values` is patient by feature, in the order to draw."""
    named = values.shape[1] <= 60
    height = max(0.9, _ROW_INCHES * values.shape[1]) if named else 3.2
    figure, axes, legend = _under_tracks(tracks.loc[values.index], height)
    shades = "RdBu_r" if limits[0] < 0 else "Purples"
    image = axes.imshow(values.to_numpy(float).T, aspect="auto", cmap=shades, vmin=limits[0], vmax=limits[1])
    names = [shorten(name, 18 if is_narrow() else 34) for name in values.columns] if named else []
    axes.set_yticks(range(len(names)), names, fontsize=6 if is_narrow() else 7)
    axes.set_xlabel(f"{len(values):,} tumors")
    bare(axes)
    figure.colorbar(image, ax=axes, label=label, fraction=0.025, pad=0.01, aspect=height * 9)
    legend_below(figure, legend)
    return figure


def labeled_heatmap(values: pd.DataFrame, *, label: str, limits: tuple[float, float], numbers: str = "") -> Figure:
    """A small matrix with named rows and columns; `numbers` is a format with which to print its cells."""
    rows, columns = values.shape
    names = [shorten(name, 18 if is_narrow() else 42) for name in values.index]
    needed = (0.3 if numbers else 0.15) * columns + 0.06 * max(map(len, names)) + 0.7
    height = max(2.2, (0.22 if numbers else _ROW_INCHES) * rows + 1.2)
    figure = Figure(figsize=(COLUMN if needed <= COLUMN else PAGE, height))
    if is_narrow() and needed > 1.2 * COLUMN:
        numbers = ""
    axes = figure.subplots()
    shades = "RdBu_r" if limits[0] < 0 else "Blues"
    image = axes.imshow(values.to_numpy(float), aspect="auto", cmap=shades, vmin=limits[0], vmax=limits[1])
    bare(axes)
    axes.set_yticks(range(rows), names, fontsize=7)
    axes.set_xticks(
        range(columns),
        [shorten(name, 20) for name in values.columns],
        rotation=90 if columns > 12 else 45,
        ha="right",
        va="center",
        rotation_mode="anchor",
        fontsize=6 if is_narrow() else 7,
    )
    for (row, column), value in np.ndenumerate(values.to_numpy(float) if numbers else np.empty((0, 0))):
        if not np.isnan(value):
            dark = abs(value) - max(limits[0], 0) > 0.6 * (limits[1] - max(limits[0], 0))
            axes.text(
                column, row, format(value, numbers), ha="center", va="center", fontsize=6.5, color="w" if dark else "k"
            )
    figure.colorbar(image, ax=axes, label=label, fraction=0.04, pad=0.02)
    return figure


def consensus(subtypes: Subtypes) -> Figure:
    figure = Figure(figsize=(PAGE, 5.4 if is_narrow() else 3.2))
    if is_narrow():
        panels = figure.subplot_mosaic([["groups"], ["matrix"], ["cdf"]], height_ratios=[1, 18, 13])
    else:
        beside: Any = [["groups", "cdf"], ["matrix", "cdf"]]
        panels = figure.subplot_mosaic(beside, height_ratios=[1, 22], width_ratios=[1.2, 1])
    groups = subtypes.clusters[subtypes.heatmap.index].to_numpy()
    palette = colors(sorted(subtypes.clusters.unique()))
    panels["groups"].imshow([[to_rgb(palette[group]) for group in groups]], aspect="auto")
    for group in np.unique(groups):
        panels["groups"].text(
            np.median(np.flatnonzero(groups == group)), 0, str(group), color="w", ha="center", va="center", fontsize=7
        )
    panels["groups"].set(title=f"Consensus at k = {subtypes.k}")
    shades = ListedColormap(np.linspace((1, 1, 1), to_rgb("#08306B"), 16))
    image = panels["matrix"].imshow(subtypes.heatmap.to_numpy(), cmap=shades, vmin=0, vmax=1, aspect="auto")
    panels["matrix"].set_xlabel("Tumors")
    figure.colorbar(image, ax=panels["matrix"], label="Share of resamples together", fraction=0.05, pad=0.02)
    for name in ("groups", "matrix"):
        panels[name].set_yticks([])
        bare(panels[name])
    cdf = subtypes.consensus["cdf"]
    for place, k in enumerate(cdf["k"].to_numpy()):
        style: dict[str, Any] = (
            {"color": "k", "linewidth": 2}
            if k == subtypes.k
            else {"color": PALETTE[place % len(PALETTE)], "linewidth": 0.8}
        )
        panels["cdf"].plot(cdf["consensus"], cdf.sel(k=k), label=f"k = {k}", **style)
    panels["cdf"].axvspan(0.1, 0.9, color=GRAY, alpha=0.07, linewidth=0)
    panels["cdf"].set(
        xlabel="Consensus", ylabel="Share of pairs", title="Pairs in the band are ambiguous", ylim=(0, 1), xlim=(0, 1)
    )
    panels["cdf"].legend(loc="lower right", ncols=2)
    return figure


def biclusters(signs: pd.DataFrame, rows: pd.Series, columns: pd.Series) -> Figure:
    """`signs` holds 1, 0 and -1; `rows` and `columns` give each one's bicluster, or 0 for none."""
    unplaced = rows.max() + 1
    rows, columns = (labels.replace(0, unplaced).sort_values(kind="stable") for labels in (rows, columns))
    values = signs.loc[rows.index, columns.index].to_numpy()
    order = np.lexsort((*values[::-1], np.abs(values).argmax(axis=0), columns.to_numpy()))
    figure = Figure(figsize=(PAGE, (_ROW_INCHES if len(rows) <= 64 else 0.095) * len(rows) + 0.9))
    axes = figure.subplots()
    axes.imshow(
        values[:, order], aspect="auto", cmap=ListedColormap([PALETTE[0], "#F6F6F6", PALETTE[1]]), vmin=-1, vmax=1
    )
    for label in set(rows) & set(columns) - {unplaced}:
        down, across = np.flatnonzero(rows == label), np.flatnonzero(columns == label)
        axes.add_patch(Rectangle((across[0] - 0.5, down[0] - 0.5), len(across), len(down), fill=False, linewidth=0.8))
    axes.set_yticks(range(len(rows)), map(shorten, rows.index), fontsize=7 if len(rows) <= 64 else 6)
    axes.set_xlabel(f"{len(columns):,} targets")
    bare(axes)
    legend_below(figure, [Patch(color=PALETTE[1], label="raises"), Patch(color=PALETTE[0], label="lowers")])
    return figure
