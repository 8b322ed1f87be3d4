"""TCI's global drivers and posteriors, beside the same formulas in vectorized NumPy and SciPy."""

import numpy as np
import pandas as pd
from scipy import sparse, special

import hnsc_dist as hd
from benchmarks.harness import compare, peak_gigabytes, timed


def inputs(tumors, sgas, degs):
    rng = np.random.default_rng(0)

    def events(columns, least, most):
        matrix = np.zeros((tumors, columns), np.uint8)
        for row in matrix:
            row[rng.choice(columns, int(columns * rng.uniform(least, most)), replace=False)] = 1
        return pd.DataFrame(matrix, [f"T{t}" for t in range(tumors)], [f"G{g}" for g in range(columns)], copy=False)

    return events(sgas, 200 / 19_000, 400 / 19_000), events(degs, 0.1, 0.15)


def numpy_posteriors(sga, deg):
    """Tumor by DEG: the top posterior, with A0 exempt from the direction filter."""
    n = len(sga)
    log_gamma = special.gammaln(np.arange(n + 5.0))

    def likelihood(k, m, a, b):
        return log_gamma[k + a] + log_gamma[m - k + b] - log_gamma[m + a + b] - special.betaln(a, b)

    by_tumor = sparse.csr_array(sga).astype(np.int16)
    by_sga = by_tumor.T.tocsr()
    weight = by_sga @ (1 / (1 + sga.sum(axis=1)))
    carriers, hits, both = sga.sum(axis=0, dtype=np.int16)[:, None], deg.sum(axis=0, dtype=np.int16), by_sga @ deg
    admissible = (2 + both) / (3 + carriers) > (1 + hits - both) / (3 + n - carriers)
    own, a0 = np.where(admissible, likelihood(both, carriers, 2, 1), -np.inf), likelihood(hits, n, 1, 1)
    population = own + likelihood(hits - both, n - carriers, 1, 2) + np.log(0.99 * weight / weight.sum())[:, None]
    driven = np.where(population.max(axis=0) > np.log(0.01) + a0, sga[:, population.argmax(axis=0)], 1)
    others = driven.sum(axis=0, dtype=np.int16) - by_sga @ driven
    other_hits = (driven * deg).sum(axis=0, dtype=np.int16) - by_sga @ (driven * deg)
    scores = (
        own + likelihood(other_hits, others, 2, 1) + likelihood(hits - both - other_hits, n - carriers - others, 1, 2)
    )
    shift = np.maximum(scores.max(axis=0), a0)
    odds, a0_odds = np.ascontiguousarray((weight[:, None] * np.exp(scores - shift)).T), np.exp(a0 - shift)
    top = np.zeros(deg.shape)
    for tumor in range(n):
        altered, changed = (
            by_tumor.indices[by_tumor.indptr[tumor] : by_tumor.indptr[tumor + 1]],
            np.flatnonzero(deg[tumor]),
        )
        table, none = odds[np.ix_(changed, altered)], a0_odds[changed] * weight[altered].sum() / 9
        best = table[np.arange(len(changed)), table.argmax(axis=1)]
        top[tumor, changed] = np.maximum(best, none) / (table.sum(axis=1) + none)
    return top


def ours(shape):
    hd.tci.infer(*inputs(*shape))


def main(quick):
    shape = (500, 4000, 2000) if quick else (5097, 19_000, 20_000)
    sga, deg = inputs(*shape)
    _, first_call = timed(hd.tci.infer, sga.iloc[:50], deg.iloc[:50, :10])
    result, seconds = timed(hd.tci.infer, sga, deg, repeats=2)
    # A tenth of the DEGs, in the blocks that suit NumPy best.
    part = np.ascontiguousarray(deg.to_numpy()[:, : shape[2] // 10])
    top, peer = timed(lambda: np.hstack([numpy_posteriors(sga.to_numpy(), block) for block in np.hsplit(part, 2)]))
    gap = np.abs(top.T[part.T == 1] - result["posterior"][: part.sum()]).max()
    note = f"posteriors within {gap:.0e}; peak {peak_gigabytes(ours, shape):.2f} GB; first call {first_call:.1f} s"
    compare(
        "TCI {:,} tumors x {:,} SGAs x {:,} DEGs".format(*shape),
        seconds,
        "NumPy (scaled from a tenth)",
        10 * peer,
        25,
        note,
    )
