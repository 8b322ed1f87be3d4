"""The samples' descriptions at the head of a GEO series matrix, as a table."""

import csv
from collections import Counter
from pathlib import Path

import pandas as pd

from hnsc_dist.errors import UserError
from hnsc_dist.readers.portals import GEO_DESCRIPTIONS
from hnsc_dist.readers.text import open_text, refuse_unread_kind


def is_series_matrix(path: Path) -> bool:
    refuse_unread_kind(path)
    with open_text(path) as text:
        return text.read(200).lstrip().startswith(("!Series_", "!Sample_"))


def _characteristics(key: str, cell: str) -> list[tuple[str, str]]:
    if key in GEO_DESCRIPTIONS:
        return [(GEO_DESCRIPTIONS[key], cell)]
    if not key.startswith("!Sample_characteristics_ch") or ":" not in cell:
        return []
    # Older series put all of a sample's characteristics in one cell.
    parts = [part for part in cell.split(";") if part.strip()]
    pairs = [part.split(":", 1) for part in (parts if all(":" in part for part in parts) else [cell])]
    reserved = GEO_DESCRIPTIONS.values()
    return [(f"{name} (as given)" if name.strip() in reserved else name, value) for name, value in pairs]


def sample_table(path: Path) -> pd.DataFrame:
    """A row a sample, as text, from both channels.

    A characteristic's place differs between samples, so each is found by its name. One that a sample has twice makes
    two columns of that name.
    """
    columns: dict[tuple[str, int], dict[int, str]] = {}
    seen = Counter[tuple[str, int]]()
    with open_text(path) as text:
        for key, *cells in filter(None, csv.reader(text, delimiter="\t")):
            if key == "!series_matrix_table_begin":
                break
            for place, cell in enumerate(cells, 1):
                for name, value in _characteristics(key, cell):
                    seen[name.strip(), place] += 1
                    columns.setdefault((name.strip(), seen[name.strip(), place]), {})[place] = value.strip()
    if ("sample", 1) not in columns:
        raise UserError(f"{path} has no line !Sample_geo_accession. Download the series matrix again.")
    table = pd.DataFrame(columns, dtype=object).fillna("")
    return table.set_axis([name for name, _ in columns], axis=1)
