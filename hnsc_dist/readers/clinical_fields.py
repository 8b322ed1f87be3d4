"""One clinical table's rows, as the standard fields and the user's other columns."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd

from hnsc_dist.errors import UserError
from hnsc_dist.readers.clinical_columns import DATES, OLDEST, RAW_TIMES, Column, ColumnMap, Found, key_of, named_columns
from hnsc_dist.readers.clinical_tables import Table
from hnsc_dist.readers.clinical_values import EVENTS, label, recorded, stages, translated
from hnsc_dist.readers.ledger import Ledger
from hnsc_dist.readers.portals import PRIMARY_DIAGNOSIS, TABLES_OF_THE_PATIENT
from hnsc_dist.readers.samples import barcode_kind, is_barcode, patient_name
from hnsc_dist.readers.study import ClinicalSource
from hnsc_dist.readers.survival import CURATED, DISPUTED, in_days
from hnsc_dist.readers.vocabulary import DAYS_IN, unqualified

_LABELING = re.compile("subtype|cluster|class|group|label|batch", re.IGNORECASE)
_OF_THE_PATIENT = ("patient", "sample", "cancer", "sex", "os_event", "death_time")
# No method needs these unless asked, so a column that cannot be read is reported and does not stop the study.
_FURTHER_ENDPOINTS = ("pfs", "dss", "dfi")


@dataclass(frozen=True)
class Rows:
    fields: pd.DataFrame
    ranks: pd.DataFrame
    """For each value, the rank of the column that it came from."""
    others: pd.DataFrame
    used: Found


class FieldReader:
    def __init__(self, table: Table, found: Found, source: ClinicalSource, mapping: ColumnMap, ledger: Ledger) -> None:
        self.table, self.cells, self.found = table, table.cells, found
        self.source, self.mapping, self.ledger = source, mapping, ledger
        self.text = table.text.copy()
        self.translations: set[str] = set()
        """The keys of `clinical.values` that changed a cell."""
        for key, codes in source.values.items():
            field = mapping.fields.get(key, ("", None))[0]
            for name in [column.name for column in found[field]] if field in found else named_columns(table, key):
                self.text[name] = translated(table.text[name], codes)
                if not translated(table.text[name], dict.fromkeys(codes, "\0")).equals(table.text[name]):
                    self.translations.add(key)
        identifiers = recorded(self.text[found.get("patient", found.get("sample", []))[0].name])
        if identifiers.isna().any():
            raise UserError(
                f"{self.cells.path}, {self.cells.record} {identifiers.isna().idxmax()}: the row has no "
                f"'{identifiers.name}'. Fill it in, or remove the row."
            )
        self.patients = identifiers.map(patient_name)
        self._blank_other_diagnoses()

    def _list(self, rows: pd.Series, action: str, reason: str) -> None:
        self.ledger.record("clinical", "value", self.patients[rows], action, reason)

    def _blank_other_diagnoses(self) -> None:
        by_key = {unqualified(name)[1]: name for name in self.text}
        key = next((key for key in PRIMARY_DIAGNOSIS if key in by_key), None)
        if key is None:
            return
        flags, (primary, not_primary) = self.text[by_key[key]].str.casefold(), PRIMARY_DIAGNOSIS[key]
        has_primary = (flags == primary).groupby(self.patients).transform("any")
        other = (flags == not_primary) | (has_primary & (flags != primary))
        kept = {column.name for field in _OF_THE_PATIENT for column in self.found.get(field, [])}
        blanked = [name for name in self.text if name not in kept and unqualified(name)[0] not in TABLES_OF_THE_PATIENT]
        self.text.loc[other, blanked] = ""
        self._list(other, "not used", "a row of another diagnosis than the primary disease")

    def _times(self, field: str, columns: list[Column]) -> pd.Series:
        days = [in_days(self._numbers(field, column), field, column, self.cells, self.patients) for column in columns]
        together = pd.concat(days, axis=1)
        return together.max(axis=1) if field in RAW_TIMES else together.bfill(axis=1).iloc[:, 0]

    def _numbers(self, field: str, column: Column) -> pd.Series:
        return self.cells.numbers(recorded(self.text[column.name]), key_of(field, column.unit))

    def _age(self, column: Column) -> pd.Series:
        # Portals hide ages past 89.
        given = recorded(self.text[column.name].str.replace(r"^(> ?89|>= ?90|90 ?\+|90 or older)$", "90", regex=True))
        years = self.cells.numbers(given, "age")
        if column.unit not in (None, "years"):
            years = years * DAYS_IN[column.unit] / DAYS_IN["years"]
        implausible = (years < 0) | (years > OLDEST)
        problem = f"is not an age in {column.unit or 'years'}"
        if implausible.sum() > years.count() / 2:
            problem += f" (for one in days, say columns: {{age_days: {column.name}}})"
        self.cells.refuse_values(given, implausible, problem, "age")
        return years

    def _sample_types(self, column: Column) -> pd.Series:
        given = recorded(self.text[column.name])
        samples = self.text[self.found["sample"][0].name] if "sample" in self.found else self.patients
        if samples.map(is_barcode).all():
            # A barcode says what its sample is.
            if column.mapped:
                normal = given.map(lambda cell: label(cell, "sample_type") == "normal", na_action="ignore")
                contradicted = given.notna() & (normal != (samples.map(barcode_kind) == "normal"))
                remedy = "contradicts the barcode, which decides. Correct it, or remove clinical.columns.sample_type."
                self.cells.refuse(given, contradicted, remedy)
            return pd.Series(None, given.index, dtype=object)
        if column.name == "SAMPLE_TYPE" or "Study ID" in self.text:
            # In cBioPortal's format it is free text, and every sample is a tumor.
            unknown = given.map(lambda cell: label(cell, "sample_type") == "", na_action="ignore").eq(True)
            self._list(unknown, "kept", "its sample type is free text, and counts as a tumor")
            given = given.mask(unknown, "tumor")
        return self.cells.labels(given, "sample_type")

    def _hpv(self, column: Column) -> pd.Series:
        given = self.text[column.name]
        # Beside a spelled-out "negative", a dash is a blank.
        spelled_out = "+" not in given.to_numpy() and given.str.contains("(?i)neg").any()
        return self.cells.labels(recorded(given, () if spelled_out else ("-",)), "hpv")

    def _stage(self, columns: list[Column]) -> tuple[pd.Series, pd.Series]:
        """With the rank of each value's column."""
        stage, rank = pd.Series(None, self.text.index, dtype=object), pd.Series(0, self.text.index)
        given = [recorded(self.text[column.name]) for column in columns]
        for column, cells in reversed(list(zip(columns, given, strict=True))):
            read = stages(cells)
            stage, rank = stage.mask(read.notna(), read), rank.mask(read.notna(), column.rank)
        unplaced = stage.isna() & pd.concat(given, axis=1).notna().any(axis=1)
        if columns[0].mapped and stage.isna().all():
            self.cells.refuse_values(given[0], unplaced, "is not a stage from 0 to IV", "stage")
        self._list(unplaced, "dropped", "the stage is not one of 0 to IV")
        return stage, rank

    def _values(self, field: str, columns: list[Column]) -> pd.Series:
        given = recorded(self.text[columns[0].name])
        match field:
            case "patient":
                return self.patients
            case "sample":
                return given
            case "cancer":
                return given.map(lambda name: re.sub("(?i)^TCGA-", "", name), na_action="ignore")
            case "age":
                return self._age(columns[0])
            case "sample_type":
                return self._sample_types(columns[0])
            case "hpv":
                return self._hpv(columns[0])
        if field.endswith("_time"):
            return self._times(field, columns)
        labels = self.cells.labels(given, field)
        return labels.map(EVENTS).astype(float) if field.endswith("_event") else labels

    def _in_use(self, field: str) -> list[Column]:
        columns = self.found[field]
        if field.endswith("_time"):
            columns = [column for column in columns if column.unit]
            return [column for column in columns if field in RAW_TIMES or column.rank == columns[0].rank]
        return columns if field == "stage" else columns[:1]

    def _other_column(self, name: str, labelings: Collection[str]) -> pd.Series:
        """Numbers where every cell plainly is one; otherwise the text as typed."""
        typed, plain = recorded(self.text[name], ("-", "none")), recorded(self.text[name])
        try:
            numbers = self.cells.numbers_or_nan(plain)
        except UserError:
            return typed
        zero_padded = any(cell[:1] == "0" and cell[1:2].isdigit() for cell in plain.dropna().unique())
        if zero_padded or not 0 < numbers.count() == plain.count():
            return typed
        if (name in labelings or _LABELING.search(name)) and (numbers.dropna() % 1 == 0).all():
            return typed.mask(numbers.notna(), numbers.map("{:.0f}".format))
        self._list(typed.notna() & plain.isna(), "dropped", f"'-' or 'None' among the numbers of {name}")
        return numbers

    def _other_columns(self, used: Found, labelings: Collection[str]) -> pd.DataFrame:
        # These columns say more than their field does, or are of use to other tools.
        further = [name for name in self.mapping.endpoints if name not in ("os", "pfi", "pfs")]
        stay = ("stage", *(f"{name}_{part}" for name in further for part in ("time", "event")))
        replaced = {
            columns[0].name
            for field, columns in used.items()
            if columns[0].name.casefold() in self.mapping.fields or not (field in stay or columns[0].doubtful)
        }
        others = {
            f"{name} (as given)" if name in self.mapping.fields else name: self._other_column(name, labelings)
            for name in self.text
            if name not in replaced
        }
        return pd.DataFrame(others, self.text.index).dropna(axis=1, how="all")

    def rows(self, labelings: Collection[str]) -> Rows:
        used = {field: columns for field in self.found if (columns := self._in_use(field))}
        fields, ranks = {"patient": self.patients}, {}
        for field, columns in list(used.items()):
            try:
                if field == "stage":
                    fields[field], ranks[field] = self._stage(columns)
                elif field not in DATES:
                    fields[field], ranks[field] = self._values(field, columns), columns[0].rank
            except UserError as error:
                if columns[0].mapped or not field.startswith(_FURTHER_ENDPOINTS):
                    raise
                del used[field]
                reason = str(error).splitlines()[0].removeprefix(f"{self.cells.path}, ").split(". ")[0]
                self.ledger.explain("clinical", key_of(field), f"not read: {reason}", found=False)
        if dated := [field for field in DATES if field in used]:
            cells = pd.concat([recorded(self.text[used[field][0].name]) for field in dated], axis=1)
            fields |= dict(self.cells.dates(cells, self.source.dates).set_axis(dated, axis=1).items())
        if "os_event" in fields:
            said = [recorded(self.text[column.name]) for column in self.found["os_event"][1:]]
            statuses = [cells.map(lambda cell: EVENTS.get(label(cell, "os_event") or ""), "ignore") for cells in said]
            fields[DISPUTED] = pd.concat([fields["os_event"], *statuses], axis=1).nunique(axis=1) > 1
        if "os_time" in fields and (portal := used["os_time"][0].portal) and fields["os_time"].notna().any():
            fields[CURATED] = pd.Series(portal.curated, self.text.index)
        return Rows(
            pd.DataFrame(fields), pd.DataFrame(ranks, self.text.index), self._other_columns(used, labelings), used
        )
