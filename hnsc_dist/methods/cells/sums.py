"""Sums of per-cell values by group, from which means, shares and t-tests follow without the cells."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from hnsc_dist.kernels.sparse_sums import add_by_group

Block = tuple[slice, sparse.csr_array]
"""Some of the cells, and their values."""


@dataclass(frozen=True)
class Sums:
    array: np.ndarray
    """Any axes of groups, one of features, and last: total, squares, cells above zero, and cells."""

    @staticmethod
    def of_blocks(blocks: Iterable[Block], groups: np.ndarray, count: int, features: int) -> "Sums":
        """`groups` numbers each cell's group below `count`, or is -1 for a cell in none."""
        array, groups = np.zeros((count, features, 4)), groups.astype(np.int64)
        for rows, block in blocks:
            starts, columns = block.indptr.astype(np.int64), block.indices.astype(np.int32, copy=False)
            add_by_group(starts, columns, block.data.astype(np.float32, copy=False), groups[rows], array)
        array[..., 3] = np.bincount(groups[groups >= 0], minlength=count)[:, None]
        return Sums(array)

    @staticmethod
    def of(values: Any, groups: np.ndarray, count: int) -> "Sums":
        """`values` is cell by feature, dense or sparse."""
        return Sums.of_blocks([(slice(None), sparse.csr_array(values))], groups, count, values.shape[1])

    def __getitem__(self, groups: Any) -> "Sums":
        return Sums(self.array[groups])

    def pooled(self, axis: int = 0) -> "Sums":
        return Sums(self.array.sum(axis=axis))

    def rest(self) -> "Sums":
        """For each group along the first axis, all the others."""
        return Sums(self.array.sum(axis=0) - self.array)

    @property
    def cells(self) -> np.ndarray:
        return self.array[..., 3]

    @property
    def mean(self) -> np.ndarray:
        return self.array[..., 0] / self.cells.clip(1)

    @property
    def share(self) -> np.ndarray:
        """Of the cells that are above zero."""
        return self.array[..., 2] / self.cells.clip(1)

    @property
    def variance(self) -> np.ndarray:
        return (self.array[..., 1] - self.cells * self.mean**2).clip(0) / (self.cells - 1).clip(1)

    @property
    def squared_error(self) -> np.ndarray:
        """Of the mean, if cells were independent."""
        return self.variance / self.cells.clip(1)
