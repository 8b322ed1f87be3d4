"""Each cell's sample, patient, condition and type: from its file, a table of annotations, or the clinical table."""

from unicodedata import normalize

import numpy as np
import pandas as pd

from hnsc_dist.errors import UserError, listing, suggest
from hnsc_dist.readers.cells import MISSING, NOT_RECORDED
from hnsc_dist.readers.study import CellSource
from hnsc_dist.readers.table import read_columns
from hnsc_dist.readers.text import column_key, find_layout

UNLABELED = "unlabeled"
_CELL_COLUMNS = ("barcode", "cell", "cell_id", "cell_name", "cell_barcode", "")


def _column(table: pd.DataFrame, name: str) -> pd.Series | None:
    if name in table:
        return table[name]
    return next((column for heading, column in table.items() if column_key(str(heading)) == column_key(name)), None)


def _text(column: pd.Series, missing: frozenset[str]) -> np.ndarray:
    """Empty where not recorded. Labels that differ only in letter case or spacing take the first spelling."""
    codes, labels = pd.factorize(column)
    spellings: dict[str, str] = dict.fromkeys(missing, "")
    written = (" ".join(normalize("NFKC", str(label)).split()) for label in labels)
    return np.array([*(spellings.setdefault(label.casefold(), label) for label in written), ""], object)[codes]


def _annotations(source: CellSource, barcodes: pd.Index, files: np.ndarray) -> pd.DataFrame:
    """A row for each cell, from a table with a row a cell or a row a sample."""
    paths, sample_column = source.annotations or [], source.sample or "sample"
    layouts = [find_layout(path, known_columns={*_CELL_COLUMNS[:-1], column_key(sample_column)}) for path in paths]
    table = pd.concat(
        [read_columns(path, layout, range(len(layout.header))) for path, layout in zip(paths, layouts, strict=True)]
    )
    samples = _column(table, sample_column)
    cells = next((found for name in _CELL_COLUMNS if (found := _column(table, name)) is not None), None)
    keys = [(samples, files)] if samples is not None and samples.isin(set(files)).any() else []
    keys += [(cells, barcodes)] if cells is not None and cells.isin(barcodes).any() else []
    if not keys:
        raise UserError(
            f"{paths[0]} names none of the cells ({listing(barcodes, 2)}) in a column 'barcode', and none of the "
            f"samples ({listing(dict.fromkeys(files), 3)}) in a column '{sample_column}'. Give it either, or both."
        )
    listed, wanted = (pd.MultiIndex.from_arrays(side) for side in zip(*keys, strict=True))
    if listed.has_duplicates:
        raise UserError(
            f"{paths[0]}, line {table.index[listed.duplicated()][0]}: {listing(listed[listed.duplicated()][0])} is "
            "there twice. Give a row for each sample, or for each sample and barcode."
        )
    if len(keys) == 1 and keys[0][0] is cells and len(set(files[barcodes.duplicated(keep=False)])) > 1:
        raise UserError(f"{paths[0]}: barcodes repeat between samples. Add a column '{sample_column}' that names them.")
    return table.set_axis(listed).reindex(wanted).reset_index(drop=True)


def cell_labels(own: pd.DataFrame, files: np.ndarray, source: CellSource, clinical: pd.DataFrame) -> pd.DataFrame:
    """`own` is the files' columns by barcode, and `files` is the sample that each cell's file is named for.

    A label that the user does not ask for is empty, except that a sample stands in for its patient, and the reverse.
    """
    tables = [own.reset_index(drop=True)]
    if source.annotations:
        tables.insert(0, _annotations(source, own.index, files))

    def given(key: str, missing: frozenset[str] = MISSING) -> np.ndarray | None:
        if (name := getattr(source, key)) is None:
            return None
        for table in tables:
            if (column := _column(table, name)) is not None:
                return _text(column, missing)
        headings = [str(heading) for table in tables for heading in table]
        remedy = suggest(name, headings) if headings else "They have none: add a table as 'annotations'."
        raise UserError(f"single_cell.{key}: the cells have no column '{name}'. {remedy}")

    sample, patient, cell_type = given("sample"), given("patient", NOT_RECORDED), given("cell_type")
    if sample is None:
        sample = files if patient is None or len(set(files)) > 1 else patient
    labels = pd.DataFrame({"sample": np.where(sample == "", files, sample)})
    labels["patient"] = labels["sample"] if patient is None else patient
    if labels["patient"].isin(clinical.index).any():
        tables.append(clinical.reindex(labels["patient"]))
    condition = given("condition", NOT_RECORDED)
    labels["condition"] = "" if condition is None else condition
    labels["cell_type"] = "" if cell_type is None else np.where(cell_type == "", UNLABELED, cell_type)
    return labels
