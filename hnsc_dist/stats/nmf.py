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
from hnsc_dist.stats.consensus import check_request, draw, settle_consensus
from hnsc_dist.stats.inputs import Table, as_frame, require_finite
from hnsc_dist.stats.penalized import principal_axes

TOLERANCE, ROUNDS = 2e-5, 200
_STACKED = 50


def quantile_normalize(x: pd.DataFrame) -> pd.DataFrame:
    """Give every row the mean of the rows' sorted values. Tied values take their mean rank, rounded down."""
    values = x.to_numpy()
    places = row_ranks(values).astype(int) - 1
    return pd.DataFrame(np.sort(values, axis=1).mean(axis=0)[places], x.index, x.columns, copy=False)


def fit_resamples(
    k: int, resamples: slice, x: np.ndarray, fraction: float, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which rows each resample drew, and its two factors."""
    numbers = range(resamples.start, resamples.stop)
    rows = np.array([np.isin(np.arange(len(x)), draw(number, len(x), fraction, seed)) for number in numbers])
    # Each row starts mostly in one random component: an even start would sit on a saddle.
    start = np.array([random_stream(seed, "nmf", k, number).random((k, len(x))) ** 8 for number in numbers])
    return rows, *factorize(x, rows, start, TOLERANCE, ROUNDS)


def _cluster(job: tuple[int, slice], x: np.ndarray, fraction: float, seed: int) -> np.ndarray:
    rows, w, h = fit_resamples(*job, x, fraction, seed)
    return np.where(rows, (w * h.sum(axis=2, keepdims=True)).argmax(axis=1), NOT_DRAWN).astype(np.uint8)


@one_blas_thread
def nmf_consensus(
    x: Table, ks: Iterable[int] = range(2, 6), *, resamples: int = 1000, fraction: float = 0.9, seed: int = 0
) -> xr.Dataset:
    """As `consensus_cluster`, with least-squares NMF inside and complete linkage at the end.

    A sample belongs to the component that carries most of its total.
    """
    frame, ks = as_frame(x), sorted({int(k) for k in ks})
    require_finite(frame)
    check_request(len(frame), ks, resamples, fraction)
    values = frame.to_numpy(float)
    if values.min() < 0 or values.max() == 0:
        raise UserError("NMF needs values that are not negative, and not all 0.")
    # Tiny values would become denormal in products, which some processors handle a hundred times slower.
    values = np.where(values > 1e-8 * values.max(), values / values.max(), 0).astype(np.float32, order="C")
    jobs = [(k, part) for k in ks for part in batches(resamples, _STACKED)]
    labels = np.concatenate(
        list(map_tasks(_cluster, jobs, values, fraction, seed, label="NMF resamples", resumable=True))
    )
    points = principal_axes(values - values.mean(axis=0))[0].astype(np.float32)
    return settle_consensus(labels.reshape(len(ks), resamples, -1), ks, points, frame.index, "complete")
