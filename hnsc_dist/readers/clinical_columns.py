"""Which of a table's columns holds which clinical field: by the user's mapping, by its portal, or by its meaning."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from hnsc_dist.errors import UserError, listing, suggest
from hnsc_dist.readers.cells import counts_rows, is_number
from hnsc_dist.readers.clinical_tables import Table
from hnsc_dist.readers.clinical_values import label, looks_like_dates, recorded
from hnsc_dist.readers.portals import PORTALS, Portal
from hnsc_dist.readers.samples import is_barcode
from hnsc_dist.readers.study import ClinicalSource
from hnsc_dist.readers.text import column_key
from hnsc_dist.readers.vocabulary import DAYS_IN, ENDPOINTS, hints_at, meanings, unqualified, words

DATES = ("start_date", "death_date", "follow_up_date")
RAW_TIMES = ("death_time", "follow_up_time")
COVARIATES = ("age", "sex", "stage", "hpv", "response")
OLDEST = 120
_UUID = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


@dataclass(frozen=True)
class Column:
    name: str
    rank: int
    unit: str | None = None
    mapped: bool = False
    doubtful: bool = False
    """Its name alone would not have shown the field."""
    portal: Portal | None = None
    """The portal whose habit gave the field or the unit."""


Found = dict[str, list[Column]]
"""Each field's columns in one table, best first."""


def key_of(field: str, unit: str | None = None) -> str:
    """How a study file names a field in a unit: `os_months`, `days_to_death`. By default, in the cube's unit."""
    unit = unit or ("years" if field == "age" else "days")
    if field in RAW_TIMES:
        return f"{unit}_to_{field.removesuffix('_time')}"
    if field == "age":
        return field if unit == "years" else f"age_{unit}"
    return f"{field.removesuffix('_time')}_{unit}" if field.endswith("_time") else field


class ColumnMap:
    """What the study file says of the columns."""

    def __init__(self, source: ClinicalSource) -> None:
        self.endpoints = list(dict.fromkeys([*ENDPOINTS, *map(str.lower, source.endpoints)]))
        outcomes = [f"{endpoint}_{part}" for endpoint in self.endpoints for part in ("time", "event")]
        fields = ["patient", "sample", "sample_type", "cancer", *DATES, *RAW_TIMES, *outcomes, *COVARIATES]
        self.fields = {
            key_of(field, unit): (field, unit)
            for field in fields
            for unit in (DAYS_IN if field.endswith("_time") or field == "age" else [None])
        }
        """The field and unit of each key that a study file may use."""
        self.columns = dict(source.columns)
        for name, endpoint in source.endpoints.items():
            parts = endpoint.model_dump(exclude_none=True)
            self.columns |= {f"{name.lower()}_{part}": column for part, column in parts.items()}
        for key in self.columns.keys() - self.fields.keys():
            raise UserError(f"The study file, at clinical.columns: unknown key '{key}'. {suggest(key, self.fields)}")
        self.mapped = {self.fields[key][0] for key, name in self.columns.items() if name}
        self.closed = {self.fields[key][0] for key in self.columns}
        """The fields for which no other column is sought."""
        if self.mapped & {*RAW_TIMES, *DATES}:
            self.closed.add("os_time")
        if self.mapped & set(DATES):
            self.closed.update(RAW_TIMES)

    def check(self, tables: Sequence[Table]) -> None:
        for key, name in self.columns.items():
            if name and not any(named_columns(table, name) for table in tables):
                raise UserError(
                    f"{tables[0].cells.path} has no column '{name}', which clinical.columns.{key} names. "
                    + suggest(name, [column for table in tables for column in table.text])
                )


def named_columns(table: Table, name: str) -> list[str]:
    """The column that a user means: of this very name, or else of it in another case or without its table."""
    if name in table.text:
        return [name]
    key = column_key(name)
    found = [column for column, heading in table.headings.items() if key in (column_key(column), column_key(heading))]
    found = found or [column for column in table.text if unqualified(column)[1] == key]
    if len(found) > 1:
        raise UserError(
            f"{table.cells.path} has several columns '{name}'. Name one of them in the study file: {listing(found)}."
        )
    return found


def _fits(field: str, column: pd.Series) -> bool:
    """Whether the values of a column with a doubtful name are of this field."""
    cells = pd.Series(recorded(column).dropna().unique(), dtype=object)
    if cells.empty:
        return False
    if field in DATES:
        return looks_like_dates(cells)
    if field.endswith("_time") or field == "age":
        return cells.map(is_number).mean() > 0.5 and not cells.str.fullmatch(r"[012]([.,]0+)?").all()
    found = {label(cell, field) for cell in cells}
    if field == "sample_type":
        return "" not in found and "normal" in found and len(found) > 1
    return "" not in found and (field != "hpv" or "hpv" in words(column.name) or cells.str.contains("(?i)hpv").all())


def _recognized(table: Table, name: str, portals: Sequence[Portal], mapping: ColumnMap) -> dict[str, Column]:
    heading = table.headings[name]
    found = {
        meaning.field: Column(name, meaning.rank, meaning.unit, doubtful=meaning.doubtful)
        for meaning in meanings(heading)
        if not meaning.doubtful or _fits(meaning.field, table.text[name])
    }
    for portal in portals:
        if key := portal.columns.get(unqualified(heading)[1]) or portal.columns.get(column_key(heading)):
            field, unit = mapping.fields[key]
            # Others use GDC's name for an age in years.
            if key == "age_days" and not (pd.to_numeric(table.text[name], errors="coerce") > OLDEST).any():
                continue
            # The unit also holds where pfs_time stands in for the interval.
            fields = [other for other in found if other.endswith("_time")] if field in found and unit else []
            ranks = {other: found[other].rank if other in found else 1 for other in (field, *fields)}
            found = {other: Column(name, rank, unit, portal=portal) for other, rank in ranks.items()}
    # "OS" is a status in some tables and a time in others.
    is_time = any(field.endswith("_time") for field in found)
    return {field: column for field, column in found.items() if not (is_time and field.endswith("_event"))}


def _holds_barcodes(column: pd.Series) -> bool:
    return column[column != ""].head(100).map(is_barcode).astype(float).mean() > 0.9


def _best_identifiers(table: Table, columns: list[Column]) -> list[Column]:
    """Portals put a barcode's short form and a UUID beside it. The other files use the barcode."""

    def preference(column: Column) -> tuple[bool, bool, bool, int, int]:
        cells = table.text[column.name].head(100)
        is_short_form = any(all(map(str.endswith, table.text[other.name], "-" + cells)) for other in columns)
        is_uuid = bool(cells.str.fullmatch(_UUID).all())
        return not _holds_barcodes(cells), is_uuid, is_short_form, column.rank, -table.text[column.name].nunique()

    return sorted(columns, key=preference)


def _with_identifiers(table: Table, found: Found) -> Found:
    found = found | {field: _best_identifiers(table, found[field]) for field in found.keys() & {"patient", "sample"}}
    if "patient" not in found and "sample" not in found:
        first = table.text.iloc[:, 0]
        names = [name for name, column in table.text.items() if _holds_barcodes(column)]
        names += [first.name] * (table.labeled and not counts_rows(first.tolist()))
        if not names:
            raise UserError(
                f"{table.cells.path}: no column names the patient (the header starts with '{first.name}'). "
                "Name it in the study file: clinical: {path: ..., columns: {patient: YOUR_COLUMN}}"
            )
        return found | {"sample": [Column(names[0], 0)]}
    if "patient" in found and "sample" in found and not found["patient"][0].mapped:
        patients, samples = (table.text[found[field][0].name] for field in ("patient", "sample"))
        if _holds_barcodes(samples) and not _holds_barcodes(patients):
            del found["patient"]
    return found


def _refuse_twins(table: Table, field: str, columns: list[Column]) -> None:
    best = columns[0]
    for other in columns[1:]:
        if column_key(table.headings[other.name]) == column_key(table.headings[best.name]) and not best.doubtful:
            key = key_of(field, best.unit)
            raise UserError(
                f"{table.cells.path}: the header has both '{best.name}' and '{other.name}'. Remove one, or choose "
                f"under 'clinical' in the study file: columns: {{{key}: {best.name}}}"
            )


def match_columns(table: Table, mapping: ColumnMap) -> Found:
    """A mapping to null leaves the field out."""
    found: Found = {}
    for key, given in mapping.columns.items():
        field, unit = mapping.fields[key]
        for name in named_columns(table, given) if given else []:
            found.setdefault(field, []).append(Column(name, -1, unit, mapped=True))
    taken = {column.name for columns in found.values() for column in columns}
    # Each file needs identifiers, so one that lacks the mapped column may use a usual name.
    closed = mapping.closed - (mapping.mapped & {"patient", "sample"} - found.keys())
    marks = {form for name in table.headings.values() for form in (name.casefold(), unqualified(name)[1])}
    portals = [portal for portal in PORTALS if any(marks.issuperset(mark.split()) for mark in portal.marks)]
    for name in table.text.columns.difference(list(taken), sort=False):
        for field, column in _recognized(table, name, portals, mapping).items():
            if field not in closed:
                found.setdefault(field, []).append(column)

    def preference(column: Column) -> tuple[bool, int, int]:
        return recorded(table.text[column.name]).isna().all(), column.rank, len(column_key(column.name))

    found = {field: sorted(columns, key=preference) for field, columns in found.items()}
    for field, columns in found.items():
        _refuse_twins(table, field, columns)
    return _with_identifiers(table, found)


def likely_columns(field: str, columns: pd.DataFrame) -> list[str]:
    """Of these unused columns, those whose names or values suggest the field, best first."""
    scores = {}
    for name, column in columns.items():
        cells = [str(cell) for cell in column.dropna().unique()[:50]]
        numeric = all(map(is_number, cells))
        if field in ("os_time", "age"):
            possible, telling = (numeric and not set(cells) <= {"0.0", "1.0"}) or "date" in words(name), False
        else:
            possible = len(cells) <= 20
            spelled = {"os_event": "alive|dead|living|deceased", "sex": "male$", "stage": "stage", "hpv": "hpv|p16"}
            telling = any(re.match(spelled[field], cell, re.IGNORECASE) for cell in cells)
        scores[name] = possible * (hints_at(field, name) / max(len(words(name)), 1) + telling)
    return sorted((name for name, score in scores.items() if score), key=lambda name: -scores[name])[:4]
