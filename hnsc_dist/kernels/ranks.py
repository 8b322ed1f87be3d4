"""Ranks within rows. SciPy's need a stable sort, which is several times slower than the vectorized one."""

import numpy as np

from hnsc_dist.kernels.jit import kernel


@kernel
def _mean_ranks(values: np.ndarray, orders: np.ndarray) -> np.ndarray:
    ranks = np.empty(values.shape)
    for row in range(len(values)):
        sample, order, out, first = values[row], orders[row], ranks[row], 0
        for last in range(len(sample)):
            if last + 1 == len(sample) or sample[order[last + 1]] != sample[order[first]]:
                for place in range(first, last + 1):
                    out[order[place]] = (first + last) / 2 + 1
                first = last + 1
        if len(sample) and sample[order[-1]] != sample[order[-1]]:
            out[:] = np.nan
    return ranks


def row_ranks(values: np.ndarray) -> np.ndarray:
    """From 1, with the mean rank for ties. A row with a missing value has none."""
    values = np.ascontiguousarray(values, np.float32 if values.dtype == np.float32 else float)
    return _mean_ranks(values, np.argsort(values, axis=1))
