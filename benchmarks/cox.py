"""The Cox screens and the lasso, beside R's coxph.fit and cv.glmnet. Needs Rscript with survival and glmnet."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import hnsc_dist as hd
from benchmarks.harness import compare, timed

_SLICE = 10_000
_READ = 'library(survival); d <- as.matrix(read.csv("in.csv")); y <- Surv(d[, 1], d[, 2]); x <- d[, -(1:2)]\n'
_LOOP = """control <- coxph.control()
one <- function(v) coxph.fit(matrix(v), y, NULL, NULL, 0, control, NULL, "efron", NULL, resid = FALSE)$coefficients
seconds <- system.time(answer <- suppressWarnings(vapply(seq_len(ncol(x)), function(j) one(x[, j]), 0)))[3]
"""
_LASSO = """library(glmnet)
seconds <- system.time(fit <- cv.glmnet(x, y, family = "cox", foldid = rep_len(1:10, nrow(x))))[3]
answer <- as.numeric(coef(fit, s = "lambda.min"))
"""


def in_r(script, x, time, event):
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(np.c_[time, event, x]).to_csv(Path(folder, "in.csv"), index=False)
        script = (
            _READ + script + 'write.table(c(seconds, answer), "out", row.names = FALSE, col.names = FALSE, na = "nan")'
        )
        subprocess.run(["Rscript", "-e", script], cwd=folder, check=True, capture_output=True)
        seconds, *answer = np.loadtxt(Path(folder, "out"))
    return np.array(answer), seconds


def inputs(patients, genes):
    rng = np.random.default_rng(genes)
    x = rng.normal(size=(patients, genes)) + rng.normal(size=(patients, 8)) @ rng.normal(0, 0.25, (8, genes))
    death, last = rng.exponential(2000 / np.exp(0.3 * x[:, :5].sum(axis=1))), rng.exponential(1500, patients)
    return x, np.ceil(np.minimum(death, last)), death <= last


def main(quick):
    small = inputs(60, 70)
    first = sum(timed(call, *small)[1] for call in (hd.stats.cox_screen, hd.stats.pair_screen, hd.stats.lasso_cox))
    print(f"Cox, first calls: {first:.1f} s")

    x, *outcome = inputs(519, 200 if quick else 1039)
    found, seconds = timed(hd.stats.pair_screen, x, *outcome, repeats=3)
    part = found[:_SLICE]
    answer, peer = in_r(_LOOP, x[:, part["first"]] < x[:, part["second"]], *outcome)
    note = f"coefficients within {np.abs(part['coef'] - answer).max():.0e}"
    compare(
        f"Pair screen {len(found):,} x 519",
        seconds,
        f"coxph.fit (scaled from {_SLICE:,})",
        peer * len(found) / _SLICE,
        60,
        note,
    )

    x, *outcome = inputs(519, _SLICE if quick else 20_000)
    found, seconds = timed(hd.stats.cox_screen, x, *outcome, repeats=3)
    answer, peer = in_r(_LOOP, x[:, :_SLICE], *outcome)
    note = f"coefficients within {np.abs(found['coef'][:_SLICE] - answer).max():.0e}"
    compare(
        f"Cox screen {len(found):,} x 519",
        seconds,
        f"coxph.fit (scaled from {_SLICE:,})",
        peer * len(found) / _SLICE,
        20,
        note,
    )

    x, *outcome = inputs(260, 700)
    answer, peer = in_r(_LASSO, x, *outcome)
    for name, options in (("whole path", {"patience": None}), ("default early stop", {})):
        fit, seconds = timed(hd.stats.lasso_cox, x, *outcome, folds=np.arange(260) % 10, repeats=2, **options)
        compare(
            f"Lasso Cox 260 x 700, {name}",
            seconds,
            "cv.glmnet",
            peer,
            2,
            f"coefficients within {np.abs(fit.coef - answer).max():.0e}",
        )
