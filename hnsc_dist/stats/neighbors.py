"""Samples as points on a few principal axes, and the graph of their nearest neighbors."""

from dataclasses import dataclass

import numpy as np

from hnsc_dist.engine import batches
from hnsc_dist.kernels import spectral

AXES = 20
_NEIGHBORS_A_ROOT = 1.3
_SPARE_AXES, _POWER_STEPS = 20, 3
_ROWS_AT_ONCE = 32


def leading_axes(centered: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` principal axes, each of length 1, and their sums of squares (Halko et al. 2011)."""
    width = count + _SPARE_AXES
    if min(centered.shape) <= width:
        basis = np.linalg.qr(centered)[0] if centered.shape[1] <= width else np.eye(len(centered), dtype=np.float32)
    else:
        basis = np.random.default_rng(0).standard_normal((len(centered), width), np.float32)
        for _ in range(_POWER_STEPS):
            basis = np.linalg.qr(centered @ (centered.T @ basis))[0]
    reduced = (basis.T @ centered).astype(float)
    squares, turn = np.linalg.eigh(reduced @ reduced.T)
    kept = np.flatnonzero(squares > 1e-8 * max(squares[-1], 1e-300))[::-1][:count]
    return basis @ turn[:, kept], squares[kept]


def tempered_axes(centered: np.ndarray) -> np.ndarray:
    """The first `AXES` principal axes, weighted so that neither the largest nor those of mere noise decide.

    An axis of variance v gets ``(v - noise) / sqrt(v)``, where the noise is the first axis left out. Together they have
    the share of their variance that is above the noise: near 1 for a real layer, and near 0 for random numbers.
    """
    axes, squares = leading_axes(centered, AXES + 1)
    if not len(squares):
        return np.zeros((len(centered), 1), np.float32)
    noise = squares[AXES] if len(squares) > AXES else 0
    axes, squares = axes[:, :AXES], squares[:AXES]
    excess = np.maximum(squares - noise, 1e-3 * squares)
    variance = excess / np.sqrt(squares)
    variance *= excess.sum() / squares.sum() / variance.sum()
    return (axes * np.sqrt(len(centered) * variance)).astype(np.float32)


def neighbor_count(samples: int) -> int:
    return min(round(_NEIGHBORS_A_ROOT * np.sqrt(samples)), samples - 1)


@dataclass(frozen=True)
class Neighbors:
    """Each point's nearest others, enough of them that any half of the points has its graph."""

    points: np.ndarray
    nearest: np.ndarray
    squared_distances: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray, *, for_subsets: bool = True) -> "Neighbors":
        n = len(points)
        count = min(neighbor_count(n) * (2 if for_subsets else 1), n - 1)
        lengths = np.einsum("ij,ij->i", points, points)
        keys = np.empty((n, count), np.int64)
        for rows in batches(n, _ROWS_AT_ONCE):
            squared = np.maximum(lengths[rows, None] + lengths - 2 * points[rows] @ points.T, 0)
            np.fill_diagonal(squared[:, rows], np.inf)
            # The bits of a positive float sort as it does, so one integer holds a distance and whose it is.
            packed = squared.view(np.int32).astype(np.int64) << 32 | np.arange(n)
            packed.partition(count - 1, axis=1)
            keys[rows] = np.sort(packed[:, :count], axis=1)
        return cls(points, keys.astype(np.int32), (keys >> 32).astype(np.int32).view(np.float32))

    def graph(self, members: np.ndarray, count: int | None = None) -> spectral.Graph:
        return spectral.link(self.nearest, self.squared_distances, members, count or neighbor_count(len(members)))

    def split(self, graph: spectral.Graph, members: np.ndarray, ks: list[int], rng: np.random.Generator) -> np.ndarray:
        """Spectral clusters (k, member) of the graph of `members`, numbered from 0."""
        vectors = spectral.leading_vectors(graph, self.points[members], max(ks), rng)
        rows = np.ascontiguousarray(vectors.T, np.float32)
        return np.array([spectral.split(rows[:k]) for k in ks])
