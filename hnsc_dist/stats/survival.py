"""Survival of groups: Kaplan-Meier curves and the log-rank test, by lifelines."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from hnsc_dist.errors import Unsupported
from hnsc_dist.stats.outcome import as_outcome, risk_sets, with_follow_up

MIN_EVENTS = 10


@dataclass(frozen=True)
class GroupSurvival:
    curves: pd.DataFrame
    """A row for each group and time: `survival` with `low` and `high`, `at_risk` just before it, and `censored`."""
    p: float
    patients: int
    events: int


def _known(groups: pd.Series, outcome: pd.DataFrame) -> pd.DataFrame:
    groups = groups.dropna()
    data = with_follow_up(as_outcome(outcome, rows_of=groups).assign(group=groups.array))
    if data["event"].sum() < MIN_EVENTS:
        raise Unsupported(f"a survival test needs {MIN_EVENTS} events, and these patients have {data['event'].sum()}")
    if data["group"].nunique() < 2:
        raise Unsupported("all patients with follow-up are in one group")
    return data


def logrank_p(groups: pd.Series, outcome: pd.DataFrame) -> float:
    from lifelines.statistics import multivariate_logrank_test

    data = _known(groups, outcome)
    return float(multivariate_logrank_test(data["time"], pd.factorize(data["group"])[0], data["event"]).p_value)


def _curve(data: pd.DataFrame) -> pd.DataFrame:
    from lifelines import KaplanMeierFitter

    fit = KaplanMeierFitter().fit(data["time"], data["event"])
    columns = np.c_[
        fit.timeline, fit.survival_function_, fit.confidence_interval_, fit.event_table[["at_risk", "censored"]]
    ]
    return pd.DataFrame(columns, columns=["time", "survival", "low", "high", "at_risk", "censored"])


def compare_survival(groups: pd.Series, outcome: pd.DataFrame) -> GroupSurvival:
    """Kaplan-Meier curves of groups, and the log-rank test.

    The p-value is valid only if the groups were formed without looking at this outcome.

    Parameters
    ----------
    groups
        Each patient's group. Patients without one are left out.
    outcome
        `time` and `event` (1 for an event, 0 for censored), as ``Cohort.outcome`` gives. Rows are matched by label, and
        samples without follow-up are left out.

    Returns
    -------
    GroupSurvival
        The `curves`, `p`, and the numbers of `patients` and `events`.

    Examples
    --------
    >>> hd.stats.compare_survival(cohort.clinical["sex"], outcome).patients
    150
    """
    data = _known(groups, outcome)
    curves = pd.concat({group: _curve(members) for group, members in data.groupby("group")}, names=["group", None])
    curves = curves.reset_index("group").reset_index(drop=True)
    return GroupSurvival(curves, logrank_p(groups, outcome), len(data), int(data["event"].sum()))


def adjusted_p(groups: pd.Series, strata: pd.DataFrame, outcome: pd.DataFrame) -> float:
    """The log-rank test within strata, such as HPV status; NaN where there is only one, or too few events."""
    data = outcome.join(groups.rename("group"), how="inner").join(strata).dropna()
    members = pd.get_dummies(data["group"]).to_numpy(float)[:, 1:]
    parts = data.groupby(list(strata.columns)).indices.values()
    if len(parts) < 2 or not members.shape[1] or data["event"].sum() < MIN_EVENTS:
        return np.nan
    excess, variance = np.zeros(members.shape[1]), np.zeros((members.shape[1],) * 2)
    for rows in (rows for rows in parts if data["event"].iloc[rows].any()):
        sets = risk_sets(data.iloc[rows])
        ordered, at_risk = members[rows][sets.order], sets.deaths[:, 1]
        shares = sets.sum_at_risk(ordered) / at_risk[:, None]
        weights = sets.tied * (at_risk - sets.tied) / np.maximum(at_risk - 1, 1)
        excess += sets.event @ ordered - sets.tied @ shares
        variance += np.diag(weights @ shares) - (shares.T * weights) @ shares
    return float(chdtrc(np.linalg.matrix_rank(variance), excess @ np.linalg.pinv(variance) @ excess))
