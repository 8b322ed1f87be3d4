"""Matrices that are not a grid of text: AnnData files, and tables with a row for each gene and sample."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from hnsc_dist.errors import UserError
from hnsc_dist.readers.clinical_values import Cells, recorded
from hnsc_dist.readers.matrix import Matrix, check_size, store_matrix
from hnsc_dist.readers.portals import LONG_COLUMNS
from hnsc_dist.readers.table import find_columns, read_blocks
from hnsc_dist.readers.text import Layout, column_key, open_anndata

_VALUES_AT_ONCE = 5_000_000


def read_anndata(path: Path, scratch: Path) -> Matrix:
    """Its `X`, with `obs_names` as the rows."""
    with open_anndata(path) as data:
        if "X" not in data.file:
            raise UserError(f"{path} has no matrix X. Put the layer to be read there.")
        step, names = max(1, _VALUES_AT_ONCE // max(data.n_vars, 1)), data.obs_names.tolist()
        parts = ((names[start : start + step], data.X[start : start + step]) for start in range(0, data.n_obs, step))
        blocks = ((rows, part.toarray() if sparse.issparse(part) else part) for rows, part in parts)
        return store_matrix(path, scratch, data.var_names.tolist(), blocks)


def is_long(layout: Layout) -> bool:
    keys = set(map(column_key, layout.header[:50]))
    return all(keys.intersection(names) for names in LONG_COLUMNS.values())


def read_long(path: Path, layout: Layout, scratch: Path, decimal: str | None) -> Matrix:
    """A pair that has no row is missing."""
    places = find_columns(path, layout, LONG_COLUMNS, {"entrez": ["entrez_gene_id"]})
    cells = Cells(path, layout.delimiter, decimal)
    genes: dict[str, int] = {}
    samples: dict[str, int] = {}
    parts = []
    for given in read_blocks(path, layout, list(places.values())):
        block = given.set_axis(list(places), axis=1)
        labels = block["gene"].mask(block["gene"] == "", block.get("entrez", ""))
        part = {
            "gene": np.array([genes.setdefault(name, len(genes)) for name in labels], np.int32),
            "sample": np.array([samples.setdefault(name, len(samples)) for name in block["sample"]], np.int32),
            "value": cells.numbers(recorded(block["value"])).astype(np.float32),
        }
        parts.append(pd.DataFrame(part, block.index))
    if not parts:
        raise UserError(f"{path} holds no values under its header. Check that it was saved or downloaded whole.")
    check_size(path, len(genes), len(samples))
    table = pd.concat(parts).dropna().drop_duplicates()
    if (repeated := table.duplicated(["gene", "sample"])).any():
        raise UserError(
            f"{path}, line {repeated.idxmax()}: an earlier line has another value for this gene and sample."
        )
    step, names = max(1, _VALUES_AT_ONCE // len(samples)), list(genes)

    def block_from(start: int) -> tuple[list[str], np.ndarray]:
        held = table[table["gene"].between(start, start + step - 1)]
        values = np.full((len(names[start : start + step]), len(samples)), np.nan, np.float32)
        values[held["gene"] - start, held["sample"]] = held["value"]
        return names[start : start + step], values

    return store_matrix(path, scratch, list(samples), map(block_from, range(0, len(names), step)))
