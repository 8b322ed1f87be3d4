"""What marks each type or state: its genes, and the regulons that they point to."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hnsc_dist.errors import Skipped, Unsupported, attempt
from hnsc_dist.methods.cells.expression import Expression
from hnsc_dist.methods.cells.sums import Sums
from hnsc_dist.stats.enrichment import MIN_SIZE

_MARKERS_A_GROUP, _GENES_DRAWN = 25, 40
_LEAST_SHARE = 0.01


@dataclass(frozen=True)
class Profiles:
    markers: pd.DataFrame
    dots: pd.DataFrame
    """For a dot plot: the `mean` and `share` of the best markers, in every `group`."""
    regulons: pd.DataFrame | Skipped


def _markers(sums: Sums, groups: pd.Index, genes: pd.Index) -> pd.DataFrame:
    """Ranked by the excess share of cells that show them. By Welch's `t`, genes of all cells would often lead."""
    rest = sums.rest()
    t = (sums.mean - rest.mean) / np.sqrt(np.maximum(sums.squared_error + rest.squared_error, 1e-12))
    best = np.argsort(rest.share - sums.share, axis=1, kind="stable")[:, :_MARKERS_A_GROUP]
    columns = {
        "t": t,
        "mean": sums.mean,
        "share": sums.share,
        "mean_elsewhere": rest.mean,
        "share_elsewhere": rest.share,
    }
    table = pd.DataFrame({"group": groups.repeat(best.shape[1]), "gene": genes[best.ravel()]})
    table = table.assign(**{name: np.take_along_axis(values, best, 1).ravel() for name, values in columns.items()})
    return table[(table["t"] > 0) & (len(groups) > 1)]


def dots(sums: Sums, groups: pd.Index, genes: pd.Index, shown: pd.Index) -> pd.DataFrame:
    chosen = sums[:, genes.get_indexer(shown)]
    places = pd.MultiIndex.from_product([groups, shown], names=["group", "gene"])
    return pd.DataFrame({"mean": chosen.mean.ravel(), "share": chosen.share.ravel()}, places).reset_index()


def _regulon_activity(sums: Sums, groups: pd.Index, expression: Expression, edges: pd.DataFrame | None) -> pd.DataFrame:
    """decoupler's univariate linear model: the t of a regulon's weights, in a group's genes as z-scores."""
    if edges is None:
        raise Unsupported("there are no 'regulons'")
    if len(groups) < 2:
        raise Unsupported("there is only one group of cells")
    shown = np.flatnonzero((expression.overall.share >= _LEAST_SHARE) & (expression.overall.variance > 0))
    edges = edges.assign(column=expression.places(edges["target"])).drop_duplicates(["source", "column"])
    edges = edges[edges["column"].isin(shown)]
    edges = edges[edges.groupby("source")["column"].transform("size") >= MIN_SIZE]
    if edges.empty:
        raise Unsupported(f"no regulon has {MIN_SIZE} targets that the cells express")
    import decoupler

    weights = edges.pivot(index="column", columns="source", values="weight").reindex(shown).fillna(0)
    means = sums.mean[:, shown]
    z = (means - means.mean(axis=0)) / np.sqrt(expression.overall.variance[shown])
    # The model alone: the wrapper around it compiles for seconds in each process, to adjust p-values not used here.
    activity = decoupler.mt.ulm.func(z, weights.to_numpy())[0]
    places = pd.MultiIndex.from_product([groups, weights.columns], names=["group", "regulator"])
    table = pd.DataFrame({"activity": activity.ravel()}, places).reset_index()
    table["targets"] = table["regulator"].map(edges["source"].value_counts())
    return table.sort_values(["group", "activity"], ascending=[True, False], ignore_index=True)


def profiles_of(sums: Sums, groups: pd.Index, expression: Expression, regulons: pd.DataFrame | None) -> Profiles:
    """`sums` is group by gene. `regulons` has `source`, `target` and `weight`."""
    markers = _markers(sums, groups, expression.genes)
    best = markers.groupby("group").head(max(1, min(5, _GENES_DRAWN // len(groups))))["gene"].unique()
    activity = attempt(_regulon_activity, sums, groups, expression, regulons)
    return Profiles(markers, dots(sums, groups, expression.genes, pd.Index(best[:_GENES_DRAWN])), activity)
