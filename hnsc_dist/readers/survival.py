"""Each patient's time and status, from all the rows of all the clinical files."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hnsc_dist.errors import UserError
from hnsc_dist.readers.clinical_columns import OLDEST, Column, key_of
from hnsc_dist.readers.clinical_values import Cells
from hnsc_dist.readers.ledger import Ledger
from hnsc_dist.readers.samples import is_barcode
from hnsc_dist.readers.vocabulary import DAYS_IN

CURATED, DISPUTED = "curated", "disputed"
_TIMES = ("os_time", "death_time", "follow_up_time")
_LONGEST_YEARS = 50
_ENOUGH_TO_JUDGE = 10
_LEAST_MEDIAN_DAYS = 100
_FEW_LIVING = 5


def ask_unit(cells: Cells, field: str, column: Column, problem: str) -> UserError:
    keys = [key_of(field, unit) for unit in ("days", "months", "years")]
    return UserError(
        f"{cells.path}, column '{column.name}': {problem}. Which unit is it in? Add the right line under 'clinical' in "
        "the study file:\n" + "".join(f"  columns: {{{key}: {column.name}}}\n" for key in keys) + "To leave the column "
        f"out: columns: {{{keys[0]}: null}}"
    )


def _doubt(given: pd.Series, column: Column, patients: pd.Series) -> str | None:
    """Why these times, all above 0, cannot be taken in the column's unit."""
    assert column.unit is not None
    longest, span = given.max(), f"its values run from {given.min():g} to {given.max():g}"
    if longest * DAYS_IN[column.unit] > (OLDEST if column.mapped else _LONGEST_YEARS) * DAYS_IN["years"]:
        return f"{span}, too long for {column.unit}"
    # No follow-up in months reaches 365.
    if column.mapped or column.unit != "days" or longest >= DAYS_IN["years"]:
        return None
    whole, many = (given % 1 == 0).mean() > 0.5, len(given) >= _ENOUGH_TO_JUDGE
    if column.portal:
        # People convert such a column and keep its name.
        as_served = whole and given.median() >= _LEAST_MEDIAN_DAYS and (not many or patients.map(is_barcode).all())
        return None if as_served else f"its name gives no unit, and {span}"
    within_a_month = longest < DAYS_IN["months"]
    too_short = within_a_month and many if whole else within_a_month or many
    return f"{span}, too short for days" if too_short else None


def in_days(values: pd.Series, field: str, column: Column, cells: Cells, patients: pd.Series) -> pd.Series:
    """The unit comes from the mapping, the name or the portal. Values can only refute it."""
    assert column.unit is not None
    if (values > 0).any() and (doubt := _doubt(values[values > 0], column, patients)):
        raise ask_unit(cells, field, column, doubt)
    return values * DAYS_IN[column.unit]


def _without_negatives(rows: pd.DataFrame, fields: Sequence[str], endpoint: str, ledger: Ledger) -> pd.DataFrame:
    negative = rows[list(fields)] < 0
    lost = negative.any(axis=1).groupby(rows["patient"]).any()
    ledger.record("clinical", "value", lost.index[lost], "dropped", f"{endpoint}_days is negative")
    return rows.assign(**{field: rows[field].mask(negative[field]) for field in fields})


def _list(ledger: Ledger, patients: pd.Series, action: str, reason: str) -> None:
    ledger.record("clinical", "value", patients.index[patients], action, reason)


def first_event(rows: pd.DataFrame, endpoint: str, ledger: Ledger) -> tuple[pd.Series, pd.Series]:
    """Days and status: the earliest event, or else the latest time without one."""
    time, status = f"{endpoint}_time", f"{endpoint}_event"
    rows = _without_negatives(rows.reindex(columns=["patient", time, status]), [time], endpoint, ledger)
    patient = rows["patient"]
    event = rows[status].groupby(patient).max()
    first = rows[time].where(rows[status] == 1).groupby(patient).min()
    unlabeled = rows[time].where(rows[status].isna()).groupby(patient).max()
    disagree = (rows.groupby("patient")[[time, status]].nunique() > 1).any(axis=1)
    _list(ledger, disagree, "merged", f"rows disagree on {endpoint}; the first event, or the latest time, is kept")
    return first.fillna(unlabeled).where(event == 1, rows[time].groupby(patient).max()), event


def _with_dates_as_days(rows: pd.DataFrame) -> pd.DataFrame:
    if "start_date" not in rows:
        return rows
    start = rows["start_date"].groupby(rows["patient"]).transform("min")
    ends = [end for end in ("death", "follow_up") if f"{end}_date" in rows]
    return rows.assign(**{f"{end}_time": rows[f"{end}_date"] - start for end in ends})


def _with_one_time_column(rows: pd.DataFrame) -> pd.DataFrame:
    """A lone column of days to the last contact, or one of days to death that the living have too, serves both."""
    if "os_event" not in rows or ("death_time" in rows) == ("follow_up_time" in rows):
        return rows
    if "follow_up_time" in rows:
        # Beside a stated time, it is the days of visits.
        if "os_time" in rows and rows["os_time"].notna().any():
            return rows
        return rows.assign(os_time=rows["follow_up_time"]).drop(columns="follow_up_time")
    of_living = rows["death_time"][rows["os_event"] == 0]
    if "os_time" not in rows and (of_living > 0).sum() > len(of_living) / 2:
        return rows.assign(os_time=rows["death_time"]).drop(columns="death_time")
    return rows


def _heard(rows: pd.DataFrame) -> pd.DataFrame:
    """Without what a curated row outranks. Curators saw the other rows, except for a death after their last date."""
    patient, curated, dead = rows["patient"], rows[CURATED], rows["os_event"] == 1

    def of_patient(values: pd.Series) -> pd.Series:
        return values.groupby(patient).transform("max")

    curated_until = of_patient(rows["os_time"].where(curated))
    later_death = dead & (rows["death_time"] > curated_until) & ~of_patient(curated & dead)
    outranked = of_patient(curated) & ~curated & ~later_death
    rows = rows.copy()
    rows.loc[outranked, list(_TIMES)] = np.nan
    rows.loc[outranked & of_patient(curated & rows["os_event"].notna()), "os_event"] = np.nan
    return rows


def _observations(rows: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """Each row's `death_time` and `follow_up_time`, with a stated time counted as the one that its status implies."""
    rows = rows.reindex(columns=["patient", "os_event", *_TIMES, CURATED, DISPUTED])
    rows = rows.assign(**{flag: rows[flag].eq(True) for flag in (CURATED, DISPUTED)})
    # A stated time outranks its row's raw dates. Where a curated one is blank, its curators found them unusable.
    rows.loc[rows["os_time"].notna() | rows[CURATED], ["death_time", "follow_up_time"]] = np.nan
    rows = _without_negatives(rows, _TIMES, "os", ledger)
    stated, dead = rows["os_time"], rows["os_event"] == 1
    placeholder = (rows["os_event"] == 0) & (rows["death_time"] == 0)
    return rows.assign(
        death_time=stated.where(dead).fillna(rows["death_time"].mask(placeholder)),
        follow_up_time=stated.mask(dead).fillna(rows["follow_up_time"]),
    )


def overall_survival(rows: pd.DataFrame, ledger: Ledger) -> tuple[pd.Series, pd.Series]:
    """Days and status.

    A row may state a status, a time that goes with it, and days to death or to a contact. A death stands unless a row
    says "alive" at a later time. For the living, the latest contact counts.
    """
    rows = _with_one_time_column(_with_dates_as_days(rows))
    deaths_are_dated, has_status = "death_time" in rows, "os_event" in rows
    rows = _observations(rows, ledger)
    disputed = rows[DISPUTED] | ((rows["os_event"] == 0) & rows["death_time"].notna())
    disputed = disputed.groupby(rows["patient"]).any() | (rows.groupby("patient")["os_event"].nunique() > 1)

    rows = _heard(rows)
    latest = (
        rows.assign(
            alive_time=rows["follow_up_time"].where(rows["os_event"] == 0),
            unlabeled_time=rows["os_time"].where(rows["os_event"].isna()),
        )
        .groupby("patient")
        .max()
    )
    died_at, seen_at, alive_at = latest["death_time"], latest["follow_up_time"], latest["alive_time"]
    # Some tables copy the one time of the living into both columns.
    dated_death = died_at.notna() & (died_at != alive_at)
    dead = ((latest["os_event"] == 1) | dated_death) & ~(alive_at > died_at)
    known = dead | latest["os_event"].notna()
    if deaths_are_dated and not has_status:
        known |= seen_at.notna()
    if not deaths_are_dated:
        # The status is in one file, and its time in another.
        died_at = died_at.fillna(latest["unlabeled_time"])

    reason = "alive in one column and dead in another, or in another row; the status with the latest time is kept"
    _list(ledger, disputed, "merged", reason)
    _list(ledger, dead & died_at.isna(), "dropped", "dead, with no date of death")
    _list(ledger, dead & (seen_at > died_at), "merged", "a contact is dated after the death; the death's date is kept")
    _list(
        ledger, rows.groupby("patient")["death_time"].nunique() > 1, "merged", "two dates of death; the later is kept"
    )
    return died_at.where(dead, seen_at), dead.astype(float).where(known)


def require_follow_up_of_the_living(days: pd.Series, event: pd.Series, cells: Cells, *, has_status: bool) -> None:
    """Where there is no column of statuses, whoever has no date of death is among the living."""
    living = days[event == 0 if has_status else event != 1]
    if len(living) >= _FEW_LIVING and living.isna().all() and days[event == 1].notna().any():
        raise UserError(
            f"{cells.path}: only the dead have a time, so survival would leave out all {len(living):,} living "
            "patients. Add the file of follow-ups (GDC's follow_up.tsv) to clinical.path, or name the column under "
            "'clinical' in the study file: columns: {days_to_follow_up: YOUR_COLUMN}. To go on without survival: "
            "columns: {days_to_death: null}"
        )
