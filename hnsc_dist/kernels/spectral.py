"""Spectral clustering of a graph of nearest neighbors, quick enough to repeat on every resample."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from hnsc_dist.kernels.jit import helper, kernel

LANES = 16
_SPARE_VECTORS = 5
_DEGREE, _MOST_ROUNDS, _TOLERANCE = 8, 8, 0.02
_TIE_BREAK = 1e-3
_MOST_MOVES = 30


class Graph(NamedTuple):
    """Symmetric weights in compressed rows. A pair of mutual neighbors is listed twice in each row."""

    starts: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    """Each divided by the square roots of its two ends' degrees."""
    root_degrees: np.ndarray


@kernel
def _link(
    neighbors: np.ndarray, squared: np.ndarray, members: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    n = len(members)
    place = np.full(len(neighbors), -1, np.int32)
    place[members] = np.arange(n)
    near, distance = np.empty((n, count + 1), np.int32), np.empty((n, count + 1), np.float32)
    found, reach, starts = np.zeros(n, np.int64), np.ones(n, np.float32), np.zeros(n + 1, np.int64)
    for i in range(n):
        kept = 0
        for rank in range(neighbors.shape[1]):
            near[i, kept], distance[i, kept] = place[neighbors[members[i], rank]], squared[members[i], rank]
            kept += near[i, kept] >= 0
            if kept == count:
                break
        found[i] = kept
        starts[i + 1] += kept
        for rank in range(kept):
            starts[near[i, rank] + 1] += 1
        if kept:
            reach[i] = np.sqrt(distance[i, kept // 2]) + np.float32(1e-12)
    starts = np.cumsum(starts)
    targets, weights = np.empty(starts[n], np.uint32), np.empty(starts[n], np.float32)
    free, degrees = starts[:n].copy(), np.full(n, 1e-12, np.float32)
    for i in range(n):
        for rank in range(found[i]):
            j = near[i, rank]
            # A heavy-tailed weight: under a Gaussian one, a few outliers would be a cluster.
            weight = np.float32(1) / (np.float32(1) + distance[i, rank] / (reach[i] * reach[j]))
            weight *= weight
            targets[free[i]], weights[free[i]] = j, weight
            targets[free[j]], weights[free[j]] = i, weight
            free[i] += 1
            free[j] += 1
            degrees[i] += weight
            degrees[j] += weight
    roots = np.sqrt(degrees)
    for i in range(n):
        for edge in range(starts[i], starts[i + 1]):
            weights[edge] /= roots[i] * roots[targets[edge]]
    return starts, targets, weights, roots


def link(neighbors: np.ndarray, squared: np.ndarray, members: np.ndarray, count: int) -> Graph:
    """Link each of `members` to its `count` nearest among them, from every point's neighbors, nearest first.

    A link weighs ``(1 + d^2 / (r_i r_j))^-2``, where r is a point's median distance to its neighbors: the local scaling
    of Zelnik-Manor and Perona (2004), which treats tight and loose clusters alike.
    """
    return Graph(*_link(neighbors, squared, members, count))


@intrinsic
def _sum_of_rows(
    typing_context: Any, out: Any, source: Any, targets: Any, weights: Any, first: Any, last: Any
) -> tuple[Any, Any]:
    """``out[:] = weights[first:last] @ source[targets[first:last]]`` for rows of `LANES` floats.

    Numba would leave so short a loop scalar, and keep its sums in memory.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        row = ir.VectorType(ir.FloatType(), LANES)
        out, source, targets, weights = (
            context.make_array(kind)(context, builder, value).data
            for kind, value in zip(signature.args[:4], args[:4], strict=True)
        )
        rows, total = builder.bitcast(source, row.as_pointer()), cgutils.alloca_once_value(builder, row(None))
        with cgutils.for_range(builder, args[5], start=args[4]) as edge:
            target = builder.zext(builder.load(builder.gep(targets, [edge.index])), ir.IntType(64))
            weight, repeated = builder.load(builder.gep(weights, [edge.index])), row(None)
            for lane in range(LANES):
                repeated = builder.insert_element(repeated, weight, ir.IntType(32)(lane))
            term = builder.fmul(repeated, builder.load(builder.gep(rows, [target]), align=4))
            builder.store(builder.fadd(builder.load(total), term), total)
        builder.store(builder.load(total), builder.bitcast(out, row.as_pointer()), align=4)

    return types.void(out, source, targets, weights, types.int64, types.int64), generate


@kernel
def _polynomial(
    starts: np.ndarray, targets: np.ndarray, weights: np.ndarray, vectors: np.ndarray, degree: int, damped: float
) -> np.ndarray:
    """The graph's Chebyshev polynomial times `vectors` (point, LANES): small for eigenvalues from -1 to `damped`.

    With a `degree` of 1 and `damped` at 1, it is the plain product.
    """
    center, width = np.float32((damped - 1) / 2), np.float32((damped + 1) / 2)
    before, now, product = np.zeros_like(vectors), vectors.copy(), np.empty_like(vectors)
    for step in range(degree):
        for i in range(len(vectors)):
            _sum_of_rows(product[i], now, targets, weights, starts[i], starts[i + 1])  # type: ignore[call-arg]
        factor = np.float32(2 if step else 1) / width
        flat_before, flat_now, flat_product = before.reshape(-1), now.reshape(-1), product.reshape(-1)
        for cell in range(len(flat_now)):
            flat_before[cell] = factor * (flat_product[cell] - center * flat_now[cell]) - flat_before[cell]
        before, now = now, before
    return now


def _filtered(graph: Graph, vectors: np.ndarray, degree: int, damped: float) -> np.ndarray:
    blocks = [np.ascontiguousarray(vectors[:, at : at + LANES], np.float32) for at in range(0, vectors.shape[1], LANES)]
    return np.hstack([_polynomial(*graph[:3], block, degree, damped) for block in blocks], dtype=float)


def leading_vectors(graph: Graph, axes: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The graph's first `count` eigenvectors, by subspace iteration under a Chebyshev filter.

    `axes` are the points' principal axes. They are the start, and they order the vectors of a graph that falls into
    pieces, so that the nearest pieces are the last to be told apart.
    """
    n, width = len(axes), -(-(count + _SPARE_VECTORS) // LANES) * LANES
    axes = axes[:, : width - 1] * graph.root_degrees[:, None]
    axes /= max(np.linalg.norm(axes), 1e-30)
    vectors = (rng.random((n, width)) - 0.5) * (0.1 / np.sqrt(n))
    vectors[:, 0] = graph.root_degrees / np.linalg.norm(graph.root_degrees)
    vectors[:, 1 : 1 + axes.shape[1]] += axes
    preferred = np.c_[2 * vectors[:, 0], axes]
    damped = 0.3
    for _ in range(_MOST_ROUNDS):
        vectors = _filtered(graph, vectors, _DEGREE, damped)
        product = _filtered(graph, vectors, 1, 1.0)
        lengths, turn = np.linalg.eigh(vectors.T @ vectors)
        # With fewer points than vectors, some directions are empty. They go last.
        empty = lengths < 1e-14 * lengths[-1]
        orthonormal = turn / np.sqrt(np.where(empty, np.inf, lengths))
        overlap = preferred.T @ vectors
        small = vectors.T @ product + _TIE_BREAK * overlap.T @ overlap
        values, turn = np.linalg.eigh(orthonormal.T @ small @ orthonormal - np.diag(empty))
        values, turn = values[::-1], orthonormal @ turn[:, ::-1]
        vectors = vectors @ turn
        residual = product @ turn[:, :count] - vectors[:, :count] * values[:count]
        if np.einsum("ij,ij->j", residual, residual).max() < _TOLERANCE**2:
            break
        damped = min(max(values[-1], 0.0), 0.95)
    return vectors[:, :count]


@helper
def _corners(rows: np.ndarray) -> np.ndarray:
    """Each the point that lies farthest from the span of those before, as in a pivoted QR (Damle et al. 2019)."""
    k, n = rows.shape
    left, corners = rows.copy(), np.empty(k, np.int64)
    for corner in range(k):
        lengths, along = np.zeros(n, np.float32), np.zeros(n, np.float32)
        for axis in range(k):
            for i in range(n):
                lengths[i] += left[axis, i] * left[axis, i]
        corners[corner] = farthest = lengths.argmax()
        pivot, length = left[:, farthest].copy(), lengths[farthest] + np.float32(1e-30)
        for axis in range(k):
            for i in range(n):
                along[i] += pivot[axis] / length * left[axis, i]
        for axis in range(k):
            for i in range(n):
                left[axis, i] -= pivot[axis] * along[i]
    return corners


@kernel
def split(rows: np.ndarray) -> np.ndarray:
    """Labels from 0, by k-means on the points' directions in the k eigenvectors `rows` (Ng et al. 2001)."""
    k, n = rows.shape
    corners, lengths, unit = _corners(rows), np.full(n, 1e-30, np.float32), np.empty_like(rows)
    for axis in range(k):
        for i in range(n):
            lengths[i] += rows[axis, i] * rows[axis, i]
    for axis in range(k):
        for i in range(n):
            unit[axis, i] = rows[axis, i] / np.sqrt(lengths[i])
    sums, sizes = np.zeros((k, k), np.float32), np.zeros(k, np.float32)
    centers, labels, nearest = np.empty((k, k), np.float32), np.full(n, -1, np.int32), np.zeros(n, np.int32)
    for center in range(k):
        for axis in range(k):
            centers[center, axis] = unit[axis, corners[center]]
    distance, least = np.empty(n, np.float32), np.empty(n, np.float32)
    for _ in range(_MOST_MOVES):
        least[:] = np.inf
        for center in range(k):
            distance[:] = 0
            for axis in range(k):
                at = centers[center, axis]
                for i in range(n):
                    distance[i] += (unit[axis, i] - at) * (unit[axis, i] - at)
            for i in range(n):
                nearest[i] = center if distance[i] < least[i] else nearest[i]
                least[i] = distance[i] if distance[i] < least[i] else least[i]
        moved = False
        for i in range(n):
            if nearest[i] != labels[i]:
                for center, sign in ((labels[i], -1), (nearest[i], 1)):
                    if center >= 0:
                        sizes[center] += sign
                        for axis in range(k):
                            sums[center, axis] += sign * unit[axis, i]
                labels[i], moved = nearest[i], True
        if not moved:
            break
        for center in range(k):
            for axis in range(k if sizes[center] else 0):
                centers[center, axis] = sums[center, axis] / sizes[center]
    return labels


@kernel
def _crossing(
    starts: np.ndarray, targets: np.ndarray, weights: np.ndarray, roots: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    between = np.zeros((labels.max() + 1, labels.max() + 1))
    for i in range(len(labels)):
        for edge in range(starts[i], starts[i + 1]):
            between[labels[i], labels[targets[edge]]] += weights[edge] * roots[i] * roots[targets[edge]]
    return between


def weight_between(graph: Graph, labels: np.ndarray) -> np.ndarray:
    """Cluster by cluster: the total weight of the links between them."""
    return _crossing(*graph, labels.astype(np.int32))
