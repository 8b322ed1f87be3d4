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


@exact_kernel
def between_edges(
    ends: np.ndarray, weights: np.ndarray, with_first: np.ndarray, with_second: np.ndarray, out: np.ndarray
) -> None:
    """1 - Pearson between edges, each a weighted sum of two genes. `ends` and `weights` are (edge, 2).

    `with_first` (gene, edge) is each gene's covariance with each edge's first gene, and `with_second` likewise.
    """
    u, v = np.empty(len(ends), np.float32), np.empty(len(ends), np.float32)
    for e in range(len(ends)):
        (a, b), (p, q) = ends[e], weights[e]
        variance = p * p * with_first[a, e] + 2 * p * q * with_first[b, e] + q * q * with_second[b, e]
        u[e], v[e] = p / np.sqrt(max(variance, 1e-24)), q / np.sqrt(max(variance, 1e-24))
    for e in range(len(ends)):
        (a, b), p, q, row = ends[e], u[e], v[e], out[e]
        aa, ab, ba, bb = with_first[a], with_second[a], with_first[b], with_second[b]
        for f in range(len(ends)):
            correlation = (p * u[f] * aa[f] + q * v[f] * bb[f]) + (p * v[f] * ab[f] + q * u[f] * ba[f])
            row[f] = max(np.float32(1) - correlation, np.float32(0))
        row[e] = 0
