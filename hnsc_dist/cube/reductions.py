"""Lazy reductions over a cohort's expression. Each cancer is compared with its own reference."""

import dask.array as da
import numpy as np
import xarray as xr
from dask.delayed import Delayed, delayed

from hnsc_dist.cube.cohort import Cohort

MIN_NORMALS = 5
_MAD_TO_SD = 1.4826


def _median(values: np.ndarray) -> np.ndarray:
    """By column, ignoring NaN. One vectorized sort is many times faster than ``np.nanmedian``."""
    ordered = np.sort(np.ascontiguousarray(values.T), axis=1)
    known = np.count_nonzero(~np.isnan(ordered), axis=1)
    rows = np.arange(len(ordered))
    return (ordered[rows, np.maximum(known - 1, 0) // 2] + ordered[rows, known // 2]) / 2


def _robust_moments(values: np.ndarray) -> np.ndarray:
    center = _median(values)
    return np.stack([center, _MAD_TO_SD * _median(np.abs(values - center))])


def _moments(values: np.ndarray, fewest: int = 2) -> np.ndarray:
    known = np.count_nonzero(~np.isnan(values), axis=0).astype(np.float32)
    known[known < fewest] = np.nan
    mean = np.nansum(values, axis=0) / known
    return np.stack([mean, np.sqrt(np.nansum((values - mean) ** 2, axis=0) / (known - 1))])


def _reference_block(tumors: np.ndarray, normals: np.ndarray | None = None) -> np.ndarray:
    if normals is None:
        return _robust_moments(tumors)
    reference = _moments(normals, MIN_NORMALS)
    unmeasured = np.isnan(reference[0])
    reference[:, unmeasured] = _robust_moments(tumors[:, unmeasured])
    return reference


def _whole_columns(values: xr.DataArray) -> da.Array:
    return values.data.rechunk({0: -1})


def uses_normals(cohort: Cohort) -> bool:
    return len(cohort.normals("expression")) >= MIN_NORMALS


def _tumors_and_reference(cancer: Cohort, normals: bool) -> tuple[da.Array, da.Array]:
    tumors = _whole_columns(cancer["expression"])
    inputs = [tumors, _whole_columns(cancer.normals("expression"))] if normals and uses_normals(cancer) else [tumors]
    reference = da.map_blocks(_reference_block, *inputs, chunks=((2,), tumors.chunks[1]), meta=tumors._meta)
    return tumors, reference


def reference(cohort: Cohort, *, normals: bool = True) -> xr.Dataset:
    """`center` and `spread` by cancer and gene.

    They are the mean and standard deviation of normal tissue where a cancer has at least five normals that measure
    the gene, and otherwise the median and scaled MAD of its tumors.
    """
    cohort = cohort.having("expression")
    stacked = da.stack([_tumors_and_reference(cohort.within(cancer), normals)[1] for cancer in cohort.cancers])
    variables = {name: (("cancer", "gene"), stacked[:, row]) for row, name in enumerate(("center", "spread"))}
    return xr.Dataset(variables, {"cancer": cohort.cancers, "gene": cohort["expression"]["gene"]})


def _against_reference(cohort: Cohort, normals: bool, compare: object, dtype: type, **options: float) -> xr.DataArray:
    cohort = cohort.having("expression")
    parts = []
    for cancer in cohort.cancers:
        tumors, moments = _tumors_and_reference(cohort.within(cancer), normals)
        parts.append(
            da.map_blocks(compare, tumors, moments, chunks=tumors.chunks, meta=np.empty((0, 0), dtype), **options)
        )
    genes = cohort.cube["expression"]["gene"].to_numpy()
    return xr.DataArray(da.concatenate(parts), {"patient": cohort.patients.to_numpy(), "gene": genes})


def _z_block(tumors: np.ndarray, moments: np.ndarray) -> np.ndarray:
    center, spread = moments
    return (tumors - center) / np.where(spread > 0, spread, np.float32(np.nan))


def z_scores(cohort: Cohort, *, normals: bool = True) -> xr.DataArray:
    """Expression in units of its `reference`, for the patients who have it. NaN where the reference does not vary."""
    return _against_reference(cohort, normals, _z_block, np.float32)


def deg_rule(cohort: Cohort, z: float, low_variance: float, fold_change: float) -> dict[str, float]:
    on_log_scale = cohort.cube["expression"]["expression"].attrs["scale"] == "log2"
    return {"z": z, "low_variance": low_variance if on_log_scale else 0, "change": np.log2(fold_change)}


def needed_change(spread: np.ndarray, *, z: float, low_variance: float, change: float) -> np.ndarray:
    return np.where(spread**2 < low_variance, change, np.where(spread > 0, z * spread, np.inf)).astype(np.float32)


def _deg_block(tumors: np.ndarray, moments: np.ndarray, **rule: float) -> np.ndarray:
    return np.abs(tumors - moments[0]) >= needed_change(moments[1], **rule)


def deg_calls(cohort: Cohort, *, z: float = 2.576, low_variance: float = 0.1, fold_change: float = 3) -> xr.DataArray:
    """Whether each gene is differentially expressed, up or down, in each tumor. Not assayed is not a call.

    A gene is called at `z` deviations from its `reference`. On the log scale, one whose reference variance is under
    `low_variance` needs `fold_change` instead.
    """
    return _against_reference(cohort, True, _deg_block, bool, **deg_rule(cohort, z, low_variance, fold_change))


def moments(values: xr.DataArray) -> da.Array:
    """Each feature's mean and standard deviation, as two rows, a block of features at a time."""
    columns = _whole_columns(values)
    return da.map_blocks(_moments, columns, chunks=((2,), columns.chunks[1]), meta=columns._meta)


def _matching_cells(block: np.ndarray, value: int, row: int, column: int) -> np.ndarray:
    rows, columns = np.divmod(np.flatnonzero(block == value), block.shape[1])
    return np.array([rows + row, columns + column], np.int32)


def cells_equal_to(layer: xr.DataArray, value: int) -> Delayed:
    """The rows and columns, as a (2, cells) array, at which a layer of calls holds a rare value."""
    rows, columns = (np.cumsum((0, *sizes)) for sizes in layer.data.chunks)
    blocks = layer.data.to_delayed(optimize_graph=False)
    found = [delayed(_matching_cells)(block, value, rows[i], columns[j]) for (i, j), block in np.ndenumerate(blocks)]
    return delayed(np.concatenate)(found, axis=1)


def robust_scale(values: np.ndarray) -> np.ndarray:
    """Each column's median and scaled MAD. Where most values are equal, the standard deviation stands in; then 1."""
    center, spread = _robust_moments(values)
    flat = ~(spread > 0)
    spread[flat] = _moments(values[:, flat])[1]
    return np.stack([np.nan_to_num(center), np.where(spread > 0, spread, 1)])
