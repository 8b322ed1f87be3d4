"""Models by cohorts: accuracy, gain and hazard ratio side by side, and beneath them each cohort's curves."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter

from hnsc_dist.contracts.wording import counted
from hnsc_dist.cube.question import POOLED_COHORTS
from hnsc_dist.report.figures.style import GRAY, PAGE, colors, is_narrow, shorten

# Each panel's label, its columns, and the value of a useless model.
_MEASURES = (
    ("Harrell's C", ["c_index", "low", "high"], 0.5),
    ("Gain in C over the clinic", ["gain", "gain_low", "gain_high"], 0.0),
    ("Hazard ratio per SD of risk", ["hazard_ratio", "hazard_ratio_low", "hazard_ratio_high"], 1.0),
)
_COHORTS_A_ROW, _MOST_COHORTS = 2, 8
Colors = Mapping[object, str]


def _measures_in(table: pd.DataFrame) -> list[tuple[str, list[str], float]]:
    return [(label, columns, useless) for label, columns, useless in _MEASURES if table[columns[0]].notna().any()]


def _forest(figure: SubFigure, table: pd.DataFrame, color: Colors) -> None:
    measures = _measures_in(table)
    shape = (len(measures), 1) if is_narrow() else (1, len(measures))
    panels = figure.subplots(*shape, sharey=True, squeeze=False).ravel()
    places = np.arange(len(table)) + 0.5 * pd.factorize(table["model"])[0]
    for axes, (label, columns, useless) in zip(panels, measures, strict=True):
        axes.axvline(useless, color=GRAY, linewidth=0.6, linestyle=":")
        for place, (_, row) in zip(places, table.iterrows(), strict=True):
            value, low, high = row[columns].astype(float)
            axes.hlines(place, low, high, color=color[row["model"]])
            axes.plot(
                value, place, "D" if row["cohort"] == POOLED_COHORTS else "o", color=color[row["model"]], markersize=4
            )
            if np.isfinite(value):
                axes.text(1.02, place, f"{value:z.2f}", transform=axes.get_yaxis_transform(), va="center", fontsize=7)
        axes.set_xlabel(label)
        axes.tick_params(left=False)
        axes.spines["left"].set_visible(False)
        if useless == 1:
            axes.set_xscale("log")
            axes.xaxis.set(major_locator=LogLocator(2, (1, 1.5)), minor_locator=NullLocator())
            axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    labels = [f"{shorten(row.model, 24)}, {shorten(row.cohort, 20)}" for row in table.itertuples()]
    panels[0].set_yticks(places, labels)
    panels[0].set_ylim(places[-1] + 0.7, -0.7)


def _curves(panels: list[Axes], rows: pd.DataFrame, roc: pd.DataFrame, bins: pd.DataFrame, color: Colors) -> None:
    """One cohort's ROC curves and calibration, at the horizon of its rows."""
    for row in rows.itertuples():
        curve, quarters = (
            table[(table["model"] == row.model) & (table["cohort"] == row.cohort) & (table["years"] == row.years)]
            for table in (roc, bins)
        )
        label = f"{shorten(row.model, 14)} {row.auc:.2f}"
        panels[0].plot(curve["false_positive_rate"], curve["sensitivity"], color=color[row.model], label=label)
        panels[1].vlines(quarters["predicted"], quarters["low"], quarters["high"], color=color[row.model], lw=0.5)
        panels[1].plot(quarters["predicted"], quarters["observed"], "o-", color=color[row.model], markersize=2.5)
    where = f"{shorten(rows['cohort'].iloc[0], 14)}, {counted(int(rows['years'].iloc[0]), 'year')}"
    panels[0].set(title=where, xlabel="1 - specificity", ylabel="Sensitivity")
    panels[1].set(xlabel="Predicted risk", ylabel="Observed risk")
    panels[0].legend(loc="lower right", fontsize=6, handlelength=0.8, borderaxespad=0, title="AUC", title_fontsize=6)
    for axes in panels:
        axes.plot([0, 1], [0, 1], ":", color=GRAY, linewidth=0.8)
        axes.set(xlim=(0, 1), ylim=(0, 1.02))


def models_by_cohorts(table: pd.DataFrame, roc: pd.DataFrame, calibration: pd.DataFrame) -> Figure:
    """The validation's tables, for one endpoint."""
    color = colors(table["model"].unique())
    cohorts = [rows for _, rows in table.dropna(subset="years").groupby("cohort", sort=False)][:_MOST_COHORTS]
    across = 1 if is_narrow() or len(cohorts) < _COHORTS_A_ROW else _COHORTS_A_ROW
    down = -(-len(cohorts) // across)
    forest = (0.17 * len(table) + 0.08 * len(color) + 0.6) * (len(_measures_in(table)) if is_narrow() else 1)
    heights = [forest, *([(2.8 if across == 1 and not is_narrow() else 1.9) * down] if down else [])]
    figure = Figure(figsize=(PAGE, sum(heights)))
    parts = figure.subfigures(len(heights), 1, height_ratios=heights, squeeze=False)[:, 0]
    _forest(parts[0], table, color)
    if cohorts:
        pairs = parts[1].subplots(down, 2 * across, squeeze=False).reshape(-1, 2)
        for panels, rows in zip(pairs, cohorts, strict=False):
            _curves(list(panels), rows, roc, calibration, color)
        for axes in pairs[len(cohorts) :].flat:
            axes.set_axis_off()
    return figure
