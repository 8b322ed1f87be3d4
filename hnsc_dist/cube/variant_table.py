"""The cube's table of single variants. Millions of rows repeat a few names, so it holds their numbers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from hnsc_dist.cube.schema import EFFECTS, VARIANT_COLUMNS, VARIANTS


def numbered_variants(variants: pd.DataFrame, samples: pd.Index, genes: Sequence[str]) -> pd.DataFrame:
    """In an order that does not depend on the files'."""
    numbered = variants[list(VARIANT_COLUMNS)].assign(
        sample=samples.get_indexer(variants["sample"]),
        gene=pd.Index(genes).get_indexer(variants["gene"]),
        effect=pd.Index(EFFECTS).get_indexer(variants["effect"]),
    )
    return numbered.astype(np.int32).sort_values(list(VARIANT_COLUMNS), ignore_index=True)


def variant_dataset(numbered: pd.DataFrame) -> xr.Dataset:
    return xr.Dataset(
        {name: ("variant", numbered[name].to_numpy(), {"meaning": text}) for name, text in VARIANT_COLUMNS.items()}
    )


def stored_variants(cube: xr.DataTree, sample_rows: np.ndarray | None = None) -> pd.DataFrame | None:
    """The variants of these rows of the mutations layer, or of all. None from a cube of format 1, which kept none."""
    if VARIANTS not in cube.children:
        return None
    stored = cube[VARIANTS].to_dataset()
    if sample_rows is not None:
        # Sorted by sample, and so by cancer: one cancer is one short span of the table.
        span = np.searchsorted(stored["sample"].to_numpy(), [sample_rows.min(), sample_rows.max() + 1])
        stored = stored.isel(variant=slice(*span))
    table = pd.DataFrame({name: stored[name].to_numpy() for name in VARIANT_COLUMNS})
    if sample_rows is not None:
        table = table[table["sample"].isin(sample_rows)].reset_index(drop=True)
    names = {axis: cube["mutations"][axis].to_numpy().astype(object) for axis in ("sample", "gene")}
    for column, labels in {**names, "effect": EFFECTS}.items():
        table[column] = pd.Categorical.from_codes(table[column], labels)
    return table
