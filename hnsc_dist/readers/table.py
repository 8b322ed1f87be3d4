"""A table of text cells, indexed by the file's own line numbers."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd

from hnsc_dist.errors import UserError
from hnsc_dist.readers.text import NOTES, Layout, column_key, find_layout, open_text

Names = Mapping[str, Sequence[str]]
LIST_HEADINGS = ("gene", "symbol", "gene_symbol", "hugo_symbol", "genes", "sample", "sample_id", "patient")
_ROWS_A_BLOCK = 10_000


def _rows(path: Path, layout: Layout, columns: Sequence[int]) -> Iterator[tuple[str | int, ...]]:
    width = len(layout.header)
    pick = itemgetter(-1, *columns)
    with open_text(path) as text:
        for _ in range(layout.header_line):
            text.readline()
        reader = csv.reader(text, delimiter=layout.delimiter, skipinitialspace=True)
        previous = 0
        for cells in reader:
            line = layout.header_line + previous + 1
            if reader.line_num - previous > 1 and any(cell.count(layout.delimiter) >= width - 1 for cell in cells):
                raise UserError(f"{path}, line {line}: a quotation mark is never closed. Close or remove it.")
            previous = reader.line_num
            if len(cells) != width:
                if cells and cells[0].startswith(NOTES):
                    continue
                if any(cell.strip() for cell in cells[width:]):
                    raise UserError(
                        f"{path}, line {line}: {len(cells)} cells, but the header on line {layout.header_line} "
                        f"names {width}. Name every column, and quote text that holds the separator."
                    )
                cells += [""] * (width - len(cells))
            cells.append(line)  # type: ignore[arg-type]
            yield pick(cells)


def read_blocks(path: Path, layout: Layout, columns: Sequence[int]) -> Iterator[pd.DataFrame]:
    """The chosen columns, stripped, without empty rows or repeats of the header."""
    names = [layout.header[column] for column in columns]
    rows = _rows(path, layout, columns)
    while block := list(islice(rows, _ROWS_A_BLOCK)):
        lines, *cells = zip(*block, strict=True)
        values = np.array([list(map(str.strip, column)) for column in cells], dtype=object).T
        kept = (values != "").any(axis=1) & (values != np.array(names, dtype=object)).any(axis=1)
        if kept.any():
            yield pd.DataFrame(values[kept], np.array(lines)[kept], names, dtype=object)


def read_columns(path: Path, layout: Layout, columns: Sequence[int]) -> pd.DataFrame:
    blocks = list(read_blocks(path, layout, columns))
    if not blocks:
        raise UserError(f"{path} has a header on line {layout.header_line} and no rows. Check that it is whole.")
    return pd.concat(blocks)


def find_columns(path: Path, layout: Layout, needed: Names, optional: Names | None = None) -> dict[str, int]:
    """The place of each column, by the first of its usual names that the header has."""
    keys = [column_key(name) for name in layout.header]
    places = {}
    for column, names in {**needed, **(optional or {})}.items():
        if found := [keys.index(name) for name in names if name in keys]:
            places[column] = found[0]
        elif column in needed:
            raise UserError(
                f"{path}, line {layout.header_line}: the header has no column '{names[0].title()}'. Add or rename it."
            )
    return places


def read_named(path: Path, needed: Names, optional: Names | None = None) -> pd.DataFrame:
    """An optional column that is not there is empty."""
    layout = find_layout(path, known_columns={name for names in needed.values() for name in names})
    places = find_columns(path, layout, needed, optional)
    table = read_columns(path, layout, list(places.values())).set_axis(list(places), axis=1)
    return table.reindex(columns=[*needed, *(optional or {})], fill_value="")


def named_or_first_columns(path: Path, layout: Layout, headings: Sequence[tuple[str, ...]]) -> pd.DataFrame:
    """The columns under any of the usual headings; in a file without one, the first columns of every line."""
    keys = [column_key(name) for name in layout.header]
    for names in headings:
        if set(names) <= set(keys):
            return read_columns(path, layout, [keys.index(name) for name in names])
    if len(keys) < len(headings[0]):
        raise UserError(f"{path}, line {layout.header_line}: expected two genes a line, separated by a tab or comma.")
    return read_columns(path, layout.without_header(), range(len(headings[0])))


def read_list(path: Path) -> pd.Series:
    layout = find_layout(path, known_columns=LIST_HEADINGS)
    return named_or_first_columns(path, layout, [(name,) for name in LIST_HEADINGS]).iloc[:, 0]
