"""Whether two genes are mutated together, beyond what mutation burden explains."""

import numpy as np
import pandas as pd
from scipy.special import erfc

from hnsc_dist.stats.fdr import q_values

_TUMORS_A_STRATUM = 25


def cooccurrence(mutated: pd.DataFrame, burden: pd.Series) -> pd.DataFrame:
    """The Cochran-Mantel-Haenszel test of each pair of genes, among tumors of like burden.

    A tumor with many variants has more of every gene mutated, so Fisher's test finds nearly all pairs together.
    `mutated` is tumor by gene: 1, 0, or NaN where not assayed.
    """
    values = mutated.to_numpy(float)
    # The genes themselves must not decide the strata, or they would seem to exclude each other.
    elsewhere = burden[mutated.index].to_numpy(float) - np.nansum(values, axis=1)
    strata = np.array_split(np.argsort(elsewhere, kind="stable"), max(len(values) // _TUMORS_A_STRATUM, 1))
    together, expected, variance, alike, unlike = np.zeros((5, values.shape[1], values.shape[1]))
    for rows in strata:
        yes, no = (values[rows] == 1).astype(float), (values[rows] == 0).astype(float)
        both, first, neither = yes.T @ yes, yes.T @ no, no.T @ no
        second = first.T
        tumors = np.maximum(both + first + second + neither, 1)
        together += both
        expected += (both + first) * (both + second) / tumors
        margins = (both + first) * (both + second) * (neither + first) * (neither + second)
        variance += margins / (tumors**2 * np.maximum(tumors - 1, 1))
        alike += both * neither / tumors
        unlike += first * second / tumors
    a, b = np.triu_indices(values.shape[1], 1)
    with np.errstate(all="ignore"):
        excess = np.maximum(np.abs(together - expected) - 0.5, 0)
        p, odds_ratio = erfc(excess / np.sqrt(2 * variance))[a, b], (alike / unlike)[a, b]
    pairs = {"gene_a": mutated.columns[a], "gene_b": mutated.columns[b], "together": together[a, b].astype(int)}
    table = pd.DataFrame(pairs).assign(expected=expected[a, b], odds_ratio=odds_ratio, p=p, q=q_values(p))
    return table.sort_values("p", kind="stable", ignore_index=True)
