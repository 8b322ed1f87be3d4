"""Censored outcomes: checked, sorted into risk sets, and turned into hazards."""

from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from hnsc_dist.errors import Unsupported, UserError, listing

Values: TypeAlias = pd.Series | xr.DataArray | ArrayLike
Outcome: TypeAlias = pd.DataFrame | Values
"""A table of `time` and `event`. Where a function also takes `event`, this may be the times alone."""


def labels_of(values: object) -> pd.Index | None:
    """The names of the samples, which are in rows; None for a plain array."""
    if isinstance(values, xr.DataArray):
        return pd.Index(values[values.dims[0]].to_numpy().tolist()) if values.dims[0] in values.coords else None
    return values.index if isinstance(values, pd.Series | pd.DataFrame) else None


def _match_by_label(given: pd.Index, wanted: pd.Index) -> bool:
    if given.equals(wanted):
        return False
    # The row numbers that pandas gives by default are labels only where the other side uses the same numbers.
    numbered = any(labels.equals(pd.RangeIndex(len(labels))) for labels in (given, wanted))
    return not numbered or bool(given.isin(wanted).all() or wanted.isin(given).all())


def aligned(values: Values, samples: pd.Index | int, name: str) -> np.ndarray:
    """A number for each sample, NaN where there is none: by label where both sides have labels, else by position.

    `samples` is their labels or, if they have none, their count.
    """
    try:
        numbers = pd.Series(np.asarray(values)).astype("Float64").to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError):
        raise UserError(f"{name} must be one column of numbers.") from None
    given = labels_of(values)
    if given is not None and not isinstance(samples, int) and _match_by_label(given, samples):
        if not given.is_unique:
            raise UserError(f"{name} has more than one value for {listing(given[given.duplicated()].unique())}.")
        if len(given) and len(samples) and not samples.isin(given).any():
            raise UserError(
                f"{name} and the other input have no sample in common: one has {listing(given, 3)}, the other "
                f"{listing(samples, 3)}. Index both by the same identifiers, with samples in rows."
            )
        return pd.Series(numbers, given).reindex(samples).to_numpy()
    count = samples if isinstance(samples, int) else len(samples)
    if len(numbers) != count:
        raise UserError(f"{name} has {len(numbers):,} values, but there are {count:,} samples. Samples go in rows.")
    return numbers


def as_outcome(outcome: Outcome, event: Values | None = None, *, rows_of: Values | None = None) -> pd.DataFrame:
    """The one check of a user's outcome. Gives `time` and `event` as numbers, both NaN where either is unknown.

    There is a row for each row of `rows_of`, or else for each time.
    """
    if event is not None:
        time = outcome
    elif isinstance(outcome, pd.DataFrame) and {"time", "event"} <= set(outcome.columns):
        time, event = outcome["time"], outcome["event"]
    else:
        raise UserError("The outcome must be a table with the columns 'time' and 'event', as cohort.outcome() gives.")
    reference = time if rows_of is None else rows_of
    labels = labels_of(reference)
    samples = np.shape(reference)[0] if labels is None else labels
    if labels is None and (timed := labels_of(time)) is not None:
        event = aligned(event, timed, "event")
    times, events = aligned(time, samples, "time"), aligned(event, samples, "event")
    if (times < 0).any() or np.isinf(times).any():
        raise UserError("time must be finite, and not negative.")
    if not set(codes := np.unique(events[~np.isnan(events)])) <= {0, 1}:
        raise UserError(
            f"event must be 1 for an event and 0 for censored, but holds {listing(f'{code:g}' for code in codes)}. "
            "Where 2 means an event, as in R, give event == 2."
        )
    unknown = np.isnan(times) | np.isnan(events)
    columns = {"time": np.where(unknown, np.nan, times), "event": np.where(unknown, np.nan, events)}
    return pd.DataFrame(columns, labels)


def with_follow_up(outcome: pd.DataFrame) -> pd.DataFrame:
    """Of a checked outcome, the rows that are known, in the form of ``Cohort.outcome``."""
    return outcome.dropna().astype({"event": bool})


class RiskSets(NamedTuple):
    order: np.ndarray
    """The patients with a known outcome, by decreasing time; at one time, the censored come first."""
    deaths: np.ndarray
    """For each time of death, the first place in `order` of those who died then, and the place past the last."""
    event: np.ndarray
    times: np.ndarray

    @staticmethod
    def of(time: np.ndarray, event: np.ndarray) -> "RiskSets":
        time, event = np.asarray(time, float), np.asarray(event, float)
        known = np.flatnonzero(~np.isnan(time) & ~np.isnan(event))
        if not event[known].any():
            raise Unsupported("No event is recorded, so survival cannot be modeled.")
        order = known[np.lexsort((event[known], -time[known]))]
        died = np.flatnonzero(event[order])
        times = time[order[died]]
        changes = np.flatnonzero(times[1:] != times[:-1])
        first, last = np.append(0, changes + 1), np.append(changes, len(died) - 1)
        return RiskSets(order, np.column_stack([died[first], died[last] + 1]), event[order], times[first])

    @property
    def tied(self) -> np.ndarray:
        return self.deaths[:, 1] - self.deaths[:, 0]

    def sum_at_risk(self, ordered: np.ndarray) -> np.ndarray:
        return np.cumsum(ordered, axis=0)[self.deaths[:, 1] - 1]

    def deviance(self, risk: np.ndarray) -> np.ndarray:
        """Breslow's, for each column of log hazards."""
        ordered = risk[self.order] - risk[self.order].max(axis=0)
        at_risk = self.sum_at_risk(np.exp(np.maximum(ordered, -700)))
        return 2 * (self.tied @ np.log(at_risk) - self.event @ ordered - self.tied @ np.log(self.tied))

    def cumulative_hazard(self, risk: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Breslow's estimate at `times`, for a patient whose log hazard is 0."""
        return self.accumulated(self.tied / self.sum_at_risk(np.exp(risk[self.order])), times)

    def accumulated(self, steps: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The sum, up to each of `times`, of a value for each time of death."""
        return np.r_[0, np.cumsum(steps[::-1])][np.searchsorted(self.times[::-1], times, side="right")]


def risk_sets(outcome: pd.DataFrame) -> RiskSets:
    return RiskSets.of(outcome["time"].to_numpy(), outcome["event"].to_numpy())


def stratified_folds(strata: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    assigned = np.empty(len(strata), int)
    assigned[np.lexsort((rng.random(len(strata)), strata))] = np.arange(len(strata)) % folds
    return assigned
