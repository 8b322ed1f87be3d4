"""Square distance matrices. They are symmetric to the last bit, which the trees' nearest-neighbor chain needs."""

import numpy as np

from hnsc_dist.kernels.jit import exact_kernel


@exact_kernel
def square_from_products(products: np.ndarray) -> None:
    """Turn points' inner products into their squared distances, in place."""
    lengths, zero = np.diag(products).copy(), products.dtype.type(0)
    for i in range(len(products)):
        row = products[i]
        for j in range(len(row)):
            row[j] = max((lengths[i] + lengths[j]) - (row[j] + row[j]), zero)
