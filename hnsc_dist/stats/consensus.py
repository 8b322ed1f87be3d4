"""Consensus clustering (Monti et al. 2003), with a rule for k that can answer "no stable clusters"."""

from collections.abc import Iterable
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr

from hnsc_dist.engine import batches, map_tasks, one_blas_thread, random_stream
from hnsc_dist.errors import Unsupported, UserError, suggest
from hnsc_dist.kernels import trees
from hnsc_dist.kernels.distances import square_from_products
from hnsc_dist.kernels.kmeans import k_means
from hnsc_dist.stats.inputs import Table, as_frame, require_finite

Algorithm = Literal["ward", "average", "complete", "kmeans"]
Metric = Literal["euclidean", "pearson"]

MAX_SAMPLES = 20_000
MAX_RESAMPLES = 10_000
MAX_K = 100
MAX_AMBIGUITY = 0.2
# Halving one uniform cloud gives 3.46, and one Gaussian cloud 2.65, however reproducible the cut is.
MIN_SEPARATION = 3.5
MIN_CLUSTER_SHARE = 0.02
MIN_CLUSTER_SIZE = 3
_RESAMPLES_A_TASK = 10


def as_points(values: np.ndarray, metric: Metric) -> np.ndarray:
    """Centered points. For "pearson", half their squared distance is 1 minus the correlation."""
    if metric == "pearson":
        values = values - values.mean(axis=1, keepdims=True)
        values /= np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-30)
    return (values - values.mean(axis=0)).astype(np.float32)


def distance_matrix(points: np.ndarray, *, squared: bool) -> np.ndarray:
    distances = points @ points.T
    square_from_products(distances)
    return distances if squared else np.sqrt(distances, out=distances)


def draw(resample: int, samples: int, fraction: float, seed: int) -> np.ndarray:
    return np.sort(random_stream(seed, "consensus", resample).choice(samples, int(fraction * samples), replace=False))


def _cluster_resamples(
    resamples: slice, data: np.ndarray, ks: list[int], algorithm: Algorithm, fraction: float, seed: int
) -> np.ndarray:
    """`data` holds points for k-means, and distances otherwise."""
    labels = np.full((len(ks), resamples.stop - resamples.start, len(data)), trees.NOT_DRAWN, np.uint8)
    drawn = int(fraction * len(data))
    scratch = np.empty((0, 0) if algorithm == "kmeans" else (drawn, drawn), np.float32)
    for row, resample in enumerate(range(resamples.start, resamples.stop)):
        chosen = draw(resample, len(data), fraction, seed)
        if algorithm == "kmeans":
            rng = random_stream(seed, "k-means", resample)
            labels[:, row, chosen] = [k_means(data[chosen], k, rng, starts=1) for k in ks]
        else:
            trees.submatrix(data, chosen, scratch)
            tree = trees.agglomerate(scratch, algorithm)
            labels[:, row, chosen] = [trees.cut_tree(tree, k) for k in ks]
    return labels


def number_by_size(labels: np.ndarray) -> np.ndarray:
    """1 for the largest cluster; of two equal ones, the one whose first member comes first."""
    _, first, members, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    return np.argsort(np.lexsort((first, -sizes)))[members] + 1


def _separation(points: np.ndarray, labels: np.ndarray) -> float:
    """The least distance between two clusters' centers, in standard deviations along the line that joins them."""
    members = labels == np.unique(labels)[:, None]
    centers = (members / members.sum(axis=1, keepdims=True)).astype(np.float32) @ points
    along = (points @ centers.T).astype(float)
    least = np.inf
    for a, b in combinations(range(len(centers)), 2):
        line = along[:, a] - along[:, b]
        one, other = line[members[a]], line[members[b]]
        variance = (one.var() * len(one) + other.var() * len(other)) / (len(one) + len(other))
        least = min(least, abs(one.mean() - other.mean()) / max(np.sqrt(variance), 1e-30))
    return float(least)


def _settle(job: tuple[int, np.ndarray], points: np.ndarray, linkage: str) -> dict[str, np.ndarray | float]:
    k, resampled = job
    consensus = trees.consensus_matrix(resampled)
    counts = trees.percent_histogram(consensus)
    cdf = counts.cumsum() / counts.sum()
    tree = trees.agglomerate(np.subtract(1, consensus, out=consensus), linkage)
    labels = number_by_size(trees.cut_tree(tree, k))
    return {
        "labels": labels,
        "tree": tree,
        "cdf": cdf,
        "area": cdf[1:].mean(),
        "ambiguity": cdf[90] - cdf[10],
        "separation": _separation(points, labels),
        "smallest": np.bincount(labels)[1:].min(),
    }


def settle_consensus(
    resampled: np.ndarray, ks: list[int], points: np.ndarray, samples: pd.Index, linkage: str
) -> xr.Dataset:
    """Final clusters and the evidence for each k, from the labels (k, resample, sample) of any clustering."""
    settled = list(map_tasks(_settle, list(zip(ks, resampled, strict=True)), points, linkage, label="Consensus"))
    extra_dims = {"labels": ("sample",), "tree": ("merge", "field"), "cdf": ("consensus",)}
    result = xr.Dataset(
        {name: (("k", *extra_dims.get(name, ())), np.array([one[name] for one in settled])) for name in settled[0]},
        {"k": ks, "sample": samples.to_numpy(), "consensus": np.arange(101) / 100},
    )
    result["resampled"] = (("k", "resample", "sample"), resampled)
    area = result["area"].to_numpy()
    result["delta_area"] = ("k", np.r_[area[0], np.diff(area) / np.maximum(area[:-1], 1e-12)])
    sizable = result["smallest"] >= max(MIN_CLUSTER_SIZE, MIN_CLUSTER_SHARE * len(samples))
    result["stable"] = sizable & (result["ambiguity"] <= MAX_AMBIGUITY) & (result["separation"] >= MIN_SEPARATION)
    # Ambiguity falls by itself as k grows, since most pairs are then apart: compare it with the pairs that are not.
    relative = (result["ambiguity"] / (1 - result["cdf"][:, 10]).clip(1e-12)).to_numpy()
    stable = result["stable"].to_numpy()
    # Of stable solutions that are about equally clean, the finest; otherwise the least ambiguous with sizable clusters.
    finest = np.flatnonzero(stable & (relative <= relative[stable].min(initial=1) + 0.05))
    best = finest[-1] if finest.size else np.lexsort((relative, ~sizable.to_numpy()))[0]
    return result.assign_attrs(best_k=ks[best], stable=bool(stable[best]))


def check_request(samples: int, ks: list[int], resamples: int, fraction: float) -> None:
    if not ks or ks[0] < 2 or ks[-1] > MAX_K:
        raise UserError(f"ks must hold numbers of clusters from 2 to {MAX_K}, not {ks}.")
    if not 1 <= resamples <= MAX_RESAMPLES or not 0 < fraction <= 1:
        raise UserError(f"resamples must be from 1 to {MAX_RESAMPLES:,}, and fraction above 0 and at most 1.")
    if ks[-1] > int(fraction * samples):
        raise Unsupported(f"k = {ks[-1]} is more than the {int(fraction * samples)} samples of a resample. Lower ks.")
    if samples > MAX_SAMPLES:
        raise Unsupported(
            f"Consensus clustering takes up to {MAX_SAMPLES:,} samples; {samples:,} would need "
            f"{4 * samples**2 / 1e9:.0f} GB a worker. Cluster each cancer by itself."
        )


@one_blas_thread
def consensus_cluster(
    x: Table,
    ks: Iterable[int] = range(2, 9),
    *,
    resamples: int = 100,
    fraction: float = 0.8,
    algorithm: Algorithm = "ward",
    metric: Metric = "euclidean",
    seed: int = 0,
) -> xr.Dataset:
    """Cluster many subsamples of the rows, then cut an average-linkage tree of how often each pair fell together.

    Parameters
    ----------
    x
        Samples by features, with no missing value. Features are not rescaled.
    algorithm, metric
        ConsensusClusterPlus's defaults are ``algorithm="average", metric="pearson"``.

    Returns
    -------
    `labels` (k, sample), numbered from 1 by decreasing size, and for each k the `cdf` of the consensus values, its
    `area` and `delta_area`, the `ambiguity` (share of values between 0.1 and 0.9), the `separation` of the nearest two
    clusters, the `smallest` cluster, and whether it is `stable`. The attribute `best_k` is the chosen k; where the
    attribute `stable` is false there are no stable clusters, and `best_k` is merely the least ambiguous.
    """
    frame = as_frame(x)
    require_finite(frame)
    ks = sorted({int(k) for k in ks})
    check_request(len(frame), ks, resamples, fraction)
    for given, choices in ((algorithm, (*trees.LINKAGES, "kmeans")), (metric, ("euclidean", "pearson"))):
        if given not in choices:
            raise UserError(f"Unknown option '{given}'. {suggest(given, choices)}")
    points = as_points(frame.to_numpy(float), metric)
    if algorithm == "kmeans":
        data = points
    else:
        data = distance_matrix(points, squared=algorithm == "ward" or metric == "pearson")
    jobs = batches(resamples, _RESAMPLES_A_TASK)
    parts = list(map_tasks(_cluster_resamples, jobs, data, ks, algorithm, fraction, seed, label="Resamples"))
    del data
    return settle_consensus(np.concatenate(parts, axis=1), ks, points, frame.index, "average")


def consensus_matrix(result: xr.Dataset, k: int, *, most: int | None = None) -> pd.DataFrame:
    """The consensus at k with samples in tree order, thinned evenly to `most` samples if that is given."""
    from scipy.cluster.hierarchy import leaves_list

    order = leaves_list(result["tree"].sel(k=k).to_numpy())
    if most is not None and len(order) > most:
        order = order[np.linspace(0, len(order) - 1, most).round().astype(int)]
    names = result["sample"].to_numpy()[order]
    resampled = np.ascontiguousarray(result["resampled"].sel(k=k).to_numpy()[:, order])
    return pd.DataFrame(trees.consensus_matrix(resampled), names, names)
