"""From a cohort's layers to the two binary matrices that TCI works on."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from hnsc_dist.contracts.result import genes_left_out, patients_left_out
from hnsc_dist.cube import reductions
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.engine import compute
from hnsc_dist.errors import Unsupported
from hnsc_dist.methods.tci.loci import chromosomes_of, find_loci, hubness_of
from hnsc_dist.methods.tci.settings import Settings

MIN_TUMORS = 30
MUTATED, AMPLIFIED, DELETED = 1, 2, 4
COPY_NUMBER = AMPLIFIED | DELETED
KINDS = {"mutated": MUTATED, "amplified": AMPLIFIED, "deleted": DELETED}


class Calls(NamedTuple):
    """Tumor by gene. Not assayed is no event."""

    genes: pd.Index
    mutated: sparse.csc_array
    amplified: sparse.csc_array
    deleted: sparse.csc_array

    def of_tumors(self, keep: np.ndarray) -> "Calls":
        return Calls(self.genes, *(calls[np.flatnonzero(keep)] for calls in self[1:]))

    def codes(self, kinds: pd.Series) -> np.ndarray:
        """Tumor by the genes that `kinds` names: their alterations of those kinds."""
        columns = self.genes.get_indexer(kinds.index)
        mutated, amplified, deleted = (calls[:, columns].toarray() for calls in self[1:])
        return (MUTATED * mutated + AMPLIFIED * amplified + DELETED * deleted) & kinds.to_numpy(np.int8)


@dataclass(frozen=True)
class Alterations:
    """The somatic genome alterations (SGAs): a gene's mutations, with the copy-number events of the locus it names."""

    names: pd.Index
    codes: sparse.csc_array
    """Tumor by SGA: the sum of MUTATED and one of AMPLIFIED and DELETED, as far as they apply."""
    loci: list[list[str]]
    left_out: pd.DataFrame

    def carriers(self, kinds: int) -> sparse.csc_array:
        found = self.codes.copy()
        found.data &= kinds
        found.eliminate_zeros()
        return found.astype(bool)


@dataclass(frozen=True)
class Degs:
    names: pd.Index
    calls: np.ndarray
    """Tumor by gene."""
    left_out: pd.DataFrame


def usable_tumors(cohort: Cohort) -> tuple[Cohort, pd.DataFrame]:
    """Tumors with expression and with each kind of alteration that most of their cancer has been assayed for."""
    assayed = cohort.assayed.reindex(columns=["expression", "mutations", "copy_number"], fill_value=False)
    genome = assayed[["mutations", "copy_number"]]
    expected = genome.where(assayed["expression"]).astype(float).groupby(cohort.clinical["cancer"]).transform("mean")
    complete = genome.any(axis=1) & (genome | (expected <= 0.5)).all(axis=1)
    left_out = [
        patients_left_out(cohort, ~assayed["expression"], "no expression"),
        patients_left_out(cohort, assayed["expression"] & ~complete, "lacks mutation or copy-number calls"),
    ]
    return cohort.select(assayed["expression"] & complete), pd.concat(left_out)


def _genes(layer: xr.DataArray | None) -> pd.Index:
    return pd.Index([] if layer is None else layer["gene"].to_numpy().tolist(), dtype=object)


def alteration_calls(cohort: Cohort) -> Calls:
    mutations, copy_number = (cohort[name] if name in cohort.layers else None for name in ("mutations", "copy_number"))
    genes, sources = _genes(copy_number).union(_genes(mutations)), [(mutations, 1), (copy_number, 2), (copy_number, -2)]
    calls = compute(*(None if layer is None else reductions.cells_equal_to(layer, value) for layer, value in sources))
    matrices = []
    for (layer, _), cells in zip(sources, calls, strict=True):
        tumors, columns = np.zeros((2, 0), int) if cells is None else cells
        coordinates = (tumors, genes.get_indexer(_genes(layer))[columns])
        matrices.append(sparse.csc_array((np.ones(len(tumors), np.int8), coordinates), shape=(len(cohort), len(genes))))
    return Calls(genes, *matrices)


def _one_direction(
    amplified: sparse.csc_array, deleted: sparse.csc_array, cancers: np.ndarray, limit: float
) -> tuple[sparse.csc_array, sparse.csc_array]:
    """Within a cancer, a gene that is often gained and often lost is a bystander of both."""
    membership = sparse.csr_array((np.ones(len(cancers)), (cancers, np.arange(len(cancers)))))
    gains, losses = (membership @ amplified).toarray(), (membership @ deleted).toarray()
    consistent = np.minimum(gains, losses) < limit * (gains + losses)

    def keep(calls: sparse.csc_array) -> sparse.csc_array:
        tumors, genes = calls.nonzero()
        kept = consistent[cancers[tumors], genes]
        return sparse.csc_array((np.ones(kept.sum(), np.int8), (tumors[kept], genes[kept])), shape=calls.shape)

    return keep(amplified), keep(deleted)


def _tissue_specific(deg: np.ndarray, cancers: np.ndarray, limit: float) -> np.ndarray:
    """DEGs whose Pearson correlation with membership of one cancer passes the limit."""
    inside = np.array([np.count_nonzero(deg[cancers == cancer], axis=0) for cancer in range(cancers.max() + 1)])
    share, rate = np.bincount(cancers)[:, None] / len(deg), inside.sum(axis=0) / len(deg)
    covariance = inside / len(deg) - share * rate
    return (covariance > limit * np.sqrt(share * (1 - share) * rate * (1 - rate)) + 1e-12).any(axis=0)


def call_degs(cohort: Cohort, calls: Calls, settings: Settings) -> pd.DataFrame:
    changed = reductions.deg_calls(
        cohort, z=settings.deg_z, low_variance=settings.low_variance, fold_change=settings.fold_change
    )
    deg, names = np.array(compute(changed.data)[0]), _genes(changed)
    if settings.clear_own_copy_number:
        tumors, altered = (calls.amplified + calls.deleted).nonzero()
        columns = names.get_indexer(calls.genes)[altered]
        deg[tumors[columns >= 0], columns[columns >= 0]] = False
    return pd.DataFrame(deg, cohort.patients, names, copy=False)


def find_degs(cohort: Cohort, calls: Calls, settings: Settings) -> Degs:
    """Those that TCI seeks a cause for."""
    degs = call_degs(cohort, calls, settings)
    deg, cancers = degs.to_numpy(), pd.factorize(cohort.clinical["cancer"])[0]
    never, tissue_specific = ~deg.any(axis=0), _tissue_specific(deg, cancers, settings.tissue_correlation)
    kept = ~never & ~tissue_specific
    if not kept.any():
        raise Unsupported("TCI found no differentially expressed gene to work on.")
    left_out = [
        genes_left_out(degs.columns[never], "never differentially expressed"),
        genes_left_out(degs.columns[tissue_specific], "its differential expression marks one cancer"),
    ]
    return Degs(degs.columns[kept], deg.compress(kept, axis=1), pd.concat(left_out))


def find_alterations(cohort: Cohort, calls: Calls, selected: pd.Series, settings: Settings) -> Alterations:
    """`selected` is the chance that a gene's mutations were selected, which helps to name a locus."""
    genes, mutated, amplified, deleted = calls
    ever_altered = np.diff((mutated + amplified + deleted).indptr) > 0
    cancers = pd.factorize(cohort.clinical["cancer"])[0]
    amplified, deleted = _one_direction(amplified, deleted, cancers, settings.mixed_direction)
    stands_for = np.arange(len(genes))
    if settings.merge_loci:
        signed = sparse.vstack([amplified, deleted], format="csc")
        selected_mutations = np.diff(mutated.indptr) * selected.reindex(genes, fill_value=0).to_numpy()
        stands_for = find_loci(signed, selected_mutations, chromosomes_of(cohort, genes), hubness_of(cohort, genes))
    # A locus's other genes give up their copy-number events to it, and keep their mutations.
    leads = stands_for == np.arange(len(genes))
    copy_events = (AMPLIFIED * amplified + DELETED * deleted).multiply(leads.astype(np.int8))
    codes = sparse.csc_array(MUTATED * mutated + copy_events)
    codes.eliminate_zeros()
    altered = np.diff(codes.indptr) > 0
    members = pd.Series(genes[~leads]).groupby(stands_for[~leads]).agg(list).to_dict()
    loci = [
        [gene, *members.get(column, [])] for column, gene in zip(np.flatnonzero(altered), genes[altered], strict=True)
    ]
    left_out = [
        genes_left_out(genes[~ever_altered], "never altered"),
        genes_left_out(genes[ever_altered & ~altered & leads], "about as often amplified as deleted"),
        genes_left_out(genes[~altered & ~leads], "tested as part of a locus"),
    ]
    return Alterations(genes[altered], codes[:, altered], loci, pd.concat(left_out))
