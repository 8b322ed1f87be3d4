"""Linear SVR of every gene on one design, beside scikit-learn."""

import warnings

import numpy as np
from sklearn.svm import SVR, LinearSVR

import hnsc_dist as hd
from benchmarks.harness import compare, timed

_PEER_GENES, _EXACT_GENES = 200, 40


def objective(x, y, coef, intercept):
    return coef @ coef / 2 + np.maximum(np.abs(y - x @ coef - intercept) - 0.1, 0).sum()


def main(quick):
    rng, genes = np.random.default_rng(0), 2000 if quick else 21_939
    x = rng.standard_normal((500, 34))
    y = x @ rng.normal(0, 0.05, (34, genes)) + rng.standard_normal((500, genes))
    y = (y - y.mean(axis=0)) / y.std(axis=0)
    hd.stats.linear_svr(x, y[:, :2])
    fit, seconds = timed(hd.stats.linear_svr, x, y, repeats=2)
    with warnings.catch_warnings(action="ignore"):
        _, peer = timed(lambda: [LinearSVR(epsilon=0.1).fit(x, own) for own in y.T[:_PEER_GENES]])
    excess = []
    for gene, own in enumerate(y.T[:_EXACT_GENES]):
        exact = SVR(kernel="linear").fit(x, own)
        ours = objective(x, own, fit["coef"].to_numpy()[gene], fit["intercept"].to_numpy()[gene])
        excess.append(ours / objective(x, own, exact.coef_[0], exact.intercept_[0]) - 1)
    note = f"objective at most {max(excess):+.3%} of SVR's"
    peer_name = f"LinearSVR (scaled from {_PEER_GENES})"
    compare(f"SVR of {genes:,} genes on 500 x 34", seconds, peer_name, peer * genes / _PEER_GENES, 80, note)
