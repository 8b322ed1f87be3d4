"""Clinical tables, merged into one row a patient."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from hnsc_dist.errors import UserError, listing
from hnsc_dist.readers import survival
from hnsc_dist.readers.clinical_columns import (
    COVARIATES,
    DATES,
    RAW_TIMES,
    Column,
    ColumnMap,
    Found,
    key_of,
    likely_columns,
    match_columns,
)
from hnsc_dist.readers.clinical_fields import FieldReader, Rows
from hnsc_dist.readers.clinical_tables import Table, read_table
from hnsc_dist.readers.clinical_values import label, recorded
from hnsc_dist.readers.ledger import Ledger
from hnsc_dist.readers.samples import SampleNames, patient_name
from hnsc_dist.readers.study import ClinicalSource

UNNAMED_CANCER = "COHORT"
_EXPECTED = ("os_time", "os_event", "age", "sex", "stage", "hpv")


@dataclass(frozen=True)
class Clinical:
    patients: pd.DataFrame
    samples: SampleNames
    columns: dict[Path, set[str]]
    """For each file, the columns that fields were read from."""


def _tables(source: ClinicalSource, layer_files: Collection[Path], ledger: Ledger) -> list[Table]:
    tables = [read_table(path, source, also_a_layer=path in layer_files) for path in source.path]
    empty = [table.cells.path for table in tables if table.text.empty]
    if len(empty) == len(tables):
        raise UserError(f"{empty[0]} has a header and no rows. Check that it is whole.")
    ledger.record("clinical", "file", [path.name for path in empty], "not used", "it has a header and no rows")
    return [table for table in tables if not table.text.empty]


def _settle_times(tables: Sequence[Table], matches: Sequence[Found], mapping: ColumnMap) -> None:
    """Dates serve only where nothing else does, and a time without a unit is a question only where it is needed."""
    timed = {
        field
        for table, found in zip(tables, matches, strict=True)
        for field, columns in found.items()
        if any(column.unit and recorded(table.text[column.name]).notna().any() for column in columns)
    }
    fields = {field for found in matches for field in found}
    dated = "start_date" in fields and not fields.isdisjoint(DATES[1:])
    dated &= bool(mapping.mapped & set(DATES)) or timed.isdisjoint(["os_time", "follow_up_time"])
    for table, found in zip(tables, matches, strict=True):
        for field in RAW_TIMES if dated else DATES:
            found.pop(field, None)
        for field in [field for field in found if field.endswith("_time") and field not in timed]:
            if field in ("os_time", *RAW_TIMES):
                served = dated or "os_time" in timed or (field == "os_time" and "follow_up_time" in timed)
                needed = not served and not fields.isdisjoint(["os_event", "death_time"])
            else:
                needed = field == "pfi_time" and "pfi_event" in fields
            column = found[field][0]
            if needed and not column.unit and recorded(table.text[column.name]).notna().any():
                raise survival.ask_unit(table.cells, field, column, "its name gives no unit")


def _require_effects(readers: Sequence[FieldReader], parts: Sequence[Rows], rows: pd.DataFrame) -> None:
    mapping, source = readers[0].mapping, readers[0].source
    for key, name in mapping.columns.items():
        field, why = mapping.fields[key][0], None
        if not name or field == "sample_type":
            continue
        if not any(field in part.used for part in parts):
            why = "dates need a start_date, and a death_date or a follow_up_date"
            why = why if field in DATES else "the times come from dates"
        elif rows[field].isna().all() and field not in ("death_time", "death_date"):
            why = f"'{name}' has no values"
        elif field in RAW_TIMES and "os_time" in rows and rows["os_time"][rows[field].notna()].notna().all():
            why = "every such row has a stated time, which outranks it"
        if why:
            raise UserError(f"The study file, at clinical.columns.{key}: it has no effect, since {why}. Remove it.")
    for key in source.values.keys() - {key for reader in readers for key in reader.translations}:
        raise UserError(
            f"The study file, at clinical.values.{key}: it has no effect, since no such field or column holds any of "
            f"{listing(source.values[key])}. Correct it, or name the column under clinical.columns."
        )


def _patients_of_samples(rows: pd.DataFrame) -> pd.Series:
    """A table keyed by sample alone, beside one that says whose each sample is, describes those patients."""
    if "sample" not in rows:
        return rows["patient"]
    linked = rows[rows["sample"].notna() & (rows["sample"] != rows["patient"])].drop_duplicates("sample")
    owners = rows["sample"].map(linked.set_index("sample")["patient"])
    return rows["patient"].mask((rows["sample"] == rows["patient"]) & owners.notna(), owners)


def _agreed(values: pd.DataFrame, patient: pd.Series, ledger: Ledger) -> pd.DataFrame:
    """Each patient's value, or none where the rows disagree."""
    grouped = values.groupby(patient)
    disagree = grouped.nunique() > 1
    for name in disagree.columns[disagree.any()]:
        ledger.record("clinical", "value", disagree.index[disagree[name]], "dropped", f"rows disagree on {name}")
    return grouped.first().mask(disagree)


def _outcomes(rows: pd.DataFrame, endpoints: Sequence[str], ledger: Ledger) -> dict[str, pd.Series]:
    columns = {}
    for endpoint in endpoints:
        if endpoint == "os":
            outcome = survival.overall_survival(rows, ledger)
        elif f"{endpoint}_time" in rows or f"{endpoint}_event" in rows:
            outcome = survival.first_event(rows, endpoint, ledger)
        else:
            continue
        for part, field, values in zip(("days", "event"), ("time", "event"), outcome, strict=True):
            if f"{endpoint}_{field}" in rows or values.notna().any():
                columns[f"{endpoint}_{part}"] = values
    return columns


def _with_cancer(patients: pd.DataFrame, declared: str | None, mapping: ColumnMap, ledger: Ledger) -> pd.DataFrame:
    if "cancer" not in patients:
        return patients.assign(cancer=declared or UNNAMED_CANCER)
    # One cancer typed in two letter cases is one cancer.
    given = patients["cancer"].astype(object)
    cancers = given.groupby(given.map(str.upper, na_action="ignore")).transform("min")
    if declared and not (cancers == declared).any():
        if "cancer" in mapping.mapped:
            raise UserError(
                f"The study file, at clinical.columns.cancer: it has no effect, since 'cancer: {declared}' puts every "
                "patient in one cancer. Remove one of the two, or set 'cancer' to null."
            )
        return patients.assign(**{"cancer (as given)": given, "cancer": declared})
    if not declared:
        reason = f"no cancer; put in {UNNAMED_CANCER}"
        ledger.record("clinical", "patient", patients.index[given.isna()], "kept", reason)
    return patients.assign(cancer=cancers.where(cancers.notna(), declared or UNNAMED_CANCER))


def _listed_samples(rows: pd.DataFrame, sheet: pd.DataFrame | None, path: Path) -> dict[str, tuple[str, str]]:
    samples = rows.reindex(columns=["sample", "patient", "sample_type"]).astype(object)
    # In a table with no column of samples, a type is that of the sample which bears the patient's name.
    samples["sample"] = samples["sample"].mask(
        samples["sample"].isna() & samples["sample_type"].notna(), rows["patient"]
    )
    samples = samples.dropna(subset="sample").drop_duplicates()
    samples = samples[samples["sample_type"].notna() | ~samples.duplicated(["sample", "patient"], keep=False)]
    if (repeated := samples["sample"][samples["sample"].duplicated()]).size:
        raise UserError(
            f"{path}: sample '{repeated.iloc[0]}' has two patients or types. Keep one row, or name the column of "
            "samples under clinical.columns.sample."
        )
    listed = {name: (patient, kind if isinstance(kind, str) else "tumor") for name, patient, kind in samples.to_numpy()}
    for name, patient, kind in [] if sheet is None else sheet[["sample_id", "case_id", "sample_type"]].to_numpy():
        listed.setdefault(name, (patient_name(patient), label(kind, "sample_type") or "tumor"))
    return listed


def _other_names(reader: FieldReader) -> dict[str, str]:
    """Samples by their other columns of names. GEO's supplementary files go by the title."""
    first, *others = [column.name for column in reader.found.get("sample", [])] or [""]
    others += ["title"] * (reader.cells.record == "sample" and "title" in reader.text)
    return {
        other: sample
        for name in others
        if first and reader.text[name].is_unique
        for other, sample in zip(reader.text[name], reader.text[first], strict=True)
        if other and sample and not other.isdigit()
    }


def _described(column: Column) -> str:
    whose = f", as in {column.portal.name}" if column.portal else ""
    return f"'{column.name}'" + (f" ({column.unit}{whose})" if column.unit else "")


def _explain(
    tables: Sequence[Table], parts: Sequence[Rows], patients: pd.DataFrame, mapping: ColumnMap, ledger: Ledger
) -> None:
    order = [field for field, _ in mapping.fields.values()]
    for table, part in zip(tables, parts, strict=True):
        for field, columns in sorted(part.used.items(), key=lambda item: order.index(item[0])):
            if field in part.fields and part.fields[field].notna().any():
                filled = [column for column in columns if recorded(table.text[column.name]).notna().any()]
                source = f"{', '.join(map(_described, filled))} of {table.cells.path.name}"
                ledger.explain("clinical", key_of(field), source)
    others = pd.concat([part.others for part in parts], ignore_index=True)
    for field in _EXPECTED:
        key = key_of(field)
        if key not in patients or patients[key].isna().all():
            likely = ", ".join(f"'{name}'" for name in likely_columns(field, others))
            ledger.explain("clinical", key, likely and f"likely columns: {likely}", found=False)


def read_clinical(
    source: ClinicalSource,
    cancer: str | None,
    ledger: Ledger,
    *,
    sheet: pd.DataFrame | None = None,
    layer_files: Collection[Path] = (),
    labelings: Collection[str] = (),
) -> Clinical:
    """`sheet`, a sample sheet, says whose each sample is where the clinical table does not.

    `labelings` are columns whose integers are categories, beside those whose names say so.
    """
    mapping, tables = ColumnMap(source), _tables(source, layer_files, ledger)
    mapping.check(tables)
    matches = [match_columns(table, mapping) for table in tables]
    _settle_times(tables, matches, mapping)
    readers = [FieldReader(table, found, source, mapping, ledger) for table, found in zip(tables, matches, strict=True)]
    parts = [reader.rows(labelings) for reader in readers]
    rows, ranks, others = (
        pd.concat([getattr(part, name) for part in parts], ignore_index=True) for name in ("fields", "ranks", "others")
    )
    _require_effects(readers, parts, rows)
    patient = rows["patient"] = _patients_of_samples(rows)

    # Of several files' columns for one field, the one with the better name decides.
    facts = rows[[field for field in ("cancer", *COVARIATES) if field in rows]]
    ranks = ranks[facts.columns].where(facts.notna())
    patients = _agreed(facts.where(ranks == ranks.groupby(patient).transform("min")), patient, ledger)
    outcomes = _outcomes(rows, mapping.endpoints, ledger)
    if {"os_days", "os_event"} <= outcomes.keys():
        days, event = outcomes["os_days"], outcomes["os_event"]
        survival.require_follow_up_of_the_living(days, event, tables[0].cells, has_status="os_event" in rows)
    patients = patients.assign(**outcomes).join(_agreed(others, patient, ledger))
    patients = _with_cancer(patients, cancer, mapping, ledger)
    first = ["cancer", *outcomes]
    patients = patients[first + [name for name in patients if name not in first]]
    _explain(tables, parts, patients, mapping, ledger)

    other_names = {other: sample for reader in readers for other, sample in _other_names(reader).items()}
    names = SampleNames(patients["cancer"].to_dict(), _listed_samples(rows, sheet, source.path[0]), other_names)
    read = {
        table.cells.path: {column.name for columns in part.used.values() for column in columns}
        for table, part in zip(tables, parts, strict=True)
    }
    return Clinical(patients, names, read)
