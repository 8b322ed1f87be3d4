"""Gene networks: propagation, and small subgraphs to show."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from hnsc_dist.engine import batches, map_tasks
from hnsc_dist.errors import Unsupported, UserError
from hnsc_dist.kernels import propagation
from hnsc_dist.stats.inputs import Table, as_frame, require_finite

if TYPE_CHECKING:
    import networkx as nx

Graph: TypeAlias = "Network | nx.Graph | pd.DataFrame"


@dataclass(frozen=True)
class Network:
    """An undirected graph without self-loops. Build it once to spare each call the conversion."""

    nodes: pd.Index
    adjacency: sparse.csr_array

    @staticmethod
    def of(graph: Graph) -> "Network":
        """Convert a graph.

        Parameters
        ----------
        graph
            An undirected networkx graph, whose `weight`s count; a two-column table of edges; or a `Network`.

        Returns
        -------
        Network
            With its `nodes` and sparse `adjacency`.

        Examples
        --------
        >>> hd.stats.Network.of(pd.DataFrame([("A", "B"), ("B", "C")])).degree.to_dict()
        {'A': 1, 'B': 2, 'C': 1}
        """
        if isinstance(graph, Network):
            return graph
        if isinstance(graph, pd.DataFrame):
            ends, nodes = pd.factorize(graph.iloc[:, :2].to_numpy().ravel(), sort=True)
            edges = sparse.csr_array((np.ones(len(graph), bool), (ends[::2], ends[1::2])), shape=(len(nodes),) * 2)
            adjacency = (edges + edges.T).astype(float)
        else:
            import networkx as nx

            if graph.is_directed():
                raise UserError("The graph must be undirected: pass graph.to_undirected().")
            nodes, adjacency = list(graph), nx.to_scipy_sparse_array(graph, dtype=float)
            if not (adjacency.data >= 0).all():
                raise UserError("The graph's weights must not be negative or missing.")
        adjacency = sparse.csr_array(adjacency - sparse.diags_array(adjacency.diagonal()))
        adjacency.eliminate_zeros()
        return Network(pd.Index(nodes, tupleize_cols=False), adjacency)

    @property
    def degree(self) -> pd.Series:
        return pd.Series(np.diff(self.adjacency.indptr), self.nodes)

    @property
    def edges(self) -> tuple[np.ndarray, np.ndarray]:
        """Each edge once, as the numbers of its two nodes."""
        return sparse.triu(self.adjacency, format="csr").nonzero()

    def among(self, genes: Iterable[str]) -> "Network":
        kept = np.flatnonzero(self.nodes.isin(list(genes)))
        return Network(self.nodes[kept], self.adjacency[kept][:, kept])

    def edge_correlations(self, values: pd.DataFrame) -> np.ndarray:
        """Pearson's, for `edges` only. A missing value counts as the mean; an absent or constant gene gives NaN."""
        genes = values.reindex(columns=self.nodes).astype(float)
        centered = np.nan_to_num((genes - genes.mean()).to_numpy().T.copy())
        lengths = np.linalg.norm(centered, axis=1, keepdims=True)
        unit, (first, second) = centered / np.where(lengths > 1e-9, lengths, np.nan), self.edges
        parts = [np.einsum("ij,ij->i", unit[first[part]], unit[second[part]]) for part in batches(len(first), 1024)]
        return np.concatenate([np.empty(0), *parts])

    def with_edges(self, kept: np.ndarray) -> "Network":
        """Unweighted, with those of `edges` that are `kept`."""
        ends = tuple(end[kept] for end in self.edges)
        upper = sparse.csr_array((np.ones(len(ends[0])), ends), shape=self.adjacency.shape)
        return Network(self.nodes, sparse.csr_array(upper + upper.T))

    def to_networkx(self) -> "nx.Graph":
        import networkx as nx

        graph = nx.Graph()
        graph.add_nodes_from(self.nodes)
        graph.add_edges_from(zip(*(self.nodes[end] for end in self.edges), strict=True))
        return graph

    def linked(self, genes: Iterable[str]) -> "nx.Graph":
        """The genes as a networkx graph, with the few `linker` genes that join its parts by paths of two edges."""
        chosen = np.flatnonzero(self.nodes.isin(list(genes)))
        members, degree = list(chosen), self.degree.to_numpy()
        while True:
            parts, part = connected_components(self.adjacency[members][:, members], directed=False)
            reached = (sparse.csr_array(np.eye(parts)[part].T) @ self.adjacency[members] > 0).sum(axis=0)
            if reached.max(initial=0) < 2:
                break
            # A hub would join anything, so the least connected of the best linkers is taken.
            members.append(np.lexsort((degree, -reached))[0])
        graph = self.among(self.nodes[members]).to_networkx()
        for member in members:
            graph.nodes[self.nodes[member]]["linker"] = bool(member not in chosen)
        return graph


def _propagate_rows(
    rows: slice, seeds: sparse.csr_array, graph: tuple[np.ndarray, ...], restart: float, tolerance: float
) -> np.ndarray:
    block = np.zeros((seeds.shape[1], propagation.LANES))
    block[:, : rows.stop - rows.start] = seeds[rows].T.toarray()
    scores = propagation.propagate(graph, block, restart, tolerance)[:, : rows.stop - rows.start].T
    # Far from every seed, the solver's small error can fall below zero.
    return scores if block.min() < 0 else np.maximum(scores, 0)


def propagate(seeds: Table, graph: Graph, *, restart: float = 0.5, tolerance: float = 1e-8) -> pd.DataFrame:
    """Spread each row of `seeds` (sample by gene) over a graph: ``F = restart Y (I - (1 - restart) D^-1 A)^-1``.

    For a random walk with restart, give rows that sum to 1.

    Parameters
    ----------
    seeds
        Samples by genes. Genes that are not in the graph are left out.
    graph
        An undirected networkx graph, whose `weight`s count; a two-column table of edges; or a `Network`.
    restart
        The share of the signal that returns to its seeds at each step.
    tolerance
        Of the solver.

    Returns
    -------
    DataFrame
        Sample by node.

    Examples
    --------
    >>> edges = pd.DataFrame([("A", "B"), ("B", "C")])
    >>> hd.stats.propagate(pd.DataFrame({"A": [1.0]}), edges).round(2).iloc[0].to_dict()
    {'A': 0.58, 'B': 0.33, 'C': 0.08}
    """
    frame, network = as_frame(seeds, "seeds"), Network.of(graph)
    require_finite(frame, "seeds")
    if not 0.001 <= restart <= 1 or tolerance < 1e-14:
        raise UserError("restart must be from 0.001 to 1, and tolerance at least 1e-14.")
    nodes = network.nodes.get_indexer(frame.columns)
    if not (nodes >= 0).any() or frame.empty:
        raise Unsupported("No seed is in the graph. Check that both use the same gene identifiers.")
    values = frame.to_numpy()
    rows, columns = np.nonzero((values != 0) & (nodes >= 0))
    start = sparse.csr_array(
        (values[rows, columns].astype(float), (rows, nodes[columns])), shape=(len(frame), len(network.nodes))
    )
    adjacency = network.adjacency
    parts_of_graph = connected_components(adjacency, connection="strong")[1]
    arrays = (
        adjacency.indptr.astype(np.int64),
        adjacency.indices.astype(np.uint32),
        adjacency.data.astype(np.float32),
        parts_of_graph,
    )
    shared = start, arrays, float(restart), float(tolerance)
    parts = map_tasks(_propagate_rows, batches(len(frame), propagation.LANES), *shared, label="Propagation")
    return pd.DataFrame(np.vstack(list(parts)), frame.index, network.nodes, copy=False)
