"""The paper's calls: edges whose posteriors pass those of shuffled data, and the drivers and targets that follow."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import logit

from hnsc_dist.engine import batches, map_tasks, random_stream
from hnsc_dist.kernels import tci as kernels
from hnsc_dist.methods.tci.events import Alterations, Degs
from hnsc_dist.methods.tci.inference import (
    Distinct,
    Edges,
    attribute,
    attribute_all,
    counted_blocks,
    prepare,
    weight_multipliers,
)
from hnsc_dist.methods.tci.settings import Settings

POSTERIOR_BINS = 1000
_CALL_RATE, _TARGET_SHARE, _DEG_CALL_RATE = 0.5, 0.2, 0.5
_LOG_ODDS = (-8, 22)
# As in the authors' pipeline.
_RUNS_ON_SHUFFLED_GENES = 5
_DEGS_A_TASK = 4096


def _posterior_bins(posterior: np.ndarray) -> np.ndarray:
    """Even on the log odds: a frequent SGA's wins crowd so near 1 that even bins of probability would tie them all."""
    place = (logit(np.minimum(posterior, 1)) - _LOG_ODDS[0]) / (_LOG_ODDS[1] - _LOG_ODDS[0])
    return (place * POSTERIOR_BINS).clip(0, POSTERIOR_BINS - 1).astype(np.int32)


def _null_run(
    job: tuple[int, slice], distinct: Distinct, deg: np.ndarray, cancers: np.ndarray | None, seed: int
) -> np.ndarray:
    """Each win's SGA and bin, as one number. Whole tumors are traded within `cancers`; without them, each DEG alone."""
    run, columns = job
    if cancers is None:
        shuffled = random_stream(seed, "tci genes", run, columns.start).permuted(deg[:, columns], axis=0)
    else:
        shuffled = deg[np.lexsort((random_stream(seed, "tci", run).random(len(deg)), cancers)), columns]
    edges = attribute(distinct, shuffled)
    won = edges.cause != kernels.A0
    return edges.cause[won] * POSTERIOR_BINS + _posterior_bins(edges.posterior[won])


def _null_wins(distinct: Distinct, deg: np.ndarray, cancers: np.ndarray, settings: Settings, seed: int) -> np.ndarray:
    """SGA by bin of posterior."""
    each_gene = settings.edge_null == "genes"
    runs = _RUNS_ON_SHUFFLED_GENES if each_gene else settings.permutations
    jobs = [(run, columns) for run in range(runs) for columns in batches(deg.shape[1], _DEGS_A_TASK)]
    wins, shared = np.zeros(len(distinct.place) * POSTERIOR_BINS, np.int32), (deg, None if each_gene else cancers, seed)
    for cells in map_tasks(_null_run, jobs, distinct, *shared, label="TCI permutations", resumable=True):
        np.add.at(wins, cells, np.int32(1))
    return wins.reshape(-1, POSTERIOR_BINS)


def first_significant_bins(null_wins: np.ndarray, level: float) -> np.ndarray:
    """For each SGA, the lowest bin of posterior with p = (1 + null wins there or above) / (1 + null wins) <= level."""
    at_or_above = null_wins[:, ::-1].cumsum(axis=1, dtype=np.int32)
    allowed = np.floor(level * (1 + at_or_above[:, -1:]) + 1e-9).astype(np.int32) - 1
    return POSTERIOR_BINS - np.count_nonzero(at_or_above <= allowed, axis=1)


@dataclass(frozen=True)
class Posteriors:
    """TCI on one cohort."""

    alterations: Alterations
    degs: Degs
    edges: Edges
    significant: Edges
    calls: sparse.csc_array
    """Tumor by SGA: the number of significant edges, where there are enough for the paper to call it a driver."""

    @classmethod
    def of(cls, alterations: Alterations, degs: Degs, cancers: pd.Series, settings: Settings, seed: int) -> Self:
        multipliers = weight_multipliers(alterations.names, settings.gene_weights)
        sgas = prepare(alterations.codes.astype(bool), filter_a0=settings.filter_a0, multipliers=multipliers)
        distinct = Distinct.of(sgas)
        edges = attribute_all(distinct, degs.calls)
        null = _null_wins(distinct, degs.calls, pd.factorize(cancers)[0], settings, seed)
        first_bins = first_significant_bins(null, settings.edge_p)
        significant = edges.where(
            (edges.cause != kernels.A0) & (_posterior_bins(edges.posterior) >= first_bins[edges.cause])
        )
        cells = significant.tumor, significant.cause
        calls = sparse.csc_array((np.ones(len(cells[0]), np.int32), cells), shape=alterations.codes.shape)
        calls.data[calls.data < settings.min_edges] = 0
        calls.eliminate_zeros()
        return cls(alterations, degs, edges, significant, calls)

    def rule(self, settings: Settings) -> pd.DataFrame:
        """By SGA: the paper's calls, their share of the altered tumors, and whether its rule names a driver."""
        called = np.diff(self.calls.indptr)
        rate = called / np.diff(self.alterations.codes.indptr)
        holds = (rate >= _CALL_RATE) & (called >= settings.min_calls)
        return pd.DataFrame(
            {"paper_calls": called, "paper_call_rate": rate, "paper_rule": holds}, self.alterations.names
        )

    def call_table(self, patients: pd.Index, drivers: pd.Index) -> pd.DataFrame:
        called = self.calls.tocsr().tocoo()
        names = self.alterations.names[called.col]
        return pd.DataFrame(
            {
                "patient": patients[called.row],
                "driver": names,
                "edges": called.data,
                "cohort_driver": names.isin(drivers),
            }
        )

    def causes(self, codes: pd.DataFrame, targets: pd.DataFrame) -> pd.DataFrame:
        """A row for each carrier in which a driver is the most probable cause of one of its targets."""
        drivers, degs = codes.columns, self.degs.names
        # A last place, for A0 and for targets that are never a DEG.
        driver_of = np.append(drivers.get_indexer(self.alterations.names), -1)
        is_target = np.zeros((len(drivers), len(degs) + 1), bool)
        is_target[drivers.get_indexer(targets["driver"]), degs.get_indexer(targets["target"])] = True
        edges = self.edges.where(driver_of[self.edges.cause] >= 0)
        driver = driver_of[edges.cause]
        kept = is_target[driver, edges.deg] & (codes.to_numpy()[edges.tumor, driver] > 0)
        table = pd.DataFrame(
            {
                "patient": codes.index[edges.tumor[kept]],
                "driver": drivers[driver[kept]],
                "target": degs[edges.deg[kept]],
                "posterior": edges.posterior[kept].round(4),
            }
        )
        return table.iloc[np.lexsort((driver[kept], edges.tumor[kept]))].reset_index(drop=True)

    def _wins(self, edges: Edges, drivers: np.ndarray) -> np.ndarray:
        """Driver by DEG: the tumors in which the driver is the DEG's top cause."""
        place, degs = np.full(len(self.alterations.names) + 1, -1), len(self.degs.names)
        place[drivers] = np.arange(len(drivers))
        rows = place[edges.cause]
        cells = rows[rows >= 0] * degs + edges.deg[rows >= 0]
        return np.bincount(cells, minlength=len(drivers) * degs).reshape(len(drivers), degs)

    def targets(self, names: pd.Index) -> pd.DataFrame:
        """The edge holds in 20% of the driver's called tumors, and drivers explain half of the DEG's tumors."""
        if names.empty:
            return pd.DataFrame({"driver": names, "target": names, "q": np.nan, "log_bayes_factor": np.nan})
        drivers, significant, deg = self.alterations.names.get_indexer(names), self.significant, self.degs.calls
        called = np.asarray(self.calls[significant.tumor, significant.cause]) > 0
        common = (
            self._wins(significant.where(called), drivers) >= _TARGET_SHARE * np.diff(self.calls.indptr)[drivers, None]
        )
        explained = self._wins(significant, drivers).sum(axis=0) >= _DEG_CALL_RATE * deg.sum(axis=0)
        rows, columns = np.nonzero(common & explained)

        sgas = prepare(self.alterations.codes[:, drivers].astype(bool), filter_a0=False)
        blocks = [kernels.log_bayes_factors(sgas, both, hits) for _, _, hits, both in counted_blocks(sgas, deg)]
        factors = np.hstack(blocks)[rows, columns].astype(float)
        table = pd.DataFrame({"row": rows, "driver": names[rows], "target": self.degs.names[columns], "q": np.nan})
        table["log_bayes_factor"] = np.where(factors > 0, factors, np.nan)
        table = table.sort_values(
            ["row", "log_bayes_factor"], ascending=[True, False], kind="stable", ignore_index=True
        )
        return table.drop(columns="row")
