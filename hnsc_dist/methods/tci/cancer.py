"""All that the driver test reads of one cancer."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.methods.tci.events import (
    COPY_NUMBER,
    Alterations,
    Calls,
    alteration_calls,
    find_alterations,
    usable_tumors,
)
from hnsc_dist.methods.tci.profiles import Profiles, read_profiles
from hnsc_dist.methods.tci.selection import chance_selected, log_selection
from hnsc_dist.methods.tci.settings import Settings

_MOST_OF_BURDEN = 0.03


@dataclass(frozen=True)
class Cancer:
    cohort: Cohort
    """The tumors that have expression and alterations. The fields below are of these, in this order."""
    calls: Calls
    alterations: Alterations
    assays: pd.Series
    """Equal for tumors with the same layers and gene panel."""
    variants: pd.DataFrame
    """Of every sequenced tumor, since signs of selection need no expression."""
    log_selection: pd.Series

    def profiles(self) -> Profiles:
        """Read anew each time, so that many cancers' expression is never held together."""
        mutations, loci = _burden(self.calls.mutated), _burden(self.alterations.carriers(COPY_NUMBER))
        return read_profiles(self.cohort, mutations, loci, self.assays)


def _burden(events: sparse.csc_array) -> np.ndarray:
    """Each tumor's count. On a small panel one driver is much of it, and would be regressed out of its own test."""
    return events @ (np.diff(events.indptr) <= _MOST_OF_BURDEN * events.nnz).astype(int)


def _variants(cohort: Cohort, calls: Calls) -> tuple[pd.DataFrame, np.ndarray]:
    """Every variant, and which tumors' variants the cube knows singly. The rest have one for each mutated gene."""
    variants = cohort.variants()
    detailed = cohort.patients.isin(variants["patient"].unique())
    tumors, genes = calls.of_tumors(~detailed).mutated.nonzero()
    if not len(tumors):
        return variants, np.ones(len(cohort), bool)
    plain = pd.DataFrame({"patient": cohort.patients[~detailed][tumors], "gene": calls.genes[genes]})
    plain = plain.assign(effect="other", position=0, residue=0)
    return pd.concat([variants, plain], ignore_index=True) if len(variants) else plain, detailed


def _panels(cohort: Cohort) -> pd.Series:
    """Empty for an exome, and for a tumor that was not sequenced."""
    if "mutations" not in cohort.layers:
        return pd.Series("", cohort.patients)
    panels = cohort.samples_in("mutations")["panel"].to_numpy().astype(object)
    return pd.Series(panels, cohort.having("mutations").patients).reindex(cohort.patients, fill_value="")


def read_cancer(whole: Cohort, settings: Settings) -> Cancer:
    all_calls, panels = alteration_calls(whole), _panels(whole)
    variants, detailed = _variants(whole, all_calls)
    factors = log_selection(variants, panels + np.where(detailed, "", ", by gene"))

    cohort = usable_tumors(whole)[0]
    calls = all_calls.of_tumors(whole.patients.isin(cohort.patients))
    alterations = find_alterations(cohort, calls, chance_selected(factors), settings)
    held = cohort.assayed.filter(["mutations", "copy_number"]).astype(str).sum(axis=1)
    return Cancer(cohort, calls, alterations, panels[cohort.patients] + held, variants, factors)
