"""One Cox model for each feature, or for each pair of features."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import erfc

from hnsc_dist.engine import batches, map_tasks
from hnsc_dist.errors import UserError
from hnsc_dist.kernels import cox
from hnsc_dist.stats.inputs import Table, as_frame
from hnsc_dist.stats.outcome import Outcome, RiskSets, Values, as_outcome, risk_sets

MAX_PAIR_FEATURES = 8_000
STATUSES = ("ok", "constant", "monotone likelihood", "not converged")
_FEATURES_A_TASK = 4096
_FIRST_GENES_A_TASK = 32


def chi2_p(statistic: np.ndarray) -> np.ndarray:
    return erfc(np.sqrt(statistic / 2))


class Screen:
    """A Cox fit for each feature, as arrays: what is refitted in every fold has no use for labels."""

    def __init__(self, parts: Iterable[np.ndarray]) -> None:
        self._fits = fits = np.hstack(list(parts))
        self.coef, self.se, self.converged = fits[cox.COEF], fits[cox.SE], fits[cox.STATUS] == cox.OK

    @property
    def p(self) -> np.ndarray:
        return chi2_p(np.where(self.converged, self._fits[cox.RATIO_CHI2], self._fits[cox.SCORE_CHI2]))

    @property
    def p_score(self) -> np.ndarray:
        return chi2_p(self._fits[cox.SCORE_CHI2])

    @property
    def share(self) -> np.ndarray:
        """Of a pair: the share of patients with a 1."""
        return self._fits[cox.SHARE]

    def columns(self) -> dict[str, Any]:
        return {
            "coef": self.coef,
            "se": self.se,
            "p": self.p,
            "p_wald": chi2_p((self.coef / self.se) ** 2),
            "p_score": self.p_score,
            "converged": self.converged,
            "status": pd.Categorical.from_codes(self._fits[cox.STATUS].astype(np.int8), STATUSES),
        }


def smallest(p: np.ndarray, most: int, among: np.ndarray) -> np.ndarray:
    """The places of the `most` smallest p-values `among` some, the smallest first."""
    places = np.flatnonzero(among)
    if len(places) > most:
        places = places[p[places] <= np.partition(p[places], most)[most]]
    return places[np.argsort(p[places], kind="stable")[:most]]


def _screen_columns(columns: slice, values: np.ndarray, sets: RiskSets) -> np.ndarray:
    return cox.screen_features(values[:, columns], sets.order, sets.deaths)


def screen_features(values: np.ndarray, sets: RiskSets) -> Screen:
    return Screen(
        map_tasks(_screen_columns, batches(values.shape[1], _FEATURES_A_TASK), values, sets, label="Cox screen")
    )


def _prepared(x: Table, outcome: Outcome, event: Values | None) -> tuple[pd.DataFrame, np.ndarray, RiskSets]:
    frame = as_frame(x)
    if not frame.shape[1]:
        raise UserError("x has no columns. Give samples in rows and features in columns.")
    values = frame.to_numpy()
    sets = risk_sets(as_outcome(outcome, event, rows_of=x))
    return frame, values if values.dtype == np.float32 else values.astype(float, copy=False), sets


def cox_screen(x: Table, outcome: Outcome, event: Values | None = None) -> pd.DataFrame:
    """A univariable Cox model of each column of `x`, with Efron ties.

    A missing value leaves that patient out of that feature's model.

    Parameters
    ----------
    x
        Samples by features.
    outcome
        `time` and `event` (1 for an event, 0 for censored), as ``Cohort.outcome`` gives. Rows are matched by label, and
        samples without follow-up are left out.
    event
        The events, where `outcome` is the times alone.

    Returns
    -------
    DataFrame
        By feature: `coef` (log hazard ratio per unit), `se`, `p` (likelihood ratio), `p_wald`, `p_score`, `converged`
        and `status`. Where the likelihood is monotone no finite coefficient exists: `coef` is NaN and `p` is the score
        test's. A constant feature has no test.

    Examples
    --------
    >>> hd.stats.cox_screen(cohort.expression, outcome).nsmallest(5, "p")[["coef", "p"]].shape
    (5, 2)
    """
    frame, values, sets = _prepared(x, outcome, event)
    return pd.DataFrame(screen_features(values, sets).columns(), frame.columns)


def _screen_pairs(first: slice, by_gene: np.ndarray, panels: np.ndarray, deaths: np.ndarray) -> np.ndarray:
    return cox.screen_pairs(by_gene, panels, deaths, first.start, first.stop)


def screen_pairs(values: np.ndarray, sets: RiskSets) -> Screen:
    """In the order of ``np.triu_indices``."""
    genes = values.shape[1]
    padded = np.full((len(sets.order), genes + -genes % cox.LANES), np.nan, values.dtype)
    padded[:, :genes] = values[sets.order]
    panels = np.ascontiguousarray(padded.reshape(len(padded), -1, cox.LANES).swapaxes(0, 1))
    shared = np.ascontiguousarray(padded.T[:genes]), panels, sets.deaths
    return Screen(map_tasks(_screen_pairs, batches(genes - 1, _FIRST_GENES_A_TASK), *shared, label="Pair screen"))


def pair_screen(x: Table, outcome: Outcome, event: Values | None = None) -> pd.DataFrame:
    """`cox_screen` of the indicator ``first < second`` for every pair of columns, without ever forming the indicators.

    Parameters
    ----------
    x
        Samples by features: 2 to 8,000 of them.
    outcome
        `time` and `event` (1 for an event, 0 for censored), as ``Cohort.outcome`` gives. Rows are matched by label, and
        samples without follow-up are left out.
    event
        The events, where `outcome` is the times alone.

    Returns
    -------
    DataFrame
        A row a pair: `first` (the earlier column; a tie gives 0), `second`, the columns of `cox_screen`, and the
        `share` of patients with a 1.

    Examples
    --------
    >>> len(hd.stats.pair_screen(x.iloc[:, :10], outcome))
    45
    """
    frame, values, sets = _prepared(x, outcome, event)
    genes = frame.shape[1]
    if not 2 <= genes <= MAX_PAIR_FEATURES:
        raise UserError(
            f"pair_screen takes 2 to {MAX_PAIR_FEATURES:,} features, not {genes:,}. Screen the genes first."
        )
    fits = screen_pairs(values, sets)
    first, second = (frame.columns.to_numpy()[side] for side in np.triu_indices(genes, 1))
    return pd.DataFrame({"first": first, "second": second, **fits.columns(), "share": fits.share}, copy=False)
