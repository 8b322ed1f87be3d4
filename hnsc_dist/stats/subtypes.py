"""Subtypes of a cohort from any features: consensus clusters, whether they are stable, and how they survive."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from math import nan

import numpy as np
import pandas as pd
import xarray as xr

from hnsc_dist.errors import Skipped, Unsupported, attempt
from hnsc_dist.stats import stability
from hnsc_dist.stats.consensus import Algorithm, consensus_cluster, consensus_matrix
from hnsc_dist.stats.survival import GroupSurvival, compare_survival, logrank_p

MIN_PATIENTS = 20
LARGEST_K = 8
_PATIENTS_A_CLUSTER = 10
_HEATMAP_SIDE = 400
ARTIFACT = "artifact"
_EVIDENCE = """grade stable follows smallest recurrence valley p_valley crossing crossing_in_one_cloud
p_crossing ambiguity separation area delta_area""".split()


@dataclass(frozen=True)
class Lookalike:
    """Something simpler than a subtype that gives the same groups."""

    name: str
    """To end "They follow ...", as "the carriers of TP53"."""
    explains_away: bool
    """False where real subtypes may well follow it, as those of expression may follow one gene."""


Explain = Callable[[pd.Series], Lookalike | None]


@dataclass(frozen=True)
class Subtypes:
    groups: pd.Series
    """By patient, numbered from 1 by decreasing size, unless named after an earlier run's."""
    k: int
    consensus: xr.Dataset
    heatmap: pd.DataFrame
    survival: GroupSurvival | Skipped
    """The comparison of their survival, or why there is none."""

    @property
    def stable(self) -> bool:
        return bool(self.consensus["stable"].sel(k=self.k))

    @property
    def grade(self) -> str:
        """One of "distinct", which alone is stable, "continuum", "artifact" and "none"."""
        return str(self.consensus["grade"].sel(k=self.k).item())

    @property
    def follows(self) -> str:
        """The name of the groups' `Lookalike`, if they have one."""
        return str(self.consensus["follows"].sel(k=self.k).item())

    def other_ks(self, grade: str) -> list[int]:
        ks = self.consensus["k"][self.consensus["grade"] == grade].to_numpy().tolist()
        return [k for k in ks if k != self.k]

    @property
    def p(self) -> float:
        return self.survival.p if isinstance(self.survival, GroupSurvival) else nan

    @property
    def evidence(self) -> pd.DataFrame:
        table = self.consensus[_EVIDENCE].to_dataframe().reset_index()
        table.insert(1, "chosen", table["k"] == self.k)
        return table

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
        return replace(self, groups=groups, survival=attempt(compare_survival, groups, outcome))

    def p_by_k(self, outcome: pd.DataFrame) -> pd.Series:
        return pd.Series({int(k): self.p_at(k, outcome) for k in self.consensus["k"].to_numpy()}).dropna()

    def p_at(self, k: int, outcome: pd.DataFrame) -> float:
        with suppress(Unsupported, KeyError):
            return logrank_p(self.consensus["labels"].sel(k=k).to_series(), outcome)
        return nan


def _named_like(labels: pd.Series, earlier: pd.Series, k: int) -> np.ndarray:
    """The numbers 1 to k, given out so that as many patients as can keep their earlier one."""
    from scipy.optimize import linear_sum_assignment

    before = pd.to_numeric(earlier, errors="coerce").reindex(labels.index).to_numpy()
    kept = np.array([[((labels == new) & (before == old)).sum() for old in range(1, k + 1)] for new in range(1, k + 1)])
    # Where nothing decides, a cluster keeps the number that its size gave it.
    return linear_sum_assignment(kept + np.eye(k) / (k + 1), maximize=True)[1][labels.to_numpy() - 1] + 1


def _with_lookalikes(consensus: xr.Dataset, explain: Explain | None) -> xr.Dataset:
    """Say what each supported division follows, grade those that are explained away as artifacts, and choose again."""
    table = consensus[["grade", "stable", "recurrence", "p_crossing", "smallest"]].to_dataframe().assign(follows="")
    for k in table.index[table["grade"] != stability.NOTHING]:
        if explain and (lookalike := explain(consensus["labels"].sel(k=k).to_series())):
            table.loc[k, "follows"] = lookalike.name
            if lookalike.explains_away:
                table.loc[k, ["grade", "stable"]] = ARTIFACT, False
    k = stability.best_k(table, consensus.sizes["sample"])
    consensus = consensus.assign({name: ("k", table[name].to_numpy()) for name in ("grade", "stable", "follows")})
    return consensus.assign_attrs(best_k=k, grade=table["grade"][k], stable=bool(table["stable"][k]))


def from_consensus(
    consensus: xr.Dataset,
    outcome: pd.DataFrame,
    k: int | None = None,
    like: pd.Series | None = None,
    explain: Explain | None = None,
) -> Subtypes:
    """`like` is an earlier run's groups, whose names the new ones take. `explain` is a `Describer`'s `lookalikes`."""
    consensus = _with_lookalikes(consensus, explain)
    k = k or int(consensus.attrs["best_k"])
    if like is not None:
        consensus = consensus.assign(labels=consensus["labels"].copy())
        consensus["labels"].loc[k] = _named_like(consensus["labels"].sel(k=k).to_series(), like, k)
    groups = consensus["labels"].sel(k=k).to_series().rename("group").rename_axis("patient")
    heatmap = consensus_matrix(consensus, k, most=_HEATMAP_SIDE)
    return Subtypes(groups, k, consensus, heatmap, attempt(compare_survival, groups, outcome))


def candidate_ks(patients: int, largest: int, k: int | None = None) -> list[int]:
    if patients < MIN_PATIENTS:
        raise Unsupported(f"subtyping needs {MIN_PATIENTS} patients, and there are {patients}")
    return list(range(2, max(min(largest, patients // _PATIENTS_A_CLUSTER), k or 2) + 1))


def find_subtypes(
    features: pd.DataFrame,
    outcome: pd.DataFrame,
    *,
    k: int | None = None,
    algorithm: Algorithm = "spectral",
    resamples: int = 100,
    seed: int = 0,
    like: pd.Series | None = None,
    explain: Explain | None = None,
    only_k: bool = False,
) -> Subtypes:
    """Survival plays no part in the clusters or in k, so the log-rank test is valid as it stands.

    With `only_k`, no other number of clusters than `k` is tried.
    """
    ks = candidate_ks(len(features), LARGEST_K, k)
    consensus = consensus_cluster(
        features, [k] if k and only_k else ks, resamples=resamples, algorithm=algorithm, seed=seed
    )
    return from_consensus(consensus, outcome, k, like, explain)
