"""What a risk score goes with: subgroups, pathways and immune cells."""

import pandas as pd

from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import attempt
from hnsc_dist.stats.association import spearman
from hnsc_dist.stats.enrichment import ssgsea
from hnsc_dist.stats.survival import GroupSurvival, compare_survival

_LEAST_IN_SUBGROUP = 30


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
        name: attempt(compare_survival, subgroup, outcome)
        for name, subgroup in members.items()
        if len(subgroup) >= _LEAST_IN_SUBGROUP
    }
    return {name: survival for name, survival in compared.items() if survival}


def set_scores_against_risk(cohort: Cohort, expression: pd.DataFrame, risk: pd.Series) -> pd.DataFrame:
    """Spearman's correlation of each pathway's and immune cell's ssGSEA score with the risk."""
    tables = [pd.DataFrame(columns=["kind", "set", "rho", "p", "q"])]
    for kind in ("pathways", "immune_cells"):
        if (sets := cohort.knowledge(kind)) is not None and (scores := ssgsea(expression, sets)).shape[1]:
            tables.append(spearman(scores, risk).rename_axis("set").reset_index().assign(kind=kind)[tables[0].columns])
    return pd.concat(tables[1:] or tables, ignore_index=True).sort_values("p", kind="stable")
