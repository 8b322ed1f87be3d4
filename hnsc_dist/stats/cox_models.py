"""Cox models of a few covariates: a lean one to refit in every fold, and lifelines' for the ones that are reported."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hnsc_dist.stats.inputs import Table, as_frame
from hnsc_dist.stats.outcome import RiskSets, as_outcome, risk_sets, with_follow_up
from hnsc_dist.stats.quiet import silenced

STAGES = {"0": 0, "I": 1, "II": 2, "III": 3, "IV": 4}
# A normal prior of standard deviation 2 on each standardized coefficient: unfelt, except that it keeps them finite.
_RIDGE = 0.25
_LEAST_KNOWN = 0.5


def clinical_covariates(clinical: pd.DataFrame) -> pd.DataFrame:
    """Age in decades, stage as a number and HPV as 0 or 1, with NaN where unknown."""
    given = clinical.reindex(columns=["age", "stage", "hpv"])
    numbers = {
        "age (decades)": given["age"] / 10,
        "stage": given["stage"].map(STAGES),
        "HPV-positive": given["hpv"].map({"negative": 0, "positive": 1}),
    }
    return pd.DataFrame(numbers).astype(float)


def _is_informative(values: np.ndarray) -> np.ndarray:
    varies = np.fmax.reduce(values, axis=0, initial=-np.inf) > np.fmin.reduce(values, axis=0, initial=np.inf)
    return np.asarray(varies & ((~np.isnan(values)).sum(axis=0) >= _LEAST_KNOWN * len(values)))


def informative(x: pd.DataFrame) -> pd.DataFrame:
    """The columns that vary and are known for at least half of the patients."""
    return x.loc[:, _is_informative(x.to_numpy(float))]


@dataclass(frozen=True)
class LinearRisk:
    """Log hazard relative to the average training patient. A missing value counts as the training mean."""

    coef: pd.Series
    mean: pd.Series
    se: pd.Series

    def __call__(self, x: pd.DataFrame) -> pd.Series:
        centered = x.reindex(columns=self.coef.index).to_numpy(float) - self.mean.to_numpy()
        return pd.Series(np.nan_to_num(centered) @ self.coef.to_numpy(), x.index)


def _newton(z: np.ndarray, sets: RiskSets, ridge: float) -> tuple[np.ndarray, np.ndarray]:
    def loss(beta: np.ndarray) -> float:
        return float(sets.deviance(z @ beta) + ridge * beta @ beta)

    beta, ordered = np.zeros(z.shape[1]), z[sets.order]
    for _ in range(50):
        weight = np.exp(ordered @ beta)
        at_risk = sets.sum_at_risk(weight)
        means = sets.sum_at_risk(weight[:, None] * ordered) / at_risk[:, None]
        steps = np.zeros(len(weight))
        steps[sets.deaths[:, 1] - 1] = sets.tied / at_risk
        expected = weight * np.cumsum(steps[::-1])[::-1]
        information = (ordered.T * expected) @ ordered - (means.T * sets.tied) @ means + ridge * np.eye(len(beta))
        step, before = np.linalg.solve(information, ordered.T @ (sets.event - expected) - ridge * beta), loss(beta)
        while loss(beta + step) > before + 1e-9:
            step /= 2
        beta = beta + step
        if np.abs(step).max(initial=0) < 1e-6:
            break
    return beta, np.sqrt(np.linalg.inv(information).diagonal())


def fit_linear_risk(x: pd.DataFrame, outcome: pd.DataFrame, *, ridge: float = _RIDGE) -> LinearRisk:
    values = x.to_numpy(float)
    kept = _is_informative(values)
    values, names = values[:, kept], x.columns[kept]
    mean, spread = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    sets = risk_sets(outcome if outcome.index.equals(x.index) else outcome.loc[x.index])
    beta, se = _newton(np.nan_to_num((values - mean) / spread), sets, ridge)
    return LinearRisk(pd.Series(beta / spread, names), pd.Series(mean, names), pd.Series(se / spread, names))


def backward_elimination(x: pd.DataFrame, outcome: pd.DataFrame) -> LinearRisk:
    """Drop the weakest column while that lowers AIC, as judged by its Wald statistic."""
    while True:
        fit = fit_linear_risk(x, outcome)
        wald = (fit.coef / fit.se) ** 2
        if len(wald) <= 1 or wald.min() >= 2:
            return fit
        x = x[wald.index.drop(wald.idxmin())]


def cox_table(x: Table, outcome: pd.DataFrame) -> pd.DataFrame:
    """A multivariable Cox model of the complete cases, with the test of proportional hazards.

    Parameters
    ----------
    x
        Samples by covariates. One that is constant, or unknown for over half of the samples, is left out.
    outcome
        `time` and `event` (1 for an event, 0 for censored), as ``Cohort.outcome`` gives. Rows are matched by label, and
        samples without follow-up are left out.

    Returns
    -------
    DataFrame
        By `covariate`: `hazard_ratio` with `low` and `high` (95%), `p`, `p_proportional` and `patients`. It is empty if
        the model has no fit.

    Examples
    --------
    >>> hd.stats.cox_table(cohort.clinical[["age"]], outcome)["covariate"].tolist()
    ['age']
    """
    from lifelines import CoxPHFitter
    from lifelines.exceptions import ConvergenceError, ConvergenceWarning
    from lifelines.statistics import proportional_hazard_test

    outcome = with_follow_up(as_outcome(outcome, rows_of=x).reset_index(drop=True))
    followed = as_frame(x).reset_index(drop=True).loc[outcome.index]
    x = informative(informative(followed).dropna())
    data = x.set_axis([f"covariate_{column}" for column in range(x.shape[1])], axis=1).join(outcome)
    columns = ["covariate", "hazard_ratio", "low", "high", "p", "p_proportional", "patients"]
    try:
        with silenced(ConvergenceWarning), np.errstate(all="ignore"):
            fit = CoxPHFitter().fit(data, "time", "event")
            summary, proportional = fit.summary, proportional_hazard_test(fit, data, time_transform="km").summary["p"]
    except (ConvergenceError, ValueError, ZeroDivisionError, np.linalg.LinAlgError):
        return pd.DataFrame(columns=columns)
    estimates = summary[["exp(coef)", "exp(coef) lower 95%", "exp(coef) upper 95%", "p"]]
    # lifelines returns the last iterate of a monotone likelihood; its standard error gives it away.
    estimates = estimates.where(summary["se(coef)"] * x.std().to_numpy() < 5, axis=0)
    table = estimates.assign(p_proportional=proportional, patients=len(data)).set_axis(x.columns).reset_index()
    return table.set_axis(columns, axis=1)
