"""NMF consensus beside scikit-learn's NMF on the same resamples."""

import warnings

import networkx as nx
import numpy as np
import pandas as pd
from sklearn.decomposition import NMF

import hnsc_dist as hd
from benchmarks.harness import compare, timed
from hnsc_dist.stats.consensus import subsets
from hnsc_dist.stats.nmf import fit_subsets, quantile_normalize

_PEER_FITS = 10


def smoothed_mutations(patients, genes):
    rng = np.random.default_rng(0)
    mutated = rng.random((patients, genes)) < rng.lognormal(np.log(100 / genes), 0.7, (patients, 1))
    for row in mutated:
        row[1000 + 40 * rng.integers(3) + rng.choice(40, 8)] = True
    return quantile_normalize(
        hd.stats.propagate(pd.DataFrame(mutated), nx.barabasi_albert_graph(genes, 10, seed=0))
    ).to_numpy()


def main(quick):
    x, resamples = smoothed_mutations(113, 13_588), 100 if quick else 1000
    hd.stats.nmf_consensus(x, [3], resamples=2)
    _, seconds = timed(hd.stats.nmf_consensus, x, [3], resamples=resamples)
    drawn = subsets(len(x), _PEER_FITS, 0.9, 0)[:_PEER_FITS]
    w, h = fit_subsets(3, slice(0, _PEER_FITS), x.astype(np.float32, order="C"), drawn, 0)
    ours = np.mean([np.linalg.norm((x - w[fit].T @ h[fit])[rows]) ** 2 for fit, rows in enumerate(drawn)])
    with warnings.catch_warnings(action="ignore"):
        losses, peer = timed(
            lambda: [
                NMF(3, init="random", random_state=fit).fit(x[rows]).reconstruction_err_ ** 2
                for fit, rows in enumerate(drawn)
            ]
        )
    note = f"mean loss {ours / np.mean(losses) - 1:+.3%}"
    compare(
        f"NMF 113 x 13,588, {resamples:,} resamples",
        seconds,
        f"scikit-learn (scaled from {_PEER_FITS})",
        peer * resamples / _PEER_FITS,
        70,
        note,
    )
