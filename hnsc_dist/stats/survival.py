"""Survival of groups: Kaplan-Meier curves by lifelines, and the log-rank test."""

from collections.abc import Iterable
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


def _logrank(data: pd.DataFrame, strata: Iterable[np.ndarray]) -> float:
    """`strata` are sets of rows. A run repeats this test for every k and grouping, which lifelines' is too slow for."""
    members = np.eye(data["group"].nunique())[pd.factorize(data["group"])[0], 1:]
    excess, variance = np.zeros(members.shape[1]), np.zeros((members.shape[1],) * 2)
    for rows in strata:
        if not data["event"].iloc[rows].any():
            continue
        sets = risk_sets(data.iloc[rows])
        ordered, at_risk = members[rows][sets.order], sets.deaths[:, 1]
        shares = sets.sum_at_risk(ordered) / at_risk[:, None]
        weights = sets.tied * (at_risk - sets.tied) / np.maximum(at_risk - 1, 1)
        excess += sets.event @ ordered - sets.tied @ shares
        variance += np.diag(weights @ shares) - (shares.T * weights) @ shares
    # A group that leaves before the first event adds no degree of freedom, and alone gives no evidence.
    freedom = max(np.linalg.matrix_rank(variance), 1)
    return float(chdtrc(freedom, max(excess @ np.linalg.pinv(variance) @ excess, 0)))


def logrank_p(groups: pd.Series, outcome: pd.DataFrame) -> float:
    data = _known(groups, outcome)
    return _logrank(data, [np.arange(len(data))])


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
    curves = pd.concat(
        {group: _curve(members) for group, members in data.groupby("group", observed=True)}, names=["group", None]
    )
    curves = curves.reset_index("group").reset_index(drop=True)
    return GroupSurvival(curves, logrank_p(groups, outcome), len(data), int(data["event"].sum()))


def adjusted_p(groups: pd.Series, strata: pd.DataFrame, outcome: pd.DataFrame, least_strata: int = 2) -> float:
    """The log-rank test within strata, such as HPV status; NaN with too few strata or events."""
    strata = strata.add_prefix("stratum ")
    data = outcome.join(groups.rename("group"), how="inner").join(strata).dropna()
    parts = data.groupby(list(strata.columns)).indices.values()
    if len(parts) < least_strata or data["group"].nunique() < 2 or data["event"].sum() < MIN_EVENTS:
        return np.nan
    return _logrank(data, parts)
