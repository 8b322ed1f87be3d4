"""From posteriors and their null to drivers: of each tumor, and of the cohort."""

import numpy as np
from scipy import sparse

from hnsc_dist.kernels.tci import A0
from hnsc_dist.methods.tci.inference import Edges
from hnsc_dist.methods.tci.permutations import POSTERIOR_BINS, posterior_bins
from hnsc_dist.stats.fdr import empirical_p

PAPER_CALL_RATE = 0.5


def first_significant_bins(null_wins: np.ndarray, level: float) -> np.ndarray:
    """For each SGA, the lowest bin of posterior with p = (1 + null wins there or above) / (1 + null wins) <= level."""
    at_or_above = null_wins[:, ::-1].cumsum(axis=1, dtype=np.int32)
    allowed = np.floor(level * (1 + at_or_above[:, -1:]) + 1e-9).astype(np.int32) - 1
    return POSTERIOR_BINS - np.count_nonzero(at_or_above <= allowed, axis=1)


def significant_edges(edges: Edges, first_bins: np.ndarray) -> Edges:
    kept = (edges.cause != A0) & (posterior_bins(edges.posterior) >= first_bins[edges.cause])
    return Edges(*(field[kept] for field in edges))


def tumor_calls(edges: Edges, shape: tuple[int, int], min_edges: int) -> sparse.csc_array:
    """Tumor by SGA: the number of significant edges, where there are enough to call the SGA a driver of the tumor."""
    counts = sparse.csc_array((np.ones(len(edges.tumor), np.int32), (edges.tumor, edges.cause)), shape=shape)
    counts.data[counts.data < min_edges] = 0
    counts.eliminate_zeros()
    return counts


def driver_test(observed: np.ndarray, null: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each SGA's score, and its p-value against the pooled scores of all SGAs in all null runs.

    Every run, the real one included, is standardized by the others alone, so that under the null they are exchangeable.
    The score is the lower of two. The DEGs that an SGA wins set it apart from passengers that travel with a driver; but
    wins depend on rivals, which shuffling removes, so alone they let through too many rare passengers. Plain
    association does not depend on rivals.
    """
    runs = np.sqrt(np.concatenate([observed[None], null]))
    others = len(runs) - 1
    mean = (runs.sum(axis=0) - runs) / others
    variance = np.maximum((runs**2).sum(axis=0) - runs**2 - others * mean**2, 0) / (others - 1)
    # The floor keeps an SGA that hardly ever has evidence from scoring high on a trace of it.
    scores = ((runs - mean) / np.sqrt(variance + np.median(variance, axis=-1, keepdims=True) + 0.1)).min(axis=1)
    return scores[0], empirical_p(scores[0], scores[1:])
