"""Clinical tables, reduced to one row a patient."""

from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import pandas as pd

from hnsc_dist.errors import UserError
from hnsc_dist.readers.cells import NOT_RECORDED
from hnsc_dist.readers.clinical_columns import DAYS_IN, USUAL_NAMES, check_mapping, match_columns
from hnsc_dist.readers.clinical_values import LABELS, Cells, stages
from hnsc_dist.readers.ledger import Ledger
from hnsc_dist.readers.samples import SampleNames, patient_name
from hnsc_dist.readers.study import ClinicalSource
from hnsc_dist.readers.table import read_columns
from hnsc_dist.readers.text import Layout, column_key, find_layout

UNNAMED_CANCER = "COHORT"
MAX_COLUMNS = 2_000
_ENDPOINTS = ("os", "pfi")
_FIELDS = ("cancer", "os_days", "os_event", "pfi_days", "pfi_event", "age", "sex", "stage", "hpv", "response")
_OLDEST = 120


@dataclass(frozen=True)
class Clinical:
    patients: pd.DataFrame
    samples: SampleNames


def _days(endpoint: str, given: dict[str, pd.Series], events: pd.Series | None, cells: Cells) -> pd.Series | None:
    """Follow-up in days. The unit comes from the column's name, never from the size of its values."""
    known = [
        cells.numbers(given[key]) * days for unit, days in DAYS_IN.items() if (key := f"{endpoint}_{unit}") in given
    ]
    # A curated time is used alone: where it is blank, its curators found the raw dates unusable.
    if endpoint == "os" and events is not None and not any(times.notna().any() for times in known):
        for field, status in (("days_to_death", 1), ("days_to_follow_up", 0)):
            if field in given:
                known.append(cells.numbers(given[field]).where(events == status))
    return reduce(pd.Series.fillna, known) if known else None


def _standard_fields(text: pd.DataFrame, found: dict[str, list[str]], cells: Cells, ledger: Ledger) -> pd.DataFrame:
    given = {field: text[names[0]] for field, names in found.items()}
    identifiers = given.get("patient", given.get("sample"))
    assert identifiers is not None
    if identifiers.isna().any():
        raise UserError(
            f"{cells.path}, line {identifiers.isna().idxmax()}: the row has no '{identifiers.name}'. "
            "Fill it in, or remove the row."
        )
    fields = pd.DataFrame({"patient": identifiers.map(patient_name)})
    if "sample" in given:
        fields["sample"] = given["sample"]
    if "cancer" in given:
        fields["cancer"] = given["cancer"].map(lambda name: name.removeprefix("TCGA-"), na_action="ignore")
    for field in LABELS.keys() & given.keys():
        # A barcode says what its sample is.
        if field != "sample_type" or not fields["patient"].str.startswith("TCGA-").all():
            fields[field] = cells.labels(given[field], field)
    for endpoint in _ENDPOINTS:
        if (days := _days(endpoint, given, fields.get(f"{endpoint}_event"), cells)) is not None:
            ledger.record("clinical", "value", fields["patient"][days < 0], "dropped", f"{endpoint}_days is negative")
            fields[f"{endpoint}_days"] = days.mask(days < 0)
    if "age" in given:
        # Portals hide ages past 89.
        fields["age"] = cells.numbers(given["age"].replace({">89": "90", "90+": "90"}))
        implausible = (fields["age"] < 0) | (fields["age"] > _OLDEST)
        cells.refuse(given["age"], implausible, "is not an age in years. Correct it, or convert the column.")
    if "stage" in found:
        fields["stage"] = pd.concat([stages(text[name]) for name in found["stage"]]).groupby(level=0).first()
        unplaced = fields["stage"].isna() & text[found["stage"]].notna().any(axis=1)
        ledger.record("clinical", "value", fields["patient"][unplaced], "dropped", "the stage is not one of 0 to IV")
    return fields


def _own_column(column: pd.Series, cells: Cells) -> pd.Series:
    """Numbers where every cell plainly is one; otherwise the text as typed."""
    try:
        numbers = cells.numbers_or_nan(column)
    except UserError:
        return column
    zero_padded = any(cell[:1] == "0" and cell[1:2].isdigit() for cell in column.dropna())
    return numbers if numbers.count() == column.count() and not zero_padded else column


def _read_file(path: Path, layout: Layout, source: ClinicalSource, ledger: Ledger) -> pd.DataFrame:
    if len(layout.header) > MAX_COLUMNS:
        raise UserError(f"{path} has {len(layout.header):,} columns; a clinical table may have {MAX_COLUMNS:,}.")
    found = match_columns(path, layout.header, source.columns)
    names = pd.Series([name or f"column {place}" for place, name in enumerate(layout.header, 1)])
    names = names.mask(names.duplicated(), names + "." + names.groupby(names).cumcount().astype(str))
    text = read_columns(path, layout, range(len(names))).set_axis(names.tolist(), axis=1)
    absent = text.map(lambda cell: cell.casefold() in NOT_RECORDED)
    for name in found.get("hpv", []):
        absent[name] &= text[name] != "-"
    text = text.mask(absent)
    cells = Cells(path, layout.delimiter, source.decimal)
    fields = _standard_fields(text, found, cells, ledger)
    # Stage columns stay beside the standard field, which loses their letters.
    used = {columns[0] for field, columns in found.items() if field != "stage" or column_key(columns[0]) == "stage"}
    own = {
        f"{name} (as given)" if name in USUAL_NAMES else name: _own_column(text[name], cells)
        for name in text
        if name not in used and text[name].notna().any()
    }
    return pd.concat([fields, pd.DataFrame(own, index=text.index)], axis=1)


def _one_row_a_patient(rows: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """Rows that disagree give the latest follow-up, and otherwise no value."""
    by_patient = rows.groupby("patient")
    patients = by_patient.first()
    disagree = by_patient.nunique() > 1
    for endpoint in _ENDPOINTS:
        pair = [f"{endpoint}_days", f"{endpoint}_event"]
        if set(pair) <= set(rows) and (conflicts := disagree[pair].any(axis=1)).any():
            ordered = rows[rows["patient"].isin(patients.index[conflicts])].sort_values(pair, na_position="first")
            latest = ordered.drop_duplicates("patient", keep="last").set_index("patient")
            patients.loc[latest.index, pair] = latest[pair]
            reason = f"rows disagree on {endpoint} follow-up; the latest is kept"
            ledger.record("clinical", "value", latest.index, "merged", reason)
            disagree[pair] = False
    for column in disagree.columns[disagree.any()]:
        ledger.record("clinical", "value", patients.index[disagree[column]], "dropped", f"rows disagree on {column}")
        patients[column] = patients[column].mask(disagree[column])
    return patients


def _with_cancer(patients: pd.DataFrame, declared: str | None, ledger: Ledger) -> pd.DataFrame:
    if "cancer" not in patients:
        return patients.assign(cancer=declared or UNNAMED_CANCER)
    # One cancer typed in two letter cases is one cancer.
    given = patients["cancer"].astype(object)
    cancers = given.groupby(given.map(str.upper, na_action="ignore")).transform("min")
    if declared and not (cancers == declared).any():
        return patients.assign(**{"cancer (as given)": given, "cancer": declared})
    cancers = cancers.where(cancers.notna(), declared or UNNAMED_CANCER)
    if not declared:
        ledger.record(
            "clinical", "patient", patients.index[given.isna()], "kept", f"no cancer; put in {UNNAMED_CANCER}"
        )
    return patients.assign(cancer=cancers)


def read_clinical(source: ClinicalSource, cancer: str | None, ledger: Ledger) -> Clinical:
    identifying = {*USUAL_NAMES["patient"], *USUAL_NAMES["sample"]}
    identifying |= {column_key(name) for name in source.columns.values() if name}
    layouts = {path: find_layout(path, known_columns=identifying) for path in source.path}
    check_mapping(source.columns, {path: layout.header for path, layout in layouts.items()})
    rows = pd.concat([_read_file(path, layout, source, ledger) for path, layout in layouts.items()], ignore_index=True)
    samples = rows.reindex(columns=["sample", "patient", "sample_type"]).dropna(subset="sample").drop_duplicates()
    if (repeated := samples["sample"][samples["sample"].duplicated()]).size:
        raise UserError(f"{source.path[0]}: sample '{repeated.iloc[0]}' has two patients or types. Keep one row.")
    listed = {name: (patient, kind if isinstance(kind, str) else "tumor") for name, patient, kind in samples.to_numpy()}
    patients = _one_row_a_patient(rows.drop(columns=["sample", "sample_type"], errors="ignore"), ledger)
    patients = _with_cancer(patients, cancer, ledger)
    order = [field for field in _FIELDS if field in patients]
    patients = patients[order + [name for name in patients if name not in order]]
    return Clinical(patients, SampleNames(patients["cancer"].to_dict(), listed))
