"""Check a matrix's values against the scale that the study file declares, and apply that scale's conventions."""

import numpy as np

from hnsc_dist.errors import UserError
from hnsc_dist.readers.ledger import Ledger
from hnsc_dist.readers.matrix import Matrix

_LARGEST_LOG = 40
# Real abundances pass this in any panel, and their logarithms almost never do.
_SMALLEST_LINEAR_PEAK = 25
_ENOUGH_VALUES = 50
_SAMPLED_FEATURES = 200
_MOST_NEGATIVE_SHARE = 0.1
# Their features are compared with each other, which standardized values do not allow.
_ABUNDANCES = ("expression", "mirna")


def _is_standardized(rows: np.ndarray) -> bool:
    rows = rows[np.isfinite(rows).sum(axis=1) >= 20]
    if len(rows) < 20:
        return False
    return bool(np.median(np.abs(np.nanmean(rows, axis=1))) < 0.25 and 0.8 < np.median(np.nanstd(rows, axis=1)) < 1.25)


def _contradiction(matrix: Matrix, layer: str, scale: str) -> str | None:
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
        case "log2" if layer in _ABUNDANCES and _is_standardized(rows):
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


def likely_scale(values: np.ndarray) -> str:
    """For a draft that the user will check. Reading a study never guesses."""
    low, high, whole = values.min(), values.max(), (values == np.round(values)).all()
    if np.isin(values, (-2, -1.5, -1, 0, 1, 2)).all():
        return "gistic"
    if low >= 0 and high <= 1:
        return "beta"
    if (values < 0).mean() > 0.3 and abs(np.median(values)) < 0.5:
        return "zscore"
    if whole and low >= 0:
        return "counts"
    return "linear" if high > _LARGEST_LOG else "log2"


def _without_small_negatives(matrix: Matrix, layer: str, ledger: Ledger) -> Matrix:
    """Batch correction leaves a few abundances just below 0. Logarithms and z-scores have many, or large ones."""
    if not (matrix.low < 0 and matrix.high > max(_LARGEST_LOG, -100 * matrix.low)):
        return matrix
    negatives = matrix.count(lambda values: values < 0)
    if negatives.sum() > _MOST_NEGATIVE_SHARE * len(matrix.features) * len(matrix.samples):
        return matrix
    genes = (matrix.features[row] for row in np.flatnonzero(negatives))
    ledger.record(layer, "value", genes, "changed", "negative values, as batch correction leaves them, became 0")
    return matrix.with_values(lambda values: np.maximum(values, 0))


def on_scale(matrix: Matrix, layer: str, scale: str, ledger: Ledger) -> Matrix:
    if scale == "linear":
        matrix = _without_small_negatives(matrix, layer, ledger)
    if scale == "gistic" and (halves := matrix.count(lambda values: values == -1.5)).any():
        genes = (matrix.features[row] for row in np.flatnonzero(halves))
        ledger.record(layer, "value", genes, "changed", "cBioPortal's -1.5, a partial deep deletion, became -2")
        matrix = matrix.with_values(lambda values: np.where(values == -1.5, -2, values))
    if remedy := _contradiction(matrix, layer, scale):
        raise UserError(
            f"{matrix.source}: the {layer} scale is '{scale}', but the values run from {matrix.low:g} to "
            f"{matrix.high:g}. {remedy}"
        )
    return matrix
