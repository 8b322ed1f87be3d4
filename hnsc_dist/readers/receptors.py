"""T-cell receptors from Cell Ranger's contigs or an AIRR table, as one clone a cell."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from hnsc_dist.errors import UserError
from hnsc_dist.readers.cells import MISSING
from hnsc_dist.readers.ledger import Ledger
from hnsc_dist.readers.table import read_named

_LAYER = "single_cell.tcr"
_NEEDED = {"barcode": ["barcode", "cell_id"], "sequence": ["cdr3_nt", "junction"], "productive": ["productive"]}
_OPTIONAL = {
    "chain": ["chain", "locus", "v_call"],
    "is_cell": ["is_cell"],
    "high_confidence": ["high_confidence"],
    "sample": ["sample", "sample_id", "repertoire_id"],
}
_TRUE = ("true", "t", "yes", "1")
# Unrelated samples share a percent or two of their barcodes by chance.
_LEAST_SHARED = 0.2


def _usable_chains(path: Path, sample: str, ledger: Ledger) -> pd.DataFrame:
    table = read_named(path, _NEEDED, _OPTIONAL)
    table["sample"] = table["sample"].replace("", sample)
    table["chain"] = table["chain"].str[:3].str.upper()
    flags = table[["productive", "is_cell", "high_confidence"]].map(str.casefold)
    reasons = {
        "not of a cell": (table["barcode"] == "") | ~flags["is_cell"].isin([*_TRUE, ""]),
        "of low confidence": ~flags["high_confidence"].isin([*_TRUE, ""]),
        "not productive": ~flags["productive"].isin(_TRUE) | table["sequence"].str.casefold().isin(MISSING),
        "not a T-cell receptor": ~table["chain"].str.match("TR|$"),
    }
    reason = np.select(list(reasons.values()), list(reasons), "")
    for why in reasons:
        ledger.count(_LAYER, "value", table["barcode"][reason == why].tolist(), f"contigs of {sample}", "dropped", why)
    return table[reason == ""]


def read_receptors(files: Mapping[str, Sequence[Path]], ledger: Ledger) -> pd.DataFrame:
    """A row a cell: `sample`, `barcode`, and its `clone`, the set of its productive chains with their CDR3's bases."""
    chains = pd.concat([_usable_chains(path, sample, ledger) for sample, paths in files.items() for path in paths])
    if chains.empty:
        raise UserError(f"{next(iter(files.values()))[0]} has no productive chain of a T-cell receptor.")
    chains["clone"] = chains["chain"] + ":" + chains["sequence"].str.upper() + " "
    distinct = chains[["sample", "barcode", "clone"]].drop_duplicates().sort_values("clone")
    return distinct.groupby(["sample", "barcode"])["clone"].sum().str.strip().reset_index()


def _bases(barcodes: pd.Series) -> pd.Series:
    """Without the sample's name or number that tools put around a barcode."""
    return barcodes.str.extract("([ACGT]{14,})")[0].fillna(barcodes)


def _places(wanted: pd.Series, barcodes: pd.Series) -> pd.Series:
    once = barcodes[~barcodes.duplicated(keep=False)]
    return wanted.map(pd.Series(once.index, once.to_numpy())).fillna(-1).astype(int)


def with_cells(receptors: pd.DataFrame, cells: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """Add each receptor's `row` among the cells, or -1, and that cell's labels.

    Barcodes repeat between samples, so they are matched within the sample of the same name. Where there is none, they
    must be spelled alike, and be too many for chance.
    """
    parts = []
    for sample, part in receptors.groupby("sample"):
        namesakes = cells["barcode"][cells["sample"] == sample]
        if namesakes.empty:
            namesakes = cells["barcode"][cells["patient"] == sample]
        if len(namesakes):
            row = _places(part["barcode"], namesakes)
            row = row.mask(row < 0, _places(_bases(part["barcode"]), _bases(namesakes)))
        else:
            row = _places(part["barcode"], cells["barcode"])
            row[:] = row if (row >= 0).sum() >= _LEAST_SHARED * min(len(part), len(cells)) else -1
        labels = cells.reindex(row).set_axis(part.index)
        # One file may pool several samples.
        pooled = labels["sample"].nunique() > 1
        part = part.assign(row=row, sample=labels["sample"].fillna(sample) if pooled else sample)
        parts.append(part.join(labels[["patient", "condition", "cell_type"]].fillna("")))
        reason = "no cell of the expression matrix has this sample and barcode, so it counts by sample only"
        ledger.count(_LAYER, "value", part["barcode"][row < 0].tolist(), f"T cells of {sample}", "kept", reason)
    return pd.concat(parts, ignore_index=True)
