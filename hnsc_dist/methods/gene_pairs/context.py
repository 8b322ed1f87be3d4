"""What a risk score goes with: subgroups, clinical factors, pathways and immune cells."""

import numpy as np
import pandas as pd

from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.methods import layers
from hnsc_dist.stats.association import spearman
from hnsc_dist.stats.cox_models import clinical_covariates, cox_table, informative
from hnsc_dist.stats.enrichment import ssgsea
from hnsc_dist.stats.subtypes import survival_or_reason
from hnsc_dist.stats.survival import GroupSurvival

_LEAST_IN_SUBGROUP = 30
_NEVER_SMOKED = r"^(?:1(?:\.0)?|never.*|lifelong non.*|non-?smoker)$"


def _ever_smoked(clinical: pd.DataFrame) -> pd.Series:
    """From a column of words, or from TCGA's indicator, in which 1 is a lifelong non-smoker."""
    for name, column in clinical.items():
        if "smok" in name.lower() and (column.dtype == object or "tobacco_smoking_history" in name.lower()):
            never = column.dropna().astype(str).str.lower().str.match(_NEVER_SMOKED + "|^no$")
            if never.any():
                return (~never).astype(float).reindex(clinical.index)
    return pd.Series(np.nan, clinical.index)


def factors(cohort: Cohort) -> pd.DataFrame:
    table = clinical_covariates(cohort.clinical)
    table["male"] = cohort.clinical.reindex(columns=["sex"])["sex"].map({"female": 0.0, "male": 1.0})
    table["ever smoked"] = _ever_smoked(cohort.clinical)
    mutated = layers.load_or_empty(cohort, "mutations", ["TP53"])
    table["TP53 mutated"] = mutated.get("TP53", np.nan)
    return table.astype(float)


def subgroup_survival(groups: pd.Series, known: pd.DataFrame, outcome: pd.DataFrame) -> dict[str, GroupSurvival]:
    age = 10 * known["age (decades)"]
    middle = age.quantile(0.5)
    subgroups = {
        "Stage I-II": known["stage"] <= 2,
        "Stage III-IV": known["stage"] >= 3,
        f"Age up to {middle:.0f}": age <= middle,
        f"Age over {middle:.0f}": age > middle,
        "Female": known["male"] == 0,
        "Male": known["male"] == 1,
        "Never smoked": known["ever smoked"] == 0,
        "Ever smoked": known["ever smoked"] == 1,
        "TP53 wild type": known["TP53 mutated"] == 0,
        "TP53 mutated": known["TP53 mutated"] == 1,
    }
    members = {name: groups[inside.reindex(groups.index)] for name, inside in subgroups.items()}
    compared = {
        name: survival_or_reason(own, outcome) for name, own in members.items() if len(own) >= _LEAST_IN_SUBGROUP
    }
    return {name: survival for name, survival in compared.items() if not isinstance(survival, str)}


def hazard_ratios(groups: pd.Series, known: pd.DataFrame, outcome: pd.DataFrame) -> pd.DataFrame:
    x = informative(
        pd.concat([(groups == "high").astype(float).rename("high risk (held-out)"), known.loc[groups.index]], axis=1)
    )
    tables = [cox_table(x[[name]], outcome).assign(model="univariable") for name in x]
    tables.append(cox_table(x, outcome).assign(model="multivariable"))
    return pd.concat([table for table in tables if len(table)] or tables[-1:], ignore_index=True)


def set_scores_against_risk(cohort: Cohort, expression: pd.DataFrame, risk: pd.Series) -> pd.DataFrame:
    """Spearman's correlation of each pathway's and immune cell's ssGSEA score with the risk."""
    tables = [pd.DataFrame(columns=["kind", "set", "rho", "p", "q"])]
    for kind in ("pathways", "immune_cells"):
        if (sets := cohort.knowledge(kind)) is not None and (scores := ssgsea(expression, sets)).shape[1]:
            tables.append(spearman(scores, risk).rename_axis("set").reset_index().assign(kind=kind)[tables[0].columns])
    return pd.concat(tables[1:] or tables, ignore_index=True).sort_values("p", kind="stable")
