"""Subtypes of a cohort from any features: consensus clusters, whether they are stable, and how they survive."""

from contextlib import suppress
from dataclasses import dataclass, replace
from math import nan

import numpy as np
import pandas as pd
import xarray as xr

from hnsc_dist.errors import Unsupported
from hnsc_dist.stats.consensus import Algorithm, consensus_cluster, consensus_matrix
from hnsc_dist.stats.survival import GroupSurvival, compare_survival, logrank_p

MIN_PATIENTS = 20
LARGEST_K = 8
_PATIENTS_A_CLUSTER = 10
_HEATMAP_SIDE = 400


@dataclass(frozen=True)
class Subtypes:
    groups: pd.Series
    """By patient, numbered from 1 by decreasing size."""
    k: int
    consensus: xr.Dataset
    heatmap: pd.DataFrame
    survival: GroupSurvival | str
    """The comparison of overall survival, or why there is none."""

    @property
    def stable(self) -> bool:
        return bool(self.consensus["stable"].sel(k=self.k))

    @property
    def p(self) -> float:
        return nan if isinstance(self.survival, str) else self.survival.p

    @property
    def evidence(self) -> pd.DataFrame:
        columns = ["area", "delta_area", "ambiguity", "separation", "smallest", "stable"]
        return self.consensus[columns].to_dataframe().reset_index().assign(chosen=lambda table: table["k"] == self.k)

    @property
    def stored(self) -> xr.Dataset:
        """All that is needed to rebuild any consensus matrix."""
        return self.consensus[["labels", "resampled", "tree", "cdf"]]

    @property
    def clusters(self) -> pd.Series:
        """The consensus clusters themselves."""
        return self.consensus["labels"].sel(k=self.k).to_series()

    def regrouped(self, labels: np.ndarray, outcome: pd.DataFrame) -> "Subtypes":
        groups = pd.Series(labels, self.groups.index, name="group")
        return replace(self, groups=groups, survival=survival_or_reason(groups, outcome))

    def p_at(self, k: int, outcome: pd.DataFrame) -> float:
        with suppress(Unsupported, KeyError):
            return logrank_p(self.consensus["labels"].sel(k=k).to_series(), outcome)
        return nan


def survival_or_reason(groups: pd.Series, outcome: pd.DataFrame) -> GroupSurvival | str:
    try:
        return compare_survival(groups, outcome)
    except Unsupported as reason:
        return str(reason)


def from_consensus(consensus: xr.Dataset, outcome: pd.DataFrame, k: int | None = None) -> Subtypes:
    k = k or int(consensus.attrs["best_k"])
    groups = consensus["labels"].sel(k=k).to_series().rename("group").rename_axis("patient")
    heatmap = consensus_matrix(consensus, k, most=_HEATMAP_SIDE)
    return Subtypes(groups, k, consensus, heatmap, survival_or_reason(groups, outcome))


def candidate_ks(patients: int, largest: int, k: int | None = None) -> list[int]:
    if patients < MIN_PATIENTS:
        raise Unsupported(f"subtyping needs {MIN_PATIENTS} patients, and there are {patients}")
    return list(range(2, max(min(largest, patients // _PATIENTS_A_CLUSTER), k or 2) + 1))


def find_subtypes(
    features: pd.DataFrame,
    outcome: pd.DataFrame,
    *,
    k: int | None = None,
    algorithm: Algorithm = "ward",
    resamples: int = 100,
    seed: int = 0,
) -> Subtypes:
    """Survival plays no part in the clusters or in k, so the log-rank test is valid as it stands."""
    ks = candidate_ks(len(features), LARGEST_K, k)
    return from_consensus(
        consensus_cluster(features, ks, resamples=resamples, algorithm=algorithm, seed=seed), outcome, k
    )
