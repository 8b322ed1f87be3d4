"""Whether a covariate explains a prognostic finding: what is left of it between patients who are alike in that one."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtri, ndtri

from hnsc_dist.stats.accuracy import Z95, Estimate
from hnsc_dist.stats.evaluation import Evaluation
from hnsc_dist.stats.survival import adjusted_p

_ALPHA = 0.05
# Of a model's margin over a coin toss, and of a log-rank statistic, which grows with the square of an effect.
_SHARE_OF_MARGIN, _SHARE_OF_STATISTIC = 1 / 5, 1 / 2
WITHIN_COLUMNS = ["model", "endpoint", "covariate", "patients", "c_index", "c_within", "low", "high", "explains"]


def _concordance(evaluation: Evaluation, model: str, strata: np.ndarray) -> Estimate:
    """Of the pairs within a fold and a stratum. A patient whose stratum is NaN is in no pair."""
    apart = evaluation.comparable + np.nan_to_num(strata) * (evaluation.comparable.max() + 1)
    risks = [np.where(np.isnan(strata), np.nan, repeat[model]) for repeat in evaluation.held_out]
    return Estimate.mean([evaluation.followup.harrell(risk, sets) for risk, sets in zip(risks, apart, strict=True)])


def accuracy_within(evaluation: Evaluation, model: str, strata: pd.DataFrame) -> pd.DataFrame:
    """A row a covariate, the most telling first: C where it is known, and C between patients who are alike in it.

    It `explains` the model where that takes a fifth of the margin over 0.5, and more than chance would.
    """
    rows = []
    for name, column in strata.reindex(evaluation.outcome.index).items():
        known = _concordance(evaluation, model, column.to_numpy() * 0)
        alike = _concordance(evaluation, model, column.to_numpy())
        lost, margin = known - alike, Z95 * evaluation.widening * alike.se
        explains = lost.value > max(_SHARE_OF_MARGIN * (known.value - 0.5), ndtri(1 - _ALPHA) * lost.se)
        interval = alike.value, max(alike.value - margin, 0), min(alike.value + margin, 1)
        rows.append((model, evaluation.endpoint, name, column.count(), known.value, *interval, bool(explains)))
    return pd.DataFrame(rows, columns=WITHIN_COLUMNS).sort_values("c_within", ignore_index=True)


class Explanation(NamedTuple):
    covariate: str
    p: float
    """Of the log-rank test within its strata."""


def explanation_of_groups(groups: pd.Series, strata: pd.DataFrame, outcome: pd.DataFrame) -> Explanation | None:
    """The covariate within whose strata the groups' difference in survival loses half its statistic, and its p."""
    found, freedom = [], groups.nunique() - 1
    for name, column in strata.items():
        within = adjusted_p(groups, column.to_frame(), outcome)
        if within > _ALPHA:
            overall = adjusted_p(groups, (column * 0).to_frame(), outcome, least_strata=1)
            if overall <= _ALPHA and chdtri(freedom, within) < (1 - _SHARE_OF_STATISTIC) * chdtri(freedom, overall):
                found.append(Explanation(str(name), within))
    return max(found, key=lambda explanation: explanation.p, default=None)
