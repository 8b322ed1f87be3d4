"""Kaplan-Meier curves with numbers at risk."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hnsc_dist.contracts.wording import format_p
from hnsc_dist.report.figures.style import COLUMN, colors, shorten
from hnsc_dist.stats.evaluation import YEAR
from hnsc_dist.stats.survival import GroupSurvival

# A curve's last few patients would stretch the axis and say nothing.
_SHOWN_UNTIL_AT_RISK = 0.03


def _at_risk(curve: pd.DataFrame, years: np.ndarray) -> np.ndarray:
    return np.r_[curve["at_risk"], 0][np.searchsorted(curve["time"], years * YEAR)].astype(int)


def draw_curves(axes: Axes, survival: GroupSurvival, *, bands: bool = True) -> np.ndarray:
    """Returns the years at which ticks stand."""
    curves = survival.curves
    followed = curves["time"][curves["at_risk"] >= _SHOWN_UNTIL_AT_RISK * survival.patients]
    last = (followed.max() or curves["time"].max()) / YEAR
    ticks = np.asarray(MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(0, last))
    palette = colors(curves["group"].unique())
    for group, curve in curves.groupby("group"):
        years, color = curve["time"] / YEAR, palette[group]
        axes.step(years, curve["survival"], where="post", color=color, label=shorten(group, 20))
        if bands:
            drops = curve[curve["survival"].diff().ne(0) | (years == years.max())]
            band = drops["time"] / YEAR, drops["low"], drops["high"]
            axes.fill_between(*band, step="post", color=color, alpha=0.12, linewidth=0)
            censored = curve[curve["censored"] > 0]
            axes.plot(censored["time"] / YEAR, censored["survival"], "|", color=color, markersize=3, mew=0.4)
    axes.set(xlim=(0, ticks[-1]), ylim=(0, 1.02), xticks=ticks)
    return ticks


def kaplan_meier(survival: GroupSurvival, *, label: str = "Overall survival", test: str | None = None) -> Figure:
    groups = survival.curves["group"].unique()
    table_height = 0.15 * len(groups) + 0.1
    figure = Figure(figsize=(COLUMN, 2.7 + table_height))
    top, bottom = figure.subplots(2, height_ratios=[2.3, table_height])
    ticks = draw_curves(top, survival)
    top.set(xlabel="Years", ylabel=label)
    top.text(0.03, 0.04, test or f"Log-rank p = {format_p(survival.p)}", transform=top.transAxes)
    # Above the curves, which may run anywhere.
    across = max(1, 36 // (6 + max(len(shorten(group, 20)) for group in groups)))
    top.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=across, handlelength=1.2, borderaxespad=0)
    palette = colors(groups)
    for row, (group, curve) in enumerate(survival.curves.groupby("group")):
        for year, count in zip(ticks, _at_risk(curve, ticks), strict=True):
            bottom.text(year, row, str(count), ha="center", va="center", color=palette[group], fontsize=7)
    bottom.set(xlim=top.get_xlim(), ylim=(len(groups) - 0.5, -0.5), xticks=[])
    bottom.set_yticks(range(len(groups)), [shorten(group, 14) for group in groups], fontsize=7)
    bottom.set_title("Number at risk", fontsize=7, pad=2)
    bottom.tick_params(length=0, pad=14)
    bottom.spines[:].set_visible(False)
    return figure
