"""The one way in for users' tables."""

from typing import TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from hnsc_dist.engine import compute
from hnsc_dist.errors import UserError, listing

Table: TypeAlias = pd.DataFrame | xr.DataArray | np.ndarray


def as_frame(table: Table, name: str = "x") -> pd.DataFrame:
    """Samples in rows, numbers in cells. A lazy array is computed."""
    if table.ndim != 2:
        raise UserError(f"{name} must have two dimensions, samples by features, not {table.ndim}.")
    if isinstance(table, xr.DataArray):
        rows, columns = (pd.Index(table[dim].to_numpy().tolist(), name=dim) for dim in table.dims)
        table = pd.DataFrame(compute(table.data)[0], rows, columns, copy=False)
    frame = pd.DataFrame(table, copy=False)
    kinds = frame.dtypes
    if not all(isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in set(kinds)):
        if text := [column for column, kind in kinds.items() if not pd.api.types.is_numeric_dtype(kind)]:
            raise UserError(
                f"{name} has columns that are not numbers: {listing(text)}. Drop them or make them the index."
            )
        frame = frame.astype(float)
    return frame


def require_finite(frame: pd.DataFrame, name: str = "x") -> None:
    finite = np.isfinite(frame.to_numpy()).all(axis=0)
    if not finite.all():
        raise UserError(
            f"{name} has missing or infinite values in {listing(frame.columns[~finite])}. Drop or fill them."
        )
