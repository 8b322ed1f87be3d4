"""Elastic-net paths for Cox (Breslow ties) and logistic regression, by coordinate descent on a working set.

Features are rows. For Cox, patients are sorted by decreasing time and `deaths` is as in `cox`; logistic regression
is asked for by giving no deaths.
"""

import numpy as np

from hnsc_dist.kernels.jit import helper, kernel
from hnsc_dist.kernels.simd import dot, exp

_ROUNDS, _SWEEPS = 200, 30


@helper
def _residuals(eta: np.ndarray, y: np.ndarray, deaths: np.ndarray, residual: np.ndarray, weight: np.ndarray) -> None:
    """Observed minus expected, and a weight whose diagonal bounds the Hessian."""
    if len(deaths) == 0:
        for i in range(len(eta)):
            expected = 1 / (1 + exp(-eta[i]))
            residual[i], weight[i] = y[i] - expected, max(expected * (1 - expected), 1e-5)
        return
    for i in range(len(eta)):
        weight[i] = exp(eta[i])
    at_risk, hazard = np.cumsum(weight), 0.0
    weight[deaths[-1, 1] :] = 0
    for group in range(len(deaths) - 1, -1, -1):
        first, last = deaths[group, 0], deaths[group, 1]
        hazard += (last - first) / at_risk[last - 1]
        for i in range(deaths[group - 1, 1] if group else 0, last):
            weight[i] *= hazard
    for i in range(len(eta)):
        residual[i] = y[i] - weight[i]


@helper
def _descend(
    x: np.ndarray, working: np.ndarray, beta: np.ndarray, eta: np.ndarray, residual: np.ndarray, weight: np.ndarray,
    l1: float, l2: float, tolerance: float,
) -> tuple[float, float]:  # fmt: skip
    """Improve the quadratic model. Returns the first sweep's largest gain, and the intercept's change."""
    n, total = len(eta), weight.sum()
    weighted, center, curvature = np.empty((len(working), n)), np.empty(len(working)), np.empty(len(working))
    # Centering by the weights takes the intercept out of every later step.
    intercept = residual.sum() / total
    residual -= intercept * weight
    for k, j in enumerate(working):
        row, weighted_row = x[j], weighted[k]
        center[k] = dot(row, weight) / total
        for i in range(n):
            weighted_row[i] = weight[i] * (row[i] - center[k])
        curvature[k] = max(dot(weighted_row, row), 1e-12)
    before, first_gain = beta[working], 0.0
    for sweep in range(_SWEEPS):
        gain = 0.0
        for k, j in enumerate(working):
            if beta[j] == 0 and sweep % 5:
                continue
            pull = dot(x[j], residual) + curvature[k] * beta[j]
            change = np.sign(pull) * max(abs(pull) - l1, 0.0) / (curvature[k] + l2) - beta[j]
            if change != 0:
                beta[j] += change
                weighted_row = weighted[k]
                for i in range(n):
                    residual[i] -= change * weighted_row[i]
                gain = max(gain, curvature[k] * change * change)
        first_gain = gain if sweep == 0 else first_gain
        # The quadratic model is itself rough, so it is not worth solving to the end.
        if gain < max(tolerance, 0.02 * first_gain):
            break
    for k, j in enumerate(working):
        change, row = beta[j] - before[k], x[j]
        intercept -= change * center[k]
        if change != 0:
            for i in range(n):
                eta[i] += change * row[i]
    eta += intercept
    return first_gain, intercept


@kernel
def null_residuals(y: np.ndarray, deaths: np.ndarray) -> np.ndarray:
    residual = np.empty(len(y))
    _residuals(np.zeros(len(y)), y, deaths, residual, np.empty(len(y)))
    return residual


@kernel
def continue_path(
    x: np.ndarray,
    y: np.ndarray,
    deaths: np.ndarray,
    penalties: np.ndarray,
    l1_ratio: float,
    start: np.ndarray,
    tolerance: float,
) -> np.ndarray:
    """Coefficients at each penalty, with the intercept last, from the solution `start` at the penalty before."""
    features, n = x.shape
    beta, path = start.copy(), np.empty((len(penalties), features + 1))
    eta, residual, weight = np.full(n, beta[features]), np.empty(n), np.empty(n)
    for j in np.flatnonzero(beta[:features]):
        eta += beta[j] * x[j]
    _residuals(eta, y, deaths, residual, weight)
    pull = np.array([abs(dot(row, residual)) for row in x])
    for step, penalty in enumerate(penalties):
        l1, l2 = n * penalty * l1_ratio, n * penalty * (1 - l1_ratio)
        # Features near the threshold are tried first; the rest are checked once those have settled.
        chosen = (beta[:features] != 0) | (pull >= 0.97 * l1)
        while True:
            working = np.flatnonzero(chosen)
            for _ in range(_ROUNDS):
                gain, shift = _descend(x, working, beta, eta, residual, weight, l1, l2, n * tolerance)
                beta[features] += shift
                _residuals(eta, y, deaths, residual, weight)
                if gain < n * tolerance and shift * shift < 1e3 * tolerance:
                    break
            for j in range(features):
                pull[j] = abs(dot(x[j], residual))
            missed = ~chosen & (pull > l1)
            if not missed.any():
                break
            chosen |= missed
        path[step] = beta
    return path
