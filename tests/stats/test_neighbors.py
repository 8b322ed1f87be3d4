import numpy as np
import pytest
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors

from hnsc_dist.kernels import spectral
from hnsc_dist.stats.neighbors import Neighbors, leading_axes, neighbor_count, tempered_axes


def points(samples, axes=6, seed=0):
    return (np.random.default_rng(seed).normal(size=(samples, axes)) * 0.8 ** np.arange(axes)).astype(np.float32)


@pytest.mark.parametrize("shape", [(30, 500), (300, 25), (200, 400)])
def test_leading_axes_equal_scikit_learns(shape):
    x = points(shape[0], 8) @ np.random.default_rng(1).normal(size=(8, shape[1])).astype(np.float32)
    x += 0.05 * np.random.default_rng(2).normal(size=shape)
    axes, squares = leading_axes(x - x.mean(axis=0), 5)
    exact = PCA(5, svd_solver="full").fit_transform(x)
    np.testing.assert_allclose(np.abs(axes * np.sqrt(squares)), np.abs(exact), atol=0.01)


def test_a_layer_of_noise_weighs_little():
    noise = np.random.default_rng(0).normal(size=(300, 500)).astype(np.float32)
    real = noise + points(300) @ noise[:6]
    assert tempered_axes(noise).var(axis=0).sum() < 0.2 < 0.8 < tempered_axes(real).var(axis=0).sum()


def test_the_graph_of_a_subset_links_scikit_learns_neighbors():
    x, members = points(200), np.arange(0, 200, 5)[:, None] + np.arange(4)
    graph = Neighbors.of(x).graph(members.ravel())
    ours = sparse.csr_array((graph.weights, graph.targets, graph.starts)).toarray()
    expected = NearestNeighbors(n_neighbors=neighbor_count(160)).fit(x[members.ravel()]).kneighbors_graph().toarray()
    assert ((ours > 0) == (expected + expected.T > 0)).all()
    np.testing.assert_allclose(ours @ graph.root_degrees, graph.root_degrees, rtol=1e-4)


@pytest.mark.parametrize(("samples", "count"), [(10, 4), (60, 8), (400, 8), (400, 20)])
def test_leading_vectors_reach_the_exact_eigenvalues(samples, count):
    x = points(samples)
    graph = Neighbors.of(x).graph(np.arange(samples))
    weights = sparse.csr_array((graph.weights, graph.targets, graph.starts)).toarray()
    vectors = spectral.leading_vectors(graph, x, count, np.random.default_rng(0))
    exact = np.linalg.eigvalsh(weights)[::-1][:count]
    np.testing.assert_allclose(vectors.T @ weights @ vectors, np.diag(exact), atol=0.01)


def test_of_a_graph_in_pieces_the_nearest_pieces_stay_together():
    pieces = np.repeat(np.arange(4), 50)
    x = points(200) + np.float32([[-60, 9], [-60, -9], [60, 9], [60, -9]])[pieces] @ np.eye(2, 6, dtype=np.float32)
    neighbors, everyone = Neighbors.of(x), np.arange(200)
    two, four = neighbors.split(neighbors.graph(everyone), everyone, [2, 4], np.random.default_rng(0))
    assert adjusted_rand_score(two, pieces // 2) == adjusted_rand_score(four, pieces) == 1
