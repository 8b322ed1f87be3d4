"""Censored outcomes: checked, sorted into risk sets, and turned into hazards."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from hnsc_dist.errors import Unsupported, UserError, listing


def aligned(values: Any, index: pd.Index, name: str) -> np.ndarray:
    """A value for each sample: by label where both sides have labels, otherwise by position."""
    if isinstance(values, xr.DataArray):
        values = values.to_series() if values.dims[0] in values.coords else values.to_numpy()
    if isinstance(values, pd.Series) and not values.index.equals(index):
        if values.index.is_unique and index.isin(values.index).all():
            values = values.reindex(index)
        elif not any(labels.equals(pd.RangeIndex(len(labels))) for labels in (index, values.index)):
            raise UserError(
                f"{name} must have one value for each sample of x; see {listing(index.difference(values.index))}."
            )
    try:
        numbers = pd.Series(np.asarray(values)).astype("Float64").to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError):
        raise UserError(f"{name} must be one column of numbers.") from None
    if len(numbers) != len(index):
        raise UserError(f"{name} has {len(numbers):,} values, but x has {len(index):,} rows. Samples go in rows.")
    return numbers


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
        if (time[known] < 0).any() or ((event[known] != 0) & (event[known] != 1)).any():
            raise UserError("time must not be negative, and event must be 1 for an event and 0 for censored.")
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
        steps = (self.tied / self.sum_at_risk(np.exp(risk[self.order])))[::-1]
        return np.r_[0, np.cumsum(steps)][np.searchsorted(self.times[::-1], times, side="right")]


def risk_sets(outcome: pd.DataFrame) -> RiskSets:
    return RiskSets.of(outcome["time"].to_numpy(), outcome["event"].to_numpy())


def stratified_folds(strata: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    assigned = np.empty(len(strata), int)
    assigned[np.lexsort((rng.random(len(strata)), strata))] = np.arange(len(strata)) % folds
    return assigned
