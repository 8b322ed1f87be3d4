"""A two-class support vector machine, by sequential minimal optimization (Fan, Chen and Lin 2005)."""

import numpy as np

from hnsc_dist.kernels.jit import helper, kernel

_TOLERANCE = 1e-3
_MOST_STEPS = 1_000_000


@helper
def _intercept(weights: np.ndarray, slack: np.ndarray, low: np.ndarray, high: np.ndarray) -> float:
    """From the samples on the margin; without one, the middle of what the others allow."""
    free = (weights > low) & (weights < high)
    if free.any():
        return float(slack[free].mean())
    rising, falling = slack[weights < high], slack[weights > low]
    return float((rising.max() + falling.min()) / 2) if len(rising) and len(falling) else float(slack.mean())


@kernel
def fit(similarity: np.ndarray, positive: np.ndarray, cost: np.ndarray) -> tuple[np.ndarray, float]:
    """Weights and an intercept: the margin is ``similarity @ weights + intercept``. A cost of 0 leaves a sample out."""
    low, high = np.where(positive, 0.0, -cost), np.where(positive, cost, 0.0)
    weights, slack, diagonal = np.zeros(len(cost)), np.where(positive, 1.0, -1.0), np.diag(similarity).copy()
    for _ in range(_MOST_STEPS):
        i, top = 0, -np.inf
        for t in range(len(cost)):
            if weights[t] < high[t] and slack[t] > top:
                i, top = t, slack[t]
        j, best, widest, row = 0, 0.0, 0.0, similarity[i]
        for t in range(len(cost)):
            gap = top - slack[t]
            if weights[t] > low[t] and gap > 0:
                widest, gain = max(widest, gap), gap * gap / max(diagonal[i] + diagonal[t] - 2 * row[t], 1e-12)
                if gain > best:
                    j, best = t, gain
        if widest < _TOLERANCE:
            break
        rise, fall = high[i] - weights[i], weights[j] - low[j]
        step = min((top - slack[j]) / max(diagonal[i] + diagonal[j] - 2 * row[j], 1e-12), rise, fall)
        weights[i] = high[i] if step == rise else weights[i] + step
        weights[j] = low[j] if step == fall else weights[j] - step
        other = similarity[j]
        for t in range(len(cost)):
            slack[t] -= step * (row[t] - other[t])
    used = cost > 0
    return weights, _intercept(weights[used], slack[used], low[used], high[used])
