"""The iterative signature algorithm (Bergmann, Ihmels and Barkai 2003) from many seeds."""

import numpy as np

from hnsc_dist.kernels.jit import helper, kernel

_STEPS = 100


@helper
def _keep_outliers(values: np.ndarray, deviations: float, two_sided: bool) -> bool:
    """Zero what lies near the mean, and scale the rest to unit length. False if nothing is left."""
    mean, squares, left = values.mean(), 0.0, 0.0
    for value in values:
        squares += (value - mean) ** 2
    limit = deviations * np.sqrt(squares / (len(values) - 1)) + 1e-9
    lower = mean - limit if two_sided else -np.inf
    for i in range(len(values)):
        values[i] = values[i] if (values[i] > mean + limit) | (values[i] < lower) else 0.0
        left += values[i] * values[i]
    if left > 0:
        values *= 1 / np.sqrt(left)
    return left > 0


@helper
def _combine(matrix: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    out[:] = 0
    for i in range(len(weights)):
        if weights[i] != 0:
            row, weight = matrix[i], weights[i]
            for j in range(len(out)):
                out[j] += weight * row[j]


@kernel
def iterate(
    column_scaled: np.ndarray, row_scaled: np.ndarray, seeds: np.ndarray, thresholds: np.ndarray, two_sided: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Row scores, column scores and robustness for each seed; robustness is 0 where it died or did not settle.

    `column_scaled` is (row, column) and `row_scaled` is (column, row). `thresholds` has a (row, column) pair a seed.
    """
    rows, columns = seeds.astype(np.float64), np.zeros((len(seeds), column_scaled.shape[1]))
    robustness, raw_rows, raw_columns = np.zeros(len(seeds)), np.empty(rows.shape[1]), np.empty(columns.shape[1])
    for seed in range(len(seeds)):
        r, c = rows[seed], columns[seed]
        for _ in range(_STEPS):
            before = r.copy()
            _combine(column_scaled, r, c)
            if not _keep_outliers(c, thresholds[seed, 1], two_sided):
                break
            _combine(row_scaled, c, raw_rows)
            r[:] = raw_rows
            if not _keep_outliers(r, thresholds[seed, 0], two_sided):
                break
            if ((r != 0) == (before != 0)).all() and np.abs(r - before).max() < 0.01:
                _combine(column_scaled, r, raw_columns)
                robustness[seed] = np.sqrt(max((c * raw_columns).sum(), 0) * max((r * raw_rows).sum(), 0))
                break
    return rows, columns, robustness
