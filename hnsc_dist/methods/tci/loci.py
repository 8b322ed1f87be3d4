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
# A gene mutated this many times more often than it is amplified or deleted is tested by itself.
MOSTLY_MUTATED = 2


def annotate(cohort: Cohort, genes: pd.Index) -> tuple[np.ndarray, np.ndarray]:
    """Each gene's chromosome as a number (-1 if unknown) and its interaction partners, from the cube's knowledge."""
    chromosomes, partners = np.full(len(genes), -1), np.zeros(len(genes))
    if (table := cohort.knowledge("genes")) is not None:
        names = table.set_index("symbol")["location"].str.extract(r"^(\d+|X|Y)", expand=False)
        chromosomes = pd.factorize(names.reindex(genes))[0]
    if (edges := cohort.knowledge("interactions")) is not None:
        partners = pd.concat([edges["gene_a"], edges["gene_b"]]).value_counts().reindex(genes, fill_value=0).to_numpy()
    return chromosomes, partners


def find_loci(
    signed_events: sparse.csc_array, mutated_tumors: np.ndarray, chromosomes: np.ndarray, partners: np.ndarray
) -> np.ndarray:
    """For each gene, the gene that stands for its locus: itself, if it is in none.

    `signed_events` has a column a gene, and two rows a tumor: one for amplification and one for deletion. Peaks are
    peeled off in order of their number of events, each taking the genes of its chromosome whose events are mostly its
    own. Of the genes tied for the peak, the best supported stands for the locus: by the product of its
    interaction partners and its mutated tumors. Expression plays no part, so the permutation test stays valid.
    """
    events, tumors = np.diff(signed_events.indptr), signed_events.shape[0] // 2
    stands_for = np.arange(len(events))
    free = (events > 1) & (mutated_tumors <= MOSTLY_MUTATED * events)
    by_tumor = signed_events.tocsr()
    for peak in np.argsort(-events, kind="stable"):
        if not free[peak]:
            continue
        carriers = signed_events.indices[signed_events.indptr[peak] : signed_events.indptr[peak + 1]]
        genes = np.concatenate([by_tumor.indices[by_tumor.indptr[t] : by_tumor.indptr[t + 1]] for t in carriers])
        shared = np.bincount(genes, minlength=len(events))
        members = np.flatnonzero(free & (shared >= CONTAINED * events))
        own = chromosomes[members]
        linked = (own == chromosomes[peak]) | (own < 0) | (chromosomes[peak] < 0)
        linked &= special.bdtrc(shared[members] - 1, events[members], events[peak] / tumors) < CHANCE
        members = members[linked | (members == peak)]
        tied = members[shared[members] >= NEAR_PEAK * events[peak]]
        stands_for[members] = tied[np.lexsort((-events[tied], -(1 + partners[tied]) * (1 + mutated_tumors[tied])))[0]]
        free[members] = False
    return stands_for
