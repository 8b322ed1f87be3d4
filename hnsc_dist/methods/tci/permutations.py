"""TCI rerun on shuffled expression: the null for the cohort's drivers, their targets and each tumor's edges."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logit

from hnsc_dist.engine import batches, map_tasks, random_stream
from hnsc_dist.kernels.tci import A0, Sgas
from hnsc_dist.methods.tci.inference import Distinct, attribute
from hnsc_dist.methods.tci.settings import Settings

POSTERIOR_BINS = 1000
_LOG_ODDS = (-8, 22)
_EDGE_NULL_RUNS = 5
# Each task returns every SGA's evidence, and the runs give tasks enough.
_DEGS_A_TASK = 4096
# An SGA needs 19 null wins before any edge of it can reach p = 0.05, so a small cohort draws on more runs.
_EDGE_NULL_EVENTS = 50_000_000
_BURDEN_QUANTILES = (0.8, 0.95)


def shuffle_strata(cancers: np.ndarray, burden: np.ndarray) -> np.ndarray:
    """Each cancer, with its most altered tumors set apart.

    Hypermutated tumors have expression programs of their own and carry most passengers, so a free shuffle would
    credit those programs to those passengers.
    """
    quantile = pd.Series(burden).groupby(cancers).rank(pct=True).to_numpy()
    return pd.factorize(cancers)[0] * (len(_BURDEN_QUANTILES) + 1) + np.digitize(quantile, _BURDEN_QUANTILES)


@dataclass(frozen=True)
class Shuffler:
    """Trades whole expression profiles among tumors of one stratum, which keeps co-expression intact."""

    strata: np.ndarray
    seed: int

    def order(self, run: int) -> np.ndarray:
        keys = random_stream(self.seed, "tci", run).random(len(self.strata))
        order = np.empty(len(self.strata), int)
        order[np.argsort(self.strata, kind="stable")] = np.lexsort((keys, self.strata))
        return order


@dataclass(frozen=True)
class _Job:
    run: int
    columns: slice
    each_gene: bool
    keep_edges: bool


def posterior_bins(posterior: np.ndarray) -> np.ndarray:
    """Even on the log odds: a frequent SGA's wins crowd so near 1 that even bins of probability would tie them all."""
    place = (logit(np.minimum(posterior, 1)) - _LOG_ODDS[0]) / (_LOG_ODDS[1] - _LOG_ODDS[0])
    return (place * POSTERIOR_BINS).clip(0, POSTERIOR_BINS - 1).astype(np.int32)


def _null_run(job: _Job, distinct: Distinct, deg: np.ndarray, shuffler: Shuffler) -> tuple[np.ndarray, np.ndarray]:
    if job.each_gene:
        shuffled = random_stream(shuffler.seed, "tci genes", job.run, job.columns.start).permuted(
            deg[:, job.columns], axis=0
        )
    else:
        shuffled = deg[shuffler.order(job.run), job.columns]
    edges, evidence = attribute(distinct, shuffled)
    won = (edges.cause != A0) & job.keep_edges
    return evidence, edges.cause[won] * POSTERIOR_BINS + posterior_bins(edges.posterior[won])


def null_runs(sgas: Sgas, deg: np.ndarray, shuffler: Shuffler, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """The evidence (run, kind, SGA) in each shuffled cohort, and each SGA's null wins counted by bin of posterior."""
    each_gene = settings.edge_null == "genes"
    edge_runs = max(_EDGE_NULL_RUNS, _EDGE_NULL_EVENTS // int(np.count_nonzero(deg)))
    blocks = batches(deg.shape[1], _DEGS_A_TASK)
    jobs = [
        _Job(run, columns, False, run < edge_runs and not each_gene)
        for run in range(settings.permutations)
        for columns in blocks
    ]
    if each_gene:
        jobs += [_Job(run, columns, True, True) for run in range(_EDGE_NULL_RUNS) for columns in blocks]
    candidates = len(sgas.log_weight)
    evidence, wins = np.zeros((settings.permutations, 2, candidates)), np.zeros(candidates * POSTERIOR_BINS, np.int32)
    results = map_tasks(_null_run, jobs, Distinct.of(sgas), deg, shuffler, label="TCI permutations", resumable=True)
    for job, (added, cells) in zip(jobs, results, strict=True):
        np.add.at(wins, cells, np.int32(1))
        if not job.each_gene:
            evidence[job.run] += added
    return evidence, wins.reshape(candidates, POSTERIOR_BINS)
