"""Sums of a sparse matrix's rows by group, in one pass and without a copy."""

import numpy as np

from hnsc_dist.kernels.jit import kernel


@kernel
def add_by_group(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, groups: np.ndarray, sums: np.ndarray
) -> None:
    """Add compressed sparse rows to `sums`: (group, column, [total, squares, above zero, ...]). Group -1 is none."""
    for row in range(len(groups)):
        if groups[row] >= 0:
            of_group = sums[groups[row]]
            for entry in range(starts[row], starts[row + 1]):
                column, value = columns[entry], np.float64(values[entry])
                of_group[column, 0] += value
                of_group[column, 1] += value * value
                of_group[column, 2] += value > 0
