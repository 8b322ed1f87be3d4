"""Cox models of a few covariates: a lean one to refit in every fold, and lifelines' for the ones that are reported."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hnsc_dist.errors import UserError
from hnsc_dist.stats.covariates import Coding, categories, indicators, is_category
from hnsc_dist.stats.inputs import Table, as_frame
from hnsc_dist.stats.outcome import RiskSets, as_outcome, risk_sets, with_follow_up
from hnsc_dist.stats.quiet import silenced

# A normal prior of standard deviation 2 on each standardized coefficient: unfelt, except that it keeps them finite.
_RIDGE = 0.25
_LEAST_KNOWN = 0.5
_MOST_CATEGORIES = 30


def clinical_covariates(clinical: pd.DataFrame) -> pd.DataFrame:
    """Age in decades, stage as a number and HPV as 0 or 1, with NaN where unknown."""
    return Coding().encode(clinical)


def _is_informative(values: np.ndarray) -> np.ndarray:
    varies = np.fmax.reduce(values, axis=0, initial=-np.inf) > np.fmin.reduce(values, axis=0, initial=np.inf)
    return np.asarray(varies & ((~np.isnan(values)).sum(axis=0) >= _LEAST_KNOWN * len(values)))


def informative(x: pd.DataFrame) -> pd.DataFrame:
    """The columns that vary and are known for at least half of the patients."""
    return x.loc[:, ((x.nunique() > 1) & (x.count() >= _LEAST_KNOWN * len(x))).to_numpy(bool)]


def informative_covariates(coding: Coding, clinical: pd.DataFrame) -> list[str]:
    """Those that a model of these patients uses."""
    return [name for name, columns in coding.by_name(clinical).items() if informative(columns).shape[1]]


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


def _design(x: pd.DataFrame, event: pd.Series) -> tuple[pd.DataFrame, pd.Series, list[str]]:
    """The numbers to fit, whom to fit them on, and for each column the category that it is compared with.

    A category without an event has a hazard ratio of 0, at which its patients drop out of every risk set.
    """
    parts, references, at_risk = [x[[]]], [], pd.Series(True, x.index)
    for name, column in x.items():
        if not is_category(column):
            parts.append(column.astype(float).to_frame())
            references.append("")
            continue
        if len(levels := categories(column)) > _MOST_CATEGORIES:
            raise UserError(f"'{name}' has {len(levels):,} categories, and {_MOST_CATEGORIES} is the limit.")
        with_events = {level.casefold() for level in categories(column[event])}
        levels.sort(key=lambda level: level.casefold() not in with_events)
        members = indicators(column, levels)
        at_risk &= ~members.loc[:, ~members[event].any()].any(axis=1)
        parts.append(members)
        references += levels[:1] * members.shape[1]
    return pd.concat(parts, axis=1), at_risk, references


def cox_table(x: Table, outcome: pd.DataFrame) -> pd.DataFrame:
    """A multivariable Cox model of the complete cases, with the test of proportional hazards.

    Parameters
    ----------
    x
        Samples by covariates. One that is constant, or unknown for over half of the samples, is left out. A column of
        text has a row for each category but its commonest, or but the first of a pandas Categorical.
    outcome
        `time` and `event` (1 for an event, 0 for censored), as ``Cohort.outcome`` gives. Rows are matched by label, and
        samples without follow-up are left out.

    Returns
    -------
    DataFrame
        By `covariate`: `hazard_ratio` with `low` and `high` (95%), `p`, `p_proportional`, `patients`, and a
        category's `reference`. One without events has no estimate. The table is empty if the model has no fit.

    Examples
    --------
    >>> hd.stats.cox_table(cohort.clinical[["age", "hpv"]], outcome)["covariate"].tolist()
    ['age', 'hpv: positive']
    """
    from lifelines import CoxPHFitter
    from lifelines.exceptions import ConvergenceError, ConvergenceWarning
    from lifelines.statistics import proportional_hazard_test

    outcome = with_follow_up(as_outcome(outcome, rows_of=x).reset_index(drop=True))
    followed = (x if isinstance(x, pd.DataFrame) else as_frame(x)).reset_index(drop=True).loc[outcome.index]
    complete = informative(informative(followed).dropna())
    design, at_risk, references = _design(complete, outcome["event"][complete.index])
    x = informative(design.set_axis([f"covariate_{place}" for place in range(design.shape[1])], axis=1)[at_risk])
    data = x.join(outcome)
    columns = ["covariate", "hazard_ratio", "low", "high", "p", "p_proportional", "patients", "reference"]
    try:
        with silenced(ConvergenceWarning), np.errstate(all="ignore"):
            fit = CoxPHFitter().fit(data, "time", "event")
            summary, proportional = fit.summary, proportional_hazard_test(fit, data, time_transform="km").summary["p"]
    except (ConvergenceError, ValueError, ZeroDivisionError, np.linalg.LinAlgError):
        return pd.DataFrame(columns=columns)
    estimates = summary[["exp(coef)", "exp(coef) lower 95%", "exp(coef) upper 95%", "p"]]
    # lifelines returns the last iterate of a monotone likelihood; its standard error gives it away.
    estimates = estimates.where(summary["se(coef)"] * x.std().to_numpy() < 5, axis=0)
    table = estimates.assign(p_proportional=proportional)
    table = table.reindex([f"covariate_{place}" for place in range(design.shape[1])]).set_axis(design.columns)
    return table.assign(patients=len(complete), reference=references).reset_index().set_axis(columns, axis=1)
