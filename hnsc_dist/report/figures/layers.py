"""Several layers of the same tumors, one above the other, under clinical tracks."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from hnsc_dist.report.figures.heatmaps import bare, draw_tracks
from hnsc_dist.report.figures.style import PAGE, legend_below, shorten

_ROW_INCHES = 0.095
_NOT_MEASURED = "#BBBBBB"
_SHADES = {"mutations": ("Greys", 0, 1.2), "copy number": ("PuOr_r", -2.5, 2.5)}
_NORMAL_SCORES = ("RdBu_r", -2.5, 2.5)


def layered_heatmap(layers: dict[str, pd.DataFrame], tracks: pd.DataFrame) -> Figure:
    """Each layer is patient by feature. `tracks` gives the order of the patients, and its first column their groups."""
    tracks = tracks.dropna(axis=1, how="all")
    rows = [1.3 * tracks.shape[1], *(values.shape[1] for values in layers.values())]
    figure = Figure(figsize=(PAGE, _ROW_INCHES * sum(rows) + 0.1 * len(rows) + 0.9))
    top, *panels = figure.subplots(len(rows), height_ratios=rows)
    legend = draw_tracks(top, tracks)
    groups = tracks.iloc[:, 0].to_numpy()
    boundaries = np.flatnonzero(groups[1:] != groups[:-1]) + 0.5
    for axes, (name, values) in zip(panels, layers.items(), strict=True):
        shades, low, high = _SHADES.get(name, _NORMAL_SCORES)
        image = axes.imshow(
            values.reindex(tracks.index).to_numpy(float).T,
            aspect="auto",
            cmap=colormaps[shades].with_extremes(bad=_NOT_MEASURED),
            vmin=low,
            vmax=high,
        )
        axes.vlines(boundaries, -0.5, values.shape[1] - 0.5, color="k", linewidth=0.5)
        axes.set_yticks(range(values.shape[1]), [shorten(feature, 20) for feature in values.columns], fontsize=6)
        axes.set_ylabel(name)
        bare(axes)
        if name != "mutations":
            bar = figure.colorbar(image, cax=axes.inset_axes((1.01, 0.1, 0.012, 0.8)), ticks=[-2, 0, 2])
            bar.set_label("call" if name in _SHADES else "normal score", fontsize=7)
    panels[-1].set_xlabel(f"{len(tracks):,} tumors")
    figure.align_ylabels(panels)
    legend_below(figure, legend)
    return figure
