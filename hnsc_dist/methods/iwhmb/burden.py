"""WHMB and IWHMB: a gene set's mutated genes, weighted by how central each is in the cancer's network."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse

from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import Unsupported, UserError, listing
from hnsc_dist.stats.centrality import eigenvector_centrality, path_centralities
from hnsc_dist.stats.enrichment import GeneSets, as_table
from hnsc_dist.stats.inputs import Table, as_frame
from hnsc_dist.stats.networks import Network

MAX_SET_SIZE = 5000
LEAST_ASSAYED = 5


@dataclass(frozen=True)
class Burden:
    whmb: pd.DataFrame
    """Tumor by set; NaN where too few of the set's genes were assayed in that tumor."""
    weights: pd.DataFrame
    """`set`, `gene` and `weight`, by which another cohort can be scored."""

    @property
    def iwhmb(self) -> pd.DataFrame:
        """WHMB as z-scores within each tumor; 0 for a tumor whose sets are all alike."""
        spread = self.whmb.std(axis=1)
        return self.whmb.sub(self.whmb.mean(axis=1), axis=0).div(spread.where(spread > 1e-15, np.inf), axis=0)

    @property
    def complete(self) -> pd.DataFrame:
        """IWHMB for what takes no missing value. A set that was not scored is the tumor's average one."""
        return self.iwhmb.fillna(0)

    @property
    def unscored(self) -> pd.Index:
        """The sets that the gene panels hardly cover."""
        return pd.Index(self.weights["set"].unique()).difference(self.whmb.columns)


def _set_weights(places: np.ndarray, adjacency: sparse.csr_array, centrality: str) -> np.ndarray:
    """`places` are the set's genes among the network's nodes; -1 for one that is not there."""
    inside = np.flatnonzero(places >= 0)
    graph = adjacency[places[inside]][:, places[inside]]
    linked = np.flatnonzero(np.diff(graph.indptr))
    if not len(linked):
        return np.ones(len(places))
    graph = (graph[linked][:, linked] > 0).astype(float)
    betweenness, closeness = path_centralities(graph)
    third = closeness if centrality == "closeness" else eigenvector_centrality(graph)
    measures = np.array([np.diff(graph.indptr), betweenness, third])
    spread = measures.std(axis=1, ddof=1, keepdims=True)
    central = ((measures - measures.min(axis=1, keepdims=True)) / np.where(spread > 1e-10, spread, np.inf)).sum(axis=0)
    weights = np.full(len(places), 1 + central.min())
    weights[inside[linked]] = 1 + central
    return weights


def weighted_burden(mutated: pd.DataFrame, weights: pd.DataFrame, on_panel: bool | np.ndarray | None) -> Burden:
    """Sets that can be scored in under half of the tumors are left out."""
    sets, names = pd.factorize(weights["set"])
    genes, sizes = mutated.columns.get_indexer(weights["gene"]), np.bincount(sets)
    listed, calls = genes >= 0, mutated.to_numpy(np.float32)
    cells, shape = (genes[listed], sets[listed]), (mutated.shape[1], len(names))
    weighted = sparse.csr_array((weights["weight"][listed], cells), shape=shape)
    members = sparse.csr_array((np.ones(listed.sum()), cells), shape=shape)

    missing = np.isnan(calls)
    panel = missing.any(axis=1) if on_panel is None else np.broadcast_to(on_panel, len(calls))
    without_column = sizes - members.sum(axis=0)
    assayed = sizes - (sparse.csr_array(missing) @ members).toarray() - np.outer(panel, without_column)
    scored = assayed >= np.minimum(LEAST_ASSAYED, sizes / 2)
    whmb = (sparse.csr_array(calls > 0) @ weighted).toarray() / np.where(scored, assayed, np.nan)
    return Burden(pd.DataFrame(whmb, mutated.index, names).loc[:, scored.mean(axis=0) >= 0.5], weights)


def on_panels(cohort: Cohort) -> np.ndarray:
    """Which of the sequenced tumors were sequenced on a gene panel."""
    return np.asarray(cohort.samples_in("mutations")["panel"].to_numpy() != "")


def scores(
    mutated: Table,
    sets: GeneSets,
    network: Any = None,
    expression: Table | None = None,
    *,
    min_correlation: float = 0.4,
    centrality: Literal["closeness", "eigenvector"] = "closeness",
    on_panel: bool | np.ndarray | None = None,
) -> Burden:
    """Score tumors on each gene set, as the authors' R package does.

    A gene's weight is 1 plus its degree, betweenness and `centrality` among the set's edges, each as
    ``(x - min) / sd``. With `expression`, only edges whose genes correlate by `min_correlation`, either way, count.
    A gene outside the network gets the least weight. WHMB is the mutated genes' weight over the number of the set's
    genes that were assayed. On a gene panel, a set is scored only if five of its genes are assayed, or half of them.

    Parameters
    ----------
    mutated
        Tumors by genes: 1 for mutated, 0 for wild type, and NaN for not assayed.
    sets
        Genes by the name of their set, or a table of `set` and `gene`.
    network
        A table of edges or a networkx graph. Without one, all genes weigh the same.
    expression
        Tumors by genes.
    min_correlation
        That an edge needs, where there is `expression`.
    centrality
        The third measure. The authors' package uses closeness, and their paper names eigenvector centrality.
    on_panel
        For all tumors or for each, whether a gene with no column was not assayed; in an exome it is wild type. By
        default true of the tumors with a NaN.

    Returns
    -------
    Burden
        With `whmb` and `iwhmb`, tumors by sets, and the genes' `weights`.

    Examples
    --------
    >>> mutated = pd.DataFrame({"TP53": [1, 0], "KRAS": [1, 1]}, ["a", "b"])
    >>> sets = {"p53": ["TP53", "MDM2"], "ras": ["KRAS"], "wnt": ["APC"]}
    >>> hd.iwhmb.scores(mutated, sets).whmb.loc["a"].tolist()
    [0.5, 1.0, 0.0]
    """
    members = as_table(sets)[["set", "gene"]].drop_duplicates(ignore_index=True)
    sizes = members["set"].value_counts()
    if centrality not in ("closeness", "eigenvector"):
        raise UserError(f"centrality must be 'closeness' or 'eigenvector', not '{centrality}'.")
    if len(sizes) < 3:
        raise Unsupported(f"IWHMB compares gene sets within a tumor, and needs three or more; there are {len(sizes)}.")
    if sizes.max() > MAX_SET_SIZE:
        raise Unsupported(
            f"A gene set may have {MAX_SET_SIZE:,} genes; remove {listing(sizes.index[sizes > MAX_SET_SIZE])}."
        )
    weights = np.ones(len(members))
    if network is not None:
        graph = Network.of(network).among(members["gene"])
        if expression is not None:
            graph = graph.with_edges(np.abs(graph.edge_correlations(as_frame(expression))) >= min_correlation)
        places = graph.nodes.get_indexer(members["gene"])
        for rows in members.groupby("set").indices.values():
            weights[rows] = _set_weights(places[rows], graph.adjacency, centrality)
    burden = weighted_burden(as_frame(mutated, "mutated"), members.assign(weight=weights), on_panel)
    if burden.whmb.shape[1] < 3:
        raise Unsupported(
            f"IWHMB needs three gene sets with {LEAST_ASSAYED} genes on the panel; there are {burden.whmb.shape[1]}."
        )
    return burden
