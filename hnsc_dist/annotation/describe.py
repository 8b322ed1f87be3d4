"""Describe any groups of patients: clinic, genome, marker genes, pathways, and agreement with other labelings.

These tests describe. Where the groups were made from the data tested, their p-values overstate the evidence.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

import hnsc_dist
from hnsc_dist.annotation.lookalikes import Suspect, clinical_suspects, lookalike
from hnsc_dist.annotation.tumor_scores import tumor_scores
from hnsc_dist.contracts import layers
from hnsc_dist.contracts.covariates import suspects_of
from hnsc_dist.contracts.wording import ALPHA, explained_groups, survival_sentence
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.cube.question import endpoints_in
from hnsc_dist.errors import Skipped, Unsupported, UserError, attempt, suggest
from hnsc_dist.stats.association import compare_columns, enriched_events, moderated_t
from hnsc_dist.stats.confounding import Explanation, explanation_of_groups
from hnsc_dist.stats.cox_models import clinical_covariates
from hnsc_dist.stats.enrichment import Membership
from hnsc_dist.stats.subtypes import Explain
from hnsc_dist.stats.survival import GroupSurvival, adjusted_p, compare_survival

FDR = 0.05
_MARKERS_A_GROUP = 200
_LEAST_CARRIERS = 5
_OUTCOMES = r"(?i)^(?:os|pfi|pfs|dss|dfi|dfs)(?:$|[._])|vital_status|days_to|_days_|^cancer$"


def _every_set(table: pd.DataFrame) -> Membership:
    return Membership.of(table, table["gene"], largest=np.inf)


def gene_sets(cohort: Cohort, background: Iterable[str]) -> Membership | None:
    sets = cohort.from_knowledge(_every_set, "pathways", "enrichment")
    return None if sets is None else sets.among(background)


def _enriched(sets: Membership | None, lists: Mapping[Any, Iterable[str]]) -> pd.DataFrame:
    if sets is None or not lists:
        return pd.DataFrame(columns=["of", "set", "size", "overlap", "expected", "p", "q", "genes"])
    tables = {name: sets.over_representation(genes, most=25) for name, genes in lists.items()}
    return pd.concat(tables, names=["of", None]).reset_index("of").sort_values("p", kind="stable", ignore_index=True)


def enriched_sets(cohort: Cohort, lists: Mapping[Any, Iterable[str]], background: Iterable[str]) -> pd.DataFrame:
    """The 25 most over-represented of the cube's gene sets in each list."""
    return _enriched(gene_sets(cohort, background), lists)


def agreement(labelings: pd.DataFrame) -> pd.DataFrame:
    """The adjusted Rand index of each pair of columns, on the patients that both label."""
    from sklearn.metrics import adjusted_rand_score

    codes = {name: pd.factorize(column)[0] for name, column in labelings.items()}
    table = pd.DataFrame(1.0, labelings.columns, labelings.columns)
    for row, column in zip(*np.triu_indices(len(codes), 1), strict=True):
        one, other = codes[table.index[row]], codes[table.index[column]]
        both = (one >= 0) & (other >= 0)
        table.iloc[row, column] = table.iloc[column, row] = (
            adjusted_rand_score(one[both], other[both]) if both.sum() > 1 else np.nan
        )
    return table


@dataclass(frozen=True)
class Description:
    survival: GroupSurvival | Skipped
    p_adjusted: float
    """Of the difference in survival once HPV status is allowed for; NaN where that is unknown."""
    clinical: pd.DataFrame
    events: pd.DataFrame
    markers: pd.DataFrame
    pathways: pd.DataFrame
    agreement: pd.DataFrame
    endpoint: str
    explanation: Explanation | None
    """The covariate that accounts for the difference in survival, if one does."""

    @property
    def survival_sentence(self) -> str:
        return survival_sentence(self.survival, self.endpoint) + explained_groups(self.explanation)

    def plot(self, name: str | None = None, *, width: float | None = None) -> Any:
        """One of its figures, by default the first, as a matplotlib figure; `width` is in mm."""
        return hnsc_dist.plot(self, name, width=width)

    def tables(self, prefix: str = "") -> dict[str, pd.DataFrame]:
        return {
            f"{prefix}{name}": getattr(self, name)
            for name in ("clinical", "events", "markers", "pathways", "agreement")
        }


def _recurrent(calls: pd.DataFrame, kinds: dict[int, str]) -> pd.DataFrame:
    """1 or 0 for each event with enough carriers; NaN where its gene was not assayed."""
    values, tables = calls.to_numpy(), []
    for value, kind in kinds.items():
        recurrent = (values == value).sum(axis=0) >= _LEAST_CARRIERS
        kept = values[:, recurrent]
        events = np.where(np.isnan(kept), kept, kept == value)
        tables.append(pd.DataFrame(events, calls.index, [f"{gene} {kind}" for gene in calls.columns[recurrent]]))
    return pd.concat(tables, axis=1)


class Describer:
    """Reads a cohort's layers once, for any number of groupings."""

    def __init__(self, cohort: Cohort, endpoint: str | None = None, labelings: list[str] | None = None) -> None:
        self.cohort, self.endpoint = cohort, (endpoint or cohort.endpoint).strip().lower()
        self.outcome = cohort.outcome(self.endpoint)
        columns = cohort.clinical.columns
        for name in set(labelings or []) - set(columns):
            raise Unsupported(f"labelings names '{name}', which is not a clinical column. {suggest(name, columns)}")
        self.labelings = cohort.clinical[
            columns[columns.str.contains("(?i)subtype|cluster")] if labelings is None else labelings
        ].dropna(axis=1, how="all")

    @cached_property
    def measured(self) -> pd.DataFrame:
        return layers.load_or_empty(self.cohort, "expression").dropna(axis=1, how="all")

    @cached_property
    def expression(self) -> pd.DataFrame:
        return layers.without_outliers(self.cohort, self.measured)

    @cached_property
    def scores(self) -> pd.DataFrame:
        return tumor_scores(self.cohort, self.expression)

    @cached_property
    def _sets(self) -> Membership | None:
        return gene_sets(self.cohort, self.expression.columns)

    @cached_property
    def mutations(self) -> pd.DataFrame:
        return layers.load_or_empty(self.cohort, "mutations").astype(np.float32, copy=False)

    @cached_property
    def copy_number(self) -> pd.DataFrame:
        return layers.load_or_empty(self.cohort, "copy_number").astype(np.float32, copy=False)

    @cached_property
    def _recurrent_events(self) -> list[pd.DataFrame]:
        return [
            _recurrent(self.mutations, {1: "mutated"}),
            _recurrent(self.copy_number, {2: "amplified", -2: "deleted"}),
        ]

    @cached_property
    def burdens(self) -> pd.DataFrame:
        copies = self.copy_number.to_numpy()
        changed = (np.abs(copies) > 0).sum(axis=1) / np.maximum((~np.isnan(copies)).sum(axis=1), 1)
        burdens = {
            "mutated genes": pd.Series((self.mutations.to_numpy() == 1).sum(axis=1), self.mutations.index),
            "share of genes with a copy-number change": pd.Series(changed, self.copy_number.index),
        }
        return pd.DataFrame(burdens).astype(float)

    def lookalikes(self, *further: Suspect, of_mutations: bool = False) -> Explain:
        """For `find_subtypes`: a function that says what simpler thing a grouping follows.

        Carriers and burden explain groups away only if these were made `of_mutations`. That subtypes of expression
        follow a gene is a finding.
        """
        suspects = [*further, *clinical_suspects(self.cohort.clinical), *clinical_suspects(self.scores)]
        if len(self.mutations):
            panels = pd.Series(self.cohort.samples_in("mutations")["panel"].to_numpy(), self.mutations.index, object)
            carriers = self._recurrent_events[0].rename(columns=lambda event: event.removesuffix(" mutated"))
            suspects += [
                Suspect("the gene panel", panels),
                Suspect("mutation burden", self.burdens["mutated genes"], of_mutations),
                Suspect("the carriers of", carriers, of_mutations),
            ]
        return partial(lookalike, suspects)

    def _events(self, groups: pd.Series) -> pd.DataFrame:
        tables = [
            enriched_events(events, groups[groups.index.isin(events.index)])
            for events in self._recurrent_events
            if events.size and groups.index.isin(events.index).any()
        ]
        if not tables:
            return pd.DataFrame(columns=["group", "event", "in_group", "elsewhere", "p", "q"])
        table = pd.concat(tables).sort_values("p", kind="stable", ignore_index=True)
        return table[table["q"] <= FDR]

    def _markers(self, groups: pd.Series) -> pd.DataFrame:
        groups = groups[groups.index.isin(self.expression.index)]
        if groups.nunique() < 2:
            return pd.DataFrame(columns=["group", "gene", "difference", "t", "p", "q"])
        values, tables = self.expression.reindex(groups.index, copy=False), {}
        for group in sorted(groups.unique()):
            tests = moderated_t(values, (groups == group).to_numpy())
            tables[group] = tests[(tests["q"] <= FDR) & (tests["t"] > 0)].nlargest(_MARKERS_A_GROUP, "t")
        return pd.concat(tables, names=["group", "gene"]).reset_index()

    def __call__(
        self, groups: pd.Series, labelings: pd.DataFrame | None = None, survival: GroupSurvival | Skipped | None = None
    ) -> Description:
        """`survival` is the groups' comparison on this endpoint, where the caller has made it already."""
        groups, clinical = groups.dropna(), self.cohort.clinical
        if not groups.index.isin(clinical.index).all():
            raise UserError("groups must be a Series indexed by the cohort's patients.")
        variables = clinical.loc[:, ~clinical.columns.str.contains(_OUTCOMES)]
        variables = variables.drop(
            columns=[f"{name}_{part}" for name in endpoints_in(variables) for part in ("days", "event")]
        )
        others = self.labelings if labelings is None else labelings
        ari = agreement(groups.to_frame("").join(others)).iloc[1:, 0]
        markers = self._markers(groups)
        hpv = clinical_covariates(clinical)[["HPV-positive"]]
        survival = attempt(compare_survival, groups, self.outcome) if survival is None else survival
        differs = isinstance(survival, GroupSurvival) and survival.p <= ALPHA
        return Description(
            survival=survival,
            p_adjusted=adjusted_p(groups, hpv, self.outcome),
            clinical=compare_columns(
                variables.join(self.burdens.join(self.scores, how="outer"), rsuffix=" (computed)"), groups
            ),
            events=self._events(groups),
            markers=markers,
            pathways=_enriched(self._sets if len(markers) else None, dict(list(markers.groupby("group")["gene"]))),
            agreement=pd.DataFrame({"labeling": ari.index, "adjusted_rand_index": ari.to_numpy()}),
            endpoint=self.endpoint,
            explanation=explanation_of_groups(groups, suspects_of(self.cohort), self.outcome) if differs else None,
        )


def describe_groups(
    cohort: Cohort, groups: pd.Series, *, labelings: pd.DataFrame | None = None, endpoint: str | None = None
) -> Description:
    """Describe any groups of patients by their survival, clinic, genome, marker genes and pathways.

    Parameters
    ----------
    cohort
        The patients.
    groups
        Each patient's group. Patients without one are left out.
    labelings
        Other groupings by patient, to compare with; by default the clinical columns named like "subtype" or "cluster".
    endpoint
        On which survival is compared; by default the study's main one.

    Returns
    -------
    Description
        With `survival`, and the tables `clinical`, `events`, `markers`, `pathways` and `agreement`.

    Examples
    --------
    >>> description = hd.describe_groups(cohort, cohort.clinical["hpv"])
    >>> list(description.markers)
    ['group', 'gene', 'difference', 't', 'p', 'q']
    """
    return Describer(cohort, endpoint)(groups, labelings)
