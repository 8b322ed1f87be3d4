"""Whether two genes are mutated together, beyond what mutation burden explains."""

import numpy as np
import pandas as pd
from scipy import fft
from scipy.special import gammaln

from hnsc_dist.stats.fdr import q_values

_TUMORS_A_STRATUM, _MOST_STRATA = 25, 40
# Below this, the Fourier transform's rounding is all that is left.
_LEAST_P = 1e-12


def _overlap_chances(first: np.ndarray, second: np.ndarray, tumors: np.ndarray) -> np.ndarray:
    """Pair by overlap, from 0: the hypergeometric chance of it, given how many tumors have each gene mutated."""
    first, second, tumors = first[:, None], second[:, None], tumors[:, None]
    both = np.arange(np.minimum(first, second).max(initial=0) + 1)
    cells = (both, first - both, second - both, tumors - first - second + both)
    # The factorial of a negative count is infinite, which makes that overlap impossible.
    weights = -np.sum(np.broadcast_arrays(*(gammaln(np.maximum(cell, -1) + 1) for cell in cells)), axis=0)
    chances = np.exp(weights - weights.max(axis=1, keepdims=True))
    return chances / chances.sum(axis=1, keepdims=True)


def cooccurrence(mutated: pd.DataFrame, burden: pd.Series) -> pd.DataFrame:
    """The exact Cochran-Mantel-Haenszel test of each pair of genes, among tumors of like burden.

    A tumor with many variants has more of every gene mutated, so Fisher's test finds nearly all pairs together.
    `mutated` is tumor by gene: 1, 0, or NaN where not assayed.
    """
    values = mutated.to_numpy(float)
    # The genes themselves must not decide the strata, or they would seem to exclude each other.
    elsewhere = burden[mutated.index].to_numpy(float) - np.nansum(values, axis=1)
    strata = np.clip(len(values) // _TUMORS_A_STRATUM, 1, _MOST_STRATA)
    a, b = np.triu_indices(values.shape[1], 1)
    together, expected, alike, unlike = np.zeros((4, len(a)))
    # The total overlap is a sum over the strata, so its distribution is a product of their transforms.
    overlaps = fft.next_fast_len(int(np.nansum(values, axis=0).max(initial=0)) + 1)
    transform = np.ones((len(a), overlaps // 2 + 1), complex)
    for rows in np.array_split(np.argsort(elsewhere, kind="stable"), strata):
        yes, no = (values[rows] == 1).astype(float), (values[rows] == 0).astype(float)
        both, only_a, only_b, neither = ((one.T @ other)[a, b] for one in (yes, no) for other in (yes, no))
        tumors = both + only_a + only_b + neither
        transform *= fft.rfft(_overlap_chances(both + only_a, both + only_b, tumors), overlaps)
        weight = 1 / np.maximum(tumors, 1)
        together += both
        expected += weight * (both + only_a) * (both + only_b)
        alike += weight * both * neither
        unlike += weight * only_a * only_b
    chances = fft.irfft(transform, overlaps)
    observed = chances[np.arange(len(a)), together.astype(int)][:, None]
    p = np.sum(chances, axis=1, where=chances <= observed * (1 + 1e-7)).clip(_LEAST_P, 1)
    with np.errstate(all="ignore"):
        odds_ratio = alike / unlike
    pairs = {"gene_a": mutated.columns[a], "gene_b": mutated.columns[b], "together": together.astype(int)}
    table = pd.DataFrame(pairs).assign(expected=expected, odds_ratio=odds_ratio, p=p, q=q_values(p))
    return table.sort_values("p", kind="stable", ignore_index=True)
