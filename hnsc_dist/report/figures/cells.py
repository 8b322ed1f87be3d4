"""Single cells: embeddings, dot plots, the trajectory, the communication map, conditions and clones."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from hnsc_dist.report.figures.heatmaps import bare
from hnsc_dist.report.figures.style import COLUMN, GRAY, LIGHT, PAGE, PALETTE, colors, is_narrow, shorten

_MOST_POINTS = 20_000
_LARGEST_DOT = 55
_NARROW_COLUMNS = 8
_CLONE_SIZES = {"1 cell": 1, "2 to 5": 2, "6 to 20": 6, "over 20": 21}


def panel_grid(count: int, across: int, height: float) -> tuple[Figure, list[Axes]]:
    """So many panels, `across` to a row; in a narrow figure, one."""
    across = 1 if is_narrow() else min(across, count)
    rows = -(-count // across)
    figure = Figure(figsize=(PAGE if across > 1 else COLUMN, height * rows))
    return figure, [figure.add_subplot(rows, across, number + 1) for number in range(count)]


def _scatter(axes: Axes, places: pd.DataFrame, values: pd.Series, title: str) -> None:
    """Labels are written on their cells, so that no color has to be told from another. Numbers get a color bar."""
    style = {"s": float(np.clip(6000 / len(places), 0.6, 8)), "linewidths": 0, "rasterized": True}
    known = values.notna() & (values != "")
    axes.scatter(places["x"][~known], places["y"][~known], color=LIGHT, **style)  # type: ignore[arg-type]
    places, values = places[known], values[known]
    if values.dtype.kind == "f":
        low, high = values.quantile([0.01, 0.99])
        dots = axes.scatter(places["x"], places["y"], c=values, vmin=low, vmax=high, **style)  # type: ignore[arg-type]
        axes.figure.colorbar(dots, ax=axes, fraction=0.04, pad=0.01, shrink=0.6)
    else:
        shades = values.map(colors(sorted(values.unique())))
        axes.scatter(places["x"], places["y"], c=shades, alpha=0.7, **style)  # type: ignore[arg-type]
        outline = [withStroke(linewidth=2, foreground="w")]
        for label, members in places[["x", "y"]].groupby(values):
            # On a cell, since the middle of a group in several islands may be empty.
            x, y = members.loc[((members - members.median()) ** 2).sum(axis=1).idxmin()]
            name = shorten(str(label).removeprefix("state "), 18)
            axes.text(x, y, name, ha="center", va="center", fontsize=7, path_effects=outline)
    axes.set(title=shorten(title, 44), yticks=[])
    bare(axes)


def embedding(places: pd.DataFrame, panels: Mapping[str, pd.Series]) -> Figure:
    """`places` has `x` and `y`; each panel colors them by labels or by numbers."""
    places = places[["x", "y"]].dropna()
    # Shuffled, so that no sample lies on top of the others.
    places = places.sample(min(len(places), _MOST_POINTS), random_state=0)
    figure, grid = panel_grid(len(panels), 2, 2.9)
    for axes, (title, values) in zip(grid, panels.items(), strict=True):
        _scatter(axes, places, values[places.index], title)
    return figure


def _dots(figure: Figure, color: pd.DataFrame, size: pd.DataFrame, label: str, sizes: Mapping[str, float]) -> None:
    """`size` runs from 0 to 1, and `sizes` are the examples in its legend."""
    axes, (rows, columns) = figure.subplots(), np.indices(color.shape)
    areas, shades = _LARGEST_DOT * size.fillna(0).to_numpy(float), color.to_numpy(float)
    dots = axes.scatter(columns, rows, areas, shades, cmap="Reds", edgecolors=GRAY, linewidths=0.3)
    axes.set_yticks(range(len(color)), [shorten(name, 30) for name in color.index], fontsize=7)
    names = [shorten(name, 34) for name in color.columns]
    axes.set_xticks(range(len(names)), names, rotation=60, ha="right", rotation_mode="anchor", fontsize=7)
    axes.set(xlim=(-0.7, len(names) - 0.3), ylim=(len(color) - 0.3, -0.7))
    figure.colorbar(dots, ax=axes, label=label, fraction=0.025, pad=0.01)
    examples = [
        Line2D([], [], marker="o", linestyle="", color=GRAY, markersize=(_LARGEST_DOT * share) ** 0.5, label=name)
        for name, share in sizes.items()
    ]
    figure.legend(handles=examples, loc="outside lower center", ncols=len(examples))


def gene_dots(dots: pd.DataFrame) -> Figure:
    """`dots` has `group`, `gene`, `mean` and `share`."""
    dots = dots.assign(mean=dots["mean"] / dots.groupby("gene")["mean"].transform("max").clip(lower=1e-9))
    sides = ("gene", "group") if is_narrow() else ("group", "gene")
    mean, share = (dots.pivot_table(name, *sides, sort=False) for name in ("mean", "share"))
    figure = Figure(figsize=(PAGE, 0.19 * len(mean) + 1.4))
    sizes = {"10% of cells": 0.1, "50%": 0.5, "100%": 1}
    _dots(figure, mean, share, "Mean, of the highest", sizes)
    return figure


def pair_dots(pairs: pd.DataFrame) -> Figure:
    """`pairs` has `pair`, `between`, `mean` and `p`."""
    mean, p = (pairs.pivot_table(name, "pair", "between", sort=False) for name in ("mean", "p"))
    if is_narrow():
        mean, p = mean.iloc[:, :_NARROW_COLUMNS], p.iloc[:, :_NARROW_COLUMNS]
    figure = Figure(figsize=(PAGE, 0.16 * len(mean) + 2.3))
    sizes = {"p over 0.05": 0.1, "p = 0.01": 2 / 3, "p = 0.001": 1}
    _dots(figure, mean, (-np.log10(p) / 3).clip(upper=1).mask(p > 0.05, 0.1), "Mean expression", sizes)
    return figure


def communication_map(counts: pd.DataFrame) -> Figure:
    """`counts` is source by target. It is drawn as arrows around a circle, and as a matrix."""
    figure, (circle, matrix) = panel_grid(2, 2, max(3.1, 0.13 * len(counts) + 1.3))
    names, values = [shorten(name, 16) for name in counts.index], counts.to_numpy(float)
    turns = np.linspace(0, 2 * np.pi, len(names), endpoint=False)
    places, palette = np.c_[np.sin(turns), np.cos(turns)], list(colors(counts.index).values())
    between = np.where(np.eye(len(names), dtype=bool), 0, values)
    for strongest in np.argsort(-between, axis=None, kind="stable")[: min(30, np.count_nonzero(between))]:
        source, target = divmod(int(strongest), len(names))
        width = 0.2 + 3.3 * between[source, target] / between.max()
        arrow = {"arrowstyle": "-|>", "connectionstyle": "arc3,rad=0.15", "shrinkA": 7, "shrinkB": 7, "alpha": 0.7}
        circle.annotate("", places[target], places[source], arrowprops=arrow | {"color": palette[source], "lw": width})
    circle.scatter(places[:, 0], places[:, 1], s=70, c=palette, zorder=3)
    for name, (x, y) in zip(names, places, strict=True):
        side = "center" if abs(x) < 0.1 else "left" if x > 0 else "right"
        circle.text(1.14 * x, 1.16 * y, name, ha=side, va="center", fontsize=7)
    circle.set(xlim=(-1.7, 1.7), ylim=(-1.3, 1.3), aspect="equal")
    circle.set_axis_off()
    image = matrix.imshow(values, cmap="Blues", vmin=0)
    matrix.set_yticks(range(len(names)), names, fontsize=7)
    matrix.set_xticks(range(len(names)), names, rotation=60, ha="right", rotation_mode="anchor", fontsize=7)
    matrix.set(ylabel="Ligand from", xlabel="Receptor on")
    figure.colorbar(image, ax=matrix, label="Pairs", fraction=0.045, pad=0.02)
    return figure


def trajectory(diffusion: pd.DataFrame, scores: pd.DataFrame, genes: pd.DataFrame) -> Figure:
    """`scores` and `genes` have a column for each step along pseudotime."""
    figure, (by_type, by_time, curves, heat) = panel_grid(4, 2, 3)
    diffusion = diffusion.sample(frac=1, random_state=0)
    _scatter(by_type, diffusion, diffusion["cell_type"], "Diffusion map")
    _scatter(by_time, diffusion, diffusion["pseudotime"], "Pseudotime")
    middles, label = (np.arange(genes.shape[1]) + 0.5) * 100 / genes.shape[1], "Cells in order of pseudotime, %"
    for name, means in scores.iterrows():
        curves.plot(middles, means.to_numpy(), label=shorten(name, 34))
    curves.set(xlabel=label, ylabel="Score above background", xlim=(0, 100), visible=len(scores) > 0)
    if len(scores):
        low, high = curves.get_ylim()
        curves.set_ylim(low, high + 0.5 * (high - low))
        curves.legend(loc="upper left", labelspacing=0.2)
    z = genes.sub(genes.mean(axis=1), axis=0).div(genes.std(axis=1).clip(lower=1e-9), axis=0)
    image = heat.imshow(z, aspect="auto", cmap="RdBu_r", vmin=-2, vmax=2, extent=(0, 100, len(z) - 0.5, -0.5))
    heat.set_yticks(range(len(z)), [shorten(name, 14) for name in z.index], fontsize=6)
    heat.set(xlabel=label)
    heat.figure.colorbar(image, ax=heat, label="Expression, z", fraction=0.04, pad=0.02)
    return figure


def conditions(values: pd.DataFrame, tests: pd.DataFrame) -> Figure:
    """A panel for each `test`, and a point for each patient."""
    shown = values["test"].unique()
    figure, grid = panel_grid(len(shown), 3, 2)
    for axes, place in zip(grid, shown, strict=True):
        test = tests.loc[place]
        for inside, side in values[values["test"] == place].groupby("inside")["value"]:
            across = inside + np.linspace(-0.15, 0.15, len(side))
            axes.plot(across, side, "o", markersize=3, color=PALETTE[int(inside)])
            axes.hlines(side.mean(), inside - 0.3, inside + 0.3, color="k", linewidth=0.8)
        axes.set_xticks([0, 1], ["the rest", shorten(test["condition"], 18)])
        axes.set(xlim=(-0.6, 1.6), ylabel="" if test["kind"] in ("make-up", "clones") else "Mean log expression")
        name = shorten(test["feature"].removeprefix("HALLMARK_"), 30)
        axes.set_title(f"{name}\n{shorten(test['cell_type'], 24)}; q = {test['q']:.2g}", fontsize=7)
    return figure


def clones(sizes: pd.DataFrame, groups: pd.DataFrame) -> Figure:
    """`sizes` has a row for each `sample` and clone; `groups` has each `group`'s diversity, and may be empty."""
    figure, (bars, *further) = panel_grid(2 if len(groups) else 1, 2, max(2.4, 0.15 * len(groups) + 0.9))
    classes = pd.cut(sizes["cells"], [*_CLONE_SIZES.values(), np.inf], right=False, labels=list(_CLONE_SIZES))
    shares = sizes.pivot_table("share", "sample", classes, "sum", observed=False).sort_values("1 cell")
    for (name, share), shade in zip(shares.items(), ("#D9D9D9", "#9ECAE1", "#3182BD", "#08306B"), strict=True):
        bars.bar(range(len(shares)), share, bottom=shares.cumsum(axis=1)[name] - share, color=shade, label=name)
    bars.set(xlabel="Samples", ylabel="Share of T cells", xticks=[], ylim=(0, 1))
    figure.legend(loc="outside lower left", ncols=4, columnspacing=1, handlelength=1)
    for axes in further:
        axes.barh(range(len(groups)), groups["hill_1_even"], color=groups["by"].map(colors(groups["by"].unique())))
        axes.set_yticks(range(len(groups)), [shorten(name, 22) for name in groups["group"]], fontsize=7)
        axes.set(xlabel="Hill diversity among equally many cells", ylim=(len(groups) - 0.4, -0.6))
    return figure
