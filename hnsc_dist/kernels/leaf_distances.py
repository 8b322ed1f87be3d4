"""What a tree cut asks of the distances between leaves, which are a square matrix or `EdgePoints`."""

from typing import Any, TypeAlias

import numpy as np
from numba import types
from numba.extending import overload

from hnsc_dist.kernels.edge_tree import EdgePoints, add_profile, correlation

Distances: TypeAlias = np.ndarray | EdgePoints


def between(distances: Any, i: int, j: int) -> float:
    """In a matrix."""
    return distances[i, j]


def _between_edges(distances: Any, i: int, j: int) -> float:
    total = 0.0
    for end in range(2):
        total += distances.weights[j, end] * correlation(distances, i, distances.covariance[distances.ends[j, end]])
    return max(1 - total, 0.0) if i != j else 0.0


def fill_mean_distances(distances: Any, members: np.ndarray, out: np.ndarray) -> None:
    """From the members to each leaf, in a matrix. `out` starts as zeros."""
    for member in members:
        row, share = distances[member], 1 / len(members)
        for leaf in range(len(out)):
            out[leaf] += share * row[leaf]


def _fill_mean_distances_of_edges(distances: Any, members: np.ndarray, out: np.ndarray) -> None:
    profile = np.zeros(len(distances.covariance), np.float32)
    for member in members:
        add_profile(distances, member, 1 / len(members), profile)
    for leaf in range(len(out)):
        out[leaf] = 1 - correlation(distances, leaf, profile)


@overload(between, strict=False)
def _choose_between(distances: Any, i: Any, j: Any) -> Any:
    return between if isinstance(distances, types.Array) else _between_edges


@overload(fill_mean_distances, strict=False)
def _choose_mean_distances(distances: Any, members: Any, out: Any) -> Any:
    return fill_mean_distances if isinstance(distances, types.Array) else _fill_mean_distances_of_edges
