"""Consensus clustering beside a plain SciPy loop on the same resamples."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.metrics import adjusted_rand_score

import hnsc_dist as hd
from benchmarks.harness import compare, peak_gigabytes, timed
from hnsc_dist.stats.consensus import draw

KS = range(2, 9)


def inputs(tumors):
    rng = np.random.default_rng(tumors)
    return rng.normal(size=(tumors, 903)) + rng.normal(0, 0.5, (4, 903))[rng.integers(4, size=tumors)]


def scipy_loop(x, method):
    n = len(x)
    if method == "ward":
        gram = x @ x.T
        distances = np.sqrt(np.maximum(gram.diagonal() + gram.diagonal()[:, None] - 2 * gram, 0))
    else:
        distances = 1 - np.corrcoef(x)
    labels = np.zeros((len(KS), n, 100), np.int8)
    for resample in range(100):
        chosen = draw(resample, n, 0.8, 0)
        tree = linkage(squareform(distances[chosen][:, chosen], checks=False), method)
        labels[:, chosen, resample] = [fcluster(tree, k, "maxclust") for k in KS]
    drawn = (labels[0] > 0).astype(np.float32)
    drawn = np.maximum(drawn @ drawn.T, 1)
    final = {}
    for k, own in zip(KS, labels, strict=True):
        members = np.hstack([own == cluster for cluster in range(1, k + 1)]).astype(np.float32)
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
        for method, metric in (("ward", "euclidean"), ("average", "pearson")):
            result, seconds = timed(hd.stats.consensus_cluster, x, algorithm=method, metric=metric, repeats=3)
            final, peer = timed(scipy_loop, x, method, repeats=2)
            agreement = min(adjusted_rand_score(final[k], result["labels"].sel(k=k)) for k in KS)
            compare(
                f"Consensus {tumors:,} x 903, {method}",
                seconds,
                "SciPy loop",
                peer,
                2,
                f"least ARI over k {agreement:.3f}",
            )
    if not quick:
        peak, seconds = timed(peak_gigabytes, ours, 5097)
        print(f"Consensus 5,097 x 903: {seconds:.1f} s with start-up; peak {peak:.2f} GB (target under 2)")
