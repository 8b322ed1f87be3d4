"""Stream a numeric matrix from text into a scratch file, from which any block can be read back."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from hnsc_dist.errors import UserError
from hnsc_dist.readers.cells import MISSING, decimal_mark, plain_numbers
from hnsc_dist.readers.genes import is_gene_id, is_spreadsheet_date
from hnsc_dist.readers.matrix_columns import MatrixColumns
from hnsc_dist.readers.text import open_text

MAX_AXIS, MAX_VALUES = 1_000_000, 10**10
_BLOCK_CHARACTERS = 500_000
_VALUES_AT_ONCE = 5_000_000
_NULLS = sorted({spell(token) for token in MISSING for spell in (str.lower, str.upper, str.title)} | {"NaN"})
_PADDING = re.compile(r"(?m)^[^\S\n]+|[^\S\n]+$")


@dataclass(frozen=True)
class Matrix:
    """A file's values, as features by samples. They stay on disk."""

    source: Path
    scratch: Path
    features: list[str]
    samples: list[str]
    low: float
    high: float
    samples_in_rows: bool = False

    def transposed(self) -> "Matrix":
        return replace(self, features=self.samples, samples=self.features, samples_in_rows=not self.samples_in_rows)

    def rows(self, features: np.ndarray | slice) -> np.ndarray:
        # Mapped anew each time: pages of a lasting map would count as this process's memory.
        shape = (len(self.features), len(self.samples))
        stored = np.memmap(self.scratch, np.float32, "r", shape=shape, order="F" if self.samples_in_rows else "C")
        return np.array(stored[features])

    def _blocks(self) -> Iterator[slice]:
        step = max(1, _VALUES_AT_ONCE // len(self.samples))
        return (slice(start, start + step) for start in range(0, len(self.features), step))

    def count(self, test: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """How many of each feature's values pass the test."""
        return np.concatenate([test(self.rows(block)).sum(axis=1) for block in self._blocks()])

    def _rewritten(self, blocks: Iterable[tuple[list[str], np.ndarray]]) -> "Matrix":
        return store_matrix(self.source, self.scratch.with_name(f"{self.scratch.name}+"), self.samples, blocks)

    def with_values(self, change: Callable[[np.ndarray], np.ndarray]) -> "Matrix":
        return self._rewritten((self.features[block], change(self.rows(block))) for block in self._blocks())

    def without(self, rows: set[int]) -> "Matrix":
        if len(rows) == len(self.features):
            raise UserError(f"{self.source} holds only clinical columns, such as {self.features[0]}. Give a matrix.")
        kept = (np.setdiff1d(np.arange(len(self.features))[block], list(rows)) for block in self._blocks())
        return (
            self._rewritten(([self.features[row] for row in part], self.rows(part)) for part in kept) if rows else self
        )


def _parse(cells: str, decimal: str) -> np.ndarray:
    """Parse one cell a line. As a single column, Arrow has no per-column cost and reads memory in order."""
    if " " in cells or "\t" in cells or not cells.isascii():
        cells = _PADDING.sub("", cells)
    table = pyarrow.csv.read_csv(
        pa.BufferReader((plain_numbers(cells, decimal) + "\n").encode()),
        pyarrow.csv.ReadOptions(column_names=["value"], use_threads=False),
        pyarrow.csv.ParseOptions(delimiter="\x1f", ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(column_types={"value": pa.float32()}, null_values=_NULLS),
    )
    values = table["value"].to_numpy()
    if np.isinf(values).any():
        raise ValueError("infinite value")
    return values


class _Body:
    """The lines under the header, as names and values."""

    def __init__(self, path: Path, columns: MatrixColumns, decimal: str | None) -> None:
        self.path, self.layout, self.label = path, columns.layout, columns.label
        layout, self.places, self.columns = columns.layout, list(columns.values), list(columns.values.values())
        self.identifiers = columns.identifiers
        self.leading = leading = max(self.places[0], 1)
        cells = (row[place] for row in layout.first_rows for place in self.places[:200] if place < len(row))
        self.decimal = decimal or decimal_mark(
            cells, delimiter=layout.delimiter, where=str(path), counts=columns.counts
        )
        d = re.escape(layout.delimiter)
        cell = f' *(?:"(?:[^"]|"")*" *|[^{d}]*)'
        self._names = re.compile(f"({cell}){d}({cell}{d}){{{leading - 1}}}")

    def _split(self, number: int, line: str) -> tuple[str, str]:
        delimiter, width = self.layout.delimiter, len(self.layout.header) - self.leading
        names = self._names.match(line)
        rest = line[names.end() :].removesuffix("\n") if names else ""
        if '"' in rest:
            cells = "\n".join(next(csv.reader([rest], delimiter=delimiter, skipinitialspace=True)))
        else:
            cells = rest.replace(delimiter, "\n")
        found = cells.count("\n") + 1 if names else 0
        if found > width:
            kept, *surplus = cells.rsplit("\n", found - width)
            if not "".join(surplus).strip():
                cells, found = kept, width
        if names is None or found != width:
            raise UserError(
                f"{self.path}, line {number}: {found} values, but the header on line {self.layout.header_line} names "
                f"{width}. Remove a line that is not data, write NA for a missing value, or fetch a cut file again."
            )
        name = names[1].strip().strip('"').strip()
        if self.label or len(self.places) != width or not name or is_spreadsheet_date(name):
            before = next(csv.reader([names[0]], delimiter=delimiter, skipinitialspace=True))[: self.leading]
            row = [*before, *cells.split("\n")]
            name, cells = row[self.label].strip(), "\n".join(row[place] for place in self.places)
            if not name or is_spreadsheet_date(name):
                # A gene ID beside it names a row whose symbol is empty, as in cBioPortal, or was turned into a date.
                name = next(filter(is_gene_id, (row[place].strip() for place in self.identifiers)), name)
        return name, cells

    def _bad_cell(self, rows: dict[int, tuple[str, str]]) -> UserError:
        for number, (name, cells) in rows.items():
            if not self._readable(cells):
                for column, cell in zip(self.columns, cells.split("\n"), strict=True):
                    if not self._readable(cell):
                        return UserError(
                            f"{self.path}, line {number} ({name}), column '{column}': '{cell}' is not a finite number. "
                            "Correct it, or write NA for a missing value."
                        )
        return UserError(f"{self.path}, after line {min(rows)}: a quotation mark is never closed. Remove it.")

    def _readable(self, cells: str) -> bool:
        try:
            _parse(cells, self.decimal)
        except ValueError:
            return False
        return True

    def blocks(self) -> Iterator[tuple[list[str], np.ndarray]]:
        blank = re.compile(rf'[\s"{re.escape(self.layout.delimiter)}]*$|[#!`]')
        number = self.layout.header_line
        with open_text(self.path) as text:
            for _ in range(number):
                text.readline()
            while lines := text.readlines(_BLOCK_CHARACTERS):
                rows = {n: self._split(n, line) for n, line in enumerate(lines, number + 1) if not blank.match(line)}
                number += len(lines)
                if rows:
                    try:
                        values = _parse("\n".join(cells for _, cells in rows.values()), self.decimal)
                        values = values.reshape(len(rows), len(self.columns))
                    except ValueError:
                        raise self._bad_cell(rows) from None
                    yield [name for name, _ in rows.values()], values


def check_size(path: Path, rows: int, columns: int) -> None:
    if max(rows, columns) > MAX_AXIS or rows * columns > MAX_VALUES:
        raise UserError(
            f"{path} is past the limit of {MAX_AXIS:,} rows or columns, or {MAX_VALUES:,} values. Filter it."
        )


def store_matrix(
    path: Path, scratch: Path, columns: list[str], blocks: Iterable[tuple[list[str], np.ndarray]]
) -> Matrix:
    """Takes the rows for features; the caller transposes the matrix where the identifiers say otherwise."""
    names: list[str] = []
    low = high = np.nan
    with scratch.open("wb") as stored:
        for block_names, given in blocks:
            names += block_names
            check_size(path, len(names), len(columns))
            values = np.ascontiguousarray(given, np.float32)
            low, high = np.fmin.reduce(values, None, initial=low), np.fmax.reduce(values, None, initial=high)
            stored.write(values.data)
    if np.isnan(low):
        raise UserError(f"{path} holds no values under its header. Check that it was saved or downloaded whole.")
    if np.isinf([low, high]).any():
        raise UserError(f"{path} holds infinite values. Make them missing.")
    return Matrix(path, scratch, names, columns, float(low), float(high))


def read_matrix(path: Path, columns: MatrixColumns, scratch: Path, *, decimal: str | None = None) -> Matrix:
    if columns.layout.header[0] == "ID_REF" and not columns.layout.first_rows:
        raise UserError(
            f"{path} has an empty table: this GEO series keeps its values in supplementary files. Give those as the "
            "layer. This file can still be the clinical table."
        )
    body = _Body(path, columns, decimal)
    matrix = store_matrix(path, scratch, body.columns, body.blocks())
    names = matrix.features[:1000]
    if sum(re.fullmatch(r"-?\d+[.,]\d+", name) is not None for name in names) > len(names) / 2:
        raise UserError(f"{path}: the first column holds values, such as {names[0]}. Put the rows' names there.")
    return matrix
