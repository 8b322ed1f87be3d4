"""CasP's average-linkage tree of edges, distances included, beside SciPy and, where it is installed, fastcluster."""

from contextlib import suppress

import networkx as nx
import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from benchmarks.harness import compare, timed
from hnsc_dist.kernels.edge_tree import EdgePoints, edge_tree
from hnsc_dist.methods.casp.branches import Edges, edge_values, edge_weights


def ours(z, ends, weights):
    return edge_tree(EdgePoints.of(Edges.of(z, ends).covariance, ends, weights))


def from_distances(linkage, z, ends, weights):
    distances = 1 - np.corrcoef(edge_values(z.T, ends, weights).T, dtype=np.float32)
    return linkage(squareform(distances, checks=False), "average")


def main(quick):
    rng, edges = np.random.default_rng(0), 3000 if quick else 11_378
    ends = rng.permutation(list(nx.barabasi_albert_graph(edges // 8, 9, seed=0).edges))[:edges]
    z = rng.normal(size=(500, 10)) @ rng.normal(0, 0.25, (10, edges // 8)) + rng.normal(size=(500, edges // 8))
    given = z.astype(np.float32), ends, edge_weights(rng.random(edges // 8), ends)
    tree, seconds = timed(ours, *given, repeats=3)
    peers = {"SciPy": hierarchy.linkage}
    with suppress(ImportError):
        from fastcluster import linkage

        peers["fastcluster"] = linkage
    for name, peer in peers.items():
        expected, theirs = timed(from_distances, peer, *given)
        note = f"heights within {np.abs(tree[:, 2] - expected[:, 2]).max():.0e}"
        compare(f"Tree of {edges:,} edges", seconds, name, theirs, 3, note)
