"""Known prognostic factors, and a risk group's hazard ratio beside them."""

import numpy as np
import pandas as pd

from hnsc_dist.contracts import layers
from hnsc_dist.contracts.covariates import coding_of
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.stats.cox_models import clinical_covariates, cox_table, informative

_NEVER_SMOKED = r"^(?:1(?:\.0)?|never.*|lifelong non.*|non-?smoker)$"


def _ever_smoked(clinical: pd.DataFrame) -> pd.Series:
    """From a column of words, or from TCGA's indicator, in which 1 is a lifelong non-smoker."""
    for name, column in clinical.items():
        if "smok" in name.lower() and (column.dtype == object or "tobacco_smoking_history" in name.lower()):
            never = column.dropna().astype(str).str.lower().str.match(_NEVER_SMOKED + "|^no$")
            if never.any():
                return (~never).astype(float).reindex(clinical.index)
    return pd.Series(np.nan, clinical.index)


def usual_factors(cohort: Cohort) -> pd.DataFrame:
    table = clinical_covariates(cohort.clinical)
    table["male"] = cohort.clinical.reindex(columns=["sex"])["sex"].map({"female": 0.0, "male": 1.0})
    table["ever smoked"] = _ever_smoked(cohort.clinical)
    mutated = layers.load_or_empty(cohort, "mutations", ["TP53"])
    table["TP53 mutated"] = mutated.get("TP53", np.nan)
    return table.astype(float)


def known_factors(cohort: Cohort) -> pd.DataFrame:
    """What a hazard ratio is adjusted for: the study's `covariates` and no others, or else the `usual_factors`."""
    return usual_factors(cohort) if cohort.question.covariates is None else coding_of(cohort).for_table(cohort.clinical)


def hazard_ratios(groups: pd.Series, known: pd.DataFrame, outcome: pd.DataFrame) -> pd.DataFrame:
    x = informative(
        pd.concat([(groups == "high").astype(float).rename("high risk (held-out)"), known.loc[groups.index]], axis=1)
    )
    tables = [cox_table(x[[name]], outcome).assign(model="univariable") for name in x]
    tables.append(cox_table(x, outcome).assign(model="multivariable"))
    return pd.concat([table for table in tables if len(table)] or tables[-1:], ignore_index=True)
