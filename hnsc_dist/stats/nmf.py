"""Consensus of non-negative matrix factorizations."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import xarray as xr

from hnsc_dist.engine import batches, map_tasks, one_blas_thread, random_stream
from hnsc_dist.errors import UserError
from hnsc_dist.kernels.nmf import factorize
from hnsc_dist.kernels.ranks import row_ranks
from hnsc_dist.kernels.trees import NOT_DRAWN
from hnsc_dist.stats.consensus import check_request, settle_consensus, subsets
from hnsc_dist.stats.inputs import Table, as_frame, require_finite
from hnsc_dist.stats.neighbors import Neighbors, tempered_axes

TOLERANCE, ROUNDS = 2e-5, 200
_STACKED = 50


def quantile_normalize(x: pd.DataFrame) -> pd.DataFrame:
    """Give every row the mean of the rows' sorted values. Tied values take their mean rank, rounded down."""
    values = x.to_numpy()
    places = row_ranks(values).astype(int) - 1
    return pd.DataFrame(np.sort(values, axis=1).mean(axis=0)[places], x.index, x.columns, copy=False)


def fit_subsets(k: int, batch: slice, x: np.ndarray, drawn: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The two factors of each subset of rows in a batch of `drawn`."""
    numbers = range(batch.start, batch.stop)
    # Each row starts mostly in one random component: an even start would sit on a saddle.
    start = np.array([random_stream(seed, "nmf", k, number).random((k, len(x))) ** 8 for number in numbers])
    return factorize(x, drawn[batch], start, TOLERANCE, ROUNDS)


def _cluster(job: tuple[int, slice], x: np.ndarray, drawn: np.ndarray, seed: int) -> np.ndarray:
    k, batch = job
    w, h = fit_subsets(k, batch, x, drawn, seed)
    return np.where(drawn[batch], (w * h.sum(axis=2, keepdims=True)).argmax(axis=1), NOT_DRAWN).astype(np.uint8)


@one_blas_thread
def nmf_consensus(
    x: Table, ks: Iterable[int] = range(2, 6), *, resamples: int = 1000, fraction: float = 0.9, seed: int = 0
) -> xr.Dataset:
    """As `consensus_cluster`, with least-squares NMF inside and complete linkage at the end.

    A sample belongs to the component that carries most of its total.

    Parameters
    ----------
    x
        Samples by features, with no missing or negative value.
    ks
        The numbers of components to try.
    resamples, fraction
        How many subsamples are factorized, and the share of the samples in each.
    seed
        Of the subsamples and the starts.

    Returns
    -------
    xarray.Dataset
        As from `consensus_cluster`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> counts = rng.poisson(rng.gamma(1, 5, (2, 30)).repeat(40, axis=0))
    >>> hd.stats.nmf_consensus(counts, [2, 3], resamples=20).attrs["best_k"]
    2
    """
    frame, ks = as_frame(x), sorted({int(k) for k in ks})
    require_finite(frame)
    check_request(len(frame), ks, resamples, fraction)
    values = frame.to_numpy(float)
    if values.min() < 0 or values.max() == 0:
        raise UserError("NMF needs values that are not negative, and not all 0.")
    # Tiny values would become denormal in products, which some processors handle a hundred times slower.
    values = np.where(values > 1e-8 * values.max(), values / values.max(), 0).astype(np.float32, order="C")
    drawn = subsets(len(values), resamples, fraction, seed)
    jobs = [(k, batch) for k in ks for batch in batches(len(drawn), _STACKED)]
    labels = np.concatenate(list(map_tasks(_cluster, jobs, values, drawn, seed, label="NMF resamples", resumable=True)))
    neighbors = Neighbors.of(tempered_axes(values - values.mean(axis=0)))
    return settle_consensus(labels.reshape(len(ks), *drawn.shape), ks, neighbors, frame.index, "complete", seed)
