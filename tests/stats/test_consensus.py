import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import adjusted_rand_score

import hnsc_dist as hd
from hnsc_dist.kernels import trees
from tests.conftest import r_answer


@pytest.mark.parametrize("linkage", trees.LINKAGES)
@pytest.mark.parametrize("points", [2, 3, 17, 200])
def test_trees_equal_scipys(linkage, points):
    distances = pdist(np.random.default_rng(points).normal(size=(points, 4)))
    tree = trees.agglomerate(squareform(distances ** (2 if linkage == "ward" else 1)), linkage)
    expected = hierarchy.linkage(distances, linkage)
    np.testing.assert_allclose(tree, expected)
    k = min(points, 5)
    assert adjusted_rand_score(trees.cut_tree(tree, k), hierarchy.fcluster(expected, k, "maxclust")) == 1


@pytest.mark.parametrize("linkage", trees.LINKAGES)
def test_ties_give_a_valid_tree(linkage):
    for seed in range(20):
        distances = pdist(np.random.default_rng(seed).integers(2, size=(60, 3)), "sqeuclidean")
        tree = trees.agglomerate(squareform(distances).astype(np.float32), linkage)
        assert hierarchy.is_valid_linkage(tree) and hierarchy.is_monotonic(tree)


@pytest.mark.parametrize(("resamples", "k"), [(1, 2), (64, 5), (150, 100)])
def test_the_consensus_matrix_counts_pairs(resamples, k):
    rng = np.random.default_rng(k)
    drawn = rng.random((resamples, 37)) < 0.7
    labels = np.where(drawn, rng.integers(k, size=drawn.shape), trees.NOT_DRAWN).astype(np.uint8)
    both = drawn[:, :, None] & drawn[:, None]
    expected = (both & (labels[:, :, None] == labels[:, None])).sum(axis=0) / both.sum(axis=0).clip(1)
    np.fill_diagonal(expected, 1)
    np.testing.assert_allclose(trees.consensus_matrix(labels), expected, rtol=1e-6)


def test_consensus_agrees_with_consensusclusterplus():
    expected = r_answer("consensus_k3")
    result = hd.stats.consensus_cluster(
        r_answer("consensus_input"), [3], resamples=2000, algorithm="average", metric="pearson"
    )
    matrix = hd.stats.consensus_matrix(result, 3).sort_index().sort_index(axis=1).to_numpy()
    assert adjusted_rand_score(expected.pop("label"), result["labels"][0]) == 1
    # The resamples differ, so this is sampling error.
    np.testing.assert_allclose(matrix, expected, atol=0.06)
    below = matrix[np.tril_indices(len(matrix), -1)]
    assert result["area"].item() == pytest.approx(np.mean([(below <= b / 100 + 1e-7).mean() for b in range(1, 101)]))


@pytest.mark.parametrize("algorithm", ["spectral", "ward", "kmeans"])
@pytest.mark.parametrize("clusters", [2, 3, 5])
def test_planted_clusters_are_chosen(algorithm, clusters):
    rng = np.random.default_rng(clusters)
    truth = rng.integers(clusters, size=150)
    x = pd.DataFrame(rng.normal(size=(clusters, 40))[truth] + rng.normal(size=(150, 40)), [f"s{i}" for i in range(150)])
    result = hd.stats.consensus_cluster(x, range(2, 7), resamples=30, algorithm=algorithm)
    assert (result.attrs["best_k"], result.attrs["stable"]) == (clusters, True)
    assert adjusted_rand_score(truth, result["labels"].sel(k=clusters, sample=x.index)) > 0.95


@pytest.mark.parametrize("algorithm", ["spectral", "ward", "kmeans", "average"])
@pytest.mark.parametrize("stretch", [1, 10], ids=["round", "elongated"])
def test_one_cloud_has_no_stable_clusters(algorithm, stretch):
    x = np.random.default_rng(0).normal(size=(200, 30)) * np.r_[stretch, np.ones(29)]
    assert not hd.stats.consensus_cluster(xr.DataArray(x), resamples=30, algorithm=algorithm).attrs["stable"]


def test_impossible_requests_are_refused_before_any_work():
    x = np.ones((6, 3))
    with pytest.raises(hd.UserError, match="k = 8 is more than the 3 samples"):
        hd.stats.consensus_cluster(x)
    with pytest.raises(hd.UserError, match="missing"):
        hd.stats.consensus_cluster(x * np.nan, [2])
    with pytest.raises(hd.UserError, match="GB"):
        hd.stats.consensus_cluster(np.ones((40_000, 2)))
