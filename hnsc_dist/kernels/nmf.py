"""Many non-negative factorizations of row subsets of one matrix, stacked so that they share each matrix product."""

import numpy as np

from hnsc_dist.kernels.jit import kernel

# So many columns of H, for all stacked fits, stay in a core's cache.
_TILE = 512
_MOMENTUM = 0.7
_COARSE_SHARE, _LEAST_COARSE_COLUMNS = 4, 800


@kernel
def _sweep(factor: np.ndarray, target: np.ndarray, gram: np.ndarray, sweeps: int) -> None:
    """Hierarchical least squares on `factor` (fit, component, item)."""
    fits, k, items = factor.shape
    pull, zero = np.empty(items, np.float32), np.float32(0)
    for fit in range(fits):
        for turn in range(sweeps * k):
            a = turn % k
            for i in range(items):
                pull[i] = target[fit, a, i]
            for b in range(k):
                weight = gram[fit, a, b]
                for i in range(items):
                    pull[i] -= weight * factor[fit, b, i]
            inverse = np.float32(1) / max(gram[fit, a, a], np.float32(1e-20))
            for i in range(items):
                factor[fit, a, i] = max(factor[fit, a, i] + pull[i] * inverse, zero)


@kernel
def _gram(factor: np.ndarray) -> np.ndarray:
    """NumPy keeps the interpreter lock for a product with so small a result, however long it takes."""
    fits, k, items = factor.shape
    gram = np.empty((fits, k, k), np.float32)
    for fit in range(fits):
        for a in range(k):
            for b in range(a + 1):
                total = np.float32(0)
                for i in range(items):
                    total += factor[fit, a, i] * factor[fit, b, i]
                gram[fit, a, b] = gram[fit, b, a] = total
    return gram


def _in_tiles(x: np.ndarray) -> np.ndarray:
    """(tile, row, column), with the last tile filled up by zeros."""
    padded = np.pad(x, ((0, 0), (0, -x.shape[1] % _TILE)))
    return np.ascontiguousarray(padded.reshape(len(x), -1, _TILE).swapaxes(0, 1))


def _update_h(tiles: np.ndarray, w: np.ndarray, h: np.ndarray, active: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Improve the `active` fits of `h` (tile, fit, component, column). Returns their HX' and HH'."""
    stacked, of_w = w.reshape(-1, w.shape[2]), _gram(w)
    target, of_h = np.zeros_like(stacked), np.zeros_like(of_w)
    for x, every_fit in zip(tiles, h, strict=True):
        part = every_fit[active]
        # Sweeps cost little beside the two products, and save rounds.
        _sweep(part, (stacked @ x).reshape(part.shape), of_w, 2)
        every_fit[active] = part
        target += part.reshape(-1, _TILE) @ x.T
        of_h += _gram(part)
    return target.reshape(w.shape), of_h


def _descend(
    x: np.ndarray, rows: np.ndarray, start: np.ndarray, tolerance: float, rounds: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each round begins a little beyond the last one's W, unless that made the loss rise (Ang and Gillis 2019)."""
    (fits, k, _), tiles = start.shape, _in_tiles(x)
    w, h = (start * rows[:, None]).astype(np.float32), np.zeros((len(tiles), fits, k, _TILE), np.float32)
    squares, active = rows @ np.einsum("ij,ij->i", x, x), np.arange(fits)
    final_w, last_w, explained = np.empty_like(w), w.copy(), np.zeros(fits)
    for round_ in range(rounds):
        target, gram = _update_h(tiles, w, h, active)
        target *= rows[active, None]
        _sweep(w, target, gram, 4)
        now = 2 * (w * target).sum(axis=(1, 2), dtype=float) - (_gram(w) * gram).sum(axis=(1, 2), dtype=float)
        fall, explained = now - explained, now
        done = (np.abs(fall) <= tolerance * squares[active]) | (round_ == rounds - 1)
        final_w[active[done]] = w[done]
        momentum = np.where((fall > 0) & (round_ > 0), _MOMENTUM, 0).astype(np.float32)[:, None, None]
        w, last_w = np.maximum(w + momentum * (w - last_w), 0), w
        w, last_w, active, explained = (part[~done] for part in (w, last_w, active, explained))
        if not len(active):
            break
    return final_w, np.moveaxis(h, 0, 2).reshape(fits, k, -1)[:, :, : x.shape[1]]


def factorize(
    x: np.ndarray, rows: np.ndarray, start: np.ndarray, tolerance: float, rounds: int
) -> tuple[np.ndarray, np.ndarray]:
    """Minimize ``|x[rows[fit]] - W'H|`` for each fit, from `start` for W (fit, component, row).

    Returns W, which is 0 outside a fit's rows, and H (fit, component, column). A fit stops once a round changes its
    loss by less than `tolerance` of its sum of squares. A wide matrix is first fitted on its heaviest columns.
    """
    if x.shape[1] >= _COARSE_SHARE * _LEAST_COARSE_COLUMNS:
        heaviest = np.argsort(-np.einsum("ij,ij->j", x, x), kind="stable")[: x.shape[1] // _COARSE_SHARE]
        coarse = factorize(x.take(heaviest, axis=1), rows, start, 2 * tolerance, rounds)[0]
        # A component that those columns leave empty keeps its start, or it could never fill.
        start = np.where(coarse.any(axis=2, keepdims=True), coarse, start)
    return _descend(x, rows, start, tolerance, rounds)
