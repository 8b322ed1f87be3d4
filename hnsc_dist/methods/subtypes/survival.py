"""Whether the subtypes tell anything about survival that the clinical covariates do not."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr

from hnsc_dist.errors import Unsupported
from hnsc_dist.stats.accuracy import Z95
from hnsc_dist.stats.cox_models import clinical_covariates, fit_linear_risk, informative
from hnsc_dist.stats.outcome import risk_sets
from hnsc_dist.stats.survival import MIN_EVENTS


@dataclass(frozen=True)
class Adjusted:
    hazard_ratios: pd.DataFrame
    """Of each group against the `reference`, and of each covariate, in one Cox model."""
    reference: int
    covariates: list[str]
    p: float
    """Of the likelihood ratio between the models with and without the groups."""


def adjusted_survival(groups: pd.Series, clinical: pd.DataFrame, outcome: pd.DataFrame) -> Adjusted:
    """The largest group is the reference. A covariate's missing values count as its mean."""
    outcome = outcome[outcome.index.isin(groups.index)]
    groups = groups[outcome.index]
    if outcome["event"].sum() < MIN_EVENTS or groups.nunique() < 2:
        raise Unsupported(f"that needs {MIN_EVENTS} deaths, and two groups with follow-up")
    covariates = informative(clinical_covariates(clinical).loc[outcome.index])
    if not covariates.shape[1]:
        raise Unsupported("no covariate is known for half of the patients")
    reference = int(groups.value_counts().sort_index().idxmax())
    members = pd.get_dummies(groups).drop(columns=reference).add_prefix("group ")
    both, sets = members.join(covariates), risk_sets(outcome)
    full, clinical_only = fit_linear_risk(both, outcome), fit_linear_risk(covariates, outcome)
    gain = sets.deviance(clinical_only(covariates).to_numpy()) - sets.deviance(full(both).to_numpy())
    table = pd.DataFrame(
        {
            "hazard_ratio": np.exp(full.coef),
            "low": np.exp(full.coef - Z95 * full.se),
            "high": np.exp(full.coef + Z95 * full.se),
            "p": 2 * ndtr(-np.abs(full.coef / full.se)),
        }
    )
    p = float(chdtrc(members.shape[1], max(gain, 0)))
    return Adjusted(table.rename_axis("covariate").reset_index(), reference, covariates.columns.tolist(), p)
