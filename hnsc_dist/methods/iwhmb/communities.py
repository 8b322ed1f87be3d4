"""Communities in the related genes' network, by a graph autoencoder and, beside it, by Louvain's method."""

from dataclasses import dataclass

import networkx as nx
import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from hnsc_dist.annotation.describe import agreement
from hnsc_dist.engine import map_tasks, random_stream
from hnsc_dist.errors import Unsupported
from hnsc_dist.kernels.kmeans import k_means
from hnsc_dist.methods.iwhmb.related import Related
from hnsc_dist.methods.iwhmb.settings import Settings
from hnsc_dist.stats.association import correlation_p, unit_columns
from hnsc_dist.stats.consensus import number_by_size
from hnsc_dist.stats.fdr import q_values
from hnsc_dist.stats.networks import Network

MAX_GENES, MIN_COMMUNITY = 4096, 5
AUTOENCODER, LOUVAIN = "graph autoencoder", "Louvain"
PERTURBED = 0.15
_SEEDS, _LARGEST_K = 3, 10
_HELD_OUT_EDGES = 0.1


@dataclass(frozen=True)
class Communities:
    genes: pd.DataFrame
    """By gene: its `community`, and that by `louvain`."""
    quality: pd.DataFrame
    modules: pd.DataFrame
    """Patient by community: the first principal component, turned to rise with mean expression."""
    drivers: pd.DataFrame

    def members(self, number: int) -> pd.Index:
        return self.genes.index[self.genes["community"] == number]

    @property
    def by_name(self) -> dict[str, pd.Index]:
        return {f"community {number}": self.members(number) for number in self.modules}


def _modularity(graph: nx.Graph, labels: np.ndarray) -> float:
    return float(nx.community.modularity(graph, [np.flatnonzero(labels == label).tolist() for label in set(labels)]))


def _numbered_graph(network: Network) -> nx.Graph:
    """Numbered nodes: the order of a set of names would differ between processes."""
    return nx.Graph(np.array(network.edges).T.tolist())


def _partition(
    number: int, z: np.ndarray, network: Network, k: int | None, seed: int
) -> tuple[np.ndarray, np.ndarray, float]:
    """One seed's communities by each method, and how well the embedding tells held-out edges from other pairs."""
    from sklearn.metrics import roc_auc_score

    from hnsc_dist.kernels.graph_autoencoder import embed

    rng, edges = random_stream(seed, "communities", number), np.array(network.edges)
    held_out, training = np.split(
        rng.permutation(edges, axis=1), [max(1, int(_HELD_OUT_EDGES * edges.shape[1]))], axis=1
    )
    points = embed(z, training, rng)
    others = rng.integers(len(z), size=(2, 5 * held_out.shape[1]))
    pairs = np.c_[held_out, others[:, (others[0] != others[1]) & (network.adjacency[others[0], others[1]] == 0)]]
    is_edge = np.arange(pairs.shape[1]) < held_out.shape[1]
    auc = np.nan if is_edge.all() else roc_auc_score(is_edge, (points[pairs[0]] * points[pairs[1]]).sum(axis=1))
    most = len(z) // MIN_COMMUNITY
    ks = [min(k, most)] if k else range(1, min(_LARGEST_K, most) + 1)
    cuts = [k_means(points, size, rng, starts=5) for size in ks]
    graph, louvain = _numbered_graph(network), np.empty(len(z), int)
    for label, members in enumerate(nx.community.louvain_communities(graph, seed=int(rng.integers(2**31)))):
        louvain[list(members)] = label
    return number_by_size(max(cuts, key=lambda cut: _modularity(graph, cut))), number_by_size(louvain), float(auc)


def module_score(z: pd.DataFrame) -> pd.Series:
    centered = z.to_numpy(float) - z.to_numpy(float).mean(axis=0)
    first = np.linalg.svd(centered, full_matrices=False)[0][:, 0]
    return pd.Series(first * np.copysign(len(z) ** 0.5, first @ centered.sum(axis=1)), z.index)


def _drivers(modules: pd.DataFrame, labels: pd.Series, related: Related, scores: pd.DataFrame) -> pd.DataFrame:
    """Each set's partial correlation with a module, beside the paper's share of genes with a large coefficient."""
    x, tables = unit_columns(scores.loc[related.patients, related.coef.columns].to_numpy()), []
    precision, freedom = np.linalg.pinv(x.T @ x), len(x) - x.shape[1] - 1
    for number, module in modules.items():
        y = unit_columns(module[related.patients].to_numpy())
        beta = precision @ x.T @ y
        t = beta / np.sqrt(np.maximum(((y - x @ beta) ** 2).sum() / freedom * precision.diagonal(), 1e-300))
        r = t / np.sqrt(t**2 + freedom)
        perturbed = (related.coef.loc[labels.index[labels == number]].abs() > PERTURBED).mean()
        row = {"community": number, "set": perturbed.index, "share_perturbed": perturbed.to_numpy(), "partial_r": r}
        tables.append(pd.DataFrame(row | {"p": correlation_p(r, freedom + 2)}))
    table = pd.concat(tables)
    return table.assign(q=q_values(table["p"])).sort_values("p", kind="stable", ignore_index=True)


def find_communities(
    z: pd.DataFrame, network: Network, related: Related, scores: pd.DataFrame, settings: Settings, seed: int
) -> Communities:
    """`z` is the related genes' standardized expression."""
    network = network.among(z.columns)
    r = network.edge_correlations(z)
    network = network.with_edges((r > settings.min_correlation) & (correlation_p(r, len(z)) < 0.05))
    parts = connected_components(network.adjacency)[1]
    network = network.among(network.nodes[np.bincount(parts)[parts] >= MIN_COMMUNITY])
    if not len(network.nodes):
        raise Unsupported(f"no {MIN_COMMUNITY} related genes are both linked in the network and co-expressed")
    # Of length 1: with hundreds of inputs of size 1, the first steps can switch every unit off for good.
    shared = unit_columns(z[network.nodes].to_numpy()).T, network, settings.communities, seed
    found, louvain, auc = zip(*map_tasks(_partition, range(_SEEDS), *shared, label="Communities"), strict=True)
    graph, quality, best = _numbered_graph(network), [], {}
    for name, runs in {AUTOENCODER: found, LOUVAIN: louvain}.items():
        best[name] = max(runs, key=lambda labels: _modularity(graph, labels))
        alike = agreement(pd.DataFrame(np.array(runs).T)).to_numpy()[np.triu_indices(_SEEDS, 1)].mean()
        row = {"method": name, "communities": best[name].max(), "modularity": _modularity(graph, best[name])}
        quality.append(row | {"stability": alike, "edge_auc": np.mean(auc) if name == AUTOENCODER else np.nan})
    genes = pd.DataFrame({"community": best[AUTOENCODER], "louvain": best[LOUVAIN]}, network.nodes.rename("gene"))
    modules = pd.DataFrame({number: module_score(z[rows.index]) for number, rows in genes.groupby("community")})
    return Communities(genes, pd.DataFrame(quality), modules, _drivers(modules, genes["community"], related, scores))
