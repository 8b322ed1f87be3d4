"""The kernels that stand in for a library's one call, at the sizes of a fold. The tests hold them to its answers."""

import networkx as nx
import numpy as np
from scipy.stats import rankdata
from sklearn.cluster import KMeans
from sklearn.svm import SVC

from benchmarks.harness import compare, timed
from hnsc_dist.kernels import svm
from hnsc_dist.kernels.kmeans import k_means
from hnsc_dist.kernels.ranks import row_ranks
from hnsc_dist.stats.centrality import path_centralities


def main(quick):
    rng = np.random.default_rng(0)
    positive = rng.random(400) < 0.4
    x = rng.standard_normal((400, 130)) + 0.3 * positive[:, None]
    similarity, values = x @ x.T, rng.standard_normal((2000, 500), np.float32)
    graph = nx.barabasi_albert_graph(200, 3, seed=0)
    adjacency = nx.to_scipy_sparse_array(graph, dtype=float)
    races = {
        ("SVM of 400", "scikit-learn"): (
            lambda: svm.fit(similarity, positive, np.full(400, 0.01)),
            lambda: SVC(C=0.01, kernel="precomputed").fit(similarity, positive),
        ),
        ("k-means of 400 x 20", "scikit-learn"): (
            lambda: k_means(x[:, :20], 2, rng, starts=10),
            lambda: KMeans(2, n_init=10).fit(x[:, :20]),
        ),
        ("Ranks of 2,000 x 500", "SciPy"): (lambda: row_ranks(values), lambda: rankdata(values, axis=1)),
        ("Centralities of 200 nodes", "networkx"): (
            lambda: path_centralities(adjacency),
            lambda: (nx.betweenness_centrality(graph), nx.closeness_centrality(graph)),
        ),
    }
    for (work, peer), calls in races.items():
        ours, theirs = (timed(call, repeats=3 if quick else 10)[1] for call in calls)
        compare(work, ours, peer, theirs, 2, "the least of several calls")
