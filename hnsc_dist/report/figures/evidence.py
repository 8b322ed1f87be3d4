"""Results beside what chance gives: statistics against their null, and AUCs against random gene sets."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hnsc_dist.report.figures.style import GRAY, PAGE, PALETTE, shorten


def against_null(held_out: pd.Series, null: np.ndarray, in_sample: pd.Series, cut: float) -> Figure:
    figure = Figure(figsize=(PAGE, 2.4))
    axes = figure.subplots()
    bins = np.linspace(min(null.min(), held_out.min()), max(in_sample.max(), held_out.max(), cut), 70).tolist()
    axes.hist(null, bins, density=True, color="#CCCCCC", label="shuffled genes, out of fold")
    axes.hist(held_out, bins, density=True, histtype="step", color=PALETTE[0], linewidth=1.4, label="out of fold")
    axes.hist(in_sample, bins, density=True, histtype="step", color=PALETTE[1], label="in-sample (optimistic)")
    axes.axvline(cut, color=GRAY, linestyle=":", linewidth=0.8, label="the paper's cut")
    axes.set(
        xlabel="Spearman's correlation of predicted with measured expression", ylabel="Density of genes", yticks=[]
    )
    figure.legend(loc="outside lower center", ncols=4)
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
    axes.set_yticks(range(len(names)), map(shorten, names))
    axes.set(xlabel="Held-out AUC for response", xlim=(0, 1), ylim=(len(names) - 0.4, -0.6))
    figure.legend(loc="outside lower center", ncols=3)
    return figure
