"""Which of a matrix file's columns names the rows, which hold values, and which are only annotation."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hnsc_dist.errors import UserError, listing
from hnsc_dist.readers.cells import NOT_RECORDED, counts_rows, is_number
from hnsc_dist.readers.portals import ANNOTATION_COLUMNS, FEATURE_COLUMNS, MEASURES, SAMPLE_COLUMNS
from hnsc_dist.readers.samples import SampleNames
from hnsc_dist.readers.text import Layout, column_key, find_layout

_NAMING = (*FEATURE_COLUMNS, *SAMPLE_COLUMNS)
_NOT_VALUES = frozenset((*_NAMING, *ANNOTATION_COLUMNS))
_NUMBERING = ("", "x", "x1", "1", "v1", "unnamed_0", "index", "row", "no", "n", "id")
_ANY_MEASURE = "|".join(sorted((name for names in MEASURES.values() for name in names), key=len, reverse=True))
_MEASURED = re.compile(
    rf"(?P<before>{_ANY_MEASURE})[._ ](?P<sample>.+)|(?P<same>.+?)[._ ](?P<after>{_ANY_MEASURE})", re.IGNORECASE
)
_ROWS_JUDGED = 30


@dataclass(frozen=True)
class MatrixColumns:
    layout: Layout
    """With `header_line` at the last line before the values."""
    label: int
    values: dict[int, str]
    """The heading of each column of values, by its place."""
    identifiers: list[int]
    """Further columns that may name a row."""
    ignored: list[str]
    counts: bool


def matrix_layout(path: Path) -> Layout:
    return find_layout(path, known_columns=_NAMING, spaces=True)


def _cells(layout: Layout, place: int) -> list[str]:
    rows = layout.first_rows[:_ROWS_JUDGED]
    return [row[place] for row in rows if place < len(row) and row[place].casefold() not in NOT_RECORDED]


def _is_text(layout: Layout, place: int) -> bool:
    # Most columns show a number in their first row.
    if layout.first_rows and place < len(layout.first_rows[0]) and is_number(layout.first_rows[0][place]):
        return False
    cells = _cells(layout, place)
    return bool(cells) and not any(map(is_number, cells))


def _past(layout: Layout, rows: int) -> Layout:
    """Without its first rows, which are more of the header."""
    line = layout.first_lines[rows - 1] if rows else layout.header_line
    return replace(layout, header_line=line, first_rows=layout.first_rows[rows:], first_lines=layout.first_lines[rows:])


def _gct(path: Path) -> tuple[Layout, int]:
    """The layout past the samples' annotation, and the number of columns before the values."""
    layout = find_layout(path, known_columns=("id", "name"))
    sizes = [*map(int, re.findall(r"\d+", layout.above[-1] if layout.above else ""))]
    if len(sizes) not in (2, 4):
        raise UserError(f"{path}: a GCT file starts with its version, its sizes, and a header that starts with 'id'.")
    of_rows, of_columns = sizes[2:] or (1, 0)
    if of_columns > len(layout.first_lines):
        return replace(layout, header_line=layout.header_line + of_columns, first_rows=[]), 1 + of_rows
    return _past(layout, of_columns), 1 + of_rows


def _has_row_of_measures(layout: Layout) -> bool:
    """Firehose names each column's sample, and under that its measure."""
    row = layout.first_rows[0] if layout.first_rows else [""]
    known = column_key(layout.header[0]) == "hybridization_ref" or column_key(row[0]) in FEATURE_COLUMNS
    return known and any(row[1:]) and not any(is_number(cell) or cell.casefold() == "na" for cell in row[1:])


def _of_scale(path: Path, measured: dict[int, tuple[str, str]], scale: str) -> dict[int, str]:
    """Of columns that each have a sample and a measure, those of the measure that the declared scale stands for."""
    present = list(dict.fromkeys(measure for _, measure in measured.values()))
    chosen = next((name for name in MEASURES.get(scale, []) if name in present), None)
    if chosen is None and len(present) > 1:
        scales = [f"'{name}'" for name, measures in MEASURES.items() if set(measures) & set(present) - {"length"}]
        remedy = f"Declare the scale {' or '.join(scales)}" if scales else "Keep one column for each sample"
        raise UserError(f"{path} has {listing(present)} for each sample, and none is on the scale '{scale}'. {remedy}.")
    return {place: sample for place, (sample, measure) in measured.items() if measure == (chosen or present[0])}


def _measured(path: Path, values: dict[int, str], samples: SampleNames) -> dict[int, tuple[str, str]]:
    """Each column's sample and measure, where headings are like tximport's counts.S1, or like RSEM's TPM."""
    keys = {place: column_key(name) for place, name in values.items()}
    if "expected_count" in keys.values():
        return {place: (path.name, key) for place, key in keys.items()}
    if samples.count_known(list(values.values())):
        return {}
    matches = {place: match for place, name in values.items() if (match := _MEASURED.fullmatch(name))}
    found = {place: (m["sample"] or m["same"], column_key(m["before"] or m["after"])) for place, m in matches.items()}
    return found if samples.count_known([sample for sample, _ in found.values()]) else {}


def _label(path: Path, layout: Layout, others: Sequence[int], samples: SampleNames) -> int:
    """The first column, unless it only numbers the rows or places them on the genome."""
    keys, first = [column_key(name) for name in layout.header], _cells(layout, 0)
    counting = len(first) > 1 and counts_rows(first) and keys[0] not in _NAMING and "entrez" not in keys[0]
    numbered = counting or (keys[0] in _NUMBERING and bool(first) and all(cell.isdigit() for cell in first))
    if not numbered and (keys[0] not in ANNOTATION_COLUMNS or keys[0] == "name"):
        return 0
    named = [place for place in others if keys[place] in (*_NAMING, "id", "name")]
    if named or samples.count_known(first) or keys[0] == "description":
        return next(iter(named), 0)
    if not numbered:
        raise UserError(
            f"{path}: '{layout.header[0]}' names no gene or sample. Put the rows' names in the first column."
        )
    if text := [place for place in others if keys[place] not in _NOT_VALUES]:
        return text[0]
    if counting and len(first) > 2:
        raise UserError(
            f"{path}: the first column only numbers the rows. Save the table with its genes' names, or head the "
            "column 'entrez_id' if these are Entrez IDs."
        )
    return 0


def find_matrix_columns(path: Path, layout: Layout, scale: str, samples: SampleNames) -> MatrixColumns:
    leading, measures = 1, None
    if layout.above and re.match(r'"?#1\.[23]\b', layout.above[0]):
        layout, leading = _gct(path)
    elif _has_row_of_measures(layout):
        layout, measures = _past(layout, 1), layout.first_rows[0]
    header = layout.header
    if (
        column_key(header[-1]) in _NAMING
        and column_key(header[0]) not in (*_NOT_VALUES, *_NUMBERING)
        and not _is_text(layout, 0)
    ):
        # The names come last.
        leading = 0

    def holds_values(place: int) -> bool:
        name = header[place]
        if measures or not (column_key(name) in _NOT_VALUES or _is_text(layout, place)):
            return True
        return bool(samples.count_known([name]))

    values = {place: header[place] for place in range(leading, len(header)) if holds_values(place)}
    others = [place for place in range(1, len(header)) if place not in values]
    if measures:
        values = _of_scale(
            path, {p: (name, column_key(measures[p] if p < len(measures) else "")) for p, name in values.items()}, scale
        )
    elif measured := _measured(path, values, samples):
        values = _of_scale(path, measured, scale)
    if not values:
        remedy = "Separate the cells by tabs, commas or semicolons" if len(header) == 1 else "Give a table of numbers"
        raise UserError(f"{path} has no column of numbers beside '{header[0]}'. {remedy}.")
    label = _label(path, layout, others, samples) if leading else len(header) - 1
    ignored = [header[place] for place in others if place != label and column_key(header[place]) not in _NOT_VALUES]
    identifiers = [place for place in others if column_key(header[place]) in FEATURE_COLUMNS]
    return MatrixColumns(layout, label, values, identifiers, ignored, scale == "counts")
