"""Linear support vector regression of many targets on one design, by over-relaxed ADMM.

In the design's singular basis the least-squares step is diagonal, so a round is two matrix products for all targets
at once, and each target can still have a step size of its own.
"""

import numpy as np

from hnsc_dist.kernels.jit import helper, inline, kernel

_RELAXATION = np.float32(1.8)
_ROUNDS_A_CHECK = 10
_MOST_CHECKS = 500
# The step size, as a multiple of C over the target's spread.
_STEP = 3.0


@inline
def _pull(state: float, epsilon: float, limit: float) -> float:
    """The scaled dual variable: the part of `state` outside the tube, up to the limit that C sets."""
    return min(max(state - min(max(state, -epsilon), epsilon), -limit), limit)


@helper
def _advance(state: np.ndarray, fit: np.ndarray, y: np.ndarray, epsilon: float, limit: float) -> None:
    """Replaces `fit` by what the next least-squares step aims at."""
    for i in range(len(y)):
        moved = state[i] + _RELAXATION * (fit[i] - y[i] - state[i] + _pull(state[i], epsilon, limit))
        pull = _pull(moved, epsilon, limit)
        state[i], fit[i] = moved, y[i] + moved - pull - pull


@helper
def _loss(fit: np.ndarray, y: np.ndarray, epsilon: float) -> float:
    total = np.float32(0)
    for i in range(len(y)):
        total += max(abs(fit[i] - y[i]) - epsilon, np.float32(0))
    return total


@kernel
def fit_targets(
    basis: np.ndarray, singular: np.ndarray, y: np.ndarray, cost: float, epsilon: float, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each row of `y` as fitted coordinates in the orthonormal `basis`, and whether its objective settled.

    A column of `basis` has a value for each sample. The intercept's has an infinite singular value: it is not shrunk.
    """
    tube, transposed = np.float32(epsilon), np.ascontiguousarray(basis.T)
    step = np.array([_STEP * cost / max(row.std(), epsilon, 1e-20) for row in y])
    limits = (cost / step).astype(np.float32)
    shrink = (1 / (1 + 1 / np.outer(step, singular**2))).astype(np.float32)
    state, aim = np.zeros_like(y), y.copy()
    best, objective = np.zeros(shrink.shape, np.float32), np.full(len(y), np.inf)
    coordinates, active = np.empty_like(best), np.arange(len(y))
    for _ in range(_MOST_CHECKS):
        live, live_shrink, going = len(active), shrink[active], np.ones(len(active), np.bool_)
        fits, current = aim[:live], coordinates[:live]
        for turn in range(_ROUNDS_A_CHECK):
            np.dot(fits, basis, current)
            current *= live_shrink
            np.dot(current, transposed, fits)
            for row, target in enumerate(active):
                if turn == _ROUNDS_A_CHECK - 1:
                    value = 0.5 * ((current[row] / singular) ** 2).sum() + cost * _loss(fits[row], y[target], tube)
                    going[row] = abs(objective[target] - value) > tolerance * value + 1e-12
                    best[target], objective[target] = current[row], value
                _advance(state[target], fits[row], y[target], tube, limits[target])
        active = active[going]
        aim[: len(active)] = fits[going]
        if not len(active):
            break
    settled = np.ones(len(y), np.bool_)
    settled[active] = False
    return best, settled
