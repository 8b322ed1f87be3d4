"""IWHMB's genes in context: their networks in pathways, their hazards, and the cell lines that need them."""

from collections.abc import Mapping
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, ScalarFormatter

from hnsc_dist.report.figures.cells import panel_grid
from hnsc_dist.report.figures.prognosis import intervals
from hnsc_dist.report.figures.style import GRAY, PALETTE, shorten

_GENES_A_LAYER = 15
_NAMED = 6


def pathway_networks(networks: Mapping[str, pd.DataFrame]) -> Figure:
    """Lines without arrows, as wide as their `support`, around a circle on which linked genes sit together."""
    import networkx as nx

    figure, grid = panel_grid(len(networks), 2, 2.8)
    for axes, (name, edges) in zip(grid, networks.items(), strict=True):
        genes = list(nx.dfs_preorder_nodes(nx.from_pandas_edgelist(edges, "gene_a", "gene_b")))
        turns = np.linspace(0, 2 * np.pi, len(genes), endpoint=False)
        place = dict(zip(genes, np.c_[np.sin(turns), np.cos(turns)].tolist(), strict=True))
        lines = [(place[a], place[b]) for a, b in zip(edges["gene_a"], edges["gene_b"], strict=True)]
        shades = np.where(edges["r"] > 0, PALETTE[1], PALETTE[0]).tolist()
        axes.add_collection(LineCollection(lines, colors=shades, linewidths=2.2 * edges["support"] ** 3, alpha=0.7))
        box = {"boxstyle": "round,pad=0.2", "facecolor": "w", "edgecolor": GRAY, "linewidth": 0.5}
        for gene, (x, y) in place.items():
            axes.text(x, y, shorten(gene, 12), ha="center", va="center", fontsize=6, bbox=box)
        axes.set(xlim=(-1.25, 1.25), ylim=(-1.15, 1.15))
        axes.set_title(fill(shorten(name, 100).replace("_", " "), 50), fontsize=7)
        axes.set_axis_off()
    return figure


def hazards_by_layer(fits: pd.DataFrame, fdr: float) -> Figure:
    """The genes with the smallest p in each `layer`."""
    layers = fits.groupby("layer").head(_GENES_A_LAYER).groupby("layer")
    figure, grid = panel_grid(layers.ngroups, 3, 0.16 * layers.size().max() + 0.9)
    for axes, (layer, rows) in zip(grid, layers, strict=True):
        names = rows["gene"] + np.where(rows["q"] <= fdr, " *", "")
        intervals(axes, names, rows["hazard_ratio"], rows["low"], rows["high"], 1)
        axes.set_xscale("log", base=2)
        low, high = axes.get_xlim()
        axes.set(title=layer.replace("_", " ").capitalize(), xlabel="Hazard ratio", xlim=(min(low, 0.5), max(high, 2)))
        axes.xaxis.set(major_formatter=ScalarFormatter(), minor_locator=NullLocator())
        axes.tick_params(axis="y", labelsize=7)
    return figure


def dependency(genes: pd.DataFrame, sets: pd.DataFrame, lineage: str) -> Figure:
    figure, (axes, *further) = panel_grid(2 if len(sets) else 1, 2, 3)
    selective, rest = genes[genes["selective"]], genes[~genes["selective"]]
    axes.axline((0, 0), slope=1, color=GRAY, linewidth=0.6, linestyle=":")
    axes.scatter(rest["elsewhere"], rest["in_lineage"], 2, "#BBBBBB", linewidths=0, rasterized=True)
    axes.scatter(selective["elsewhere"], selective["in_lineage"], 8, PALETTE[1], linewidths=0)
    # In a column of their own, so that no name hides another.
    for place, row in enumerate(selective.head(_NAMED).sort_values("in_lineage", ascending=False).itertuples()):
        line = {"arrowstyle": "-", "linewidth": 0.4, "color": GRAY, "relpos": (1, 0.5)}
        axes.annotate(row.gene, (row.elsewhere, row.in_lineage), (-0.2, 1 - 0.09 * place), fontsize=7, arrowprops=line)
    axes.set(xlabel="Share of other lines that need the gene", ylabel=f"Share of {shorten(lineage, 24)} lines")
    axes.set(xlim=(-0.22, 1.02), ylim=(-0.02, 1.06), xticks=[0, 0.5, 1])
    for bars in further:
        rows = np.arange(len(sets))
        bars.barh(rows - 0.2, sets["need"], 0.4, color=PALETTE[1], label="its genes")
        bars.barh(rows + 0.2, sets["need_matched"], 0.4, color="#BBBBBB", label="matched random genes")
        bars.set_yticks(rows, sets["gene_set"])
        bars.set(xlabel="Mean need in the lineage", ylim=(len(sets) - 0.4, -0.6))
        figure.legend(loc="outside lower right", ncols=2)
    return figure
