"""Each score against HPV status, stage, site and survival.

Scores of rarely mutated sets are spikes on a floor, where textbook p-values are too small: `p` is by permutation.
"""

import numpy as np
import pandas as pd

from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.cube.schema import endpoint_title
from hnsc_dist.engine import random_stream
from hnsc_dist.stats.association import unit_columns
from hnsc_dist.stats.cox_models import clinical_covariates
from hnsc_dist.stats.fdr import q_values
from hnsc_dist.stats.outcome import risk_sets
from hnsc_dist.stats.screens import cox_screen
from hnsc_dist.stats.survival import MIN_EVENTS

HPV = "HPV-negative"
COLUMNS = ["variable", "score", "patients", "effect", "t", "highest_in", "p_paper", "p", "q"]
_PERMUTATIONS, _AT_ONCE = 5000, 250
_LEAST_IN_GROUP = 10
_SITE = r"(?i)^(?:site|subsite|primary_site.*|anatomic.*|tumou?r_site)$"


def _permutation_p(values: np.ndarray, design: np.ndarray, seed: int) -> np.ndarray:
    """Of the share of each column's variance that `design` explains."""
    values = unit_columns(values).astype(np.float32)
    basis = np.linalg.qr(design - design.mean(axis=0))[0].T.astype(np.float32)
    observed, rng = ((basis @ values) ** 2).sum(axis=0), random_stream(seed, "associations")
    exceeded, rows = np.zeros(values.shape[1]), np.tile(np.arange(len(values)), (_AT_ONCE, 1))
    for _ in range(_PERMUTATIONS // _AT_ONCE):
        null = ((basis[:, rng.permuted(rows, axis=1)] @ values) ** 2).sum(axis=0)
        exceeded += (null >= observed * (1 - 1e-5)).sum(axis=0)
    return (1 + exceeded) / (1 + _PERMUTATIONS)


def _by_group(scores: pd.DataFrame, groups: pd.Series, seed: int) -> pd.DataFrame:
    """With two groups, `effect` and Welch's `t` are of the later in order minus the earlier."""
    from scipy import stats

    values = scores.loc[groups.index]
    parts, means = [part.to_numpy() for _, part in values.groupby(groups)], values.groupby(groups).mean()
    table = pd.DataFrame({"highest_in": means.idxmax()})
    with np.errstate(all="ignore"):
        if len(parts) == 2:
            mean, spread = [part.mean(axis=0) for part in parts], [part.std(axis=0, ddof=1) for part in parts]
            t, p = stats.ttest_ind_from_stats(
                mean[1], spread[1], len(parts[1]), mean[0], spread[0], len(parts[0]), equal_var=False
            )
            table = table.assign(effect=mean[1] - mean[0], t=t, p_paper=p)
        else:
            table["p_paper"] = stats.f_oneway(*parts).pvalue
    return table.assign(
        p=_permutation_p(values.to_numpy(), pd.get_dummies(groups, drop_first=True).to_numpy(float), seed)
    )


def _by_survival(scores: pd.DataFrame, outcome: pd.DataFrame, seed: int) -> pd.DataFrame:
    """`effect` is the log hazard ratio for one standard deviation. The permutations are of the log-rank residuals."""
    values, time, event = scores.loc[outcome.index], outcome["time"].to_numpy(), outcome["event"].to_numpy()
    fits = cox_screen(values, time, event)
    residual = event - risk_sets(outcome).cumulative_hazard(np.zeros(len(time)), time)
    table = pd.DataFrame({"effect": fits["coef"] * values.std(), "t": fits["coef"] / fits["se"], "p_paper": fits["p"]})
    return table.assign(p=_permutation_p(values.to_numpy(), residual[:, None], seed))


def associations(scores: pd.DataFrame, cohort: Cohort, seed: int) -> pd.DataFrame:
    """A row for each variable and score that can be tested; `q` is across the scores of one variable."""
    clinical, scores = cohort.clinical.loc[scores.index], scores.loc[:, scores.max() > scores.min()]
    known = clinical_covariates(clinical)
    variables = {
        HPV: known["HPV-positive"].map({1: "HPV+", 0: "HPV-"}),
        "stage III-IV": known["stage"].map({0: "I-II", 1: "I-II", 2: "I-II", 3: "III-IV", 4: "III-IV"}),
    }
    if len(sites := clinical.columns[clinical.columns.str.match(_SITE)]):
        variables["site"] = clinical[sites[0]]
    tables = {}
    for name, groups in variables.items():
        groups = groups[groups.map(groups.value_counts()) >= _LEAST_IN_GROUP]
        if groups.nunique() > 1:
            tables[name] = _by_group(scores, groups, seed).assign(patients=len(groups))
    outcome = cohort.outcome().filter(scores.index, axis=0)
    if outcome["event"].sum() >= MIN_EVENTS and scores.shape[1]:
        tables[endpoint_title(cohort.endpoint)] = _by_survival(scores, outcome, seed).assign(patients=len(outcome))
    if not tables:
        return pd.DataFrame(columns=COLUMNS)
    corrected = {name: tests.assign(q=q_values(tests["p"])) for name, tests in tables.items()}
    table = pd.concat(corrected, names=COLUMNS[:2])
    return table.reset_index().reindex(columns=COLUMNS).sort_values(["p", "p_paper"], ignore_index=True)
