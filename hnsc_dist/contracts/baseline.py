"""From a model's risk to the chance of being free of its event, with an interval.

The cumulative hazard is H(t) exp(b r) for a risk r. A model exaggerates the differences between its training patients,
so H and b are those of their held-out risks. With m(t) the mean risk of those at risk, averaged over H, the variance
of the log hazard is v(t) + (r - m(t))^2 var(b), as in Tsiatis's formula for a Cox model.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from hnsc_dist.settings import StrictModel, require_equal_lengths
from hnsc_dist.stats.accuracy import Z95
from hnsc_dist.stats.cox_models import fit_linear_risk
from hnsc_dist.stats.evaluation import FOLD_DEPENDENCE, HORIZONS, YEAR
from hnsc_dist.stats.outcome import risk_sets

_POINTS = 200
# A prior around 1 for the slope. It is felt only where the folds' models hardly told their patients apart.
_PRIOR_VARIANCE = 1.0


def held_out_slope(repeats: Sequence[pd.Series], outcome: pd.DataFrame) -> tuple[float, float]:
    """The Cox coefficient of held-out risks, which is never below 0, and its variance."""
    fits = [fit_linear_risk(risk.to_frame("risk"), outcome) for risk in repeats]
    if not (fits := [fit for fit in fits if len(fit.coef)]):
        return 1.0, _PRIOR_VARIANCE
    slope = np.mean([fit.coef["risk"] for fit in fits])
    variance = np.mean([(FOLD_DEPENDENCE * fit.se["risk"]) ** 2 for fit in fits])
    weight = _PRIOR_VARIANCE / (_PRIOR_VARIANCE + variance)
    return float(max(weight * slope + 1 - weight, 0)), float(weight * variance)


class Baseline(StrictModel):
    days: list[float]
    hazard: list[float]
    """Cumulative, of a patient whose risk is 0."""
    slope: float = 1
    slope_variance: float = 0
    variance: list[float] = []  # noqa: RUF012
    mean_risk: list[float] = []  # noqa: RUF012
    """v(t) and m(t). A model of format 1 has neither, and so no intervals."""

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        require_equal_lengths(self.days, self.hazard, *([self.variance, self.mean_risk] if self.variance else []))
        return self

    @classmethod
    def fit(cls, risk: pd.Series, outcome: pd.DataFrame, slope: float = 1, slope_variance: float = 0) -> Self:
        days, sets = np.linspace(0, outcome["time"].max(), _POINTS), risk_sets(outcome)
        ordered = risk[outcome.index].to_numpy(float)[sets.order]
        weights = np.exp(slope * ordered)
        at_risk = sets.sum_at_risk(weights)
        steps = sets.tied / at_risk
        hazard = sets.accumulated(steps, days)
        total = np.where(hazard > 0, hazard, np.inf)
        return cls(
            days=days.tolist(),
            hazard=hazard.tolist(),
            slope=slope,
            slope_variance=slope_variance,
            variance=(sets.accumulated(steps / at_risk, days) / total**2).tolist(),
            mean_risk=(sets.accumulated(steps * sets.sum_at_risk(weights * ordered) / at_risk, days) / total).tolist(),
        )

    @classmethod
    def held_out(cls, risk: pd.Series, repeats: Sequence[pd.Series], outcome: pd.DataFrame) -> Self:
        """For the model that gives its training patients `risk`, from their held-out risks in each repeat."""
        as_if_new = repeats[0] - repeats[0].mean() + risk[outcome.index].mean()
        return cls.fit(as_if_new, outcome, *held_out_slope(repeats, outcome))

    def series(self) -> pd.Series:
        return pd.Series(self.hazard, self.days)

    def at(self, risk: pd.Series, day: float) -> pd.DataFrame:
        """By patient, the chance of being `event_free`, and its 95% interval from `low` to `high`."""
        base = np.interp(day, self.days, self.hazard)
        hazard, margin = base * np.exp(self.slope * risk), np.nan
        if self.variance:
            variance, mean = (np.interp(day, self.days, values) for values in (self.variance, self.mean_risk))
            margin = np.exp(Z95 * np.sqrt(variance + (risk - mean) ** 2 * self.slope_variance))
        upper = hazard * margin
        if self.variance and not base:
            # No training patient had an event by then. The limit is that of a Poisson count of 0, in the first step.
            first = np.flatnonzero(self.hazard)[0]
            upper = -np.log(0.025) * self.hazard[first] * self.variance[first] * np.exp(self.slope * risk)
        return np.exp(-pd.DataFrame({"event_free": hazard, "low": upper, "high": hazard / margin}))

    def event_free(self, risk: pd.Series, endpoint: str) -> pd.DataFrame:
        """Columns such as `os_event_free_3y`, with `_low` and `_high`, for each horizon that follow-up reached."""
        columns: dict[str, pd.Series] = {}
        for years in HORIZONS:
            if years * YEAR <= self.days[-1]:
                name, chances = f"{endpoint}_event_free_{years}y", self.at(risk, years * YEAR)
                columns |= {name: chances["event_free"], f"{name}_low": chances["low"], f"{name}_high": chances["high"]}
        return pd.DataFrame(columns, risk.index)
