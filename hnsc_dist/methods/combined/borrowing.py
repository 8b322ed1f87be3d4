"""What other cancers can lend a cohort: a linear score for each part, and how much it was worth in an unseen cancer.

The score is one Newton step from zero on the lenders' Cox likelihoods, a stratum a cancer. With each cancer's gradient
U and information I, it is ``beta = (sum(I) + penalty) ** -1 sum(U)``. For a layer, the step starts from each cancer's
own clinical model, so the score holds what the clinic does not know.

Its weight is measured by leaving out each lender in turn: ``sum(beta' U) / sum(beta' I beta)``, with the beta of the
others. It is then shrunk by its own uncertainty, so lenders that know nothing lend nothing.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import solve

from hnsc_dist.stats.cox_models import fit_linear_risk
from hnsc_dist.stats.penalized import expected_events

LEAST_EVENTS = 10
# Of the log hazard that a layer explains in the same way in all cancers.
_PRIOR_VARIANCE = 0.3
# Two standard errors. Each lender also trains the others' scores, which doubles the variance of the test.
_LEAST_CHI_SQUARE = 2 * 2**2
_PARTS_OF_A_LONE_CANCER = 5


@dataclass(frozen=True)
class Loan:
    coef: pd.Series
    weight: float
    cancers: list[str]
    patients: int

    def __bool__(self) -> bool:
        return self.weight > 0


@dataclass(frozen=True)
class _Stratum:
    gradient: np.ndarray
    root: np.ndarray
    """Patient by feature. Its cross-product is the information."""

    @staticmethod
    def of(x: pd.DataFrame, outcome: pd.DataFrame, known_risk: pd.Series) -> "_Stratum":
        expected = expected_events(known_risk[outcome.index].to_numpy(), outcome).astype(np.float32)
        values = x.loc[outcome.index]
        centered = (values - values.mean()).fillna(0).to_numpy(np.float32)
        centered = centered - expected @ centered / expected.sum()
        return _Stratum(centered.T @ (outcome["event"].to_numpy() - expected), centered * np.sqrt(expected)[:, None])

    @property
    def information(self) -> np.ndarray:
        return self.root.T @ self.root


def _with_enough_events(groups: Iterable[tuple[str, pd.DataFrame]]) -> dict[str, pd.DataFrame]:
    return {name: outcome for name, outcome in groups if outcome["event"].sum() >= LEAST_EVENTS}


def _weight_in_unseen(strata: list[_Stratum], gradient: np.ndarray, information: np.ndarray) -> float:
    score, variance = 0.0, 0.0
    for left_out in strata:
        beta = solve(information - left_out.information, gradient - left_out.gradient, assume_a="pos")
        score += float(beta @ left_out.gradient)
        variance += float(np.square(left_out.root @ beta).sum())
    if score <= 0:
        return 0.0
    return score / variance * max(0.0, 1 - _LEAST_CHI_SQUARE * variance / score**2)


def lend(x: pd.DataFrame, outcome: pd.DataFrame, cancers: pd.Series, covariates: pd.DataFrame | None) -> Loan:
    """`x` is the lenders' z-scores of a layer, beside their `covariates`; or their clinical variables, beside none."""
    followed = outcome[outcome.index.isin(x.dropna(how="all").index)]
    by_cancer = _with_enough_events(followed.groupby(cancers))
    groups = by_cancer
    if len(by_cancer) == 1:
        (lone,) = by_cancer.values()
        groups = _with_enough_events(lone.groupby(lone.groupby("event").cumcount() % _PARTS_OF_A_LONE_CANCER))
    if len(groups) < 2:
        return Loan(pd.Series(dtype=float), 0.0, [], 0)
    lending = pd.concat(groups.values()).index
    x = x.loc[:, x.loc[lending].std() > 0]
    known_risk = pd.Series(0.0, followed.index)
    if covariates is not None:
        for patients in by_cancer.values():
            own = covariates.loc[patients.index]
            known_risk[patients.index] = fit_linear_risk(own, patients)(own)
    strata = [_Stratum.of(x, patients, known_risk) for patients in groups.values()]
    penalty = 1.0 if covariates is None else x.shape[1] / _PRIOR_VARIANCE
    gradient = np.sum([stratum.gradient for stratum in strata], axis=0)
    information = sum((stratum.information for stratum in strata), penalty * np.eye(x.shape[1], dtype=np.float32))
    return Loan(
        coef=pd.Series(solve(information, gradient, assume_a="pos"), x.columns, dtype=float),
        weight=_weight_in_unseen(strata, gradient, information),
        cancers=list(by_cancer),
        patients=len(lending),
    )
