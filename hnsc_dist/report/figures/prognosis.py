"""How well models predict: accuracy side by side, hazard ratios, calibration, decision curves and the nomogram."""

from collections.abc import Mapping
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from hnsc_dist.contracts.wording import counted, format_p
from hnsc_dist.cube.schema import endpoint_title
from hnsc_dist.report.figures.style import COLUMN, GRAY, PAGE, PALETTE, is_narrow, legend_below, shorten
from hnsc_dist.report.figures.survival import draw_curves
from hnsc_dist.stats.evaluation import NOTHING
from hnsc_dist.stats.survival import GroupSurvival


def panels_in_a_row(count: int, height: float, **shared: Any) -> tuple[Figure, np.ndarray]:
    """In one column they stand above each other."""
    rows, columns = (count, 1) if is_narrow() else (1, count)
    figure = Figure(figsize=(PAGE, rows * height))
    panels = figure.subplots(rows, columns, squeeze=False, **shared).ravel()
    for axes in panels:
        axes.tick_params(labelbottom=True)
    return figure, panels


def intervals(
    axes: Axes, labels: pd.Series, middle: pd.Series, low: pd.Series, high: pd.Series, reference: float
) -> None:
    rows = np.arange(len(labels))
    axes.hlines(rows, low, high, color=PALETTE[0])
    axes.plot(middle, rows, "o", color=PALETTE[0], markersize=4, label="held-out, with 95% interval")
    axes.axvline(reference, color=GRAY, linewidth=0.6, linestyle=":")
    axes.set_yticks(rows, [shorten(label, 24 if is_narrow() else 42) for label in labels])
    axes.set_ylim(len(rows) - 0.4, -0.6)


def accuracy(table: pd.DataFrame) -> Figure:
    table = table[table["model"] != NOTHING]
    models, endpoints = table["model"].unique()[:30], table["endpoint"].unique()
    figure, panels = panels_in_a_row(len(endpoints), 0.2 * len(models) + 1, sharex=True, sharey=True)
    for axes, endpoint in zip(panels, endpoints, strict=True):
        rows = table[table["endpoint"] == endpoint].drop_duplicates("model").set_index("model").reindex(models)
        intervals(axes, rows.index, rows["c_index"], rows["low"], rows["high"], 0.5)
        axes.plot(
            rows["c_index_in_sample"].astype(float),
            range(len(rows)),
            "x",
            color=PALETTE[1],
            markersize=5,
            label="in-sample (optimistic)",
        )
        axes.set(title=endpoint_title(endpoint).capitalize(), xlabel="Harrell's C")
    legend_below(figure, panels[0].get_legend_handles_labels()[0])
    return figure


def against_clinic(rows: pd.DataFrame, title: str) -> Figure:
    """Held-out C by `label`, and as a bar the `clinical` model's in the same patients."""
    figure = Figure(figsize=(COLUMN, max(0.17 * len(rows) + 1.1, 2.4)))
    axes = figure.subplots()
    intervals(
        axes, rows["label"].map(lambda label: shorten(label, 22)), rows["c_index"], rows["low"], rows["high"], 0.5
    )
    if rows["clinical"].notna().any():
        axes.plot(rows["clinical"], range(len(rows)), "|", color="k", markersize=8, mew=1.5, label="clinical model")
    axes.set_xlabel("Harrell's C")
    figure.suptitle(title, fontsize=9)
    legend_below(figure, axes.get_legend_handles_labels()[0])
    return figure


def forest(table: pd.DataFrame) -> Figure:
    """A panel for each `model`, a row for each `covariate`."""
    covariates, models = table["covariate"].unique(), table["model"].unique()
    figure, panels = panels_in_a_row(len(models), 0.24 * len(covariates) + 0.9, sharex=True, sharey=True)
    for axes, model in zip(panels, models, strict=True):
        rows = (
            table[table["model"] == model]
            .set_index("covariate")
            .reindex(covariates)[["hazard_ratio", "low", "high"]]
            .astype(float)
        )
        intervals(axes, rows.index, rows["hazard_ratio"], rows["low"], rows["high"], 1)
        for place, row in enumerate(rows.itertuples()):
            if np.isfinite(row.hazard_ratio):
                label = f"{row.hazard_ratio:.2f}" + ("" if is_narrow() else f" ({row.low:.2f}-{row.high:.2f})")
                axes.text(1.02, place, label, transform=axes.get_yaxis_transform(), va="center", fontsize=7)
        axes.set(title=model.capitalize(), xlabel="Hazard ratio", xscale="log", xlim=(0.15, 6))
        axes.set_xticks([0.25, 0.5, 1, 2, 4], ["0.25", "0.5", "1", "2", "4"])
        axes.xaxis.set_minor_locator(NullLocator())
    return figure


def survival_grid(panels: Mapping[str, GroupSurvival], label: str) -> Figure:
    rows = ceil(len(panels) / (2 if is_narrow() else 5))
    columns = ceil(len(panels) / rows)
    figure = Figure(figsize=(PAGE if columns > 2 else COLUMN, 1.55 * rows + 0.35))
    grid = figure.subplots(rows, columns, sharey=True, squeeze=False)
    # Down the columns, so that the two halves of a split stand one above the other.
    for axes, (name, survival) in zip(grid.T.flat, panels.items(), strict=False):
        draw_curves(axes, survival, bands=False)
        axes.set_title(shorten(name, 20), fontsize=7)
        axes.text(
            0.04, 0.04, f"n = {survival.patients}, p = {format_p(survival.p)}", transform=axes.transAxes, fontsize=6.5
        )
    for axes in grid.T.flat[len(panels) :]:
        axes.set_axis_off()
    grid[0, 0].legend(loc="upper right", handlelength=1, fontsize=6)
    figure.supxlabel("Years", fontsize=8)
    figure.supylabel(label, fontsize=8)
    return figure


def calibration_and_benefit(calibration: pd.DataFrame, decisions: pd.DataFrame | None = None) -> Figure:
    figure, panels = panels_in_a_row(1 if decisions is None else 2, 3)
    if decisions is None:
        figure.set_figwidth(COLUMN)
    panels[0].plot([0, 1], [0, 1], ":", color=GRAY, linewidth=0.8)
    for color, (years, rows) in zip(PALETTE, calibration.groupby("years"), strict=False):
        panels[0].vlines(rows["predicted"], rows["low"], rows["high"], color=color, linewidth=0.6)
        panels[0].plot(rows["predicted"], rows["observed"], "o-", color=color, markersize=3, label=f"{years}-year")
    panels[0].set(title="Calibration", xlabel="Predicted risk", ylabel="Observed risk", xlim=(0, 1), ylim=(0, 1))
    panels[0].legend(loc="upper left")
    if decisions is not None:
        curves = decisions.drop(columns="years").set_index("threshold")
        for name, benefit in curves.items():
            panels[1].plot(benefit, label=str(name).replace("_", " "), color=GRAY if name == "treat all" else None)
        panels[1].axhline(0, color="k", linewidth=0.6, label="treat none")
        top = max(curves.max(axis=None), 0.05)
        title = f"Decision curve at {counted(decisions['years'].iloc[0], 'year')}"
        panels[1].set(
            title=title, xlabel="Risk at which one would act", ylabel="Net benefit", ylim=(-0.15 * top, 1.1 * top)
        )
        panels[1].legend()
    return figure


def nomogram(covariates: pd.DataFrame, hazards: pd.Series) -> Figure:
    """`covariates` has `coef`, `min` and `max`; `hazards` is by year, for a patient with no points."""
    spans = covariates["coef"].abs() * (covariates["max"] - covariates["min"])
    unit, total = spans.max(), spans.sum()
    scales = {"Points": {f"{points}": points / 100 for points in range(0, 101, 25 if is_narrow() else 10)}}
    for name, row in covariates.iterrows():
        steps = max(1, min(6, int((5 if is_narrow() else 12) * spans[name] / unit)))
        ticks = np.asarray(MaxNLocator(steps + 1, integer=name != "risk").tick_values(row["min"], row["max"]))
        ticks = ticks[(ticks >= row["min"]) & (ticks <= row["max"])]
        origin = row["min"] if row["coef"] > 0 else row["max"]
        scales[name] = {
            f"{tick:.3g}": (tick - origin) * row["coef"] / unit
            for tick in (ticks if steps > 1 else [row["min"], row["max"]])
        }
    totals = np.asarray(MaxNLocator(4 if is_narrow() else 8).tick_values(0, 100 * total / unit))
    scales["Total points"] = {
        f"{points:.0f}": points / 100 * unit / total for points in totals if points <= 100 * total / unit
    }
    for years, hazard in hazards.items():
        locator = MaxNLocator(4 if is_narrow() else 9, steps=[1, 2, 5, 10])
        shares = np.asarray(locator.tick_values(*np.exp(-hazard * np.exp([total, 0]))))
        places = {f"{share:g}": np.log(-np.log(share) / hazard) / total for share in shares if 1e-9 < share < 1 - 1e-9}
        scales[f"{years}-year event-free"] = {label: place for label, place in places.items() if 0 <= place <= 1}
    figure = Figure(figsize=(PAGE, 0.36 * len(scales) + 0.2))
    axes = figure.subplots()
    for row, ticks_at in enumerate(scales.values()):
        axes.plot(list(ticks_at.values()), [row] * len(ticks_at), "|-", color="k", linewidth=0.7, markersize=4)
        for label, place in ticks_at.items():
            axes.text(place, row - 0.17, label, ha="center", fontsize=7)
    axes.set_yticks(range(len(scales)), list(scales))
    axes.set(xlim=(-0.03, 1.03), ylim=(len(scales) - 0.6, -0.7), xticks=[])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure
