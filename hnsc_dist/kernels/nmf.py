"""Many non-negative factorizations of row subsets of one matrix, stacked so that they share each matrix product."""

import numpy as np

from hnsc_dist.kernels.jit import kernel

_TILE = 1024


@kernel
def _sweep(factor: np.ndarray, target: np.ndarray, gram: np.ndarray) -> np.ndarray:
    """One round of hierarchical least squares on `factor` (fit, component, item). Returns each fit's fall in loss."""
    fits, k, items = factor.shape
    fall, pull, zero = np.zeros(fits), np.empty(_TILE, np.float32), np.float32(0)
    for fit in range(fits):
        for first in range(0, items, _TILE):
            for a in range(k):
                current, wanted = factor[fit, a, first : first + _TILE], target[fit, a, first : first + _TILE]
                for i in range(len(current)):
                    pull[i] = wanted[i]
                for b in range(k):
                    other, weight = factor[fit, b, first : first + _TILE], gram[fit, a, b]
                    for i in range(len(current)):
                        pull[i] -= weight * other[i]
                curvature = max(gram[fit, a, a], np.float32(1e-20))
                inverse, total = np.float32(1) / curvature, zero
                for i in range(len(current)):
                    step = max(current[i] + pull[i] * inverse, zero) - current[i]
                    total += step * (pull[i] + pull[i] - curvature * step)
                    current[i] += step
                fall[fit] += total
    return fall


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


def factorize(
    x: np.ndarray, rows: np.ndarray, start: np.ndarray, tolerance: float, rounds: int
) -> tuple[np.ndarray, np.ndarray]:
    """Minimize ``|x[rows[fit]] - W'H|`` for each fit, from `start` for W (fit, component, row).

    Returns W, which is 0 outside a fit's rows, and H (fit, component, column). A fit stops once a round lowers its loss
    by less than `tolerance` of its sum of squares.
    """
    fits, k, n = start.shape
    w, h = (start * rows[:, None]).astype(np.float32), np.zeros((fits, k, x.shape[1]), np.float32)
    squares, active = rows @ np.einsum("ij,ij->i", x, x), np.arange(fits)
    final_w, final_h = np.empty_like(w), np.empty_like(h)
    for round_ in range(rounds):
        fall = _sweep(h, (w.reshape(-1, n) @ x).reshape(h.shape), _gram(w))
        target, gram = (h.reshape(-1, x.shape[1]) @ x.T).reshape(w.shape) * rows[active, None], _gram(h)
        # W is small, so solving for it nearly to the end costs little and saves rounds.
        fall += sum(_sweep(w, target, gram) for _ in range(4))
        done = (fall < tolerance * squares[active]) | (round_ == rounds - 1)
        if done.any():
            final_w[active[done]], final_h[active[done]] = w[done], h[done]
            w, h, active = w[~done], h[~done], active[~done]
        if not len(active):
            break
    return final_w, final_h
