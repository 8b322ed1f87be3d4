"""Genes that are amplified or deleted in the same tumors, which no statistic on those tumors can tell apart."""

import numpy as np
import pandas as pd
from scipy import sparse, special

from hnsc_dist.cube.cohort import Cohort

# A gene joins a locus if this share of its copy-number events are the peak's...
CONTAINED = 0.5
# ...and so large an overlap is unlikely by chance, as it is not for a rare event beside a very common one.
CHANCE = 1e-4
# Genes with this share of the peak's events are tied for the peak.
NEAR_PEAK = 0.9


def bands_of(cohort: Cohort, genes: pd.Index) -> pd.Series:
    """Such as "11q13.3", or empty where the cube's knowledge does not say."""
    table = cohort.knowledge("genes")
    return pd.Series("", genes) if table is None else table.set_index("symbol")["location"].reindex(genes).fillna("")


def chromosomes_of(cohort: Cohort, genes: pd.Index) -> np.ndarray:
    """Numbered from 0, and -1 where unknown."""
    names = bands_of(cohort, genes).str.extract(r"^(\d+|X|Y)", expand=False)
    return pd.Index([*map(str, range(1, 23)), "X", "Y"]).get_indexer(names)


def hubness_of(cohort: Cohort, genes: pd.Index) -> np.ndarray:
    """A gene's interaction partners, each counting less the more it has itself, as in a large complex."""
    if (edges := cohort.knowledge("interactions")) is None:
        return np.zeros(len(genes))
    ends, names = pd.factorize(pd.concat([edges["gene_a"], edges["gene_b"]]))
    partners = np.roll(ends, len(edges))
    hubness = np.bincount(ends, weights=np.bincount(ends)[partners] ** -0.5)
    return pd.Series(hubness, names).reindex(genes, fill_value=0).to_numpy()


def find_loci(
    signed_events: sparse.csc_array, mutated_tumors: np.ndarray, chromosomes: np.ndarray, hubness: np.ndarray
) -> np.ndarray:
    """For each gene, the gene that stands for its locus: itself, if it is in none.

    `signed_events` has a column a gene, and two rows a tumor: one for amplification and one for deletion. Peaks are
    peeled off in order of their number of events, each taking the genes of its chromosome whose events are mostly its
    own. Of the genes tied for the peak, the best supported stands for the locus: by the product of its
    `hubness` and its `mutated_tumors`, in which passengers should count for little. Expression plays no
    part, so the driver test stays valid.
    """
    events, tumors = np.diff(signed_events.indptr), signed_events.shape[0] // 2
    stands_for = np.arange(len(events))
    free = events > 1
    by_tumor = signed_events.tocsr()
    for peak in np.argsort(-events, kind="stable"):
        if not free[peak]:
            continue
        carriers = signed_events.indices[signed_events.indptr[peak] : signed_events.indptr[peak + 1]]
        genes = np.concatenate([by_tumor.indices[by_tumor.indptr[t] : by_tumor.indptr[t + 1]] for t in carriers])
        shared = np.bincount(genes, minlength=len(events))
        members = np.flatnonzero(free & (shared >= CONTAINED * events))
        linked = (chromosomes[members] == chromosomes[peak]) | (chromosomes[members] < 0) | (chromosomes[peak] < 0)
        linked &= special.bdtrc(shared[members] - 1, events[members], events[peak] / tumors) < CHANCE
        members = members[linked | (members == peak)]
        tied = members[shared[members] >= NEAR_PEAK * events[peak]]
        stands_for[members] = tied[np.lexsort((-events[tied], -(1 + hubness[tied]) * (1 + mutated_tumors[tied])))[0]]
        free[members] = False
    return stands_for
