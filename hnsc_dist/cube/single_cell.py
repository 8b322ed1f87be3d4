"""The cube's single cells and cell lines. The cells' values are a sparse matrix, written and read a block at a time."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
import zarr
from scipy import sparse
from zarr.codecs import BloscCodec

from hnsc_dist.frames import to_dataset, to_frame
from hnsc_dist.readers.cell_matrix import CELLS_A_BLOCK
from hnsc_dist.readers.genes import GeneNames
from hnsc_dist.readers.ledger import Ledger
from hnsc_dist.readers.single_cell import SingleCells, read_single_cells
from hnsc_dist.readers.study import CellSource

SINGLE_CELL, CELL_LINES = "single_cell", "cell_lines"
_VALUES_A_CHUNK = 2**20


def single_cell_groups(cells: SingleCells) -> dict[str, xr.Dataset]:
    """All but the matrix, by path in the cube."""
    tables = {"cells": cells.cells, "genes": pd.DataFrame({"gene": cells.genes}), **cells.tables}
    head = xr.Dataset(attrs={"scale": cells.scale, "cancer": cells.cancer, "tables": list(cells.tables)})
    return {SINGLE_CELL: head} | {f"{SINGLE_CELL}/{name}": to_dataset(table, "row") for name, table in tables.items()}


def write_matrix(cells: SingleCells, store: Path) -> None:
    """As compressed sparse rows: cell i has the `values` and `columns` from ``starts[i]`` to ``starts[i + 1]``."""

    def growing(name: str, dtype: str, dimension: str) -> Any:
        return zarr.create_array(
            store,
            name=f"{SINGLE_CELL}/matrix/{name}",
            shape=(0,),
            chunks=(_VALUES_A_CHUNK,),
            dtype=dtype,
            compressors=BloscCodec(cname="lz4", clevel=5, shuffle="shuffle"),
            dimension_names=(dimension,),
            config={"write_empty_chunks": True},
        )

    values, columns = growing("values", "float32", "entry"), growing("columns", "int32", "entry")
    lengths = [np.zeros(1, np.int64)]
    for block in cells.blocks():
        values.append(block.data)
        columns.append(block.indices)
        lengths.append(np.diff(block.indptr))
    growing("starts", "int64", "boundary").append(np.concatenate(lengths).cumsum())


def stored_single_cells(cube: xr.DataTree) -> SingleCells | None:
    if SINGLE_CELL not in cube.children:
        return None
    group = cube[SINGLE_CELL]
    tables = {name: to_frame(group[name].to_dataset()) for name in ("cells", "genes", *group.attrs["tables"])}
    cells, genes = tables.pop("cells"), pd.Index(tables.pop("genes")["gene"])

    def blocks() -> Iterator[sparse.csr_array]:
        stored = group["matrix"].to_dataset().variables
        starts = stored["starts"].to_numpy()
        for first in range(0, len(cells), CELLS_A_BLOCK):
            bounds = starts[first : first + CELLS_A_BLOCK + 1]
            values, columns = (stored[name][bounds[0] : bounds[-1]].to_numpy() for name in ("values", "columns"))
            parts = values, columns, (bounds - bounds[0]).astype(np.int32)
            yield sparse.csr_array(parts, shape=(len(bounds) - 1, len(genes)))

    return SingleCells(cells, genes, blocks, group.attrs["scale"], tables, group.attrs["cancer"])


def stored_cell_lines(cube: xr.DataTree) -> pd.DataFrame | None:
    return to_frame(cube[CELL_LINES].to_dataset()) if CELL_LINES in cube.children else None


def given_single_cells(data: Any, keys: Mapping[str, Any]) -> tuple[SingleCells, pd.DataFrame]:
    """Without a cube, and with the account of their reading. `data` is an AnnData, or what `path` takes in a study."""
    is_anndata, ledger = hasattr(data, "obs"), Ledger()
    source = CellSource.parse({**keys, "path": None if is_anndata else data}, where="The cells")
    cells = read_single_cells(source, GeneNames(), ledger, pd.DataFrame(), data if is_anndata else None)
    return cells, ledger.table()
