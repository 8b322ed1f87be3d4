"""One estimate from several cohorts' estimates, which may truly differ."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hnsc_dist.stats.accuracy import Z95


class Pooled(NamedTuple):
    value: float
    se: float
    i_squared: float
    """The share of the estimates' variation that chance does not explain."""

    @property
    def interval(self) -> np.ndarray:
        """The value, and its 95% limits."""
        return self.value + Z95 * self.se * np.array([0, -1, 1])


def random_effects(values: ArrayLike, errors: ArrayLike) -> Pooled:
    """DerSimonian and Laird's: each estimate weighs 1 / (se^2 + t), where t is the variance between the cohorts.

    With weights w = 1 / se^2 and Cochran's Q, t = (Q - (k - 1)) / (sum w - sum w^2 / sum w), or 0 if that is negative.
    An estimate without a standard error is left out, and with fewer than two the result is NaN.
    """
    estimates, se = np.asarray(values, float), np.asarray(errors, float)
    usable = np.isfinite(estimates) & (se > 0)
    if usable.sum() < 2:
        return Pooled(np.nan, np.nan, np.nan)
    estimates, variances = estimates[usable], se[usable] ** 2
    fixed = 1 / variances
    q = fixed @ (estimates - np.average(estimates, weights=fixed)) ** 2
    excess = max(q - (len(estimates) - 1), 0)
    weights = 1 / (variances + excess / (fixed.sum() - fixed @ fixed / fixed.sum()))
    return Pooled(float(np.average(estimates, weights=weights)), weights.sum() ** -0.5, excess / q if excess else 0.0)
