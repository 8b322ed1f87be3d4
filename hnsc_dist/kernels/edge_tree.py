"""The average-linkage tree of edges, each a weighted sum of two genes, by 1 - Pearson and without a distance matrix.

The mean correlation between two clusters is linear in each. So a cluster is known by its profile, its mean covariance
with every gene, and any edge's correlation with it takes two look-ups.
"""

from typing import NamedTuple

import numpy as np

from hnsc_dist.kernels.jit import helper, inline, kernel
from hnsc_dist.kernels.trees import linkage_of

_NONE = -1


class EdgePoints(NamedTuple):
    covariance: np.ndarray
    """Gene by gene."""
    ends: np.ndarray
    """Edge by its two genes."""
    weights: np.ndarray
    """Of those genes, scaled so that the edge has a variance of 1."""

    @staticmethod
    def of(covariance: np.ndarray, ends: np.ndarray, weights: np.ndarray) -> "EdgePoints":
        (a, b), (p, q) = ends.T, weights.T.astype(float)
        variance = p * p * covariance[a, a] + 2 * p * q * covariance[a, b] + q * q * covariance[b, b]
        scaled = weights / np.sqrt(variance.clip(1e-24))[:, None]
        return EdgePoints(covariance, np.ascontiguousarray(ends, np.uint32), np.ascontiguousarray(scaled, np.float32))


@inline
def correlation(points: EdgePoints, edge: int, profile: np.ndarray) -> float:
    ends, weights = points.ends, points.weights
    return weights[edge, 0] * profile[ends[edge, 0]] + weights[edge, 1] * profile[ends[edge, 1]]


@helper
def add_profile(points: EdgePoints, edge: int, share: float, profile: np.ndarray) -> None:
    first, second = points.covariance[points.ends[edge, 0]], points.covariance[points.ends[edge, 1]]
    p, q = np.float32(share * points.weights[edge, 0]), np.float32(share * points.weights[edge, 1])
    for gene in range(len(profile)):
        profile[gene] += p * first[gene] + q * second[gene]


class _Incidence(NamedTuple):
    """Each gene's edges, with the weight of the gene, the other gene and its weight."""

    start: np.ndarray
    edge: np.ndarray
    weight: np.ndarray
    other: np.ndarray
    other_weight: np.ndarray
    reach: np.ndarray
    """Times the gene's value in a profile, it bounds the correlation of the edges in which that is the larger value."""

    @staticmethod
    def of(points: EdgePoints) -> "_Incidence":
        genes, weights = points.ends.ravel(), points.weights.ravel()
        order, reach = np.argsort(genes, kind="stable"), np.zeros(len(points.covariance), np.float32)
        np.maximum.at(reach, genes, points.weights.sum(axis=1).repeat(2))
        start = np.append(0, np.bincount(genes, minlength=len(reach)).cumsum()).astype(np.uint32)
        return _Incidence(start, order // 2, weights[order], genes[order ^ 1], weights[order ^ 1], reach)


class _Clusters(NamedTuple):
    """A cluster has the number of one of its edges, from which the others follow in a list."""

    owner: np.ndarray
    following: np.ndarray
    size: np.ndarray
    row: np.ndarray
    """Its place in `profiles`. A lone edge has none."""
    profiles: np.ndarray
    judged_in: np.ndarray
    """The last search that compared it. One that is in the chain counts as judged in all."""


@inline
def _mean_correlation(points: EdgePoints, clusters: _Clusters, cluster: int, profile: np.ndarray) -> float:
    total, edge = 0.0, cluster
    while edge != _NONE:
        total += correlation(points, edge, profile)
        edge = clusters.following[edge]
    return total / clusters.size[cluster]


@helper
def _nearer(
    points: EdgePoints, genes: _Incidence, clusters: _Clusters, a: int, profile: np.ndarray, best: float, search: int
) -> tuple[int, float]:
    """The cluster that correlates most with `a`, if any beats `best`. Only one that holds such an edge can."""
    start, edges, weight, other, other_weight, reach = genes
    owner, size, judged_in, nearest = clusters.owner, clusters.size, clusters.judged_in, _NONE
    # Beginning at one of its own genes sets a high bar early.
    own_gene = np.int64(points.ends[a, np.int64(points.weights[a, 1] > points.weights[a, 0])])
    for turn in range(-1, len(profile)):
        gene = np.uint64(own_gene if turn < 0 else turn)
        value = profile[gene]
        if reach[gene] * max(value, np.float32(0)) <= best:
            continue
        for place in range(start[gene], start[gene + np.uint64(1)]):
            at = np.uint64(place)
            found = np.float64(weight[at] * value + other_weight[at] * profile[other[at]])
            if found <= best or judged_in[owner[edges[at]]] >= search:
                continue
            b = owner[edges[at]]
            judged_in[b] = search
            if size[b] > size[a]:
                found = _mean_correlation(points, clusters, a, clusters.profiles[clusters.row[b]])
            elif size[b] > 1:
                found = _mean_correlation(points, clusters, b, profile)
            if found > best:
                nearest, best = b, found
    return nearest, best


@helper
def _join(points: EdgePoints, clusters: _Clusters, large: int, small: int, free_rows: list[int]) -> None:
    share = np.float32(clusters.size[small] / (clusters.size[small] + clusters.size[large]))
    if clusters.size[large] == 1:
        clusters.row[large] = free_rows.pop()
        clusters.profiles[clusters.row[large]] = 0
        add_profile(points, large, 1.0, clusters.profiles[clusters.row[large]])
    profile = clusters.profiles[clusters.row[large]]
    for gene in range(len(profile)):
        profile[gene] *= np.float32(1) - share
    if clusters.size[small] == 1:
        add_profile(points, small, np.float64(share), profile)
    else:
        taken_in = clusters.profiles[clusters.row[small]]
        for gene in range(len(profile)):
            profile[gene] += share * taken_in[gene]
        free_rows.append(clusters.row[small])
    last = edge = small
    while edge != _NONE:
        clusters.owner[edge], last, edge = large, edge, clusters.following[edge]
    clusters.following[last], clusters.following[large] = clusters.following[large], small
    clusters.size[large] += clusters.size[small]


@kernel
def _merges(points: EdgePoints, genes: _Incidence, profiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nearest-neighbor chain. Each merge is given by the first edges of its two clusters."""
    n, in_chain = len(points.ends), np.iinfo(np.int64).max
    clusters = _Clusters(
        np.arange(n), np.full(n, _NONE), np.ones(n, np.int64), np.full(n, _NONE), profiles, np.zeros(n, np.int64)
    )
    free_rows, lone_profile = list(range(len(profiles) - 1, -1, -1)), np.empty(profiles.shape[1], np.float32)
    pairs, heights, formed_at, first_edge = np.empty((n - 1, 2), np.int64), np.empty(n - 1), np.zeros(n), np.arange(n)
    chain, links, length, search, unvisited = np.empty(n, np.int64), np.empty(n), 0, 0, 0
    for step in range(n - 1):
        if length == 0:
            # A small cluster is the cheaper start, so edges that are still alone go first.
            while unvisited < n - 1 and clusters.size[clusters.owner[unvisited]] > 1:
                unvisited += 1
            chain[0], links[0], length = clusters.owner[unvisited], -np.inf, 1
        while True:
            a, search = chain[length - 1], search + 1
            clusters.judged_in[a] = in_chain
            if clusters.size[a] == 1:
                lone_profile[:] = 0
                add_profile(points, a, 1.0, lone_profile)
            profile = lone_profile if clusters.size[a] == 1 else profiles[clusters.row[a]]
            b, link = _nearer(points, genes, clusters, a, profile, links[length - 1], search)
            if b == _NONE:
                break
            chain[length], links[length], length = b, link, length + 1
        length -= 2
        a, b = chain[length], chain[length + 1]
        large, small = (a, b) if clusters.size[a] >= clusters.size[b] else (b, a)
        pairs[step, 0], pairs[step, 1] = min(first_edge[a], first_edge[b]), max(first_edge[a], first_edge[b])
        heights[step] = formed_at[large] = max(1 - links[length + 1], formed_at[a], formed_at[b])
        first_edge[large], clusters.judged_in[large] = pairs[step, 0], 0
        _join(points, clusters, large, small, free_rows)
    return pairs, heights


def edge_tree(points: EdgePoints) -> np.ndarray:
    """In SciPy's linkage format."""
    profiles = np.empty((len(points.ends) // 2, len(points.covariance)), np.float32)
    return linkage_of(*_merges(points, _Incidence.of(points), profiles))
