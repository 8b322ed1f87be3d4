"""Results beside what to expect: statistics and their null, AUCs and random gene sets, a group and the rest."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hnsc_dist.report.figures.style import COLUMN, GRAY, PAGE, PALETTE, is_narrow, legend_below, shorten


def against_null(held_out: pd.Series, null: np.ndarray, in_sample: pd.Series, cut: float) -> Figure:
    figure = Figure(figsize=(PAGE, 2.4))
    axes = figure.subplots()
    bins = np.linspace(min(null.min(), held_out.min()), max(in_sample.max(), held_out.max(), cut), 70).tolist()
    axes.hist(null, bins, density=True, color="#CCCCCC", label="shuffled genes, out of fold")
    axes.hist(held_out, bins, density=True, histtype="step", color=PALETTE[0], linewidth=1.4, label="out of fold")
    axes.hist(in_sample, bins, density=True, histtype="step", color=PALETTE[1], label="in-sample (optimistic)")
    axes.axvline(cut, color=GRAY, linestyle=":", linewidth=0.8, label="the paper's cut")
    axes.set(xlabel="Correlation of predicted with measured expression", ylabel="Density of genes", yticks=[])
    legend_below(figure, axes.get_legend_handles_labels()[0])
    return figure


def aucs(table: pd.DataFrame, lead: str) -> Figure:
    """A row for each `cohort` and `layer`: the `kind` named `lead` with its interval, and every other set as a tick."""
    places = table["cohort"] + ", " + table["layer"]
    rows, names = pd.factorize(places)
    figure = Figure(figsize=(PAGE, 0.36 * len(names) + 1))
    axes = figure.subplots()
    for number, (kind, sets) in enumerate(table.assign(row=rows).groupby("kind")):
        if kind == lead:
            axes.hlines(sets["row"], sets["low"], sets["high"], color=PALETTE[1])
            axes.plot(sets["auc"], sets["row"], "o", color=PALETTE[1], markersize=4, label=f"{kind}, with 95% interval")
        else:
            color, offset = (GRAY, 0.24) if number % 2 == 0 else (PALETTE[0], -0.24)
            axes.plot(
                sets["auc"], sets["row"] + offset, "|", color=color, markersize=5, alpha=0.6, label=f"{kind} sets"
            )
    axes.axvline(0.5, color=GRAY, linewidth=0.6, linestyle=":")
    axes.set_yticks(range(len(names)), [shorten(name, 20 if is_narrow() else 42) for name in names])
    axes.set(xlabel="Held-out AUC for response", xlim=(0, 1), ylim=(len(names) - 0.4, -0.6))
    legend_below(figure, axes.get_legend_handles_labels()[0])
    return figure


def alterations(percent: pd.DataFrame) -> Figure:
    """A bar for each row, stacked of its columns."""
    figure = Figure(figsize=(COLUMN, 0.14 * len(percent) + 0.9))
    axes, starts = figure.subplots(), percent.cumsum(axis=1) - percent
    for kind, color in zip(percent, ("#3F3F3F", PALETTE[1], PALETTE[0]), strict=True):
        axes.barh(range(len(percent)), percent[kind], left=starts[kind], color=color, label=kind)
    axes.set_yticks(range(len(percent)), [shorten(name, 16) for name in percent.index], fontsize=7)
    axes.set(xlabel="Tumors (%)", ylim=(len(percent) - 0.4, -0.6))
    legend_below(figure, axes.get_legend_handles_labels()[0])
    return figure


def enriched(events: pd.DataFrame) -> Figure:
    """Each `event`'s share in its `group`, and elsewhere."""
    figure = Figure(figsize=(COLUMN, 0.16 * len(events) + 1))
    axes, rows = figure.subplots(), range(len(events))
    inside, outside = 100 * events["in_group"], 100 * events["elsewhere"]
    axes.hlines(rows, outside, inside, color=GRAY, linewidth=0.6)
    axes.plot(inside, rows, "o", color=PALETTE[1], markersize=4, label="in the group")
    axes.plot(outside, rows, "o", color=GRAY, markersize=3, label="elsewhere")
    names = [f"{shorten(group, 10)}: {shorten(event, 20)}" for group, event in events[["group", "event"]].to_numpy()]
    axes.set_yticks(rows, names, fontsize=7)
    axes.set(xlabel="Tumors (%)", ylim=(len(events) - 0.4, -0.6))
    legend_below(figure, axes.get_legend_handles_labels()[0])
    return figure
