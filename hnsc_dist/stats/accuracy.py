"""How well risks and survival probabilities agree with censored outcomes. A higher risk means an earlier event.

Each measure comes with every patient's influence on it, from which follow its interval and that of any paired
difference. Censoring weights are the Kaplan-Meier estimate, with events before censorings at a tie, and count as fixed.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hnsc_dist.kernels.concordance import pair_sums
from hnsc_dist.stats.outcome import Outcome, Values, aligned, as_outcome, labels_of

Z95 = 1.959964
MIN_AT_HORIZON = 5


@dataclass(frozen=True)
class Estimate:
    value: float
    influence: np.ndarray

    @property
    def se(self) -> float:
        return float(np.sqrt(self.influence @ self.influence))

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.influence - other.influence)

    @staticmethod
    def mean(estimates: "list[Estimate]") -> "Estimate":
        return Estimate(
            float(np.mean([one.value for one in estimates])), np.mean([one.influence for one in estimates], axis=0)
        )


def _product_limit(time: np.ndarray, ends: np.ndarray, leaves_first: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    times, place = np.unique(time, return_inverse=True)
    at_risk = np.bincount(place)[::-1].cumsum()[::-1] - np.bincount(place, leaves_first)
    return times, np.r_[1, np.cumprod(1 - np.bincount(place, ends) / np.maximum(at_risk, 1))]


class Followup:
    """One cohort's outcomes, against which `harrell`, `uno`, `auc` and `brier` measure predictions.

    Predictions are matched by label, and a patient without one is not scored. Where a measure is given `folds`, only
    patients of one fold are compared: their risks share a model.

    Parameters
    ----------
    outcome
        `time` and `event` (1 for an event, 0 for censored), as ``Cohort.outcome`` gives. Patients without follow-up
        are left out.
    event
        The events, where `outcome` is the times alone.

    Examples
    --------
    >>> followup = hd.stats.Followup(outcome)
    >>> followup.harrell(-outcome["time"]).value > 0.99
    True
    """

    def __init__(self, outcome: Outcome, event: Values | None = None) -> None:
        checked = as_outcome(outcome, event)
        self._samples = len(checked) if labels_of(outcome) is None else checked.index
        self._followed = checked["time"].notna().to_numpy()
        self.time = checked["time"].to_numpy()[self._followed]
        self.event = checked["event"].to_numpy()[self._followed] == 1
        self._times, self._uncensored = _product_limit(self.time, ~self.event, self.event)
        self.case_weight = self.event / self._uncensored[np.searchsorted(self._times, self.time, side="left")]
        # Someone censored on the day of another's event outlived that event.
        self._order = 2.0 * np.searchsorted(self._times, self.time) + ~self.event

    def _by_patient(self, values: Values, name: str) -> np.ndarray:
        return aligned(values, self._samples, name)[self._followed]

    def undefined_at(self, days: float) -> str:
        """Why nothing can be measured at this horizon; empty if it can."""
        if (beyond := int((self.time > days).sum())) < MIN_AT_HORIZON:
            return f"follow-up goes past it in only {beyond} of the patients"
        if (events := int((self.event & (self.time <= days)).sum())) < MIN_AT_HORIZON:
            return f"only {events} of the patients had an event by then"
        return ""

    def _rank(
        self,
        risk: Values,
        order: np.ndarray,
        weight: np.ndarray,
        after: np.ndarray,
        folds: Values | None,
        ties: bool = True,
    ) -> Estimate:
        risks = self._by_patient(risk, "risk")
        fold_of = np.zeros(len(order)) if folds is None else self._by_patient(folds, "folds")
        sums = np.zeros((3, len(order)))
        for fold in np.unique(fold_of):
            rows = np.flatnonzero((fold_of == fold) & ~np.isnan(risks))
            sums[:, rows] = pair_sums(risks[rows], order[rows], weight[rows], after[rows])
        right, tied, pairs = sums
        score, usable = (right + 0.5 * tied, pairs) if ties else (right, pairs - tied)
        if usable.sum() <= 0:
            return Estimate(np.nan, np.full(len(order), np.nan))
        value = score.sum() / usable.sum()
        return Estimate(float(value), 2 * (score - value * usable) / usable.sum())

    def harrell(self, risk: Values, folds: Values | None = None) -> Estimate:
        """Of the pairs whose order of events is known, the share ranked rightly; a tied risk counts a half."""
        return self._rank(risk, self._order, self.event.astype(float), self._order, folds)

    def harrell_by_chance(self, risk: Values, folds: Values | None = None) -> float:
        """The standard deviation of `harrell` over all shuffles of the risks within folds, by Daniels's formula."""
        risks = self._by_patient(risk, "risk")
        fold_of = np.zeros(len(risks)) if folds is None else self._by_patient(folds, "folds")
        variance = pairs = 0.0
        for fold in np.unique(fold_of):
            rows = (fold_of == fold) & ~np.isnan(risks)
            order, event, n = self._order[rows], self.event[rows], int(rows.sum())
            outlived_by = event * (n - np.searchsorted(np.sort(order), order, side="right"))
            outlives = np.searchsorted(np.sort(order[event]), order)
            below, not_above = (np.searchsorted(np.sort(risks[rows]), risks[rows], side) for side in ("left", "right"))
            # Each side is a table of signs between patients. Its squares sum to twice the pairs that it orders.
            by_time, by_risk = 2.0 * outlives.sum(), 2.0 * below.sum()
            of_triples = (((outlived_by - outlives) ** 2.0).sum() - by_time) * (
                ((below + not_above - n) ** 2.0).sum() - by_risk
            )
            variance += (4 * of_triples / max(n - 2, 1) + 2 * by_time * by_risk) / max(n * (n - 1), 1)
            pairs += by_time / 2
        return float(np.sqrt(max(variance, 0)) / (4 * pairs)) if pairs else np.nan

    def ties_dropped(self, risk: Values, folds: Values | None = None) -> Estimate:
        """survcomp's default, which ignores pairs of equal risk. For two classes it is far above Harrell's."""
        return self._rank(risk, self._order, self.event.astype(float), self._order, folds, ties=False)

    def uno(self, risk: Values, days: float, folds: Values | None = None) -> Estimate:
        """Concordance for events up to `days`, weighted so that it does not depend on the censoring."""
        return self._rank(risk, self._order, self.case_weight**2 * (self.time <= days), self._order, folds)

    def auc(self, risk: Values, days: float, folds: Values | None = None) -> Estimate:
        """Cumulative cases against dynamic controls."""
        return self._rank(
            risk, self.time, self.case_weight * (self.time <= days), np.full(len(self.time), float(days)), folds
        )

    def roc(self, risk: Values, days: float) -> pd.DataFrame:
        """The curve whose area is `auc`: a point for each distinct risk, from the highest down."""
        weights = {"false_positive_rate": self.time > days, "sensitivity": self.case_weight * (self.time <= days)}
        by_risk = pd.DataFrame(weights, dtype=float).groupby(-self._by_patient(risk, "risk")).sum()
        shares = (by_risk.cumsum() / by_risk.sum()).to_numpy()
        return pd.DataFrame(np.vstack([[0, 0], shares]), columns=list(weights)).drop_duplicates(ignore_index=True)

    def brier(self, survival: pd.DataFrame | np.ndarray, days: np.ndarray) -> Estimate:
        """Averaged over `days`; `survival` is patient by day."""
        by_day = [column for _, column in survival.items()] if isinstance(survival, pd.DataFrame) else survival.T
        predicted = np.column_stack([self._by_patient(column, "survival") for column in by_day])
        uncensored = self._uncensored[np.searchsorted(self._times, days, side="right")]
        loss_if_alive = (1 - predicted) ** 2 / np.maximum(uncensored, 1e-300)
        loss_otherwise = predicted**2 * self.case_weight[:, None]
        loss = np.where(self.time[:, None] > days, loss_if_alive, loss_otherwise).mean(axis=1)
        scored = ~np.isnan(loss)
        if not scored.any():
            return Estimate(np.nan, loss)
        mean = loss[scored].mean()
        return Estimate(float(mean), np.where(scored, loss - mean, 0) / scored.sum())

    def observed_risk(self, among: np.ndarray, days: float) -> tuple[float, float]:
        """One minus Kaplan-Meier with Peto's standard error; NaN where follow-up ends before the horizon."""
        time, event = self.time[among], self.event[among]
        times, curve = _product_limit(time, event, np.zeros(len(time)))
        survival, left = curve[np.searchsorted(times, days, side="right")], (time > days).sum()
        if not left:
            return (1.0, 0.0) if survival == 0 else (np.nan, np.nan)
        return 1 - survival, survival * np.sqrt((1 - survival) / left)

    def calibration(self, survival: Values, days: float, groups: int = 4) -> pd.DataFrame:
        """Predicted against observed risk by `days`, in equal groups of rising risk. Equal ones stay together."""
        predicted, rows = self._by_patient(survival, "survival"), []
        # Sorting puts the missing last.
        ranked = np.argsort(-predicted, kind="stable")[: np.count_nonzero(~np.isnan(predicted))]
        group = pd.Series(np.arange(len(ranked)) * groups // max(len(ranked), 1))
        group = group.groupby(predicted[ranked]).transform("median").astype(int)
        for members in (ranked[places] for places in group.groupby(group).indices.values()):
            observed, se = self.observed_risk(members, days)
            rows.append(
                (1 - predicted[members].mean(), observed, max(observed - Z95 * se, 0), min(observed + Z95 * se, 1))
            )
        return pd.DataFrame(rows, columns=["predicted", "observed", "low", "high"])

    def net_benefit(self, survival: Values, days: float, thresholds: np.ndarray) -> np.ndarray:
        """Of treating those whose predicted risk passes each threshold (Vickers's decision curve)."""
        predicted, benefit = self._by_patient(survival, "survival"), np.zeros(len(thresholds))
        for place, threshold in enumerate(thresholds):
            if (treated := 1 - predicted >= threshold).any():
                risk = self.observed_risk(treated, days)[0]
                benefit[place] = treated[~np.isnan(predicted)].mean() * (
                    risk - (1 - risk) * threshold / (1 - threshold)
                )
        return benefit
