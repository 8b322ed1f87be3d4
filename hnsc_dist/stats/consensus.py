"""Consensus clustering (Monti et al. 2003), with each k graded by `stability`."""

from collections.abc import Iterable
from typing import Literal, get_args

import numpy as np
import pandas as pd
import xarray as xr

from hnsc_dist.engine import batches, map_tasks, one_blas_thread, random_stream
from hnsc_dist.errors import Unsupported, UserError, suggest
from hnsc_dist.kernels import trees
from hnsc_dist.kernels.distances import square_from_products
from hnsc_dist.kernels.kmeans import k_means
from hnsc_dist.stats import stability
from hnsc_dist.stats.inputs import Table, as_frame, require_finite
from hnsc_dist.stats.neighbors import Neighbors, tempered_axes

Algorithm = Literal["spectral", "ward", "average", "complete", "kmeans"]
Metric = Literal["euclidean", "pearson"]

MAX_SAMPLES = 20_000
MAX_RESAMPLES = 10_000
MAX_K = 100
FRACTION = 0.8
_RESAMPLES_A_TASK = 10
_STARTS_IN_A_HALF = 5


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


def subsets(samples: int, resamples: int, fraction: float, seed: int) -> np.ndarray:
    """Subset by sample, true where drawn: the resamples, and after them the halves by which recurrence is judged."""
    drawn = [draw(resample, samples, fraction, seed) for resample in range(resamples)]
    drawn += stability.halves(samples, seed)
    table = np.zeros((len(drawn), samples), bool)
    for row, members in zip(table, drawn, strict=True):
        row[members] = True
    return table


def _cluster_subsets(
    batch: slice, drawn: np.ndarray, data: Neighbors | np.ndarray, ks: list[int], algorithm: Algorithm, seed: int
) -> np.ndarray:
    """`data` holds neighbors for spectral clustering, points for k-means, and distances for the trees."""
    labels = np.full((len(ks), *drawn[batch].shape), trees.NOT_DRAWN, np.uint8)
    scratch = np.empty(drawn[batch].sum(axis=1).max() ** 2 if algorithm in trees.LINKAGES else 0, np.float32)
    for row, number in enumerate(range(batch.start, batch.stop)):
        members = np.flatnonzero(drawn[number])
        if isinstance(data, Neighbors):
            rng = random_stream(seed, "spectral", number)
            labels[:, row, members] = data.split(data.graph(members), members, ks, rng)
        elif algorithm == "kmeans":
            rng = random_stream(seed, "k-means", number)
            # The consensus outvotes a resample's poor start, but each half is judged by itself.
            starts = _STARTS_IN_A_HALF if number >= len(drawn) - 2 * stability.SPLITS else 1
            labels[:, row, members] = [k_means(data[members], k, rng, starts=starts) for k in ks]
        else:
            distances = scratch[: len(members) ** 2].reshape(len(members), -1)
            trees.submatrix(data, members, distances)
            tree = trees.agglomerate(distances, algorithm)
            labels[:, row, members] = trees.cut_tree_at(tree, np.array(ks))
    return labels


def number_by_size(labels: np.ndarray) -> np.ndarray:
    """1 for the largest cluster; of two equal ones, the one whose first member comes first."""
    _, first, members, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    return np.argsort(np.lexsort((first, -sizes)))[members] + 1


def _separation(points: np.ndarray, labels: np.ndarray) -> float:
    """The least distance between two clusters' centers, in standard deviations along the line that joins them."""
    members = (labels == np.unique(labels)[:, None]).astype(float)
    sizes = members.sum(axis=1)
    centers = members @ points / sizes[:, None]
    within = points - members.T @ centers
    a, b = np.triu_indices(len(centers), 1)
    lines = centers[a] - centers[b]
    squares = ((members[a] + members[b]) * (lines @ within.T) ** 2).sum(axis=1)
    return float(((lines**2).sum(axis=1) / np.sqrt(squares / (sizes[a] + sizes[b]) + 1e-30)).min())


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
    }


def settle_consensus(
    clustered: np.ndarray, ks: list[int], neighbors: Neighbors, samples: pd.Index, linkage: str, seed: int
) -> xr.Dataset:
    """Final clusters and the evidence for each k, from any algorithm's labels (k, subset, sample) of `subsets`."""
    resampled, in_halves = np.split(clustered, [-2 * stability.SPLITS], axis=1)
    jobs = list(zip(ks, resampled, strict=True))
    settled = list(map_tasks(_settle, jobs, neighbors.points, linkage, label="Consensus"))
    extra_dims = {"labels": ("sample",), "tree": ("merge", "field"), "cdf": ("consensus",)}
    variables = {
        name: (("k", *extra_dims.get(name, ())), np.array([one[name] for one in settled])) for name in settled[0]
    }
    area = variables["area"][1]
    variables["delta_area"] = (("k",), np.r_[area[0], np.diff(area) / np.maximum(area[:-1], 1e-12)])
    variables["resampled"] = (("k", "resample", "sample"), resampled)
    evidence = stability.judge(neighbors, ks, variables["labels"][1] - 1, in_halves, seed)
    variables |= {name: (("k",), column.to_numpy()) for name, column in evidence.items()}
    k = stability.best_k(evidence, len(samples))
    return xr.Dataset(
        variables,
        {"k": ks, "sample": samples.to_numpy(), "consensus": np.arange(101) / 100},
        {"best_k": k, "grade": evidence["grade"][k], "stable": bool(evidence["stable"][k])},
    )


def check_request(samples: int, ks: list[int], resamples: int, fraction: float) -> None:
    if not ks or ks[0] < 2 or ks[-1] > MAX_K:
        raise UserError(f"ks must hold numbers of clusters from 2 to {MAX_K}, not {ks}.")
    if not 1 <= resamples <= MAX_RESAMPLES or not 0 < fraction <= 1:
        raise UserError(f"resamples must be from 1 to {MAX_RESAMPLES:,}, and fraction above 0 and at most 1.")
    if ks[-1] > (fewest := min(int(fraction * samples), samples // 2)):
        raise Unsupported(f"k = {ks[-1]} is more than the {fewest} samples of a resample or a half. Lower ks.")
    if samples > MAX_SAMPLES:
        raise Unsupported(
            f"Consensus clustering takes up to {MAX_SAMPLES:,} samples; {samples:,} would need "
            f"{4 * samples**2 / 1e9:.0f} GB a worker. Cluster each cancer by itself."
        )


def _cluster_all(
    data: Neighbors | np.ndarray, drawn: np.ndarray, ks: list[int], algorithm: Algorithm, seed: int
) -> np.ndarray:
    jobs = batches(len(drawn), _RESAMPLES_A_TASK)
    parts = map_tasks(_cluster_subsets, jobs, drawn, data, ks, algorithm, seed, label="Resamples")
    return np.concatenate(list(parts), axis=1)


def consensus_of_axes(axes: pd.DataFrame, ks: list[int], *, resamples: int = 100, seed: int = 0) -> xr.Dataset:
    """As `consensus_cluster` at its defaults, for samples that lie on weighted principal axes already."""
    check_request(len(axes), ks, resamples, FRACTION)
    neighbors = Neighbors.of(np.ascontiguousarray(axes, np.float32))
    clustered = _cluster_all(neighbors, subsets(len(axes), resamples, FRACTION, seed), ks, "spectral", seed)
    return settle_consensus(clustered, ks, neighbors, axes.index, "average", seed)


@one_blas_thread
def consensus_cluster(
    x: Table,
    ks: Iterable[int] = range(2, 9),
    *,
    resamples: int = 100,
    fraction: float = FRACTION,
    algorithm: Algorithm = "spectral",
    metric: Metric = "euclidean",
    seed: int = 0,
) -> xr.Dataset:
    """Cluster many subsamples of the rows, cut a tree of how often each pair fell together, and grade each k.

    Parameters
    ----------
    x
        Samples by features, with no missing value. Features are not rescaled.
    ks
        The numbers of clusters to try.
    resamples, fraction
        How many subsamples are clustered, and the share of the samples in each.
    algorithm, metric
        "spectral" cuts a graph of nearest neighbors on the first principal axes. The others work on all features.
        ConsensusClusterPlus's defaults are ``algorithm="average", metric="pearson"``.
    seed
        Of the subsamples.

    Returns
    -------
    xarray.Dataset
        `labels` (k, sample), numbered from 1 by decreasing size. For each k, its `grade`: "distinct" groups, which
        alone are `stable`; a reproducible division of a "continuum"; or "none". The grade rests on the `smallest`
        cluster, the `recurrence` between halves, the `valley` between the nearest clusters, and the share of links
        `crossing` the division, with `crossing_in_one_cloud` and `p_one_cloud`. The `cdf` of the consensus values, its
        `area`, `delta_area` and `ambiguity` (the share between 0.1 and 0.9) and the `separation` of the nearest two
        centers describe only. The attributes `best_k`, `grade` and `stable` are those of the chosen k.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x = rng.normal(size=(3, 40)).repeat(30, axis=0) + rng.normal(size=(90, 40))
    >>> hd.stats.consensus_cluster(x, resamples=20).attrs
    {'best_k': 3, 'grade': 'distinct', 'stable': True}
    """
    frame = as_frame(x)
    require_finite(frame)
    ks = sorted({int(k) for k in ks})
    check_request(len(frame), ks, resamples, fraction)
    for given, choices in ((algorithm, get_args(Algorithm)), (metric, get_args(Metric))):
        if given not in choices:
            raise UserError(f"Unknown option '{given}'. {suggest(given, choices)}")
    points = as_points(frame.to_numpy(float), metric)
    neighbors = Neighbors.of(tempered_axes(points))
    data: Neighbors | np.ndarray = neighbors if algorithm == "spectral" else points
    if algorithm in trees.LINKAGES:
        data = distance_matrix(points, squared=algorithm == "ward" or metric == "pearson")
    clustered = _cluster_all(data, subsets(len(frame), resamples, fraction, seed), ks, algorithm, seed)
    del data
    return settle_consensus(clustered, ks, neighbors, frame.index, "average", seed)


def consensus_matrix(result: xr.Dataset, k: int, *, most: int | None = None) -> pd.DataFrame:
    """How often each pair of samples fell in one cluster, of the times that both were drawn.

    Parameters
    ----------
    result
        From `consensus_cluster` or `nmf_consensus`.
    k
        One of its numbers of clusters.
    most
        Thin the samples evenly to so many, as for a figure.

    Returns
    -------
    pandas.DataFrame
        Sample by sample, in the order of the tree.

    Examples
    --------
    >>> result = hd.stats.consensus_cluster(x, [2], resamples=20)
    >>> hd.stats.consensus_matrix(result, 2, most=50).shape
    (50, 50)
    """
    from scipy.cluster.hierarchy import leaves_list

    order = leaves_list(result["tree"].sel(k=k).to_numpy())
    if most is not None and len(order) > most:
        order = order[np.linspace(0, len(order) - 1, most).round().astype(int)]
    names = result["sample"].to_numpy()[order]
    resampled = np.ascontiguousarray(result["resampled"].sel(k=k).to_numpy()[:, order])
    return pd.DataFrame(trees.consensus_matrix(resampled), names, names)
