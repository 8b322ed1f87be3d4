"""What was understood of a study's files, for a user to check before any result."""

import numpy as np
import pandas as pd
import xarray as xr

from hnsc_dist.cube.cohort import Cohort, all_patients
from hnsc_dist.cube.describe import layer_table
from hnsc_dist.cube.question import endpoints_in
from hnsc_dist.cube.schema import endpoint_title
from hnsc_dist.errors import listing
from hnsc_dist.frames import to_frame
from hnsc_dist.readers.ledger import UNDERSTOOD
from hnsc_dist.readers.vocabulary import DAYS_IN

_MOST_SOURCES = 3


def median_follow_up(outcome: pd.DataFrame) -> float:
    """The median of the reverse Kaplan-Meier curve, in which a censoring is the event. NaN if it is not reached."""
    ordered = outcome.sort_values(["time", "event"], ascending=[True, False])
    still_followed = np.cumprod(1 - ~ordered["event"].to_numpy() / np.arange(len(ordered), 0, -1))
    return float(ordered["time"][still_followed <= 0.5 + 1e-9].min())


def _outcome_line(everyone: Cohort, endpoint: str) -> str:
    outcome, name = everyone.outcome(endpoint), endpoint_title(endpoint)
    if outcome.empty:
        return f"{name}: no patient has both a time and a status"
    days, what = median_follow_up(outcome), "median follow-up"
    if np.isnan(days):
        days, what = outcome["time"].median(), "median follow-up not reached; median time observed"
    counts = f"{len(outcome):,} patients, {outcome['event'].sum():,} events"
    return f"{name}: {counts}, {what} {days:,.0f} days ({days / DAYS_IN['months']:.1f} months)"


def _first_few(sources: list[str]) -> str:
    more = len(sources) - _MOST_SOURCES
    return "; ".join(sources[:_MOST_SOURCES]) + (f"; and {more:,} more files" if more > 0 else "")


def _field_lines(cube: xr.DataTree) -> list[str]:
    ledger = to_frame(cube["ledger"].to_dataset())
    fields = ledger[ledger["kind"] == UNDERSTOOD]
    if fields.empty:
        return ["This cube does not record its source columns. Ingest the study again to see them."]
    sizes = {
        layer: f"{samples:,} samples, {features:,} features; "
        for layer, samples, features, _ in layer_table(cube).to_numpy()
    }
    read = fields[fields["action"] == "read"].groupby("name", sort=False)["reason"].agg(list)
    lines = {name: sizes.get(name, "") + _first_few(sources) for name, sources in read.items()}
    for name, advice in fields.loc[fields["action"] != "read", ["name", "reason"]].to_numpy():
        lines.setdefault(name, f"not found; {advice}" if advice else "not found")
    width = max(map(len, lines))
    advice = ["To use a column, name it under 'clinical' in the study file: columns: {FIELD: COLUMN}"]
    likely = any(line.startswith("not found; ") for line in lines.values())
    return [f"{name:<{width}}  {line}" for name, line in lines.items()] + advice * likely


def understood(cube: xr.DataTree) -> str:
    """Each field with its source column and unit; the patients; and each endpoint's events and median follow-up."""
    everyone = all_patients(cube)
    endpoints = dict.fromkeys(["os", *endpoints_in(everyone.clinical)])
    listed = cube["clinical"].sizes["patient"]
    with_tumor = f" with a tumor in some layer, of {listed:,} in the clinical table" if len(everyone) < listed else ""
    lines = [
        *_field_lines(cube),
        f"{len(everyone):,} patients{with_tumor}: {listing(everyone.cancers)}",
        *(_outcome_line(everyone, endpoint) for endpoint in endpoints),
    ]
    return "What was understood\n" + "\n".join(f"  {line}" for line in lines)
