"""Pairs of rows that are one sample twice. Each search gives an array of pairs of row numbers."""

from math import ceil

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

LEAST_FEATURES, MOST_FEATURES = 30, 500
NO_PAIRS = np.empty((0, 2), np.int64)
_NEIGHBOR = 10
NEAR = 0.25
"""In squared distances, so such rows are half as far apart as either is from its tenth neighbor."""
_LEAST_MEASURED = 0.8
_LARGEST_Z = 4
_CELLS_AT_ONCE = 2**24
_SHARED = 0.5


def _row_blocks(rows: int) -> list[slice]:
    step = max(1, _CELLS_AT_ONCE // max(rows, 1))
    return [slice(start, start + step) for start in range(0, rows, step)]


def equal_pairs(keys: np.ndarray) -> np.ndarray:
    """Each row with the first that has its key."""
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    later = np.flatnonzero(first[which] != np.arange(len(keys)))
    return np.column_stack([first[which][later], later])


def informative_columns(values: np.ndarray) -> np.ndarray:
    """Whether each column varies, and is measured in most rows."""
    varies = np.fmax.reduce(values, axis=0, initial=-np.inf) > np.fmin.reduce(values, axis=0, initial=np.inf)
    return varies & (np.isfinite(values).sum(axis=0) >= _LEAST_MEASURED * len(values))


def _z_scores(values: np.ndarray) -> np.ndarray:
    """Each row's level is taken out, since another unit only shifts a row of logarithms."""
    centered = values - np.nanmean(values, axis=0)
    centered -= np.nanmean(centered, axis=1, keepdims=True)
    spread = np.maximum(np.nanstd(values, axis=0), 1e-6)
    return np.nan_to_num(centered / spread).clip(-_LARGEST_Z, _LARGEST_Z)


def near_pairs(values: np.ndarray, *, least_apart: float = 0.05) -> tuple[np.ndarray, np.ndarray]:
    """Rows that are `NEAR`, and their distance as a share of that to the nearer of their tenth neighbors.

    A cluster of similar samples is no match, since its members are about as near to all of each other. Distances are
    mean squared differences of z-scores, so two random rows are 2 apart; the tenth neighbor must be `least_apart`.
    """
    columns = np.flatnonzero(informative_columns(values))
    if len(columns) < LEAST_FEATURES:
        return NO_PAIRS, np.empty(0)
    values = values[:, columns[:: ceil(len(columns) / MOST_FEATURES)]]
    # Failed samples are all zeros, and no copies of each other.
    rows = np.flatnonzero(informative_columns(values.T))
    if len(rows) < 3:
        return NO_PAIRS, np.empty(0)
    z = _z_scores(values[rows]) / np.float32(values.shape[1] ** 0.5)
    squares, neighbor = (z**2).sum(axis=1), min(_NEIGHBOR, len(rows) - 1)
    apart, pairs, between = np.empty(len(z)), [], []
    for block in _row_blocks(len(z)):
        distances = squares[block, None] + squares - 2 * z[block] @ z.T
        apart[block] = np.partition(distances, neighbor, axis=1)[:, neighbor]
        first, second = np.nonzero((distances <= NEAR * apart[block, None]) & (apart[block, None] >= least_apart))
        pairs.append(np.column_stack([first + block.start, second]))
        between.append(distances[first, second])
    found, distance = np.vstack(pairs), np.concatenate(between)
    scale = apart[found].min(axis=1)
    kept = (found[:, 0] < found[:, 1]) & (scale >= least_apart) & (distance <= NEAR * scale)
    return rows[found[kept]], distance[kept] / scale[kept]


def pairs_sharing_variants(carried: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Rows of a sample-by-variant table that share most of their variants, and minus the log of the chance of that.

    A variant weighs minus the log of its frequency, so hotspots count for little. A tumor with several times the
    average number of variants is that many times as likely to carry any one. One that shares half as much with ten
    others belongs to a subtype, or to one source's pipeline, and is no match.
    """
    weights = -np.log(np.maximum(carried.sum(axis=0), 1) / carried.shape[0])
    weighted, totals, burden = carried * weights, carried @ weights, carried.sum(axis=1)
    weighted, by_variant = sparse.csr_array(weighted), sparse.csr_array(carried.T)
    pairs, evidence = [NO_PAIRS], [np.empty(0)]
    for block in _row_blocks(carried.shape[0]):
        shared = (weighted[block] @ by_variant).tocoo()
        first, second = shared.row + block.start, shared.col
        overlap = shared.data / (totals[first] + totals[second] - shared.data).clip(1e-9)
        apart = np.bincount(shared.row, overlap >= _SHARED / 2)[shared.row] <= _NEIGHBOR
        alike = (first < second) & (overlap >= _SHARED) & apart
        first, second = first[alike], second[alike]
        count = (carried[first] * carried[second]).sum(axis=1)
        excess_burden = np.maximum(np.maximum(burden[first], burden[second]) / burden.mean(), 1)
        pairs.append(np.column_stack([first, second]))
        evidence.append(shared.data[alike] - count * np.log(excess_burden))
    return np.vstack(pairs), np.concatenate(evidence)


def first_of_each_set(pairs: np.ndarray, rows: int) -> np.ndarray:
    """For each row, the first of all those that `pairs` join it to."""
    links = sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(rows, rows))
    sets = connected_components(links, directed=False)[1]
    return np.unique(sets, return_index=True)[1][sets]
