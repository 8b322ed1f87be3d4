"""The paper's comparison of subtypings, each from another view of the same tumors."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hnsc_dist.annotation.describe import Describer, Description, agreement
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import Unsupported
from hnsc_dist.methods.tci.events import alteration_calls, call_degs
from hnsc_dist.methods.tci.settings import Settings
from hnsc_dist.stats.evaluation import YEAR
from hnsc_dist.stats.fdr import q_values
from hnsc_dist.stats.subtypes import Subtypes, find_subtypes
from hnsc_dist.stats.survival import GroupSurvival

_WORTH_NAMING = 10
ACTIVATION, TARGET_DEGS = "activation states", "target DEGs"


@dataclass(frozen=True)
class Comparison:
    subtypings: dict[str, Subtypes]
    descriptions: dict[str, Description]
    summary: pd.DataFrame
    agreement: pd.DataFrame

    def tables(self) -> dict[str, pd.DataFrame]:
        if not self.subtypings:
            return {}
        described = {name: description.tables("subtyping_") for name, description in self.descriptions.items()}
        tables = {
            kind: pd.concat(
                [parts[kind].assign(subtyping=name) for name, parts in described.items() if len(parts[kind])] or [table]
            )
            for kind, table in next(iter(described.values())).items()
        }
        groups = pd.DataFrame({name: found.groups for name, found in self.subtypings.items()}).reset_index()
        return tables | {
            "subtypings": self.summary,
            "subtyping_groups": groups,
            "subtyping_agreement": self.agreement.rename_axis("labeling").reset_index(),
        }


def _summary(name: str, found: Subtypes, description: Description, hpv: pd.Series) -> dict[str, object]:
    row: dict[str, object] = {
        "features": name,
        "sizes": ", ".join(map(str, found.groups.value_counts().sort_index())),
        "stable": found.stable,
    }
    row |= {"p": found.p, "p_given_hpv": description.p_adjusted}
    sizable = found.groups[found.groups.map(found.groups.value_counts()) >= _WORTH_NAMING]
    if hpv[sizable.index].nunique() == 2:
        shares = (hpv.dropna() == "positive").groupby(sizable).mean().rename(int)
        row |= {"most_hpv_group": shares.idxmax(), "its_hpv_share": shares.max()}
    if isinstance(found.survival, GroupSurvival) and len(curves := found.survival.curves.query("group in @sizable")):
        row["best_3y_survival_group"] = curves[curves["time"] <= 3 * YEAR].groupby("group")["survival"].min().idxmax()
    return row


def compare_subtypings(
    cohort: Cohort,
    describer: Describer,
    views: dict[str, pd.DataFrame],
    targets: list[str],
    settings: Settings,
    seed: int,
) -> Comparison:
    """`views` holds the drivers' alterations and activation states."""
    calls = alteration_calls(cohort)
    degs = call_degs(cohort, calls, settings)
    views = {
        "all SGAs": pd.DataFrame((calls.mutated + calls.amplified + calls.deleted).toarray() > 0, cohort.patients),
        "drivers": views["drivers"],
        "all DEGs": degs,
        TARGET_DEGS: degs[targets],
        ACTIVATION: views[ACTIVATION],
    }
    outcome, subtypings = describer.outcome, {}
    for name, features in views.items():
        if (varied := features.loc[:, features.to_numpy().max(axis=0) > features.to_numpy().min(axis=0)]).shape[1] >= 2:
            try:
                subtypings[name] = find_subtypes(
                    varied,
                    outcome,
                    k=settings.k or Settings.PAPER["k"],
                    algorithm=settings.clustering,
                    resamples=settings.resamples,
                    seed=seed,
                    explain=describer.lookalikes(of_mutations=name in ("all SGAs", "drivers")),
                    only_k=True,
                )
            except Unsupported:
                break
    groups = pd.DataFrame({name: found.groups for name, found in subtypings.items()}, cohort.patients)
    descriptions = {name: describer(found.groups) for name, found in subtypings.items()}
    hpv = cohort.clinical.reindex(columns=["hpv"])["hpv"]
    summary = pd.DataFrame([_summary(name, found, descriptions[name], hpv) for name, found in subtypings.items()])
    if len(summary):
        summary.insert(4, "q", q_values(summary["p"].to_numpy(np.float64)))
    return Comparison(subtypings, descriptions, summary, agreement(groups.join(describer.labelings)))
