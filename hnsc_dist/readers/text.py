"""Open a user's file as text, and find the table in it."""

import csv
import io
import lzma
import re
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import IO, Any, TextIO

import fsspec
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from python_calamine import CalamineError, CalamineWorkbook

from hnsc_dist.errors import UserError
from hnsc_dist.readers.portals import UNREAD_ENDINGS, UNREAD_HEADERS, VCF

# GEO's notes, and the fence around a table that was copied from a page.
NOTES = ("!", "^", "```")
_SAMPLED_LINES = 200
_LINES_ABOVE_HEADER = 100
_SAMPLED_CHARACTERS = 1_000_000
_PARQUET_CELLS_AT_ONCE = 5_000_000
_LONGEST_LINE = 64_000_000


@lru_cache(4096)
def column_key(name: str) -> str:
    """A column name without its letter case, padding or punctuation."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def _first_sheet(path: Path) -> TextIO:
    rows = (
        CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python(skip_empty_area=False)
    )
    text = io.StringIO()
    # A sheet holds every number as a float, which would turn the identifier 101 into "101.0".
    whole = ([int(c) if isinstance(c, float) and c.is_integer() else c for c in row] for row in rows)
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(whole)
    text.seek(0)
    return text


def _as_arrow(column: pd.Series) -> pa.Array:
    cells = column if column.dtype.kind in "iuf" else column.astype(str).where(column.notna())
    return pa.array(cells, from_pandas=True)


def write_frame(table: pd.DataFrame, file: IO[bytes], *, header: bool = True) -> None:
    """With its index, unless that only numbers the rows."""
    numbers_only = all(kind.kind in "biuf" for kind in table.dtypes) and not isinstance(table.index, pd.RangeIndex)
    if table.index.name is not None or table.index.dtype.kind != "i" or numbers_only:
        table = table.reset_index(names=[name or "id" for name in table.index.names], allow_duplicates=True)
    columns = pa.table([_as_arrow(column) for _, column in table.items()], list(map(str, table.columns)))
    pyarrow.csv.write_csv(columns, file, pyarrow.csv.WriteOptions(include_header=header, delimiter="\t"))


@contextmanager
def _parquet(path: Path, most_rows: int | None) -> Iterator[TextIO]:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file, tempfile.TemporaryFile() as written:
        rows = max(1, _PARQUET_CELLS_AT_ONCE // max(file.metadata.num_columns, 1))
        for number, batch in enumerate(file.iter_batches(rows)):
            write_frame(batch.to_pandas(integer_object_nulls=True), written, header=number == 0)
            if most_rows and (number + 1) * rows >= most_rows:
                break
        written.seek(0)
        yield io.TextIOWrapper(written, encoding="utf-8")


@contextmanager
def open_anndata(path: Path) -> Iterator[Any]:
    """With its matrix left on disk."""
    import anndata

    try:
        data = anndata.read_h5ad(path, backed="r")
    except (OSError, KeyError, TypeError) as error:
        raise UserError(f"{path} cannot be read as AnnData ({error}). Write it again with write_h5ad.") from None
    try:
        yield data
    finally:
        data.file.close()


@contextmanager
def open_text(path: Path, *, most_rows: int | None = None) -> Iterator[TextIO]:
    """A text file, compressed or not, a Parquet table, the first sheet of a workbook, or an AnnData's `obs`.

    `most_rows` is how far the caller will read, which spares turning all of a Parquet table into text.
    """
    if not path.is_file():
        raise UserError(f"{path}: no such file. Check the path.")
    try:
        if path.suffix.lower() in (".xlsx", ".xls"):
            yield _first_sheet(path)
        elif path.suffix.lower() == ".parquet":
            with _parquet(path, most_rows) as text:
                yield text
        elif path.suffix.lower() == ".h5ad":
            with open_anndata(path) as data:
                yield io.StringIO(data.obs.to_csv(sep="\t"))
        else:
            with fsspec.filesystem("file").open(str(path), "rt", compression="infer", encoding="utf-8-sig") as text:
                yield text
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it again as UTF-8 ('CSV UTF-8' in Excel).") from None
    except (
        EOFError,
        zlib.error,
        lzma.LZMAError,
        zipfile.BadZipFile,
        CalamineError,
        csv.Error,
        pa.ArrowInvalid,
    ) as error:
        raise UserError(f"{path} is damaged or cut short ({error}). Download or save it again.") from None
    except OSError as error:
        # gzip and bz2 report a bad stream with no error number; a full disk has one.
        if error.errno is not None:
            raise
        raise UserError(f"{path} cannot be unpacked ({error}). Check that its ending matches its format.") from None


def read_properties(path: Path, *, lines: int | None = None) -> dict[str, str]:
    """The lines of the form "key: value", as in cBioPortal's meta files, case lists and panels."""
    with open_text(path) as text:
        parts = (line.partition(":") for line in islice(text, lines))
        return {key.strip(): value.strip() for key, _, value in parts if value}


@dataclass(frozen=True)
class Layout:
    """Where a table starts in a file, and how it is written."""

    delimiter: str
    header: list[str]
    header_line: int
    first_rows: list[list[str]]
    first_lines: tuple[int, ...] = ()
    above: tuple[str, ...] = ()
    """The titles and comments before the header."""

    def without_header(self) -> "Layout":
        """For a file whose first line turns out to be data."""
        width = max(map(len, [self.header, *self.first_rows]))
        return Layout(self.delimiter, [""] * width, self.header_line - 1, [])


def _split(line: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]


def _filled_width(cells: list[str]) -> int:
    return next((len(cells) - back for back, cell in enumerate(reversed(cells)) if cell), 0)


def _first_lines(path: Path) -> dict[int, str]:
    lines: dict[int, str] = {}
    size = 0
    with open_text(path, most_rows=_SAMPLED_LINES) as text:
        for number, line in enumerate(iter(lambda: text.readline(_LONGEST_LINE), ""), 1):
            if len(line) == _LONGEST_LINE:
                raise UserError(f"{path}, line {number}: longer than {_LONGEST_LINE:,} characters. Is this a table?")
            if line.strip(' \t,;"\n') and not line.startswith(NOTES):
                lines[number] = line
                size += len(line)
            if len(lines) >= _SAMPLED_LINES or (size > _SAMPLED_CHARACTERS and len(lines) > 8):
                break
    if not lines:
        raise UserError(f"{path} is empty. Check that it was saved or downloaded whole.")
    return lines


def refuse_unread_kind(path: Path) -> None:
    name = re.sub(r"\.(b?gz|bz2|xz|zip)$", "", path.name.lower())
    if kind := UNREAD_ENDINGS.get(Path(name).suffix):
        raise UserError(f"{path} holds {kind}.")


def _delimiter(body: list[str], spaces: bool) -> str:
    """Of the marks that most lines hold, the one that cuts most lines alike. Others occur in text and in numbers."""
    held = [mark for mark in "\t;,| " if sum(mark in line for line in body) > len(body) / 2 and mark in body[-1]]
    # R's write.table separates by spaces, and quotes its text.
    if " " in held and not (held == [" "] and spaces) and not any(line.count('" "') for line in body[:2]):
        held.remove(" ")
    if len(held) < 2 or held[0] == "\t":
        return held[0] if held else "\t"

    def evenness(mark: str) -> tuple[int, int]:
        width, lines = Counter(len(_split(line, mark)) for line in body).most_common(1)[0]
        return (lines, width) if width > 1 else (0, 0)

    return max(held, key=evenness)


def _lacks_corner(header: list[str], rows: list[list[str]]) -> bool:
    """R's write.table gives the column of row names no heading."""
    one_longer = all(len(row) == len(header) + 1 for row in rows) and any(row[-1] for row in rows)
    return one_longer and len({row[0] for row in rows}) == len(rows)


def find_layout(
    path: Path,
    *,
    known_columns: Collection[str] = (),
    is_header: Callable[[list[str]], bool] | None = None,
    spaces: bool = False,
) -> Layout:
    """Find the delimiter and the header, past any title, comments and blank lines.

    The header is the first line that names one of `known_columns` (or that `is_header`), or else the first that is as
    wide as the table. With `spaces`, they too may separate the cells.
    """
    refuse_unread_kind(path)
    lines = _first_lines(path)
    if next(iter(lines.values())).startswith("##fileformat=VCF"):
        raise UserError(f"{path} holds {VCF}.")
    body = [line for line in lines.values() if not line.startswith("#")] or list(lines.values())
    try:
        delimiter = _delimiter(body, spaces)
        rows = {number: _split(line, delimiter) for number, line in lines.items()}
    except csv.Error:
        raise UserError(f"{path} is not a table separated by tabs, commas or semicolons. Save it as one.") from None
    plain = {number: cells for number, cells in rows.items() if not lines[number].startswith("#")} or rows
    width = Counter(_filled_width(cells) for cells in reversed(plain.values())).most_common(1)[0][0]
    # The corner may be empty.
    wide = (n for n, cells in plain.items() if 1 + sum(map(bool, cells[1:])) >= max(width - 2, min(width, 2)))
    is_header = is_header or (lambda cells: any(column_key(cell) in known_columns for cell in cells))
    named = [
        number
        for number, cells in islice(rows.items(), _LINES_ABOVE_HEADER)
        if sum(map(bool, cells)) >= min(width, 2) and is_header(cells[:200])
    ]
    # cBioPortal repeats its column names in comments above the header; BioGRID's header starts with "#".
    start = min(named, key=lambda number: number not in plain, default=None) or next(wide, min(plain))
    below = [cells for number, cells in rows.items() if number > start]
    header = [""] * _lacks_corner(rows[start], below) + rows[start][: _filled_width(rows[start])]
    keys = set(map(column_key, header[:50]))
    for marks, kind in UNREAD_HEADERS.items():
        if keys.issuperset(marks.split()):
            raise UserError(f"{path} holds {kind}.")
    above = tuple(line for number, line in lines.items() if number < start)
    return Layout(delimiter, header, start, below, tuple(number for number in rows if number > start), above)
