"""Many non-negative factorizations of row subsets of one matrix, stacked so that they share each matrix product."""

import numpy as np

from hnsc_dist.kernels.jit import kernel

_TILE = 1024
_MOMENTUM = 0.7
_COARSE_SHARE, _LEAST_COARSE_COLUMNS = 16, 200


@kernel
def _sweep(factor: np.ndarray, target: np.ndarray, gram: np.ndarray, sweeps: int) -> None:
    """Hierarchical least squares on `factor` (fit, component, item)."""
    fits, k, items = factor.shape
    pull, zero = np.empty(_TILE, np.float32), np.float32(0)
    for fit in range(fits):
        for first in range(0, items, _TILE):
            for turn in range(sweeps * k):
                a = turn % k
                current, wanted = factor[fit, a, first : first + _TILE], target[fit, a, first : first + _TILE]
                for i in range(len(current)):
                    pull[i] = wanted[i]
                for b in range(k):
                    other, weight = factor[fit, b, first : first + _TILE], gram[fit, a, b]
                    for i in range(len(current)):
                        pull[i] -= weight * other[i]
                inverse = np.float32(1) / max(gram[fit, a, a], np.float32(1e-20))
                for i in range(len(current)):
                    current[i] = max(current[i] + pull[i] * inverse, zero)


@kernel
def _gram(factor: np.ndarray) -> np.ndarray:
    """NumPy keeps the interpreter lock for a product with so small a result, however long it takes."""
    gram = np.empty((len(factor), factor.shape[1], factor.shape[1]), np.float32)
    for fit in range(len(factor)):
        for a in range(factor.shape[1]):
            for b in range(a + 1):
                one, other, total = factor[fit, a], factor[fit, b], np.float32(0)
                for i in range(len(one)):
                    total += one[i] * other[i]
                gram[fit, a, b] = gram[fit, b, a] = total
    return gram


def _descend(
    x: np.ndarray, rows: np.ndarray, start: np.ndarray, tolerance: float, rounds: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each round begins a little beyond the last one's W, unless that made the loss rise (Ang and Gillis 2019)."""
    fits, k, n = start.shape
    w, h = (start * rows[:, None]).astype(np.float32), np.zeros((fits, k, x.shape[1]), np.float32)
    squares, active = rows @ np.einsum("ij,ij->i", x, x), np.arange(fits)
    final_w, final_h, last_w, explained = np.empty_like(w), np.empty_like(h), w.copy(), np.zeros(fits)
    for round_ in range(rounds):
        # Sweeps cost little beside the two products, and save rounds.
        _sweep(h, (w.reshape(-1, n) @ x).reshape(h.shape), _gram(w), 2)
        target, gram = (h.reshape(-1, x.shape[1]) @ x.T).reshape(w.shape) * rows[active, None], _gram(h)
        _sweep(w, target, gram, 4)
        now = 2 * (w * target).sum(axis=(1, 2), dtype=float) - (_gram(w) * gram).sum(axis=(1, 2), dtype=float)
        fall, explained = now - explained, now
        done = (np.abs(fall) <= tolerance * squares[active]) | (round_ == rounds - 1)
        final_w[active[done]], final_h[active[done]] = w[done], h[done]
        momentum = np.where((fall > 0) & (round_ > 0), _MOMENTUM, 0).astype(np.float32)[:, None, None]
        w, last_w = np.maximum(w + momentum * (w - last_w), 0), w
        if done.any():
            w, last_w, h, active, explained = (part[~done] for part in (w, last_w, h, active, explained))
        if not len(active):
            break
    return final_w, final_h


def factorize(
    x: np.ndarray, rows: np.ndarray, start: np.ndarray, tolerance: float, rounds: int
) -> tuple[np.ndarray, np.ndarray]:
    """Minimize ``|x[rows[fit]] - W'H|`` for each fit, from `start` for W (fit, component, row).

    Returns W, which is 0 outside a fit's rows, and H (fit, component, column). A fit stops once a round changes its
    loss by less than `tolerance` of its sum of squares. A wide matrix is first fitted on its heaviest columns.
    """
    if x.shape[1] >= _COARSE_SHARE * _LEAST_COARSE_COLUMNS:
        heaviest = np.argsort(-np.einsum("ij,ij->j", x, x), kind="stable")[: x.shape[1] // _COARSE_SHARE]
        coarse = _descend(x.take(heaviest, axis=1), rows, start, 5 * tolerance, rounds)[0]
        # A component that those columns leave empty keeps its start, or it could never fill.
        start = np.where(coarse.any(axis=2, keepdims=True), coarse, start)
    return _descend(x, rows, start, tolerance, rounds)
