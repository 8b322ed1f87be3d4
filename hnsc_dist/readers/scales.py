"""Check a matrix's values against the scale that the study file declares."""

import numpy as np

from hnsc_dist.errors import UserError
from hnsc_dist.readers.matrix import Matrix

_LARGEST_LOG = 40
# Real abundances pass this in any panel, and their logarithms almost never do.
_SMALLEST_LINEAR_PEAK = 25
_ENOUGH_VALUES = 50
_SAMPLED_FEATURES = 200


def _is_standardized(rows: np.ndarray) -> bool:
    rows = rows[np.isfinite(rows).sum(axis=1) >= 20]
    if len(rows) < 20:
        return False
    return bool(np.median(np.abs(np.nanmean(rows, axis=1))) < 0.25 and 0.8 < np.median(np.nanstd(rows, axis=1)) < 1.25)


def _contradiction(matrix: Matrix, scale: str) -> str | None:
    low, high = matrix.low, matrix.high
    rows = matrix.rows(slice(None, None, max(1, len(matrix.features) // _SAMPLED_FEATURES)))
    values = rows[np.isfinite(rows)]
    many = values.size >= _ENOUGH_VALUES
    whole = bool((values == np.round(values)).all())
    match scale:
        case "counts" | "linear" if low < 0:
            return "Abundances cannot be negative. Declare 'log2' or 'zscore'."
        case "counts" | "linear" if high < _SMALLEST_LINEAR_PEAK and many and not whole:
            return "They look logged already, and would be logged twice. Declare 'log2'."
        case "log2" if max(high, -low) > _LARGEST_LOG:
            return "They are too large for logarithms. Declare 'linear', 'counts' or 'zscore'."
        case "log2" if _is_standardized(rows):
            return "Each row has mean 0 and deviation 1. Declare 'zscore'."
        case "zscore" if many and (values < 0).mean() < 0.15:
            return "Z-scores lie on both sides of 0. Declare 'log2', 'linear' or 'counts'."
        case "beta" if low < 0 or high > 1:
            return "Beta values lie between 0 and 1. Declare 'm' for M-values."
        case "m" if low >= 0 and high <= 1:
            return "They look like beta values. Declare 'beta'."
        case "m" if max(high, -low) > _LARGEST_LOG:
            return "They are too large for M-values. Give beta values or M-values."
        case "gistic" if low < -2 or high > 2 or not whole:
            return "Give GISTIC's thresholded calls, the whole numbers from -2 to 2."
    return None


def check_scale(matrix: Matrix, layer: str, scale: str) -> None:
    if remedy := _contradiction(matrix, scale):
        raise UserError(
            f"{matrix.source}: the {layer} scale is '{scale}', but the values run from {matrix.low:g} to "
            f"{matrix.high:g}. {remedy}"
        )
