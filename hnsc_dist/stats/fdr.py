"""Empirical p-values and false discovery rates."""

import numpy as np


def q_values(p: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Benjamini-Hochberg. A missing p-value is not a test, and stays missing.

    `weights` favor some tests at the cost of others. The rate is still controlled if they were set blind to `p`.
    """
    p = np.asarray(p, float)
    if weights is not None and p.size:
        p = p * weights[~np.isnan(p)].mean() / weights
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    q = np.full(len(p), np.nan)
    q[order] = np.minimum.accumulate((p[order] * len(order) / np.arange(1, len(order) + 1))[::-1])[::-1]
    return np.minimum(q, 1)


def adaptive_q_values(p: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weighted Benjamini-Hochberg, times the share of the weight that rests on true nulls.

    That share is estimated from the p-values above a half (Storey; with weights, Ramdas et al. 2019). Good weights put
    much on real effects, and the plain procedure would then be too strict by that much. No q is below its own p.
    """
    null_share = (weights.max() + weights[p > 0.5].sum()) / (0.5 * weights.sum())
    return np.maximum(q_values(p * min(null_share, 1), weights), p)


def empirical_p(observed: np.ndarray, null: np.ndarray) -> np.ndarray:
    """The chance of a statistic at least as large. The observed one counts as a draw, so p is never 0."""
    ordered = np.sort(null, axis=None)
    return (1 + ordered.size - np.searchsorted(ordered, observed, side="left")) / (1 + ordered.size)
