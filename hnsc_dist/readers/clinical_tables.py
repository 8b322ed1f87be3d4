"""A clinical file in any of its layouts, as text with a row for each record and a name for each column."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from hnsc_dist.errors import UserError
from hnsc_dist.readers.cells import is_number
from hnsc_dist.readers.clinical_values import Cells
from hnsc_dist.readers.geo import is_series_matrix, sample_table
from hnsc_dist.readers.portals import HEADER_ROWS
from hnsc_dist.readers.study import ClinicalSource
from hnsc_dist.readers.table import read_blocks
from hnsc_dist.readers.text import Layout, column_key, find_layout
from hnsc_dist.readers.vocabulary import is_identifier, meanings

MAX_COLUMNS = 2_000
_MOST_HEADER_ROWS = 4


@dataclass(frozen=True)
class Table:
    text: pd.DataFrame
    """Indexed by line. A name that the header repeats is numbered here: `time.1`, `time.2`."""
    headings: dict[str, str]
    """What the header calls each column."""
    cells: Cells
    labeled: bool = False
    """Whether the first column names the records, whatever its heading."""


def _has_patients_in_columns(layout: Layout, is_field: Callable[[str], bool]) -> bool:
    """Whether the first column names more fields than any row does."""

    def fields(cells: list[str]) -> int:
        return sum(is_field(cell) and not is_identifier(cell) for cell in set(cells))

    rows = [layout.header, *layout.first_rows]
    down = fields([row[0] for row in layout.first_rows])
    return down > 0 and down > max(fields(row[1:200]) for row in rows[:_MOST_HEADER_ROWS])


def _read(path: Path, layout: Layout, wanted: Callable[[str], bool], *, transposed: bool) -> pd.DataFrame:
    if not transposed:
        places = [place for place, name in enumerate(layout.header) if place == 0 or wanted(name)]
        _check_width(path, len(places))
        return pd.concat([*read_blocks(path, layout, places)] or [pd.DataFrame()])
    blocks = []
    for block in read_blocks(path, layout, range(len(layout.header))):
        names = block.iloc[:, 0]
        blocks.append(block[names.map(wanted) & ~names.map(column_key).str.startswith(HEADER_ROWS)])
        _check_width(path, sum(map(len, blocks)))
    corner, *patients = layout.header
    rows = pd.concat(blocks)
    table = pd.DataFrame(rows.iloc[:, 1:].to_numpy().T, range(2, len(patients) + 2), rows.iloc[:, 0].tolist())
    table.insert(0, corner, patients, allow_duplicates=True)
    return table[(table != "").any(axis=1)]


def _check_width(path: Path, fields: int) -> None:
    if fields > MAX_COLUMNS:
        raise UserError(f"{path} has over {MAX_COLUMNS:,} clinical fields, which is the limit. Remove some.")


def _without_header_rows(text: pd.DataFrame) -> pd.DataFrame:
    """Under the names, portals put other names, codes or types. LinkedOmics' type SUR is a time and a status."""
    top = text.head(_MOST_HEADER_ROWS)
    identifiers = [is_identifier(name) for name in text]
    marked = [
        place
        for place, row in enumerate(top.to_numpy())
        if column_key(row[0]).startswith(HEADER_ROWS)
        or (any(is_identifier(cell) for cell in row[identifiers]) and not any(map(is_number, row)))
    ]
    if not marked:
        return text
    body = text.iloc[marked[-1] + 1 :]
    for name in text.columns[(top.iloc[marked[-1]] == "SUR").to_numpy()]:
        days, status = (body[name].str.partition(",")[part] for part in (0, 2))
        body = body.drop(columns=name).assign(**{f"{name} (days)": days, f"{name} (status)": status})
    return body


def _with_distinct_names(text: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    columns: dict[tuple[str, ...], tuple[str, str, pd.Series]] = {}
    for place, (name, column) in enumerate(text.items(), 1):
        # A column that is there twice, cell for cell, says nothing new.
        columns.setdefault((name, *column), (name or f"column {place}", name, column))
    uses, seen = Counter(label for label, _, _ in columns.values()), Counter[str]()
    named, headings = {}, {}
    for label, heading, column in columns.values():
        seen[label] += 1
        label = f"{label}.{seen[label]}" if uses[label] > 1 else label
        named[label], headings[label] = column, heading
    return pd.DataFrame(named, dtype=object), headings


def read_table(path: Path, source: ClinicalSource, *, also_a_layer: bool = False) -> Table:
    """Of a file that is `also_a_layer` and too large for a clinical table, only the known fields are read."""
    if is_series_matrix(path):
        return Table(*_with_distinct_names(sample_table(path)), Cells(path, "\t", source.decimal, "sample"))
    mapped = {column_key(name) for name in source.columns.values() if name}

    def is_field(name: str) -> bool:
        return column_key(name) in mapped or any(not meaning.doubtful for meaning in meanings(name))

    def is_header(cells: list[str]) -> bool:
        names = [cell for cell in cells if is_field(cell)]
        naming = [name for name in names if is_identifier(name) or column_key(name) in mapped]
        return len(names) > 1 or (bool(naming) and not any(map(is_number, cells)))

    layout = find_layout(path, spaces=True)
    transposed = _has_patients_in_columns(layout, is_field)
    if not transposed:
        layout = find_layout(path, is_header=is_header, spaces=True)
    only_fields = also_a_layer and (transposed or len(layout.header) > MAX_COLUMNS)
    text = _read(path, layout, lambda name: not only_fields or is_field(name), transposed=transposed)
    if len(text) and column_key(text.iat[-1, 0]) in ("total", "sum"):
        text = text.iloc[:-1]
    cells = Cells(path, layout.delimiter, source.decimal, "column" if transposed else "line")
    return Table(*_with_distinct_names(_without_header_rows(text)), cells, transposed or not layout.header[0])
