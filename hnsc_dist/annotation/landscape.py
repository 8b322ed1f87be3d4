"""A cohort's most altered genes, by tumor and class of variant."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hnsc_dist.contracts import layers
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.stats.cooccurrence import cooccurrence

CLASSES = ("missense", "in-frame", "nonsense", "frameshift", "splice", "other mutation", "several")
_GENES = 20
_LEAST_MUTATED = 5


@dataclass(frozen=True)
class Landscape:
    """Its matrices are tumor by gene, the most altered gene first."""

    classes: pd.DataFrame
    """0 for no mutation, else the place in `CLASSES`, from 1."""
    copies: pd.DataFrame
    """2 for an amplification, -2 for a deep deletion, else 0."""
    assayed: pd.DataFrame
    burden: pd.Series
    """Protein-altering variants; NaN without mutation data."""
    pairs: pd.DataFrame

    @property
    def altered(self) -> pd.DataFrame:
        return (self.classes > 0) | (self.copies != 0)

    @property
    def shares(self) -> pd.Series:
        return self.altered.sum() / self.assayed.sum()

    @property
    def counts(self) -> pd.DataFrame:
        """Tumors, by gene and kind of alteration."""
        kinds = {name: (self.classes == code).sum() for code, name in enumerate(CLASSES, 1)}
        kinds |= {"amplified": (self.copies == 2).sum(), "deleted": (self.copies == -2).sum()}
        totals = {"assayed": self.assayed.sum(), "altered": self.altered.sum(), "share": self.shares}
        return pd.DataFrame(totals | kinds).rename_axis("gene").reset_index()


def variant_classes(variants: pd.DataFrame, mutated: pd.DataFrame) -> pd.DataFrame:
    """As in `Landscape.classes`. A cube of format 1 kept no classes, and there each mutation is an "other" one."""
    variants = variants[variants["gene"].isin(mutated.columns)].astype({"patient": object, "gene": object})
    codes = {name.removesuffix(" mutation"): code for code, name in enumerate(CLASSES, 1)}
    coded = variants.assign(code=variants["effect"].astype(object).map(codes)).dropna(subset="code")
    grouped = coded.groupby(["patient", "gene"])["code"]
    found = grouped.first().where(grouped.size() == 1, codes["several"]).reset_index()
    table = found.pivot(index="patient", columns="gene", values="code").reindex_like(mutated)
    return table.astype(float).fillna(codes["other"]).where(mutated == 1, 0).astype(np.int8)


def _peaks(copies: pd.DataFrame) -> pd.Index:
    """The most amplified or deleted genes, one of each run of neighbors that change together."""
    events = np.abs(copies.to_numpy()) == 2
    counts = events.sum(axis=0)
    chosen: list[int] = []
    waiting = counts.copy()
    while len(chosen) < _GENES and waiting.any():
        chosen.append(peak := int(waiting.argmax()))
        waiting[events[events[:, peak]].sum(axis=0) > counts / 2] = 0
    return copies.columns[chosen]


def landscape(cohort: Cohort) -> Landscape | None:
    """Of the most mutated genes or, without mutations, of the peaks of copy number. None where nothing is altered."""
    if "mutations" in cohort.layers:
        mutated = layers.load(cohort, "mutations")
        counts = pd.Series((mutated.to_numpy() == 1).sum(axis=0), mutated.columns)
        genes, patients = counts[counts > 0].nlargest(_GENES).index, mutated.index
        burden = pd.Series(cohort.samples_in("mutations")["variants"].to_numpy(), patients, float)
        copies = layers.load_or_empty(cohort, "copy_number", genes)
    else:
        mutated, copies = pd.DataFrame(), layers.load_or_empty(cohort, "copy_number")
        genes, patients = _peaks(copies), copies.index
        burden = pd.Series(np.nan, patients)
    if genes.empty:
        return None
    mutated, copies = (table.reindex(columns=genes).reindex(patients).astype(float) for table in (mutated, copies))
    assayed, deep = mutated.notna() | copies.notna(), copies.where(copies.abs() == 2, 0).astype(np.int8)
    order = (((mutated == 1) | (deep != 0)).sum() / assayed.sum()).sort_values(ascending=False, kind="stable").index
    mutated = mutated[order]
    pairs = cooccurrence(mutated.loc[:, mutated.sum() >= _LEAST_MUTATED], burden)
    return Landscape(variant_classes(cohort.variants(), mutated), deep[order], assayed[order], burden, pairs)
