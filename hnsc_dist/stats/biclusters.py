"""Biclusters of a signed matrix, by the consensus of many runs of the iterative signature algorithm."""

from itertools import product

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster

from hnsc_dist.engine import batches, map_tasks, random_stream
from hnsc_dist.kernels import isa, trees
from hnsc_dist.stats.association import unit_columns
from hnsc_dist.stats.consensus import number_by_size
from hnsc_dist.stats.inputs import Table, as_frame, require_finite

_THRESHOLDS = np.array(list(product((1, 1.5, 2, 2.5, 3), repeat=2)))
_RUNS_A_TASK = 5


def _modules(x: np.ndarray, seeds: np.ndarray, two_sided: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    by_column, by_row = (unit_columns(side) * np.sqrt(len(side) - 1) for side in (x, x.T))
    starts, thresholds = np.tile(seeds, (len(_THRESHOLDS), 1)), np.repeat(_THRESHOLDS, len(seeds), axis=0)
    return isa.iterate(np.ascontiguousarray(by_column), np.ascontiguousarray(by_row.T), starts, thresholds, two_sided)


def _co_membership(runs: slice, x: np.ndarray, seeds: int, two_sided: bool, seed: int) -> np.ndarray:
    """Row by (row, then column): in how many of the runs they share a module that is some row's most robust."""
    together = np.zeros((len(x), sum(x.shape)), np.int32)
    for run in range(runs.start, runs.stop):
        rng = random_stream(seed, "isa", run)
        starts = rng.random((seeds, len(x))).argsort(axis=1) < 2
        rows, columns, robustness = _modules(x, starts, two_sided)
        chance = (
            _modules(rng.permutation(x.ravel()).reshape(x.shape), starts, two_sided)[2].reshape(-1, seeds).max(axis=1)
        )
        # Low thresholds give loose modules that hold nearly everything, so each row counts its best one only.
        strength = (robustness * (robustness > np.repeat(chance, seeds)))[:, None] * (rows != 0)
        best, found = strength.argmax(axis=0), strength.max(axis=0) > 0
        # Standardizing can put rows with no entry in common at opposite ends of one module: those are not together.
        entries = (columns[best] != 0) & (x != 0)
        partners = (rows[best] != 0) & (entries @ (x != 0).T.astype(float) >= entries.sum(axis=1, keepdims=True) / 2)
        together[found] += np.hstack([partners, entries])[found]
    return together


def bicluster(
    x: Table, *, runs: int = 100, seeds: int = 20, two_sided: bool = True, seed: int = 0
) -> tuple[pd.Series, pd.Series]:
    """The bicluster of each row and of each column: 1 for the one with most rows, 0 for none.

    Rows that share a module in half of the runs form a bicluster, and a column joins the one whose rows it is with
    most often and most strongly, if that is half of the time.

    Parameters
    ----------
    x
        A signed matrix, such as drivers by targets.
    runs
        Runs in the consensus.
    seeds
        Starts in each run, at each of 25 pairs of thresholds.
    two_sided
        Whether a bicluster may hold negative entries as well as positive ones.
    seed
        Of the starts.

    Returns
    -------
    Two Series, for the rows and for the columns.

    Examples
    --------
    >>> rows, columns = hd.stats.bicluster(np.kron(np.eye(4), np.ones((2, 10))))
    >>> int(rows.nunique())
    4
    """
    frame = as_frame(x)
    require_finite(frame)
    rows, columns = np.zeros(len(frame), int), np.zeros(frame.shape[1], int)
    if min(frame.shape) >= 3:
        shares = (
            sum(
                map_tasks(
                    _co_membership,
                    batches(runs, _RUNS_A_TASK),
                    frame.to_numpy(float),
                    seeds,
                    two_sided,
                    seed,
                    label="Biclusters",
                )
            )
            / runs
        )
        among_rows, with_columns = np.hsplit(shares, [len(frame)])
        tree = trees.agglomerate(1 - (among_rows + among_rows.T) / 2, "average")
        placed = among_rows.diagonal() >= 0.5
        rows[placed] = number_by_size(fcluster(tree, 0.5, "distance")[placed])
        best, strength = np.zeros(len(columns)), frame.abs().to_numpy()
        for label in range(1, rows.max() + 1):
            share = with_columns[rows == label].mean(axis=0)
            affinity = (share > 0.499) * share * strength[rows == label].max(axis=0)
            columns[affinity > best], best = label, np.maximum(best, affinity)
    return pd.Series(rows, frame.index, name="bicluster"), pd.Series(columns, frame.columns, name="bicluster")
