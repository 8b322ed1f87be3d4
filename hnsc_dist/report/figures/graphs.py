"""Trees and networks."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from hnsc_dist.report.figures.style import COLUMN, GRAY, LIGHT, PAGE, PALETTE, is_narrow, shorten


def tree_with_branches(tree: np.ndarray, labels: np.ndarray, best: int) -> Figure:
    from scipy.cluster.hierarchy import leaves_list

    order, leaves = leaves_list(tree), len(labels)
    x, y = np.r_[np.argsort(order), np.zeros(len(tree))], np.r_[np.zeros(leaves), tree[:, 2]]
    brackets = []
    for node, (a, b) in enumerate(tree[:, :2].astype(int), leaves):
        x[node] = (x[a] + x[b]) / 2
        # Leaves hang just below their merge, so that the structure is not lost in ink.
        low = [y[end] if end >= leaves else y[node] - 0.03 for end in (a, b)]
        brackets.append([(x[a], low[0]), (x[a], y[node]), (x[b], y[node]), (x[b], low[1])])
    figure = Figure(figsize=(PAGE, 2.8))
    top, bottom = figure.subplots(2, height_ratios=[12, 1], sharex=True)
    top.add_collection(LineCollection(brackets, colors="k", linewidths=0.25, rasterized=leaves > 500))
    top.set(ylim=(-0.03, 1.03 * y.max()), ylabel="1 - correlation", xticks=[])
    top.spines["bottom"].set_visible(False)
    shades = [
        to_rgb("k" if label == best else PALETTE[label % len(PALETTE)] if label else LIGHT) for label in labels[order]
    ]
    bottom.imshow([shades], aspect="auto")
    bottom.set(yticks=[], xlabel=f"{leaves:,} interactions; the best branch, {best}, is black")
    bottom.spines[:].set_visible(False)
    return figure


def networks(graphs: Mapping[str, Any]) -> Figure:
    import networkx as nx

    columns = 1 if is_narrow() else min(len(graphs), 3)
    rows = -(-len(graphs) // columns)
    figure = Figure(figsize=(PAGE if columns > 1 else COLUMN, 2.9 * rows))
    panels = figure.subplots(rows, columns, squeeze=False).ravel()
    for axes in panels:
        axes.set_axis_off()
    for number, (axes, (name, graph)) in enumerate(zip(panels, graphs.items(), strict=False)):
        # Parts that nothing joins are kept a few steps apart, where a spring layout would fling them away.
        steps = dict(nx.shortest_path_length(graph))
        apart = {a: {b: steps[a].get(b, 3) for b in graph} for a in graph}
        place = nx.kamada_kawai_layout(graph, dist=apart) if len(graph) > 1 else dict.fromkeys(graph, (0, 0))
        # A row of its own for each gene, so that no label hides another.
        upward = sorted(place, key=lambda gene: place[gene][1])
        place = {gene: (place[gene][0], y) for gene, y in zip(upward, np.linspace(-1, 1, len(upward)), strict=True)}
        axes.add_collection(
            LineCollection([(place[a], place[b]) for a, b in graph.edges], colors="#CCCCCC", linewidths=0.5, zorder=1)
        )
        for gene, linker in graph.nodes(data="linker"):
            color = GRAY if linker else PALETTE[number % len(PALETTE)]
            box = {
                "boxstyle": "round,pad=0.15",
                "facecolor": "w",
                "edgecolor": "none" if linker else color,
                "linewidth": 0.6,
            }
            axes.text(
                *place[gene],
                shorten(gene, 12),
                ha="center",
                va="center",
                fontsize=6,
                color=color if linker else "k",
                bbox=box,
            )
        axes.set(title=name, xlim=(-1.2, 1.2), ylim=(-1.1, 1.1))
    return figure
