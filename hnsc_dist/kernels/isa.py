"""The iterative signature algorithm (Bergmann, Ihmels and Barkai 2003) from many seeds."""

import numpy as np

from hnsc_dist.kernels.jit import helper, inline, kernel
from hnsc_dist.kernels.simd import dot

_STEPS = 100


@helper
def _keep_outliers(values: np.ndarray, deviations: float, two_sided: bool, kept: np.ndarray) -> bool:
    """Fill `kept` with what lies far from the mean, scaled to unit length. False if nothing does."""
    total, squares, left = 0.0, 0.0, 0.0
    for i in range(len(values)):
        total += values[i]
    mean = total / len(values)
    for i in range(len(values)):
        squares += (values[i] - mean) ** 2
    limit = deviations * np.sqrt(squares / (len(values) - 1)) + 1e-9
    lower = mean - limit if two_sided else -np.inf
    for i in range(len(values)):
        far = values[i] if (values[i] > mean + limit) | (values[i] < lower) else 0.0
        kept[i] = far
        left += far * far
    scale = 1 / np.sqrt(left) if left > 0 else 0.0
    for i in range(len(values)):
        kept[i] *= scale
    return left > 0


@inline
def _settled(now: np.ndarray, before: np.ndarray) -> bool:
    moved = False
    for i in range(len(now)):
        moved |= ((now[i] != 0) != (before[i] != 0)) | (abs(now[i] - before[i]) >= 0.01)
    return not moved


@helper
def _combine(matrix: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    out[:] = 0
    for i in range(len(weights)):
        if weights[i] != 0:
            weight = weights[i]
            for j in range(len(out)):
                out[j] += weight * matrix[i, j]


@kernel
def iterate(
    column_scaled: np.ndarray, row_scaled: np.ndarray, seeds: np.ndarray, thresholds: np.ndarray, two_sided: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Row scores, column scores and robustness for each seed; robustness is 0 where it died or did not settle.

    Both scaled matrices are (row, column). `thresholds` has a (row, column) pair a seed.
    """
    rows, columns = seeds.astype(np.float64), np.zeros((len(seeds), column_scaled.shape[1]))
    robustness, raw_rows, raw_columns = np.zeros(len(seeds)), np.empty(rows.shape[1]), np.empty(columns.shape[1])
    for seed in range(len(seeds)):
        r, c = rows[seed], columns[seed]
        _combine(column_scaled, r, raw_columns)
        for _ in range(_STEPS):
            before = r.copy()
            if not _keep_outliers(raw_columns, thresholds[seed, 1], two_sided, c):
                break
            for row in range(len(r)):
                raw_rows[row] = dot(row_scaled[row], c)
            if not _keep_outliers(raw_rows, thresholds[seed, 0], two_sided, r):
                break
            _combine(column_scaled, r, raw_columns)
            if _settled(r, before):
                robustness[seed] = np.sqrt(max(dot(c, raw_columns), 0) * max(dot(r, raw_rows), 0))
                break
    return rows, columns, robustness
