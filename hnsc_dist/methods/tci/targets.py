"""Which DEGs each driver controls."""

import numpy as np
import pandas as pd
from scipy import sparse

from hnsc_dist.engine import map_tasks
from hnsc_dist.kernels import tci as kernels
from hnsc_dist.methods.tci.inference import Edges, counted_blocks, prepare
from hnsc_dist.methods.tci.permutations import Shuffler

PAPER_TARGET_SHARE = 0.2
PAPER_DEG_CALL_RATE = 0.5


def _log_bayes_factors(sgas: kernels.Sgas, deg: np.ndarray) -> np.ndarray:
    return np.hstack([kernels.log_bayes_factors(sgas, both, hits) for _, _, hits, both in counted_blocks(sgas, deg)])


def _null_at_least(
    run: int, sgas: kernels.Sgas, deg: np.ndarray, shuffler: Shuffler, levels: list[np.ndarray]
) -> np.ndarray:
    """How many of each driver's null factors reach each of its levels."""
    # Moving the few carriers is the same shuffle as moving every expression profile, and far cheaper.
    moved = sgas._replace(carriers=shuffler.order(run)[sgas.carriers].astype(sgas.carriers.dtype))
    positive = (np.sort(row[row > 0]) for row in _log_bayes_factors(moved, deg))
    return np.concatenate([len(null) - np.searchsorted(null, own) for null, own in zip(positive, levels, strict=True)])


def target_evidence(carriers: sparse.csc_array, deg: np.ndarray, shuffler: Shuffler, runs: int) -> pd.DataFrame:
    """Each (driver, DEG) with a positive log Bayes factor, and its q-value among that driver's DEGs."""
    sgas = prepare(carriers, filter_a0=False)
    factors = _log_bayes_factors(sgas, deg)
    driver, gene = np.nonzero(factors > 0)
    table = pd.DataFrame({"driver": driver, "deg": gene, "log_bayes_factor": factors[driver, gene]})
    levels = [row[row > 0] for row in factors]
    null = sum(map_tasks(_null_at_least, range(runs), sgas, deg, shuffler, levels, label="TCI targets"))
    found = table.groupby("driver")["log_bayes_factor"].rank(method="max", ascending=False)
    table["q"] = np.minimum((1 + null) / runs / found, 1.0)
    table["q"] = table.sort_values(["log_bayes_factor", "deg"]).groupby("driver")["q"].cummin()
    return table.astype({"log_bayes_factor": float})


def wins(edges: Edges, drivers: np.ndarray, candidates: int, degs: int) -> np.ndarray:
    """Driver by DEG: the tumors in which the driver is the DEG's top cause."""
    place = np.full(candidates + 1, -1)
    place[drivers] = np.arange(len(drivers))
    rows = place[edges.cause]
    cells = rows[rows >= 0] * degs + edges.deg[rows >= 0]
    return np.bincount(cells, minlength=len(drivers) * degs).reshape(len(drivers), degs)


def paper_targets(significant: Edges, calls: sparse.csc_array, drivers: np.ndarray, deg: np.ndarray) -> np.ndarray:
    """Driver by DEG: the edge holds in 20% of the driver's called tumors, and drivers explain half of the DEG's."""
    candidates, degs = calls.shape[1], deg.shape[1]
    called = np.asarray(calls[significant.tumor, significant.cause]) > 0
    in_called = wins(Edges(*(field[called] for field in significant)), drivers, candidates, degs)
    explained = wins(significant, drivers, candidates, degs).sum(axis=0) >= PAPER_DEG_CALL_RATE * deg.sum(axis=0)
    return explained & (in_called >= PAPER_TARGET_SHARE * np.diff(calls.indptr)[drivers, None])
