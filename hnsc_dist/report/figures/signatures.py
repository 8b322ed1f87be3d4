"""Signatures side by side: their hazard ratios, and how well they tell responders from the others."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from hnsc_dist.contracts.wording import ALPHA
from hnsc_dist.report.figures.style import GRAY, PAGE, PALETTE, is_narrow, legend_below, shorten

MOST_ROWS = 30
_INCHES_A_ROW = 0.17


def _intervals(axes: Axes, rows: pd.DataFrame, estimate: str, reference: float) -> None:
    """A row of `rows` a line. Those that pass the correction are filled."""
    places, passes = pd.Series(range(len(rows)), rows.index), rows["q"] <= ALPHA
    axes.hlines(places, rows["low"], rows["high"], color=PALETTE[0], linewidth=0.8)
    for chosen, face, label in ((passes, PALETTE[0], f"q ≤ {ALPHA}"), (~passes, "white", f"q > {ALPHA}")):
        axes.plot(rows[estimate][chosen], places[chosen], "o", color=PALETTE[0], mfc=face, markersize=4, label=label)
    axes.axvline(reference, color=GRAY, linewidth=0.6, linestyle=":")
    axes.set_yticks(places, [shorten(name, 22) if is_narrow() else shorten(name) for name in rows.index])
    axes.set_ylim(len(rows) - 0.4, -0.6)


def hazard_ratios(table: pd.DataFrame) -> Figure:
    """A panel for each `model`, with the strongest signatures in order of their ratio."""
    models = dict(list(table.set_index("signature").groupby("model", sort=False)))
    names = next(iter(models.values())).head(MOST_ROWS).sort_values("hazard_ratio").index
    down, across = (len(models), 1) if is_narrow() else (1, len(models))
    figure = Figure(figsize=(PAGE, down * (_INCHES_A_ROW * len(names) + 0.9) + 0.3))
    panels = figure.subplots(down, across, sharex=True, sharey=True, squeeze=False).ravel()
    for axes, (model, rows) in zip(panels, models.items(), strict=True):
        _intervals(axes, rows.loc[names], "hazard_ratio", 1)
        axes.set(title=model.capitalize(), xlabel="Hazard ratio per SD", xscale="log")
        axes.xaxis.set(major_locator=LogLocator(2, (1, 1.25, 1.5)), minor_locator=NullLocator())
        axes.xaxis.set_major_formatter("{x:g}")
    legend_below(figure, panels[0].get_legend_handles_labels()[0])
    return figure


def response(pooled: pd.DataFrame, by_cohort: pd.DataFrame) -> Figure:
    rows = pooled.head(MOST_ROWS).sort_values("auc", ascending=False).set_index("signature")
    figure = Figure(figsize=(PAGE, _INCHES_A_ROW * len(rows) + 1))
    axes = figure.subplots()
    if by_cohort["cohort"].nunique() > 1:
        shown = by_cohort[by_cohort["signature"].isin(rows.index)]
        axes.plot(shown["auc"], rows.index.get_indexer(shown["signature"]), "|", color=GRAY, label="one cohort")
    _intervals(axes, rows, "auc", 0.5)
    axes.set(xlabel="AUC for response", xlim=(0, 1))
    legend_below(figure, axes.get_legend_handles_labels()[0])
    return figure
