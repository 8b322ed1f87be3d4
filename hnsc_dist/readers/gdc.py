"""GDC's files of one sample each (STAR, HTSeq and miRNA counts), joined into a matrix by their sample sheet."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from hnsc_dist.errors import UserError
from hnsc_dist.readers.ledger import Ledger
from hnsc_dist.readers.matrix import Matrix
from hnsc_dist.readers.portals import MEASURES
from hnsc_dist.readers.table import read_columns, read_named
from hnsc_dist.readers.text import Layout, column_key, find_layout

_SCALES = ("counts", "linear")
_NAMES = {"gene_id", "mirna_id"}


def read_sample_sheet(paths: Sequence[Path]) -> pd.DataFrame:
    """`file_name`, `sample_id`, `case_id` and `sample_type`. Of a tumor and its matched normal, the first is named."""
    wanted = {"file_name": ["file_name"], "sample_id": ["sample_id"], "case_id": ["case_id"]}
    sheets = [read_named(path, wanted, {"sample_type": ["sample_type", "tissue_type"]}) for path in paths]
    sheet = pd.concat(sheets, ignore_index=True).map(lambda cell: cell.split(", ")[0])
    return sheet.assign(file_name=sheet["file_name"].str.removesuffix(".gz")).drop_duplicates("file_name")


def is_one_sample(layout: Layout) -> bool:
    keys = set(map(column_key, layout.header))
    return bool(keys & {"unstranded", "read_count"}) or (
        len(layout.header) == 2 and layout.header[0].startswith("ENSG")
    )


def _read_one(path: Path, scale: str) -> pd.Series:
    layout = find_layout(path, known_columns=_NAMES)
    keys = [column_key(name) for name in layout.header]
    if not is_one_sample(layout) or scale not in _SCALES:
        raise UserError(f"{path}: a sample sheet goes with GDC's files of counts, and the scale 'counts' or 'linear'.")
    if len(keys) == 2:
        table = read_columns(path, layout.without_header(), [0, 0, 1])
    else:
        value = next((keys.index(name) for name in MEASURES[scale] if name in keys), None)
        if value is None:
            raise UserError(f"{path} has no column of TPM. Declare the scale 'counts'.")
        table = read_columns(path, layout, [0, keys.index("gene_name") if "gene_name" in keys else 0, value])
    identifier, symbol, cells = (table.iloc[:, place] for place in range(3))
    values = pd.to_numeric(cells, errors="coerce")
    readable = cells.str.isdigit() & values.notna() if scale == "counts" else np.isfinite(values)
    if (bad := ~readable & ((cells != "") | ~identifier.str.startswith("N_"))).any():
        raise UserError(
            f"{path}, line {bad.idxmax()}: '{cells[bad].iloc[0]}' is not as GDC writes it. Download the file again."
        )
    return values.set_axis(symbol.mask((symbol == "") | identifier.str.endswith("_PAR_Y"), identifier))


def read_samples(
    paths: Sequence[Path], sheet: pd.DataFrame, scale: str, scratch: Path, layer: str, ledger: Ledger
) -> Matrix:
    sample_of = sheet.set_index("file_name")["sample_id"]
    files: dict[str, Path] = {}
    for path in sorted(paths, key=lambda path: path.name):
        if (name := path.name.removesuffix(".gz")) not in sample_of.index:
            raise UserError(f"{path} is not in the sample sheet. Use the sheet of the cart that it came from.")
        if files.setdefault(sample_of[name], path) != path:
            ledger.record(layer, "sample", [path.name], "dropped", "a replicate; the first file in order is kept")
    features, low, high = None, np.inf, -np.inf
    with scratch.open("wb") as stored:
        for path in files.values():
            values = _read_one(path, scale)
            features = values.index if features is None else features
            if not values.index.equals(features):
                raise UserError(
                    f"{path} lists other genes than {next(iter(files.values())).name}: one is cut short, or they "
                    "come from two workflows. Download it again, or give files of one workflow."
                )
            low, high = min(low, values.min()), max(high, values.max())
            stored.write(values.to_numpy(np.float32).data)
    assert features is not None
    return Matrix(paths[0], scratch, features.tolist(), list(files), float(low), float(high), samples_in_rows=True)
