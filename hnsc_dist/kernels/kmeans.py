"""Lloyd's k-means from k-means++ starts."""

import numpy as np

from hnsc_dist.kernels.jit import helper, inline, kernel

_MOST_ROUNDS = 300


@inline
def _squared_distance(one: np.ndarray, other: np.ndarray) -> float:
    total = one.dtype.type(0)
    for i in range(len(one)):
        total += (one[i] - other[i]) * (one[i] - other[i])
    return float(total)


@helper
def _start(points: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Each center is the best of a few points, drawn in proportion to their squared distance from those before."""
    centers, nearest = np.empty((len(draws), points.shape[1]), points.dtype), np.full(len(points), np.inf)
    for center in range(len(draws)):
        chances = np.cumsum(nearest if center else np.ones(len(points)))
        before, least = nearest, np.inf
        for draw in draws[center, : draws.shape[1] if center else 1]:
            candidate = points[min(np.searchsorted(chances, draw * chances[-1]), len(points) - 1)]
            after = np.empty(len(points))
            for i in range(len(points)):
                after[i] = min(before[i], _squared_distance(points[i], candidate))
            if after.sum() < least:
                nearest, least = after, after.sum()
                for i in range(len(candidate)):
                    centers[center, i] = candidate[i]
    return centers


@helper
def _lloyd(points: np.ndarray, centers: np.ndarray) -> tuple[np.ndarray, float]:
    labels, inertia = np.full(len(points), -1), 0.0
    for _ in range(_MOST_ROUNDS):
        sums, sizes, inertia, moved = np.zeros_like(centers), np.zeros(len(centers)), 0.0, False
        for i in range(len(points)):
            point, label, least = points[i], 0, np.inf
            for center in range(len(centers)):
                distance = _squared_distance(point, centers[center])
                if distance < least:
                    label, least = center, distance
            moved, labels[i], inertia = moved or label != labels[i], label, inertia + least
            sizes[label] += 1
            total = sums[label]
            for j in range(len(point)):
                total[j] += point[j]
        if not moved:
            break
        for center in np.flatnonzero(sizes):
            for j in range(points.shape[1]):
                centers[center, j] = sums[center, j] / sizes[center]
    return labels, inertia


@kernel
def _best_of(points: np.ndarray, draws: np.ndarray) -> np.ndarray:
    best, least = np.zeros(len(points), np.int64), np.inf
    for start in draws:
        labels, inertia = _lloyd(points, _start(points, start))
        if inertia < least:
            best, least = labels, inertia
    return best


def k_means(points: np.ndarray, k: int, rng: np.random.Generator, *, starts: int) -> np.ndarray:
    """Labels from 0, of the start that ends with the least sum of squares."""
    return _best_of(np.ascontiguousarray(points), rng.random((starts, k, 2 + int(np.log(k)))))
