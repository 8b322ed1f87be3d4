"""Consensus clustering with its grades, beside a plain SciPy loop on the same resamples, which grades nothing."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.cluster.vq import kmeans2
from scipy.sparse import csr_array
from scipy.sparse.linalg import eigsh
from scipy.spatial.distance import squareform
from sklearn.metrics import adjusted_rand_score

import hnsc_dist as hd
from benchmarks.harness import compare, peak_gigabytes, timed
from hnsc_dist.stats.consensus import draw
from hnsc_dist.stats.neighbors import neighbor_count, tempered_axes

KS = range(2, 9)


def inputs(tumors):
    rng = np.random.default_rng(tumors)
    return rng.normal(size=(tumors, 903)) + rng.normal(0, 0.5, (4, 903))[rng.integers(4, size=tumors)]


def scipy_spectral(distances):
    n, count = len(distances), neighbor_count(len(distances))
    np.fill_diagonal(distances, np.inf)
    nearest = np.argpartition(distances, count, axis=1)[:, :count]
    lengths = np.take_along_axis(distances, nearest, axis=1)
    reach = np.median(lengths, axis=1)
    weights = (1 + lengths**2 / (reach[:, None] * reach[nearest])) ** -2
    graph = csr_array((weights.ravel(), nearest.ravel(), np.arange(n + 1) * count), shape=(n, n))
    graph = graph + graph.T
    scale = graph.sum(axis=1) ** -0.5
    vectors = eigsh(graph * scale * scale[:, None], max(KS), which="LA", tol=0.02)[1][:, ::-1]
    directions = (vectors[:, :k] / np.linalg.norm(vectors[:, :k], axis=1, keepdims=True) for k in KS)
    return [kmeans2(points, points.shape[1], minit="++", seed=0)[1] + 1 for points in directions]


def scipy_loop(x, method):
    n = len(x)
    if method == "spectral":
        x = tempered_axes((x - x.mean(axis=0)).astype(np.float32))
    if method != "average":
        gram = x @ x.T
        distances = np.sqrt(np.maximum(gram.diagonal() + gram.diagonal()[:, None] - 2 * gram, 0))
    else:
        distances = 1 - np.corrcoef(x)
    labels = np.zeros((len(KS), n, 100), np.int8)
    for resample in range(100):
        chosen = draw(resample, n, 0.8, 0)
        if method == "spectral":
            labels[:, chosen, resample] = scipy_spectral(distances[chosen][:, chosen])
        else:
            tree = linkage(squareform(distances[chosen][:, chosen], checks=False), method)
            labels[:, chosen, resample] = [fcluster(tree, k, "maxclust") for k in KS]
    drawn = (labels[0] > 0).astype(np.float32)
    drawn = np.maximum(drawn @ drawn.T, 1)
    final = {}
    for k, resampled in zip(KS, labels, strict=True):
        members = np.hstack([resampled == cluster for cluster in range(1, k + 1)]).astype(np.float32)
        final[k] = fcluster(
            linkage(squareform(1 - members @ members.T / drawn, checks=False), "average"), k, "maxclust"
        )
    return final


def ours(tumors):
    hd.stats.consensus_cluster(inputs(tumors))


def main(quick):
    print(f"Consensus, first call: {timed(ours, 50)[1]:.1f} s")
    for tumors in (500,) if quick else (500, 1500):
        x = inputs(tumors)
        for method, metric in (("spectral", "euclidean"), ("ward", "euclidean"), ("average", "pearson")):
            result, seconds = timed(hd.stats.consensus_cluster, x, algorithm=method, metric=metric, repeats=3)
            final, peer = timed(scipy_loop, x, method, repeats=2)
            # Beyond the planted four, k-means divides noise, and does so as its start decides.
            compared = [4] if method == "spectral" else KS
            agreement = min(adjusted_rand_score(final[k], result["labels"].sel(k=k)) for k in compared)
            compare(
                f"Consensus {tumors:,} x 903, {method}",
                seconds,
                "SciPy loop",
                peer,
                6,
                f"least ARI over k = {list(compared)}: {agreement:.3f}",
            )
    if not quick:
        peak, seconds = timed(peak_gigabytes, ours, 5097)
        print(f"Consensus 5,097 x 903: {seconds:.1f} s with start-up; peak {peak:.2f} GB (target under 2)")
