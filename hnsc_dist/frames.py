"""A pandas table as an xarray Dataset that Zarr can hold, and back."""

import numpy as np
import pandas as pd
import xarray as xr

from hnsc_dist.storage import path_segment


def text_array(values: object) -> np.ndarray:
    """Variable-length text, with the empty string for a missing value."""
    cells = pd.Series(values, dtype=object)
    return cells.where(cells.notna(), "").astype(str).to_numpy(dtype=np.dtypes.StringDType())


def to_dataset(table: pd.DataFrame, dim: str) -> xr.Dataset:
    """One variable a column; the index is left out. Zarr keeps no order, so the attributes do."""
    variables = {
        path_segment(name): (dim, column.to_numpy() if column.dtype.kind in "biuf" else text_array(column))
        for name, column in table.items()
    }
    return xr.Dataset(variables, attrs={"columns": list(table.columns)})


def to_frame(dataset: xr.Dataset) -> pd.DataFrame:
    columns = {}
    for name in dataset.attrs["columns"]:
        values = dataset.variables[path_segment(name)].to_numpy()
        columns[name] = values if values.dtype.kind in "biuf" else values.astype(object)
    return pd.DataFrame(columns)
