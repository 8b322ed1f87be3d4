"""Cohorts that record response to a treatment, and how well a score tells their responders from the others."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import ndtr
from scipy.stats import rankdata

from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import Unsupported
from hnsc_dist.stats.accuracy import Z95, Followup

THIS_COHORT = "this cohort"
LEAST_IN_CLASS = 8
AUC_COLUMNS = ["patients", "responders", "auc", "low", "high"]


def treated_cohorts(cohort: Cohort, others: Mapping[str, Cohort]) -> dict[str, Cohort]:
    """Those with any known response, by name."""
    everyone = {THIS_COHORT: cohort, **others}
    return {name: one for name, one in everyone.items() if "response" in one.clinical.dropna(axis=1, how="all")}


def responded(cohort: Cohort, among: pd.Index) -> pd.Series:
    """For those of these patients whose response is known. Raises `Unsupported` where they are too few."""
    known = cohort.clinical["response"].reindex(among).dropna() == "R"
    if min(known.sum(), (~known).sum()) < LEAST_IN_CLASS:
        raise Unsupported(f"it needs {LEAST_IN_CLASS} responders and as many others")
    return known


def auc_row(score: pd.Series, response: pd.Series) -> list[float]:
    """The `AUC_COLUMNS` of a score that was not fitted to these patients. Above 0.5, responders score higher."""
    # Responders count as the earlier events, which makes the concordance an AUC.
    auc = Followup(~response, response).harrell(score)
    bounds = (auc.value + Z95 * auc.se * np.array([0, -1, 1])).clip(0, 1)
    return [len(response), int(response.sum()), *bounds]


def aucs(scores: np.ndarray, responses: np.ndarray) -> np.ndarray:
    """Of each column of `scores`, for the same column of `responses`."""
    responders = responses.sum(axis=0)
    wins = (rankdata(scores, axis=0) * responses).sum(axis=0) - responders * (responders + 1) / 2
    return np.asarray(wins / (responders * (len(responses) - responders)))


def auc_precision(rows: pd.DataFrame) -> pd.Series:
    """One over the variance of each row's AUC, where the score tells nothing."""
    return 12 * rows["responders"] * (rows["patients"] - rows["responders"]) / (rows["patients"] + 1)


def pooled_auc(rows: pd.DataFrame) -> dict[str, float]:
    """From a row of `AUC_COLUMNS` a cohort: van Elteren's test, two-sided, and the mean AUC that it weighs."""
    precision = auc_precision(rows)
    auc, se = np.average(rows["auc"], weights=precision), precision.sum() ** -0.5
    pooled = {"auc": auc, "low": max(auc - Z95 * se, 0), "high": min(auc + Z95 * se, 1)}
    return {"cohorts": len(rows), "patients": rows["patients"].sum(), **pooled, "p": 2 * ndtr(-abs(auc - 0.5) / se)}
