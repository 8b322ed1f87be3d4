"""Kernels that stand in for a library, because they run thousands of times, against that library."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import cophenet, is_valid_linkage, linkage
from scipy.spatial.distance import pdist, squareform
from scipy.stats import rankdata
from sklearn.cluster import KMeans
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

import hnsc_dist as hd
from hnsc_dist.kernels import svm
from hnsc_dist.kernels.edge_tree import EdgePoints, edge_tree
from hnsc_dist.kernels.kmeans import k_means
from hnsc_dist.kernels.ranks import row_ranks
from hnsc_dist.methods.casp.branches import Edges, edge_values, edge_weights
from hnsc_dist.stats.tree_cut import branch_labels


@pytest.mark.parametrize("cost", [0.001, 0.1, 100])
@pytest.mark.parametrize("gamma", [None, 0.01])
def test_the_svm_gives_scikit_learns_margins_also_for_samples_left_out(cost, gamma):
    rng = np.random.default_rng(0)
    positive, train = rng.random(150) < 0.3, rng.random(150) < 0.8
    x = rng.standard_normal((150, 60)) + 0.4 * positive[:, None]
    similarity = x @ x.T if gamma is None else rbf_kernel(x, gamma=gamma)
    weights, intercept = svm.fit(similarity, positive, cost * train * np.where(positive, 2.0, 1.0))
    peer = SVC(C=cost, kernel="precomputed", class_weight={True: 2, False: 1}, tol=1e-8)
    expected = peer.fit(similarity[train][:, train], positive[train]).decision_function(similarity[:, train])
    np.testing.assert_allclose(similarity @ weights + intercept, expected, atol=0.01)
    assert not weights[~train].any()


@pytest.mark.parametrize("k", [1, 2, 6])
def test_k_means_reaches_scikit_learns_sum_of_squares(k):
    ratios = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        points = rng.standard_normal((200, 8)) + rng.standard_normal((4, 8))[rng.integers(4, size=200)]
        labels = k_means(points, k, rng, starts=10)
        squares = sum(points[labels == label].var(axis=0).sum() * (labels == label).sum() for label in range(k))
        ratios.append(squares / KMeans(k, n_init=10, random_state=seed).fit(points).inertia_)
    assert np.mean(ratios) == pytest.approx(1, abs=0.005)


def test_k_means_takes_fewer_distinct_points_than_clusters():
    labels = k_means(np.repeat([[0.0], [1.0]], 5, axis=0), 4, np.random.default_rng(0), starts=3)
    assert len(set(labels[:5])) == len(set(labels[5:])) == 1 and labels[0] != labels[5]


def test_ranks_equal_scipys_with_ties_and_gaps():
    values = np.random.default_rng(0).integers(8, size=(20, 30)).astype(np.float32)
    values[3, 4], values[5, :2] = np.nan, np.inf
    np.testing.assert_array_equal(row_ranks(values), rankdata(values, axis=1))


@pytest.mark.parametrize("seed", range(8))
def test_the_tree_of_edges_and_its_cut_equal_those_from_the_distance_matrix(seed):
    rng = np.random.default_rng(seed)
    z = (rng.normal(size=(50, 4)) @ rng.normal(size=(4, 40)) * seed / 4 + rng.normal(size=(50, 40))).astype(np.float32)
    ends = rng.permutation(np.transpose(np.triu_indices(40, 1)))[:203]
    weights = edge_weights(rng.random(40), ends)
    points = EdgePoints.of(Edges.of(z, ends).covariance, ends, weights)
    distances = pdist(edge_values(z.T, ends, weights).T, "correlation")
    tree, expected = edge_tree(points), linkage(distances, "average")
    np.testing.assert_allclose(cophenet(tree), cophenet(expected), atol=1e-5)
    labels = hd.stats.dynamic_tree_cut(tree, squareform(distances), min_size=8)
    assert labels.max() > 1 and (branch_labels(tree, points, 8, 1) == labels).all()


def test_the_tree_of_edges_takes_ties_and_constant_genes():
    z = np.random.default_rng(0).normal(size=(30, 3)).astype(np.float32)[:, [0, 0, 0, 1, 1, 2, 2, 2]]
    z[:, 6:] = 0
    ends = np.transpose(np.triu_indices(8, 1))
    tree = edge_tree(EdgePoints.of(Edges.of(z, ends).covariance, ends, np.full(ends.shape, 0.5)))
    assert is_valid_linkage(tree) and tree[-1, 3] == len(ends) and np.isfinite(tree).all()


def test_a_tree_that_does_not_match_its_distances_is_refused():
    distances = pdist(np.random.default_rng(0).random((30, 2)))
    tree = linkage(distances, "average")
    for wrong, square in ((tree, distances), (tree[:-1], squareform(distances)), (tree[::-1], squareform(distances))):
        with pytest.raises(hd.UserError, match="SciPy linkage"):
            hd.stats.dynamic_tree_cut(wrong, square)
