"""The branches of a tree, by the hybrid method of Dynamic Tree Cut."""

import numpy as np

from hnsc_dist.errors import UserError
from hnsc_dist.kernels.leaf_distances import Distances
from hnsc_dist.kernels.tree_cut import Limits, cut
from hnsc_dist.stats.consensus import number_by_size

_CORE_SCATTER = (0.64, 0.73, 0.82, 0.91, 0.95)


def _check(tree: np.ndarray, distances: np.ndarray) -> None:
    """The kernel follows the tree's numbers unchecked."""
    leaves = len(tree) + 1
    shaped = tree.ndim == 2 and tree.shape[1] == 4 and leaves > 1 and distances.shape == (leaves, leaves)
    if not (
        shaped
        and np.array_equal(np.sort(tree[:, :2], axis=None), np.arange(2 * leaves - 2))
        and (tree[:, :2].max(axis=1) < np.arange(leaves, 2 * leaves - 1)).all()
        and (np.diff(tree[:, 2]) >= 0).all()
    ):
        raise UserError(
            "Give a SciPy linkage whose heights never fall, and the square matrix of its leaves' distances."
        )


def dynamic_tree_cut(tree: np.ndarray, distances: np.ndarray, *, min_size: int = 20, deep_split: int = 1) -> np.ndarray:
    """Cut a tree into branches of any height, by the hybrid method of Dynamic Tree Cut.

    Parameters
    ----------
    tree
        A SciPy linkage.
    distances
        The square matrix of its leaves' distances.
    min_size
        The leaves that a branch needs.
    deep_split
        From 0 to 4: how finely the tree is cut.

    Returns
    -------
    ndarray
        A label for each leaf: 1 for the largest branch, 0 for none.

    Examples
    --------
    >>> from scipy.cluster.hierarchy import linkage
    >>> from scipy.spatial.distance import pdist, squareform
    >>> distances = pdist(np.random.default_rng(0).normal(np.repeat([[0], [9]], [30, 20], axis=0), size=(50, 5)))
    >>> np.bincount(hd.stats.dynamic_tree_cut(linkage(distances, "average"), squareform(distances), min_size=15))
    array([ 0, 30, 20])
    """
    tree, distances = np.asarray(tree, float), np.asarray(distances)
    _check(tree, distances)
    if min_size < 2 or deep_split not in range(len(_CORE_SCATTER)):
        raise UserError(f"min_size must be 2 or more, and deep_split from 0 to {len(_CORE_SCATTER) - 1}.")
    return branch_labels(tree, distances, min_size, deep_split)


def branch_labels(tree: np.ndarray, distances: Distances, min_size: int, deep_split: int) -> np.ndarray:
    floor, scatter = tree[max(1, round(0.05 * len(tree))) - 1, 2], _CORE_SCATTER[deep_split]
    span = 0.99 * (tree[-1, 2] - floor)
    limits = Limits(int(min_size), floor, floor + span, floor + scatter * span, 0.75 * (1 - scatter) * span)
    labels = cut(tree, distances, limits)
    labels[labels > 0] = number_by_size(labels[labels > 0])
    return labels
