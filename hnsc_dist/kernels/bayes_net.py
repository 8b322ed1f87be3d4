"""A Gaussian Bayesian network by hill climbing on the BIC, from a correlation matrix.

Each node keeps the matrix swept on its parents. Its diagonal entry is then the node's residual variance, and what any
one parent more or fewer would make of it is a ratio of three entries.
"""

import numpy as np

from hnsc_dist.kernels.jit import helper, kernel

_LEAST_VARIANCE = 1e-8
_LEAST_GAIN = 1e-7


@helper
def _sweep(matrix: np.ndarray, k: int) -> None:
    """Regress on `k`, or stop doing so. The diagonal entry of a parent is negative."""
    pivot, row = matrix[k, k], matrix[k].copy()
    for i in range(len(matrix)):
        slope = row[i] / pivot
        for j in range(len(matrix)):
            matrix[i, j] -= slope * row[j]
    for i in range(len(matrix)):
        matrix[i, k] = matrix[k, i] = row[i] / abs(pivot)
    matrix[k, k] = -1 / pivot


@helper
def _score_changes(swept: np.ndarray, node: int, samples: int, gains: np.ndarray) -> None:
    """Fill the node's column of `gains`: what the BIC gains if each other node joins its parents, or leaves them."""
    for other in range(len(swept)):
        pivot = swept[other, other]
        residual = swept[node, node] - swept[other, node] ** 2 / pivot
        if other == node or 0 <= pivot < _LEAST_VARIANCE or not residual >= _LEAST_VARIANCE:
            gains[other, node] = -np.inf
        else:
            fit = samples * np.log(swept[node, node] / residual)
            gains[other, node] = (fit - np.sign(pivot) * np.log(samples)) / 2


@helper
def _long_paths(edges: np.ndarray) -> np.ndarray:
    """For each node, as bits: the nodes that a path of two or more edges leads to."""
    below, far = np.zeros(len(edges), np.int64), np.zeros(len(edges), np.int64)
    for i in range(len(edges)):
        for j in range(len(edges)):
            below[i] |= np.int64(edges[i, j]) << j
    for through in range(len(edges)):
        beyond = below[through]
        for i in range(len(edges)):
            reached = beyond * (below[i] >> through & 1)
            below[i] |= reached
            far[i] |= reached
    return far


@kernel
def hill_climb(correlations: np.ndarray, samples: int) -> np.ndarray:
    """Parent by child, for up to 63 nodes. Each step adds, removes or turns the edge that gains most.

    Of two directions that fit alike, that from the earlier node is taken.
    """
    nodes = len(correlations)
    swept, gains = np.empty((nodes, nodes, nodes)), np.empty((nodes, nodes))
    edges = np.zeros((nodes, nodes), np.bool_)
    for node in range(nodes):
        for i in range(nodes):
            for j in range(nodes):
                swept[node, i, j] = correlations[i, j]
        _score_changes(swept[node], node, samples, gains)
    while True:
        far, best, parent, child = _long_paths(edges), 0.0, -1, -1
        for i in range(nodes):
            for j in range(nodes):
                gain = gains[i, j] + (gains[j, i] if edges[j, i] else 0.0)
                # An edge against a path would close a cycle.
                if gain > best + _LEAST_GAIN and (edges[i, j] or not far[j] >> i & 1):
                    best, parent, child = gain, i, j
        if parent < 0:
            return edges
        for start, end in ((child, parent), (parent, child)):
            if start == parent or edges[start, end]:
                edges[start, end] = not edges[start, end]
                _sweep(swept[end], start)
                _score_changes(swept[end], end, samples, gains)
