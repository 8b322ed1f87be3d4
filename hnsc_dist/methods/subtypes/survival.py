"""Whether the subtypes tell anything about survival that the clinical covariates do not."""

from dataclasses import dataclass

import pandas as pd
from scipy.special import chdtrc

from hnsc_dist.errors import Unsupported
from hnsc_dist.stats.covariates import Coding
from hnsc_dist.stats.cox_models import cox_table, fit_linear_risk, informative, informative_covariates
from hnsc_dist.stats.outcome import risk_sets
from hnsc_dist.stats.survival import MIN_EVENTS


@dataclass(frozen=True)
class Adjusted:
    hazard_ratios: pd.DataFrame
    """Of each group against the `reference`, and of each covariate, in one Cox model of the complete cases."""
    reference: int
    covariates: list[str]
    p: float
    """Of the likelihood ratio between the models with and without the groups."""


def adjusted_survival(
    groups: pd.Series, clinical: pd.DataFrame, outcome: pd.DataFrame, names: list[str] | None = None
) -> Adjusted:
    """The largest group is the reference. In the test a covariate's missing values count as its mean."""
    outcome = outcome[outcome.index.isin(groups.index)]
    groups = groups[outcome.index]
    if outcome["event"].sum() < MIN_EVENTS or groups.nunique() < 2:
        raise Unsupported(f"that needs {MIN_EVENTS} events, and two groups with follow-up")
    coding, clinical = Coding.of(clinical, names), clinical.loc[outcome.index]
    covariates = informative(coding.encode(clinical))
    if not covariates.shape[1]:
        raise Unsupported("no covariate is known for half of the patients")
    reference = int(groups.value_counts().sort_index().idxmax())
    members = pd.get_dummies(groups).drop(columns=reference).add_prefix("group ")
    both, sets = members.join(covariates), risk_sets(outcome)
    full, clinical_only = fit_linear_risk(both, outcome), fit_linear_risk(covariates, outcome)
    gain = sets.deviance(clinical_only(covariates).to_numpy()) - sets.deviance(full(both).to_numpy())
    order = [reference, *sorted(set(groups) - {reference})]
    named = groups.astype(pd.CategoricalDtype(order)).rename("group")
    table = cox_table(pd.concat([named, coding.for_table(clinical)], axis=1), outcome)
    p = float(chdtrc(members.shape[1], max(gain, 0)))
    return Adjusted(table, reference, informative_covariates(coding, clinical), p)
