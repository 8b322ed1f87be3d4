"""A table of text cells, indexed by the file's own line numbers."""

import csv
from collections.abc import Iterator, Sequence
from itertools import islice
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd

from hnsc_dist.errors import UserError
from hnsc_dist.readers.text import Layout, open_text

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
        yield pd.DataFrame(values[kept], np.array(lines)[kept], names, dtype=object)


def read_columns(path: Path, layout: Layout, columns: Sequence[int]) -> pd.DataFrame:
    blocks = [block for block in read_blocks(path, layout, columns) if len(block)]
    if not blocks:
        raise UserError(f"{path} has a header on line {layout.header_line} and no rows. Check that it is whole.")
    return pd.concat(blocks)
