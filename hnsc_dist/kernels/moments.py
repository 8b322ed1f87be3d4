"""Each feature's moments within two groups, past missing values and without a copy of the matrix."""

import numpy as np

from hnsc_dist.kernels.jit import kernel


@kernel
def two_groups(by_feature: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Count, mean and sum of squares, each (inside and outside, feature). NaN where a group has no value."""
    moments = np.full((3, 2, len(by_feature)), np.nan)
    for feature in range(len(by_feature)):
        values = by_feature[feature]
        for group in range(2):
            count, total, squares = 0, 0.0, 0.0
            for i in range(len(values)):
                counted = (inside[i] != group) & (values[i] == values[i])
                count, total = count + counted, total + (values[i] if counted else 0.0)
            if count:
                # In the values' own precision, so that a constant feature has no variance.
                mean = values.dtype.type(total / count)
                for i in range(len(values)):
                    counted = (inside[i] != group) & (values[i] == values[i])
                    squares += (values[i] - mean) ** 2 if counted else 0.0
                moments[0, group, feature], moments[1, group, feature] = count, total / count
                moments[2, group, feature] = squares
    return moments
