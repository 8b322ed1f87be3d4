"""Dynamic Tree Cut, hybrid method (Langfelder, Zhang and Horvath 2008).

A simple branch is a list of leaves, in their order of joining, and a compound one a list of the simple branches that
were closed under it. Lists only ever join end to end, so a branch's first item and count name it for good.
"""

from typing import NamedTuple

import numpy as np

from hnsc_dist.kernels.jit import helper, kernel
from hnsc_dist.kernels.leaf_distances import Distances, between, fill_mean_distances

_NONE = -1


class Limits(NamedTuple):
    min_size: int
    floor: float
    cut: float
    max_scatter: float
    min_gap: float


class _Branches(NamedTuple):
    """A leaf has its own number, and a branch that of the merge which began it."""

    size: np.ndarray
    parts: np.ndarray
    """How many simple branches a compound one lists; 0 for a simple one."""
    first: np.ndarray
    last: np.ndarray
    following: np.ndarray
    closed_at: np.ndarray
    """NaN once absorbed, and for the number of a merge that began no branch."""
    merely_small: np.ndarray
    loose_in: np.ndarray
    """The compound branch that took in a leaf."""


@helper
def _listed(branches: _Branches, branch: int) -> np.ndarray:
    items, item = np.empty(branches.parts[branch] or branches.size[branch], np.int64), branches.first[branch]
    for place in range(len(items)):
        items[place], item = item, branches.following[item]
    return items


@helper
def _scatter(branches: _Branches, branch: int, distances: Distances, min_size: int) -> float:
    base, size = min_size / 2 + 1, branches.size[branch]
    core, total = _listed(branches, branch)[: int(base + (size - base) ** 0.5) if size > base else size], 0.0
    for i in core:
        for j in core:
            total += between(distances, i, j)
    return total / (len(core) * (len(core) - 1))


@helper
def _absorb(branches: _Branches, simple: int, into: int) -> int:
    if branches.parts[into]:
        for leaf in _listed(branches, simple):
            branches.loose_in[leaf] = into
    else:
        branches.following[branches.last[into]], branches.last[into] = branches.first[simple], branches.last[simple]
    branches.size[into] += branches.size[simple]
    branches.closed_at[simple] = np.nan
    return into


@helper
def _meet(
    branches: _Branches, one: int, other: int, new: int, height: float, distances: Distances, limits: Limits
) -> int:
    small, large = (one, other) if branches.size[one] <= branches.size[other] else (other, one)
    for branch, rest in ((small, large), (large, small)):
        if not branches.parts[branch]:
            scatter = _scatter(branches, branch, distances, limits.min_size)
            diffuse = scatter > limits.max_scatter or height - scatter < limits.min_gap
            if diffuse or branches.size[branch] < limits.min_size or height < limits.floor:
                branches.merely_small[branch] = not diffuse
                return _absorb(branches, branch, rest)
    left, right = [
        (branches.first[side], branches.last[side]) if branches.parts[side] else (side, side) for side in (one, other)
    ]
    branches.first[new], branches.following[left[1]], branches.last[new] = left[0], right[0], right[1]
    branches.parts[new] = max(branches.parts[one], 1) + max(branches.parts[other], 1)
    branches.size[new] = branches.size[one] + branches.size[other]
    branches.closed_at[one] = branches.closed_at[other] = height
    return new


@helper
def _grow(tree: np.ndarray, distances: Distances, limits: Limits) -> _Branches:
    leaves, nodes = len(tree) + 1, 2 * len(tree) + 1
    branches = _Branches(
        np.ones(nodes, np.int64),
        np.zeros(nodes, np.int64),
        np.arange(nodes),
        np.arange(nodes),
        np.full(nodes, _NONE),
        np.full(nodes, np.nan),
        np.zeros(nodes, np.bool_),
        np.full(leaves, _NONE),
    )
    branch_at = np.arange(nodes)
    for node in range(leaves, leaves + (tree[:, 2] <= limits.cut).sum()):
        merge = tree[node - leaves]
        a, b = int(min(merge[0], merge[1])), int(max(merge[0], merge[1]))
        if b < leaves:
            branches.first[node], branches.following[a], branches.last[node] = a, b, b
            branches.size[node], branches.closed_at[node] = 2, limits.cut
        elif a < leaves:
            branch_at[node] = _absorb(branches, a, branch_at[b])
        else:
            branch_at[node] = _meet(branches, branch_at[a], branch_at[b], node, merge[2], distances, limits)
    return branches


@helper
def _place_loose(
    branches: _Branches, clusters: np.ndarray, mean_to: np.ndarray, reach: np.ndarray, labels: np.ndarray
) -> None:
    """Each goes to the nearest cluster of its compound branch. A group that failed only for its size moves as one."""
    leader, sizes = np.arange(len(labels)), np.ones(len(labels))
    for branch in np.flatnonzero(branches.merely_small):
        for leaf in _listed(branches, branch):
            leader[leaf] = branches.first[branch]
    loose = np.flatnonzero(branches.loose_in != _NONE)
    # A leader's column of `mean_to` becomes the sum over its group.
    for leaf in loose:
        if leader[leaf] != leaf:
            sizes[leader[leaf]] += 1
            for cluster in range(len(mean_to)):
                mean_to[cluster, leader[leaf]] += mean_to[cluster, leaf]
    for leaf in loose:
        nearest, least = _NONE, np.inf
        for part in _listed(branches, branches.loose_in[leaf]):
            if clusters[part] != _NONE and mean_to[clusters[part], leader[leaf]] < least:
                nearest, least = clusters[part], mean_to[clusters[part], leader[leaf]]
        if nearest != _NONE and least / sizes[leader[leaf]] < reach[nearest]:
            labels[leaf] = nearest + 1


@kernel
def cut(tree: np.ndarray, distances: Distances, limits: Limits) -> np.ndarray:
    """A label for each leaf: 0 for none, and otherwise in the order in which the branches began."""
    branches, leaves = _grow(tree, distances, limits), len(tree) + 1
    clusters, count = np.full(len(branches.size), _NONE), 0
    for branch in range(leaves, len(clusters)):
        if not branches.parts[branch] and branches.size[branch] >= limits.min_size:
            scatter = _scatter(branches, branch, distances, limits.min_size)
            if scatter < limits.max_scatter and branches.closed_at[branch] - scatter > limits.min_gap:
                clusters[branch], count = count, count + 1
    labels, mean_to, reach = np.zeros(leaves, np.int64), np.zeros((count, leaves)), np.full(count, limits.cut)
    for cluster, branch in enumerate(np.flatnonzero(clusters != _NONE)):
        members, mean = _listed(branches, branch), mean_to[cluster]
        fill_mean_distances(distances, members, mean)
        for member in members:
            labels[member] = cluster + 1
            reach[cluster] = max(reach[cluster], mean[member] * len(members) / (len(members) - 1))
    _place_loose(branches, clusters, mean_to, reach, labels)
    return labels
